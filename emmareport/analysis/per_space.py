"""Everything that the report says about one space."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from emmareport.analysis.correlation import spearman
from emmareport.analysis.distances import Points
from emmareport.analysis.geometry import anisotropy, hubness
from emmareport.analysis.maps import draw_maps
from emmareport.analysis.panel import class_ordered
from emmareport.analysis.sampling import sample_rows
from emmareport.analysis.search import VectorSearch
from emmareport.analysis.study import Study
from emmareport.dataset import Floats, Indices, Space, Vectors
from emmareport.wording import ALIGNMENT

_HUBS = 5
_LENGTH_COMPONENTS = 3
_MAP_NEIGHBORS = 90
_CLOSE_QUERIES = 100
_CLOSE_PER_QUERY = 10


@dataclass(frozen=True)
class Geometry:
    anisotropy: float
    effective_dimensions: float
    robin_hood_index: float
    hubs: Mapping[str, int]  # how many samples have each among their k neighbours
    length_correlations: tuple[float | None, ...]  # |Spearman| with each leading component


@dataclass(frozen=True)
class FollowsAlignment:
    """Spearman's correlation between closeness in the space and the alignment score."""

    n_pairs: int
    all_pairs: float | None
    close_pairs: float | None
    random_pairs: float | None


@dataclass(frozen=True)
class SpaceMap:
    method: str
    neighbors_kept: float
    coordinates: Vectors = field(repr=False, compare=False)  # follows `Results.map_rows`


@dataclass(frozen=True)
class HeatMap:
    feature: str
    ranks: NDArray[np.float32] = field(repr=False, compare=False)
    codes: Indices = field(repr=False, compare=False)


@dataclass(frozen=True)
class SpaceResult:
    role: str
    ranked: bool
    source: str
    dimensions: int | None = None
    geometry: Geometry | None = None
    follows_alignment: FollowsAlignment | None = None
    maps: tuple[SpaceMap, ...] | None = None
    heat_map: HeatMap | None = None


@dataclass(frozen=True, eq=False)
class _AlignedPairs:
    first: Indices
    second: Indices
    scores: Floats  # the close pairs, then as many random ones


def analyse_spaces(study: Study) -> dict[str, SpaceResult]:
    aligned = _aligned_pairs(study)
    results = {}
    with study.progress.bar("Geometry and maps", len(study.spaces), "spaces") as advance:
        for space in study.spaces:
            results[space.name] = _analyse(study, space, aligned)
            advance(1)
    if study.aligner and ALIGNMENT in study.searches:
        pairs = "all pairs" if study.aligner.exhaustive else "candidates from a k-mer prefilter"
        source = f"Smith-Waterman alignment of {pairs} (BLOSUM62, gap costs 11 and 1)"
        results[ALIGNMENT] = SpaceResult("baseline", False, source)
    return results


def _analyse(study: Study, space: Space, aligned: _AlignedPairs | None) -> SpaceResult:
    dataset, points, shape = study.dataset, study.points[space.name], study.shape(space)
    robin_hood, counts = hubness(study.neighbors(space.name))
    hubs = {dataset.ids[i]: int(counts[i]) for i in np.argsort(-counts, kind="stable")[:_HUBS]}
    is_model = space.role == "model"
    with_length = []
    if dataset.sequences and is_model:
        lengths = [len(dataset.sequences[row]) for row in study.all_pairs_rows]
        with_length = [spearman(pc, lengths) for pc in shape.components.T[:_LENGTH_COMPONENTS]]
    geometry = Geometry(
        anisotropy(space.vectors),
        shape.effective_dimensions,
        robin_hood,
        hubs,
        tuple(None if value is None else abs(value) for value in with_length),
    )
    heat_map = None
    if is_model and study.labels:
        feature = next(iter(study.labels.values())).feature
        heat_map = HeatMap(feature.name, *class_ordered(study.panels[space.name], feature))
    return SpaceResult(
        space.role,
        space.ranked,
        space.source,
        space.vectors.shape[1],
        geometry,
        _follows_alignment(points, aligned) if aligned else None,
        _maps(study, points) if is_model and "maps" not in study.options.skip else None,
        heat_map,
    )


def _maps(study: Study, points: Points) -> tuple[SpaceMap, ...]:
    shown = points.subset(study.map_rows)
    k = min(study.k, len(shown) - 1)
    depth = min(max(k, _MAP_NEIGHBORS), len(shown) - 1)
    neighbors, distances = VectorSearch(shown).nearest_with_distances(np.arange(len(shown)), depth)
    if points.metric == "cosine":
        distances = np.sqrt(2 * distances)
    distances /= np.float32(points.unit)
    maps = draw_maps(shown.coordinates, neighbors, distances, k, seed=study.options.seed)
    return tuple(SpaceMap(found.method, found.kept, found.coordinates) for found in maps)


def _aligned_pairs(study: Study) -> _AlignedPairs | None:
    """Random pairs alone would nearly all be unrelated, so half are best matches."""
    if study.aligner is None or ALIGNMENT not in study.searches:
        return None
    queries = sample_rows(study.n, _CLOSE_QUERIES, study.options.seed)
    close = study.aligner.nearest(queries, min(_CLOSE_PER_QUERY, max(study.n // 10, 1)))
    random = np.random.default_rng(study.options.seed)
    anywhere = random.integers(study.n, size=close.size)
    elsewhere = (anywhere + random.integers(1, study.n, size=close.size)) % study.n
    first = np.concatenate([queries.repeat(close.shape[1]), anywhere])
    second = np.concatenate([close.ravel(), elsewhere])
    return _AlignedPairs(first, second, study.aligner.similarity(first, second))


def _follows_alignment(points: Points, pairs: _AlignedPairs) -> FollowsAlignment:
    closeness, half = -points.paired(pairs.first, pairs.second), len(pairs.first) // 2
    parts = slice(None), slice(half), slice(half, None)
    return FollowsAlignment(
        len(closeness), *(spearman(closeness[part], pairs.scores[part]) for part in parts)
    )
