"""Colours, axes and cell formats that every output shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from emmareport.dataset import Feature, Indices
from emmareport.messages import shorten
from emmareport.report.document import Axis, Cell, Colour, Format
from emmareport.results import Results
from emmareport.wording import ALIGNMENT, decimal, percent

INK = "#1c2430"
GREY = "#7d8590"
PALE = "#c9ced6"
UNLABELLED = "#e9ebee"
ACCENT = "#c2410c"
LONGEST_LABEL = 160

# Okabe and Ito's palette, and Paul Tol's "muted": both are safe for colour-blind readers.
_MODELS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_CLASSES = (
    *("#332288", "#cc6677", "#44aa99", "#ddcc77", "#88ccee"),
    *("#882255", "#117733", "#aa4499", "#999933", "#000000"),
)
_QUARTILES = ("#e8c547", "#4fb286", "#31688e", "#440154")
_BLUES = np.array([[255, 255, 255], [158, 202, 225], [49, 130, 189], [8, 48, 107]])
_ORANGES = np.array([[255, 255, 255], [253, 208, 162], [241, 105, 19], [127, 39, 4]])

PERCENT_AXIS = Axis("", 0, 1, [(tick / 4, percent(tick / 4)) for tick in range(5)])


def space_colour(results: Results, name: str) -> Colour:
    ranked = [other for other, space in results.spaces.items() if space.ranked]
    colours = dict(zip(ranked, cycle(_MODELS + _CLASSES)))
    return colours.get(name, INK if name == ALIGNMENT else GREY)


@dataclass(frozen=True, eq=False)
class ClassColours:
    """The largest classes get a colour each; the rest share one."""

    palette: Sequence[Colour]  # the classes' colours, then "other", then unlabelled
    shade_of_class: Indices  # its last entry serves code -1
    legend: Sequence[tuple[str, Colour]]

    @classmethod
    def of(cls, feature: Feature) -> "ClassColours":
        colours = _QUARTILES if feature.kind == "numeric" else _CLASSES
        shown = largest_classes(feature, len(colours))
        if feature.kind != "numeric":
            shown.sort(key=lambda code: -feature.class_sizes[code])
        shades = np.full(len(feature.classes) + 1, len(shown))
        shades[shown], shades[-1] = range(len(shown)), len(shown) + 1
        legend = [(feature.classes[code], colours[i]) for i, code in enumerate(shown)]
        if others := [name for code, name in enumerate(feature.classes) if code not in shown]:
            legend.append((f"{len(others):,} other classes" if others[1:] else others[0], PALE))
        if not feature.labelled.all():
            legend.append(("no label", UNLABELLED))
        return cls([*colours[: len(shown)], PALE, UNLABELLED], shades, legend)

    def colour(self, code: int) -> Colour:
        return self.palette[int(self.shade_of_class[code])]


def largest_classes(feature: Feature, limit: int) -> list[int]:
    """Their codes, in the feature's own order."""
    return sorted(np.argsort(-feature.class_sizes, kind="stable")[:limit].tolist())


def shade(value: float) -> Colour:
    """White at 0, dark blue at 1 and dark orange at −1."""
    ramp = _BLUES if value >= 0 else _ORANGES
    stops = np.linspace(0, 1, len(ramp))
    return "#" + "".join(f"{round(np.interp(abs(value), stops, part)):02x}" for part in ramp.T)


def cell_shade(value: float) -> Colour:
    """Light enough for dark text throughout."""
    return shade(0.58 * value)


def linear_axis(title: str, low: float, high: float, *, as_percent: bool = False) -> Axis:
    """With a few round ticks."""
    if high <= low:
        high = low + 1
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10, 20) if (high - low) / (power * m) <= 5.5)
    ticks = [i * step for i in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    labels = [f"{100 * t:zg}%" if as_percent else f"{t:zg}".replace("-", "−") for t in ticks]
    return Axis(title, low, high, list(zip(ticks, labels, strict=True)))


def format_cell(cell: Cell, kind: Format) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, str):
        return shorten(cell, LONGEST_LABEL)
    match kind:
        case "percent":
            return percent(cell)
        case "fine percent":
            return percent(cell, 1)
        case "points":
            return decimal(100 * cell, 1)
        case "decimal":
            return decimal(cell)
        case "p":
            return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    return f"{cell:,}"
