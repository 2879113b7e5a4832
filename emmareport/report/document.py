"""What a report is made of. The page, the workbook and the figure files all draw on this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import Indices, Vectors

Colour = str  # "#rrggbb"
Cell = str | int | float | None
Format = Literal["text", "count", "percent", "fine percent", "points", "decimal", "p"]


class Priority(IntEnum):
    """Who gets room first when the page would be too large."""

    ALWAYS = 0
    MAIN = 1
    DETAIL = 2
    EXTRA = 3
    EXPORT_ONLY = 4


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["body", "note", "code", "heading"] = "body"


@dataclass(frozen=True)
class Definitions:
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Column:
    title: str
    format: Format = "text"
    shaded: bool = False  # from white at 0 to dark at 1; below 0 in a second hue


@dataclass(frozen=True, eq=False)
class Table:
    """The first column names the rows."""

    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    priority: Priority = Priority.MAIN
    page_rows: int = 200  # the export has them all

    @property
    def is_heat_map(self) -> bool:
        return any(column.shaded for column in self.columns)


@dataclass(frozen=True)
class Range:
    """A row of a dot plot: a dot, with an interval, a box or a mark to compare it with."""

    label: str
    colour: Colour
    value: float
    text: str
    interval: tuple[float, float] | None = None
    box: tuple[float, float] | None = None
    mark: float | None = None
    strong: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def position(self, value: float) -> float:
        """From 0 to 1 along the axis."""
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)


@dataclass(frozen=True)
class DotPlot:
    rows: Sequence[Range]
    axis: Axis
    chance: float | None = None


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[float, float]]
    colour: Colour
    guide: bool = False  # dashed, without dots


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    colour: Colour
    letter: str = ""  # drawn in place of the dot


@dataclass(frozen=True)
class Box:
    x: float
    levels: tuple[float, float, float, float, float]  # whisker, quartiles, whisker
    colour: Colour


@dataclass(frozen=True, eq=False)
class Raster:
    """Fills the plot; the first row is at the top."""

    cells: NDArray[np.uint8]
    palette: Sequence[Colour]


@dataclass(frozen=True, eq=False)
class Cloud:
    """Many dots, drawn in order, at coordinates from 0 to 1."""

    coordinates: Vectors
    shades: Indices
    palette: Sequence[Colour]


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis | None = None
    y: Axis | None = None
    lines: Sequence[Line] = ()
    dots: Sequence[Dot] = ()
    boxes: Sequence[Box] = ()
    picture: Raster | Cloud | None = None
    subtitle: str = ""


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    caption: str  # how to read it
    alt: str
    chart: DotPlot | Sequence[Plot]
    legend: Sequence[tuple[str, Colour]] = ()
    priority: Priority = Priority.MAIN


@dataclass(frozen=True)
class Fold:
    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Finding:
    subject: str
    headline: str
    text: str
    anchor: str | None = None
    figure: Figure | None = None


Block = Text | Definitions | Table | Figure | Fold | Finding


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    lead: str  # the section's finding, in words
    blocks: Sequence[Block]
    in_page: bool = True


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def exhibits(self) -> Iterator[tuple[str, Section, Table | Figure]]:
        """Every table and figure, with a number such as "Figure 3" that all outputs share."""
        counts = {"Table": 0, "Figure": 0}
        found = [(s, exhibit) for s in self.sections for exhibit in _exhibits(s.blocks)]
        # What only the export has comes last, so that the page's numbers have no gaps.
        found.sort(key=lambda f: not f[0].in_page or f[1].priority == Priority.EXPORT_ONLY)
        for section, exhibit in found:
            kind = type(exhibit).__name__
            counts[kind] += 1
            yield f"{kind} {counts[kind]}", section, exhibit


def _exhibits(blocks: Sequence[Block]) -> Iterator[Table | Figure]:
    for block in blocks:
        if isinstance(block, Table | Figure):
            yield block
        elif isinstance(block, Fold):
            yield from _exhibits(block.blocks)
        elif isinstance(block, Finding) and block.figure:
            yield block.figure
