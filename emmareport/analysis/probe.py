"""The supervised check: a linear model, cross-validated in folds that keep families whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from emmareport.analysis.probe_ridge import Ridge
from emmareport.analysis.probe_tasks import Classes, Labels, Number, Predictions, Task
from emmareport.dataset import Feature, Indices, Mask, Vectors

N_FOLDS = 5
MAX_SAMPLES = 20_000
MAX_SYSTEM = 4096  # the cost is cubic in the smaller of samples and dimensions
PENALTIES = (1.0, 0.1, 10.0, 0.01, 100.0)  # the first of equally good ones wins
_SURELY_SAMPLED = 100  # members of each class


@dataclass(frozen=True)
class ProbeResult:
    """Out-of-fold results. Untestable classes count towards neither `score` nor `chance`."""

    measure: Literal["balanced accuracy", "Spearman"]
    score: float
    chance: float
    recall: dict[str, float]  # by testable class; empty for a number
    confused_with: dict[str, str]  # a class's commonest wrong prediction; categorical only
    n_samples: int
    sampled: bool
    untestable: tuple[str, ...]  # confined to one fold, so never both learned and tested
    reduced: bool = False  # the vectors were summed down to MAX_SYSTEM dimensions


def family_folds(
    families: Indices, classes: Indices | None, *, n_folds: int = N_FOLDS, seed: int
) -> Indices:
    """A fold for each sample, with families whole and classes spread evenly.

    Families go, largest first, to the fold that so far has least of their classes. Any integers
    serve as families and classes. A fold is empty only if there are fewer families than folds.
    """
    if len(families) == 0:
        return np.empty(0, dtype=np.intp)
    family = np.unique(families, return_inverse=True)[1]
    kind = np.zeros_like(family) if classes is None else np.unique(classes, return_inverse=True)[1]
    table = csr_array((np.ones(len(family)), (family, kind)))
    sizes = np.bincount(family)
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]

    # Plain lists: this loop runs once per family, and NumPy is slow on five numbers.
    starts, kinds = table.indptr.tolist(), table.indices.tolist()
    shares = (table.data / np.bincount(kind)[table.indices]).tolist()
    held = [[0.0] * n_folds for _ in range(table.shape[1])]
    fold_sizes = [0] * n_folds
    folds = np.empty(len(sizes), dtype=np.intp)
    for member, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        cells = range(starts[member], starts[member + 1])
        crowding = held[kinds[cells[0]]]
        if len(cells) > 1:
            crowding = [sum(held[kinds[c]][f] * shares[c] for c in cells) for f in range(n_folds)]
        folds[member] = fold = min(zip(crowding, fold_sizes, range(n_folds), strict=True))[2]
        fold_sizes[fold] += size
        for cell in cells:
            held[kinds[cell]][fold] += shares[cell]
    return folds[family]


def linear_probe(
    vectors: Vectors, feature: Feature, families: Indices, *, seed: int
) -> ProbeResult | None:
    """How well a linear model predicts the feature for families that it has not seen.

    None with fewer than five families, or with nothing to tell apart. The samples and folds
    depend only on the feature, families and seed, so results for different spaces are comparable.
    """
    rows = np.flatnonzero(feature.labelled)
    if len(rows) < N_FOLDS:
        return None
    if feature.kind == "categorical":
        rows = rows[_spread(feature.members[rows], families[rows])[feature.codes[rows]]]
    strata = _rarest_class(feature)
    sampled = len(rows) > MAX_SAMPLES
    if sampled:
        rows = rows[_sample(strata[rows], seed)]
    if len(np.unique(families[rows])) < N_FOLDS:
        return None
    folds = family_folds(families[rows], strata[rows], seed=seed)
    order = np.argsort(folds, kind="stable")
    rows, folds = rows[order], folds[order]
    testable = _spread(feature.members[rows], folds)

    task: Task
    if feature.values is not None:
        task = Number(feature.values[rows])
        testable[:] = True
        if np.ptp(task.values) == 0:
            return None
    elif feature.kind == "multi":
        absent = np.bincount(folds)[:, None] > _count(feature.members[rows], folds).toarray()
        testable &= absent.sum(axis=0) > 1
        task = Labels(feature.members[rows][:, testable].toarray() > 0)
        if not testable.any():
            return None
    else:
        kept = testable[feature.codes[rows]]
        rows, folds = rows[kept], np.unique(folds[kept], return_inverse=True)[1]
        task = Classes((np.cumsum(testable) - 1)[feature.codes[rows]])
        if testable.sum() < 2 or folds.max() < 2:
            return None

    reduced = min(len(rows), vectors.shape[1]) > MAX_SYSTEM
    ridge = Ridge(_reduce(vectors, rows) if reduced else vectors[rows], folds)
    predicted = _cross_validate(ridge, task, folds)
    names = [name for name, kept in zip(feature.classes, testable, strict=True) if kept]
    return ProbeResult(
        measure="Spearman" if isinstance(task, Number) else "balanced accuracy",
        score=task.score(predicted, np.arange(len(rows))),
        chance=task.chance,
        recall={names[code]: share for code, share in enumerate(task.recall(predicted))},
        confused_with={names[a]: names[b] for a, b in task.confusions(predicted).items()},
        n_samples=len(rows),
        sampled=sampled,
        untestable=tuple(feature.classes[code] for code in np.flatnonzero(~testable)),
        reduced=reduced,
    )


def _count(members: csr_array, groups: Indices) -> csr_array:
    """(groups, classes) counts."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ members


def _spread(members: csr_array, groups: Indices) -> Mask:
    """Whether each class occurs in more than one group."""
    return np.bincount(_count(members, groups).indices, minlength=members.shape[1]) > 1


def _rarest_class(feature: Feature) -> Indices:
    by_size = np.argsort(feature.class_sizes, kind="stable")
    rarity = np.argsort(by_size)[feature.members.indices]
    rarest = np.full(len(feature.labelled), -1, dtype=np.intp)
    starts = feature.members.indptr[:-1][feature.labelled]
    rarest[feature.labelled] = by_size[np.minimum.reduceat(rarity, starts)]
    return rarest


def _sample(strata: Indices, seed: int) -> Indices:
    """A random sample that leaves out no rare class."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    by_class = np.argsort(strata[shuffled], kind="stable")
    ordered = strata[shuffled][by_class]
    place = np.empty(len(strata), dtype=np.intp)
    place[by_class] = np.arange(len(strata)) - np.searchsorted(ordered, ordered)
    first = np.argsort(np.minimum(place, _SURELY_SAMPLED), kind="stable")[:MAX_SAMPLES]
    return np.sort(shuffled[first])


def _reduce(vectors: Vectors, rows: Indices) -> Vectors:
    """Feature hashing: dimension j is added to dimension j modulo `MAX_SYSTEM`."""
    reduced = vectors[rows, :MAX_SYSTEM]
    for start in range(MAX_SYSTEM, vectors.shape[1], MAX_SYSTEM):
        part = vectors[rows, start : start + MAX_SYSTEM]
        reduced[:, : part.shape[1]] += part
    return reduced


def _cross_validate(ridge: Ridge, task: Task, folds: Indices) -> Predictions:
    """Out-of-fold predictions. A fold's penalty and rule are chosen without that fold."""
    n_folds = folds.max() + 1

    def predict(held_out: list[int], penalties: Sequence[float]) -> list[list[Predictions]]:
        training = ~np.isin(np.arange(n_folds), held_out)
        targets = task.targets(training[folds])
        fits = ridge.fit(training, targets, penalties)
        return [task.decide(fit, targets) for fit in fits]

    # A model trained without two folds is validated on each of them, on behalf of the other.
    trials: list[list[tuple[Indices, Predictions]]] = [[] for _ in range(n_folds)]
    for fold in range(n_folds):
        pair = [fold, (fold + 1) % n_folds]
        rows = np.flatnonzero(np.isin(folds, pair))
        by_setting: Predictions = np.array(predict(pair, PENALTIES))  # (penalty, rule, sample)
        for tested in pair:
            other = folds[rows] != tested
            trials[tested].append((rows[other], by_setting[:, :, other]))

    predictions = []
    for fold, trial in enumerate(trials):
        rows = np.concatenate([rows for rows, _ in trial])
        by_setting = np.concatenate([predicted for _, predicted in trial], axis=2)
        scores = [[task.score(predicted, rows) for predicted in rules] for rules in by_setting]
        penalty, rule = divmod(int(np.argmax(scores)), by_setting.shape[1])
        predictions.append(predict([fold], [PENALTIES[penalty]])[0][rule])
    return np.concatenate(predictions)
