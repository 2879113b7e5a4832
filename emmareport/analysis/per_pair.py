"""Everything that the report says about one pair of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from emmareport.analysis.geometry import linear_cka, mean_canonical_correlation
from emmareport.analysis.global_distances import GlobalAgreement, compare_distances
from emmareport.analysis.overlap import ClassShare, make_up, neighbor_overlap
from emmareport.analysis.panel import class_deviations, density, mantel_p, pairs_within
from emmareport.analysis.search_keys import NeighborTable
from emmareport.analysis.study import Study
from emmareport.dataset import Feature, Floats, Indices

_DRIVERS = 10
_OVERLAYS = 3
_LEAST_SIMILAR = 5
_NEIGHBORS_LISTED = 5

# A driver stands out with this many times an average sample's share, and this part of the top's.
_TIMES_AVERAGE = 5
_PART_OF_TOP = 0.5


@dataclass(frozen=True)
class Overlay:
    feature: str
    name: str
    deviation: float  # root mean squared z-score difference of the pairs within the class
    density: Indices = field(repr=False, compare=False)


@dataclass(frozen=True)
class Neighbor:
    id: str
    identity: float | None
    in_both: bool


@dataclass(frozen=True)
class Disputed:
    id: str
    overlap: float
    neighbors: Mapping[str, tuple[Neighbor, ...]]  # the nearest few, by space


@dataclass(frozen=True)
class PairResult:
    spaces: tuple[str, str]
    spearman: float | None
    mantel_p: float | None
    linear_cka: float | None
    canonical_correlation: float | None
    n_components: int
    drivers: tuple[str, ...]  # largest share of the disagreement first
    driver_shares: tuple[float, ...]
    n_outstanding_drivers: int
    overall_deviation: float
    overlays: tuple[Overlay, ...]
    mean_overlap: float
    chance_overlap: float
    n_low_overlap: int
    n_high_overlap: int
    low_overlap_make_up: tuple[ClassShare, ...]
    high_overlap_make_up: tuple[ClassShare, ...]
    least_similar: tuple[Disputed, ...]
    extents: tuple[tuple[float, float], tuple[float, float]]  # of the density's two axes
    density: Indices = field(repr=False, compare=False)
    overlap: Floats = field(repr=False, compare=False)


def analyse_pairs(study: Study, length: Feature | None) -> tuple[PairResult, ...]:
    points = {m.name: study.points[m.name].subset(study.all_pairs_rows) for m in study.models}
    neighbors = {name: study.neighbors(name) for name in points}
    features = [*study.dataset.features, *([length] if length else [])]
    return tuple(
        _analyse(study, pair, agreement, neighbors, features)
        for pair, agreement in compare_distances(points, study.progress).items()
    )


def _analyse(
    study: Study,
    pair: tuple[str, str],
    agreement: GlobalAgreement,
    neighbors: Mapping[str, NeighborTable],
    features: Sequence[Feature],
) -> PairResult:
    models = {space.name: space for space in study.models}
    shapes = [study.shape(models[name]) for name in pair]
    first, second = (study.panels[name] for name in pair)
    overlap = neighbor_overlap(*(neighbors[name] for name in pair))
    low = overlap < study.options.low_overlap
    high = overlap > round(1 - study.options.low_overlap, 12)

    shares = np.zeros(0) if agreement.disagreement is None else agreement.disagreement
    drivers = np.argsort(-shares.round(9), kind="stable")[:_DRIVERS]
    bar = max(_TIMES_AVERAGE / len(study.all_pairs_rows), _PART_OF_TOP * shares.max(initial=0))

    deviations = [
        (deviation, feature, code)
        for feature in (study.dataset.features if len(shares) else ())
        for code, deviation in class_deviations(first, second, feature).items()
    ]
    deviations.sort(key=lambda entry: -entry[0])
    overlays = [
        Overlay(
            feature.name,
            feature.classes[code],
            deviation,
            density(first, second, pairs_within(first, feature, code)),
        )
        for deviation, feature, code in deviations[:_OVERLAYS]
    ]
    least = [row for row in np.argsort(overlap, kind="stable")[:_LEAST_SIMILAR] if overlap[row] < 1]
    return PairResult(
        spaces=pair,
        spearman=agreement.spearman,
        mantel_p=None
        if agreement.spearman is None
        else mantel_p(first, second, study.options.seed),
        linear_cka=linear_cka(*shapes),
        canonical_correlation=mean_canonical_correlation(*shapes),
        n_components=min(shape.components.shape[1] for shape in shapes),
        drivers=tuple(study.dataset.ids[row] for row in study.all_pairs_rows[drivers]),
        driver_shares=tuple(shares[drivers].tolist()),
        n_outstanding_drivers=int((shares[drivers] >= bar).sum()),
        overall_deviation=float(np.sqrt(np.mean((first.z_scores - second.z_scores) ** 2))),
        overlays=tuple(overlays),
        mean_overlap=float(overlap.mean()),
        chance_overlap=study.k / (study.n - 1),
        n_low_overlap=int(low.sum()),
        n_high_overlap=int(high.sum()),
        low_overlap_make_up=make_up(low, features),
        high_overlap_make_up=make_up(high, features),
        least_similar=tuple(
            _disputed(study, row, overlap[row], {name: neighbors[name][row] for name in pair})
            for row in least
        ),
        extents=(first.extent, second.extent),
        density=density(first, second),
        overlap=overlap,
    )


def _disputed(study: Study, row: int, overlap: float, lists: Mapping[str, Indices]) -> Disputed:
    shared = set.intersection(*(set(found.tolist()) for found in lists.values()))
    neighbors = {}
    for name, found in lists.items():
        nearest = found[:_NEIGHBORS_LISTED].astype(np.intp)
        identities: list[float | None] = [None] * len(nearest)
        if study.aligner:
            identities = study.aligner.identity(np.full(len(nearest), row), nearest).tolist()
        neighbors[name] = tuple(
            Neighbor(study.dataset.ids[other], identity, other in shared)
            for other, identity in zip(nearest.tolist(), identities, strict=True)
        )
    return Disputed(study.dataset.ids[row], float(overlap), neighbors)
