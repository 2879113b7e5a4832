"""The figures and heat maps as vector files, drawn by matplotlib."""

import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from emmareport.messages import shorten
from emmareport.progress import Progress
from emmareport.report import style
from emmareport.report.document import Axis, Cloud, Document, DotPlot, Figure, Plot, Table
from emmareport.report.pictures import dot_radius

_HEAT_MAP_ROWS = 60
_PANEL_INCHES = 2.6
_WIDER_SCRIPTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,  # labels are text, whatever dollar signs they have
    "svg.fonttype": "none",
    "svg.hashsalt": "emmareport",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def write_figures(document: Document, folder: Path, progress: Progress) -> None:
    """Each as SVG with live text, and as PDF unless no installed font has all its letters."""
    folder.mkdir()
    exhibits = [
        (number, exhibit)
        for number, _, exhibit in document.exhibits()
        if isinstance(exhibit, Figure) or exhibit.is_heat_map
    ]
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _WIDER_SCRIPTS if font in installed)]
    captions = []
    with (
        matplotlib.rc_context(matplotlib.rcParamsDefault | _SETTINGS | {"font.family": fonts}),
        progress.bar("Exporting figures", len(exhibits), "figures") as advance,
    ):
        for number, exhibit in exhibits:
            stem = re.sub(r"[^a-z0-9]+", "-", f"{number} {exhibit.title}".lower())[:70].strip("-")
            captions.append(f"{stem}\n{exhibit.title}. {exhibit.caption}\n")
            _save(
                _heat_map(exhibit) if isinstance(exhibit, Table) else _draw(exhibit), folder / stem
            )
            advance(1)
    (folder / "captions.txt").write_bytes("\n".join(captions).encode(errors="replace"))


def _save(canvas: Canvas, stem: Path) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bounds = canvas.get_tightbbox().padded(0.08)
        lacks_letters = any("missing from font" in str(warning.message) for warning in caught)
        for kind, date in [("svg", "Date"), ("pdf", "CreationDate")][: 2 - lacks_letters]:
            file = io.BytesIO()
            canvas.savefig(file, format=kind, dpi=300, bbox_inches=bounds, metadata={date: None})
            stem.with_suffix(f".{kind}").write_bytes(file.getvalue())


def _label(text: str, width: int, lines: int = 2) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(textwrap.wrap(shorten(printable, width * lines - 6), width))


def _draw(figure: Figure) -> Canvas:
    if isinstance(figure.chart, DotPlot):
        return _dot_plot(figure.chart)
    n_columns = min(len(figure.chart), 3)
    n_rows = -(-len(figure.chart) // n_columns)
    canvas = Canvas(figsize=(_PANEL_INCHES * n_columns, _PANEL_INCHES * n_rows))
    framed = figure.chart[0].x is not None
    gap = 0.45 if framed else 0.08
    grid = canvas.add_gridspec(
        n_rows, n_columns, wspace=gap, hspace=gap + 0.25, bottom=0.2 * framed / n_rows
    )
    for position, plot in enumerate(figure.chart):
        _plot(canvas.add_subplot(grid[position]), plot)
    if figure.legend:
        canvas.legend(
            [Line2D([], [], marker="o", linestyle="", color=c) for _, c in figure.legend],
            [_label(text, 28) for text, _ in figure.legend],
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=n_columns + 1,
            frameon=False,
        )
    return canvas


def _dot_plot(chart: DotPlot) -> Canvas:
    canvas = Canvas(figsize=(3.4, 0.3 * len(chart.rows) + 0.2))
    axes = canvas.add_axes((0, 0, 1, 1))
    for y, row in enumerate(chart.rows):
        if row.interval:
            axes.hlines(y, *row.interval, color=row.colour, linewidth=1.2)
        if row.box:
            axes.hlines(y, *row.box, color=row.colour, linewidth=8, alpha=0.35)
        if row.mark is not None:
            axes.vlines(row.mark, y - 0.3, y + 0.3, color=style.INK)
        axes.plot(row.value, y, "o", color=row.colour, markersize=5, clip_on=False)
        axes.text(1.03, y, row.text, va="center", transform=axes.get_yaxis_transform())
    if chart.chance is not None:
        axes.axvline(chart.chance, color=style.GREY, linestyle="--", linewidth=0.8)
        axes.text(chart.chance, 1.01, "chance", ha="center", transform=axes.get_xaxis_transform())
    axes.set_yticks(range(len(chart.rows)), [_label(row.label, 40) for row in chart.rows])
    axes.set_ylim(len(chart.rows) - 0.4, -0.6)
    _set_axis(axes, "x", chart.axis)
    return canvas


def _plot(axes: Axes, plot: Plot) -> None:
    axes.set_title(f"{_label(plot.title, 30)}\n{_label(plot.subtitle, 34)}".strip(), fontsize=8)
    x, y = plot.x or Axis("", 0, 1), plot.y or Axis("", 0, 1)
    if isinstance(picture := plot.picture, Cloud):
        size = (2 * dot_radius(len(picture.shades)) * _PANEL_INCHES * 55) ** 2
        colours = to_rgba_array(list(picture.palette))[picture.shades]
        across, up = picture.coordinates.T
        axes.scatter(across, up, s=size, c=colours, linewidths=0, rasterized=True)
    elif picture:
        pixels = to_rgba_array(list(picture.palette))[picture.cells]
        extent = (x.low, x.high, y.low, y.high)
        axes.imshow(pixels, extent=extent, aspect="auto", interpolation="none")
    for line in plot.lines:
        shape = "--" if line.guide else "o-"
        axes.plot(*np.transpose(line.points), shape, color=line.colour, markersize=3, clip_on=False)
    if boxes := plot.boxes:
        places, (low, lower, middle, upper, high) = (
            [b.x for b in boxes],
            np.transpose([b.levels for b in boxes]),
        )
        axes.vlines(places, low, high, color=boxes[0].colour, linewidth=0.5)
        axes.vlines(places, lower, upper, color=boxes[0].colour, linewidth=2.2)
        axes.plot(places, middle, "_", color="white", markersize=2, markeredgewidth=0.5)
    for dot in plot.dots:
        if dot.letter:
            axes.text(dot.x, dot.y, dot.letter, color=dot.colour, ha="center", va="center")
        else:
            axes.plot(dot.x, dot.y, "o", color=dot.colour, markersize=4.5, clip_on=False)
    _set_axis(axes, "x", x)
    _set_axis(axes, "y", y)
    if plot.x is None:
        axes.set_aspect("equal")
        axes.spines[:].set(visible=True, color=style.PALE)


def _set_axis(axes: Axes, which: str, axis: Axis) -> None:
    target = axes.xaxis if which == "x" else axes.yaxis
    target.set_ticks([value for value, _ in axis.ticks], [text for _, text in axis.ticks])
    target.set_label_text(_label(axis.title, 36))
    axes.set(**{f"{which}lim": (axis.low, axis.high)})


def _heat_map(table: Table) -> Canvas:
    shaded = [place for place, column in enumerate(table.columns) if column.shaded]
    rows: Sequence[Sequence[Any]] = table.rows[:_HEAT_MAP_ROWS]
    canvas = Canvas(figsize=(0.5 * len(shaded), 0.3 * len(rows)))
    axes = canvas.add_axes((0, 0, 1, 1))
    colours = [
        to_rgba_array([style.cell_shade(row[place] or 0) for place in shaded]) for row in rows
    ]
    axes.imshow(colours, aspect="auto", interpolation="none")
    for y, row in enumerate(rows):
        for x, place in enumerate(shaded):
            text = style.format_cell(row[place], table.columns[place].format)
            axes.text(x, y, text, ha="center", va="center", in_layout=False)
    heads = [_label(table.columns[place].title, 40, 1) for place in shaded]
    tilt: dict[str, Any] = (
        {"rotation": 45, "ha": "left", "rotation_mode": "anchor"}
        if max(map(len, heads)) > 6
        else {}
    )
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(shaded)), heads, **tilt)
    axes.set_yticks(range(len(rows)), [_label(str(row[0]), 40) for row in rows])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(rows) < len(table.rows):
        axes.set_xlabel(f"The first {len(rows)} of {len(table.rows):,} rows")
    return canvas
