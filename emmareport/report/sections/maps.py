"""Two-dimensional maps of each model, coloured by a feature if there is one."""

from collections.abc import Sequence

import numpy as np

from emmareport.analysis.per_space import SpaceMap
from emmareport.dataset import Feature, Vectors
from emmareport.report.document import Block, Cloud, Figure, Fold, Plot, Priority, Text
from emmareport.report.sections import common
from emmareport.report.style import ClassColours, space_colour
from emmareport.results import Results
from emmareport.wording import percent

_MARGIN = 0.03


def maps(results: Results, feature: Feature | None) -> list[Block]:
    mapped = {space: found.maps for space, found in results.spaces.items() if found.maps}
    if not mapped:
        return []
    first = str(results.features[feature.name].verdict.best) if feature else next(iter(mapped))
    kept = [found.neighbors_kept for found in mapped[first]]
    blocks: list[Block] = [
        Text("Maps", "heading"),
        Text(
            f"A flat map distorts: those of {common.name(first)} keep {percent(min(kept))} to "
            f"{percent(max(kept))} of each {results.noun}’s true neighbours. Use them to get a "
            "feel for the data, and the scores to draw conclusions."
        ),
        _figure(results, feature, first, mapped.pop(first), Priority.MAIN),
    ]
    if others := [_figure(results, feature, *entry, Priority.EXTRA) for entry in mapped.items()]:
        blocks.append(Fold("Maps of the other models", others))
    return blocks


def _figure(
    results: Results,
    feature: Feature | None,
    space: str,
    found: Sequence[SpaceMap],
    priority: Priority,
) -> Figure:
    rows = results.map_rows
    palette: Sequence[str] = [space_colour(results, space)]
    shades, legend, coloured = np.zeros(len(rows), dtype=np.intp), list[tuple[str, str]](), ""
    # Shuffled, so that no class is always on top; the greys go underneath.
    order = np.random.default_rng(0).permutation(len(rows))
    caption = f"Each dot is a {results.noun}. Gaps between clusters have no scale."
    if feature:
        colours = ClassColours.of(feature)
        palette, legend = colours.palette, list(colours.legend)
        shades = colours.shade_of_class[feature.codes[rows]]
        order = order[np.argsort(shades[order] < len(palette) - 2, kind="stable")]
        coloured = f", coloured by {common.title(feature.name)}"
        caption += " One with several labels shows the first." * (feature.kind == "multi")
    if len(rows) < results.n_samples:
        caption += f" The maps show a sample of {len(rows):,}, drawn to include every class."
    plots = [
        Plot(
            each.method,
            subtitle=f"keeps {percent(each.neighbors_kept)} of neighbours",
            picture=Cloud(_fit_square(each.coordinates)[order], shades[order], palette),
        )
        for each in found
    ]
    title = f"Maps of {common.name(space)}{coloured}"
    return Figure(title, caption, f"{title}:", plots, legend, priority)


def _fit_square(coordinates: Vectors) -> Vectors:
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    fitted: Vectors = (coordinates - (low + high) / 2) / ((high - low).max() or 1)
    return (0.5 + fitted * (1 - 2 * _MARGIN)).astype(np.float32)
