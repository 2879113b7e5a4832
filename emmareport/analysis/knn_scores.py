"""KNN feature alignment and class mixing, with and without relatives."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from emmareport.analysis.jackknife import Estimate
from emmareport.analysis.labels import Labels
from emmareport.analysis.neighbors import Search
from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Floats


@dataclass(frozen=True, eq=False)
class LinkScores:
    """How well labels agree along the links from labelled samples to their neighbours."""

    mean: Estimate
    per_sample: Floats  # follows `Labels.rows`
    by_class: Floats
    votes: csr_array  # (n_labelled, n_classes)
    mixing: csr_array  # counts; the sample's class is the row, the neighbour's the column

    @property
    def class_mean(self) -> float:
        return float(self.by_class.mean())


@dataclass(frozen=True, eq=False)
class SpaceScores:
    plain: LinkScores
    without_family: LinkScores | None  # None if there is only one family
    k: int


def score_space(search: Search, labels: Labels, k: int) -> SpaceScores:
    allowed = labels.feature.labelled
    plain = score_links(search.nearest(labels.rows, k, allowed=allowed), labels)
    if len(labels.family_sizes) == 1:
        return SpaceScores(plain, None, k)
    if len(labels.family_sizes) == len(labels.rows):
        return SpaceScores(plain, plain, k)
    strangers = search.nearest(labels.rows, k, allowed=allowed, families=labels.all_families)
    return SpaceScores(plain, score_links(strangers, labels), k)


def score_links(neighbors: NeighborTable, labels: Labels) -> LinkScores:
    agreement = labels.agreement(labels.rows, neighbors)
    totals = agreement.sum(axis=1, dtype=np.float64)
    n_links = (neighbors >= 0).sum(axis=1)

    # A family leaves with every link that touches it, at either end.
    n_families = len(labels.family_sizes)
    families = labels.families.astype(np.int32)
    source, target = families[labels.rows], families[neighbors]
    arriving = (target != source[:, None]) & (neighbors >= 0)
    target = target[arriving]
    mean = Estimate.ratio(
        totals.sum(),
        n_links.sum(),
        np.bincount(source, totals) + np.bincount(target, agreement[arriving], n_families),
        np.bincount(source, n_links) + np.bincount(target, minlength=n_families),
    )

    members = labels.feature.members[labels.rows]
    votes = labels.votes(neighbors)
    by_class = (1 / n_links) @ members.multiply(votes) / labels.feature.class_sizes
    return LinkScores(mean, totals / n_links, by_class, votes, (members.T @ votes).tocsr())


def closest_other_classes(mixing: csr_array) -> dict[int, int]:
    """For each class with neighbours outside it, the class that most of those are in."""
    counts = mixing.tocoo()
    others = np.flatnonzero((counts.row != counts.col) & (counts.data > 0))
    worst_first = others[np.lexsort((-counts.col[others], counts.data[others]))]
    return dict(
        zip(counts.row[worst_first].tolist(), counts.col[worst_first].tolist(), strict=True)
    )
