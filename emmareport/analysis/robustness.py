"""Does the best model stay best when k, the geometry, the class sizes or the labels change?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from emmareport.analysis.distances import prepare
from emmareport.analysis.jackknife import ALPHA, NEGLIGIBLE
from emmareport.analysis.labels import Labels
from emmareport.analysis.neighbors import SMALL_CLASS, Neighbors, Search
from emmareport.analysis.sampling import rank_within_groups
from emmareport.analysis.search import VectorSearch
from emmareport.analysis.search_keys import NeighborTable
from emmareport.analysis.study import Study
from emmareport.dataset import Floats, Indices, Mask, Space
from emmareport.options import Metric, Scale

NOISE_SHARES = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)
BALANCED = "classes cut to equal size"

_MIN_QUERIES = 250
_MANHATTAN_TERMS = 8e9  # about a second of work per core
_BALANCED_DRAWS = 5


@dataclass(frozen=True)
class Setting:
    name: str  # reads after "with"
    scores: Mapping[str, float]
    overtaken_by: str | None  # a model that beats the best one by more than sampling explains


@dataclass(frozen=True)
class Robustness:
    n_queries: int
    settings: tuple[Setting, ...]
    k_values: tuple[int, ...]
    by_k: Mapping[str, tuple[float, ...]]
    noise_shares: tuple[float, ...]
    by_noise: Mapping[str, tuple[float, ...]]

    @property
    def flips(self) -> list[Setting]:
        return [setting for setting in self.settings if setting.overtaken_by]


@dataclass(frozen=True)
class Sweep:
    """One model's scores on one feature. Each setting has a score per query, or per draw."""

    n_queries: int
    settings: dict[str, Floats] = field(default_factory=dict)
    by_k: dict[int, float] = field(default_factory=dict)
    by_noise: list[float] = field(default_factory=list)


def sweep_models(study: Study) -> dict[str, dict[str, Sweep]]:
    """For each feature, each ranked model's scores under every setting."""
    n = len(study.dataset.ids)
    models = [space for space in study.spaces if space.ranked]
    terms = n * sum(space.vectors.shape[1] for space in models)
    n_queries = max(_MIN_QUERIES, int(_MANHATTAN_TERMS / terms))
    shuffled = np.random.default_rng(study.options.seed).permutation(n)
    queries = {
        name: np.sort(shuffled[labels.feature.labelled[shuffled]][:n_queries])
        for name, labels in study.labels.items()
    }
    sweeps: dict[str, dict[str, Sweep]] = {name: {} for name in queries}
    for space in models if queries else ():
        for name, sweep in _sweep_model(study, space, queries).items():
            sweeps[name][space.name] = sweep
    return sweeps


def judge(sweeps: Mapping[str, Sweep], best: str, n_labelled: int) -> Robustness:
    reference = sweeps[best]
    settings = []
    for name, own in reference.settings.items():
        scores = {model: float(sweep.settings[name].mean()) for model, sweep in sweeps.items()}
        unseen = 1.0 if name == BALANCED else 1 - len(own) / n_labelled
        ahead = [
            model
            for model, sweep in sweeps.items()
            if _beyond_sampling(sweep.settings[name] - own, unseen)
        ]
        settings.append(Setting(name, scores, max(ahead, key=scores.__getitem__, default=None)))
    return Robustness(
        reference.n_queries,
        tuple(settings),
        tuple(reference.by_k),
        {model: tuple(sweep.by_k.values()) for model, sweep in sweeps.items()},
        NOISE_SHARES,
        {model: tuple(sweep.by_noise) for model, sweep in sweeps.items()},
    )


def _beyond_sampling(differences: Floats, unseen_share: float) -> bool:
    error = differences.std(ddof=1) * np.sqrt(unseen_share / len(differences))
    margin = stdtrit(len(differences) - 1, 1 - ALPHA / 2) * error
    return bool(differences.mean() > margin + NEGLIGIBLE)


def _sweep_model(study: Study, space: Space, queries: Mapping[str, Indices]) -> dict[str, Sweep]:
    n, k, options = len(space.vectors), study.k, study.options
    all_queries = np.unique(np.concatenate(list(queries.values())))
    search = VectorSearch(study.points[space.name])
    own = Neighbors(search, all_queries, min(4 * k, n - 1))
    sweeps = {
        name: _sweep_labels(own, search, study.labels[name], rows, k, options.seed)
        for name, rows in queries.items()
    }
    for setting, metric, scale in _other_geometries(options.metric, options.scale):
        other = VectorSearch(prepare(space.vectors, metric, scale))
        neighbors = Neighbors(other, all_queries, min(2 * k, n - 1))
        for name, rows in queries.items():
            labels = study.labels[name]
            depth = min(k, len(labels.rows) - 1)
            found = neighbors.nearest(rows, depth, allowed=labels.feature.labelled)
            sweeps[name].settings[setting] = _scores(labels, rows, found)
        del other, neighbors  # before the next copy of the space is made
    return sweeps


def _other_geometries(metric: Metric, scale: Scale) -> list[tuple[str, Metric, Scale]]:
    geometries: Sequence[tuple[str, Metric, Scale]] = (
        ("cosine distance", "cosine", scale),
        ("Euclidean distance", "euclidean", scale),
        ("Manhattan distance", "manhattan", scale),
        ("z-scored cosine distance", "cosine", "zscore"),
    )
    distinct = {geometry[1:]: geometry for geometry in geometries}
    return [geometry for key, geometry in distinct.items() if key != (metric, scale)]


def _sweep_labels(
    neighbors: Search, search: Search, labels: Labels, rows: Indices, k: int, seed: int
) -> Sweep:
    most = len(labels.rows) - 1
    k = min(k, most)
    sweep = Sweep(len(rows))
    deep = neighbors.nearest(rows, min(4 * k, most), allowed=labels.feature.labelled)
    for depth in sorted({min(max(int(k * times), 1), most) for times in (0, 0.25, 0.5, 1, 2, 4)}):
        sweep.by_k[depth] = float(_scores(labels, rows, deep[:, :depth]).mean())
    for depth in dict.fromkeys((k, max(k // 2, 1), min(2 * k, most))):
        name = f"{depth} neighbour{'s' * (depth > 1)}"
        sweep.settings[name] = _scores(labels, rows, deep[:, :depth])

    random = np.random.default_rng(seed)
    for share in NOISE_SHARES:
        donor = np.arange(len(labels.all_families))
        moved = random.permutation(labels.rows)[: round(share * len(labels.rows))]
        donor[moved] = random.permutation(moved)
        sweep.by_noise.append(float(labels.agreement(donor[rows], donor[deep[:, :k]]).mean()))

    draws = []
    for kept, size in _balanced_draws(labels, random):
        queries = np.sort(random.permutation(np.flatnonzero(kept))[: len(rows)])
        found = search.nearest(queries, min(k, size - 1), allowed=kept)
        draws.append(_scores(labels, queries, found).mean())
    if draws:
        sweep.settings[BALANCED] = np.array(draws)
    return sweep


def _balanced_draws(labels: Labels, random: np.random.Generator) -> Iterator[tuple[Mask, int]]:
    """Subsets with equally many samples of each class that is large enough to take part."""
    feature = labels.feature
    sizes = feature.class_sizes
    large = sizes > (SMALL_CLASS if (sizes > SMALL_CLASS).sum() >= 2 else 1)
    if feature.kind == "multi" or large.sum() < 2:
        return
    size = int(sizes[large].min())
    for _ in range(_BALANCED_DRAWS):
        shuffled = random.permutation(labels.rows)
        codes = feature.codes[shuffled]
        kept = np.zeros(len(feature.codes), dtype=bool)
        kept[shuffled] = large[codes] & (rank_within_groups(codes) < size)
        yield kept, size


def _scores(labels: Labels, queries: Indices, neighbors: NeighborTable) -> Floats:
    scores: Floats = labels.agreement(queries, neighbors).mean(axis=1, dtype=np.float64)
    return scores
