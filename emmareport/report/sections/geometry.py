"""The shape of each space."""

import numpy as np

from emmareport.analysis.per_space import Geometry, HeatMap
from emmareport.messages import count, shorten
from emmareport.report.document import (
    Block,
    Column,
    Figure,
    Fold,
    Plot,
    Priority,
    Raster,
    Section,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.sections.maps import maps
from emmareport.report.style import ClassColours, shade
from emmareport.results import Results
from emmareport.wording import decimal

_FOLLOWS_LENGTH = 0.5
_LEVELS = 16


def geometry_chapter(results: Results) -> Section:
    found = {name: space.geometry for name, space in results.spaces.items() if space.geometry}
    models = {name: found[name] for name in common.models(results)}
    narrowest = min(models, key=lambda name: models[name].effective_dimensions)
    effective = models[narrowest].effective_dimensions
    width = count(results.spaces[narrowest].dimensions or 0, "dimension")
    lead = (
        f"{common.capital(narrowest)} has {width}. Counted by how much these {results.noun}s vary "
        f"along each, they amount to about {effective:.0f}"
        f"{', the fewest of any model' * (len(models) > 1)}."
    )
    if effective == 0:
        lead = f"{common.capital(narrowest)} gives every {results.noun} the same vector."
    table = Table(
        "The shape of each space",
        "Anisotropy near 1 means that all vectors point much the same way, which is usual for "
        "language models. Hubness is the share of neighbour links that would have to move for "
        f"every {results.noun} to be chosen equally often. None of these says that a model is good "
        "or bad."
        + common.on_sample(results, results.sampling.all_pairs, "Effective dimensions are"),
        [
            Column("Method"),
            Column("Dimensions", "count"),
            Column("Effective dimensions", "decimal"),
            Column("Anisotropy", "decimal"),
            Column("Hubness", "percent"),
        ],
        [
            (
                common.capital(name),
                results.spaces[name].dimensions,
                *(g.effective_dimensions, g.anisotropy, g.robin_hood_index),
            )
            for name, g in found.items()
        ],
    )
    hubs = Table(
        "Hubs",
        f"The {results.noun}s that are most often a neighbour, and how often. The average is "
        f"{results.settings.k}.",
        [Column("Method"), Column("Hubs")],
        [
            (
                common.capital(name),
                ", ".join(f"{shorten(id, 22)} ({n})" for id, n in g.hubs.items()),
            )
            for name, g in found.items()
        ],
        Priority.DETAIL,
    )
    blocks: list[Block] = [
        table,
        Fold(f"The {results.noun}s that are everyone’s neighbour", [hubs]),
    ]
    blocks += [*_length(models), *_heat_maps(results)]
    if not any(feature.scores for feature in results.features.values()):
        blocks += maps(results, None)
    return Section("geometry", "Geometry", lead, blocks)


def _length(models: dict[str, Geometry]) -> list[Block]:
    strongest = {
        name: max(known)
        for name, g in models.items()
        if (known := [value for value in g.length_correlations if value is not None])
    }
    if not strongest:
        return []
    top = max(strongest, key=strongest.__getitem__)
    text = "No model’s three main directions follow sequence length closely"
    if affected := [name for name, value in strongest.items() if value >= _FOLLOWS_LENGTH]:
        text = (
            f"In {common.names(affected)}, at least one of the three main directions follows "
            "sequence length, so an annotation tied to length may score well for that reason"
        )
    text += f" (the highest correlation is {decimal(strongest[top])}, in {common.name(top)})."
    table = Table(
        "Main directions against sequence length",
        "The size of Spearman’s correlation between length and each principal component.",
        [Column("Model"), *(Column(n, "decimal", True) for n in ("First", "Second", "Third"))],
        [
            (common.capital(name), *(*g.length_correlations, None, None, None)[:3])
            for name, g in models.items()
        ],
        Priority.DETAIL,
    )
    return [Text("Do the models follow length?", "heading"), Text(text), Fold("By model", [table])]


def _heat_maps(results: Results) -> list[Block]:
    found = {
        n: s.heat_map for n, s in results.spaces.items() if s.heat_map and len(s.heat_map.codes)
    }
    if not found:
        return []
    name = next(iter(found.values())).feature
    colours = ClassColours.of(next(f for f in results.dataset.features if f.name == name))
    figure = Figure(
        f"Distances, with {results.noun}s sorted by {common.title(name)}",
        f"Rows and columns are the same {results.noun}s, with their class along the edges. Dark is "
        "close. A dark square on the diagonal is a tight class, and one off it is two classes that "
        f"lie together.{common.on_sample(results, results.sampling.panel)}",
        "Heat map of pairwise distances:",
        [Plot(common.capital(n), picture=_with_edges(heat, colours)) for n, heat in found.items()],
        [entry for entry in colours.legend if entry[1] != colours.palette[-1]],
        Priority.DETAIL,
    )
    return [Text("All distances at a glance", "heading"), figure]


def _with_edges(heat: HeatMap, colours: ClassColours) -> Raster:
    zoom = max(1, 200 // len(heat.codes))
    levels = ((1 - heat.ranks) * _LEVELS).clip(0, _LEVELS - 1).astype(np.uint8)
    cells = np.pad(levels.repeat(zoom, axis=0).repeat(zoom, axis=1), (10, 0))
    edge = (_LEVELS + colours.shade_of_class[heat.codes]).repeat(zoom)
    cells[:7, 10:], cells[10:, :7] = edge, edge[:, None]
    return Raster(cells, [*map(shade, np.linspace(0, 1, _LEVELS) ** 2), *colours.palette])
