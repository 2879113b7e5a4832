"""Seeded simulations: how often is the verdict wrong, and how often does it find what is there?

A space is a class centre, plus an offset per family, plus noise per sample.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from benchmarks.measure import Rows
from emmareport.analysis.correlation import signed_rank
from emmareport.analysis.distances import prepare
from emmareport.analysis.knn_scores import SpaceScores, score_space
from emmareport.analysis.label_review import review_labels
from emmareport.analysis.labels import Labels
from emmareport.analysis.search import VectorSearch
from emmareport.analysis.verdict import Decision, decide
from emmareport.dataset import Feature, Floats, Indices

N_SAMPLES, N_CLASSES, WIDTH, RUNS = 400, 4, 16, 500
FAMILY_SIZES = (1, 5, 20)
SIGNAL = 2.0

Random = np.random.Generator


@dataclass(frozen=True)
class Trial:
    labels: Labels
    scores: Mapping[str, SpaceScores]

    @classmethod
    def of(cls, classes: Indices, families: Indices, k: int, **spaces: Floats) -> "Trial":
        present, codes = np.unique(classes, return_inverse=True)
        labels = Labels(Feature.from_codes("class", tuple(map(str, present)), codes), families)
        points = {name: prepare(v.astype(np.float32), "euclidean") for name, v in spaces.items()}
        return cls(labels, {n: score_space(VectorSearch(p), labels, k) for n, p in points.items()})

    @property
    def decision(self) -> Decision:
        return decide(self.scores, list(self.scores), self.labels)


def space(random: Random, classes: Indices, families: Indices, signal: float | Floats) -> Floats:
    centres = np.eye(WIDTH) * np.resize(signal, WIDTH)[:, None]
    offsets = random.standard_normal((families.max() + 1, WIDTH))
    noise = random.standard_normal((len(classes), WIDTH))
    return centres[classes] + 0.9 * offsets[families] + 0.45 * noise


def population(random: Random, family_size: int) -> tuple[Indices, Indices]:
    families = np.arange(N_SAMPLES) // family_size
    return random.integers(N_CLASSES, size=families.max() + 1)[families], families


def two_spaces(random: Random, family_size: int, k: int, advantage: float = 0) -> Trial:
    classes, families = population(random, family_size)
    a, b = (space(random, classes, families, s) for s in (SIGNAL + advantage, SIGNAL))
    return Trial.of(classes, families, k, a=a, b=b)


def random_labels(random: Random, *, per_family: bool) -> Trial:
    """The spaces have real structure, which the labels ignore."""
    classes, families = population(random, 10)
    a, b = (space(random, classes, families, SIGNAL) for _ in range(2))
    unrelated = population(random, 10 if per_family else 1)[0]
    return Trial.of(unrelated, families, 10, a=a, b=b)


def ignored_minority(random: Random) -> Trial:
    """With 80/20 classes, `blind` wins the plain mean: its hubs are all in the majority."""
    classes, families = (np.arange(N_SAMPLES) % 5 == 0).astype(np.intp), np.arange(N_SAMPLES)
    blind = random.standard_normal((N_SAMPLES, 200)) * np.where(classes, 2, 1)[:, None]
    return Trial.of(classes, families, 10, blind=blind, fair=space(random, classes, families, 1.1))


def rare_class(random: Random) -> Trial:
    classes, families = (np.arange(N_SAMPLES) < 12).astype(np.intp), np.arange(N_SAMPLES)
    return Trial.of(classes, families, 10, a=space(random, classes, families, np.array([0, 5.0])))


def finds_exactly_the_swaps(random: Random) -> bool:
    classes, families = population(random, 1)
    spaces = {name: space(random, classes, families, 10) for name in "abc"}
    swapped = random.choice(N_SAMPLES, 8, replace=False)
    classes[swapped] = (classes[swapped] + 1) % N_CLASSES
    trial = Trial.of(classes, families, 10, **spaces)
    votes = {name: score.plain.votes for name, score in trial.scores.items()}
    review = review_labels(votes, trial.labels, 10, [*map(str, range(N_SAMPLES))], None)
    return {int(suspect.id) for suspect in review.suspects} == set(swapped)


def _runs(seed: int) -> list[Random]:
    return np.random.default_rng(seed).spawn(RUNS)


def _false_winners() -> Rows:
    rows = []
    for seed, size in enumerate(FAMILY_SIZES):
        ours, wilcoxon = [], []
        for k in 10, 20, 40:
            trials = [two_spaces(random, size, k) for random in _runs(100 * seed + k)]
            ours.append(np.mean([len(trial.decision.leaders) == 1 for trial in trials]))
            gaps = (t.scores["a"].plain.per_sample - t.scores["b"].plain.per_sample for t in trials)
            wilcoxon.append(np.mean([(signed_rank(gap) or (1,))[0] < 0.05 for gap in gaps]))
        shares = f"{_listed(ours)} (Wilcoxon: {_listed(wilcoxon)})"
        rows.append((f"False winners, families of {size}, k = 10, 20, 40", shares))
    return rows


def _power() -> Rows:
    """k exceeds the family size, or every neighbour would be a relative in both spaces."""
    rows = []
    for seed, (size, advantage) in enumerate(product(FAMILY_SIZES, (0.3, 0.6, 1.2)), 1000):
        trials = [two_spaces(random, size, max(10, 2 * size), advantage) for random in _runs(seed)]
        lead = np.mean(
            [(t.scores["a"].plain.mean - t.scores["b"].plain.mean).value for t in trials]
        )
        found = np.mean([trial.decision.leaders == ("a",) for trial in trials])
        rows.append(
            (f"A lead of {100 * lead:.1f} points found, families of {size}", f"{found:.0%}")
        )
    return rows


def _listed(shares: list[np.floating]) -> str:
    return ", ".join(f"{share:.1%}" for share in shares)


def run() -> Rows:
    blind = [ignored_minority(random).decision for random in _runs(3)]
    outcomes = {
        "Random labels per sample called informative": [
            random_labels(r, per_family=False).decision.outcome == "informative" for r in _runs(1)
        ],
        "Random labels per family called informative": [
            random_labels(r, per_family=True).decision.outcome == "informative" for r in _runs(2)
        ],
        "A space blind to a 20% class scores highest": [d.order[0] == "blind" for d in blind],
        "It is the sole leader": [d.leaders == ("blind",) for d in blind],
        "A well-captured 3% class is found": [
            rare_class(r).decision.outcome == "informative" for r in _runs(4)
        ],
        "All 8 swapped labels found, and no others": [*map(finds_exactly_the_swaps, _runs(5))],
    }
    shares = [(what, f"{np.mean(happened):.1%}") for what, happened in outcomes.items()]
    return [*_false_winners(), *_power(), *shares]
