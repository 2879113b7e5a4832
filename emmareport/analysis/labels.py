"""How far the labels of two samples agree, and how far they would by chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from emmareport.analysis.jackknife import Estimate
from emmareport.analysis.sampling import sample_rows, spans
from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Feature, Floats, Indices, Vectors


@dataclass(frozen=True, eq=False)
class Chance:
    overall: Estimate
    by_class: Floats


@dataclass(frozen=True, eq=False)
class Labels:
    """A feature with at least two labelled samples, and the families of all samples."""

    feature: Feature
    all_families: Indices

    @cached_property
    def rows(self) -> Indices:
        return np.flatnonzero(self.feature.labelled)

    @cached_property
    def families(self) -> Indices:
        """Families renumbered over the labelled samples; -1 for the rest."""
        families = np.full(len(self.all_families), -1)
        families[self.rows] = np.unique(self.all_families[self.rows], return_inverse=True)[1]
        return families

    @cached_property
    def family_sizes(self) -> Floats:
        return np.bincount(self.families[self.rows]).astype(np.float64)

    def agreement(self, queries: Indices, others: NeighborTable | Indices) -> Vectors:
        """1 or 0 for each query and each entry of its row; the Jaccard index of several labels."""
        if self.feature.kind != "multi":
            codes = self.feature.codes.astype(np.int32)
            return np.asarray((codes[others] == codes[queries, None]) & (others >= 0), np.float32)
        members = self.feature.members
        sizes = np.diff(members.indptr)
        own = members[queries]
        shared = np.column_stack([own.multiply(members[other]).sum(axis=1) for other in others.T])
        jaccard = shared / (sizes[queries, None] + sizes[others] - shared)
        return np.asarray(jaccard * (others >= 0), np.float32)

    def votes(self, neighbors: NeighborTable) -> csr_array:
        """(n_queries, n_classes): how many of each query's neighbours are in each class."""
        present = neighbors >= 0
        starts = np.concatenate([[0], present.sum(axis=1).cumsum()])
        links = csr_array(
            (np.ones(starts[-1]), neighbors[present], starts),
            shape=(len(neighbors), len(self.all_families)),
        )
        return links @ self.feature.members

    def best_possible(self, k: int) -> float:
        """The score of a perfect space. With several labels, it is estimated from some samples."""
        if self.feature.kind != "multi":
            sizes = self.feature.class_sizes
            return float(sizes @ ((sizes - 1) / k).clip(max=1) / sizes.sum())
        members = self.feature.members[self.rows]
        n_labels, some = np.diff(members.indptr), sample_rows(len(self.rows), 200, seed=0)
        shared = (members[some] @ members.T).toarray()
        jaccard = shared / (n_labels[some, None] + n_labels - shared)
        jaccard[np.arange(len(some)), some] = 0
        return float(np.partition(jaccard, -k, axis=1)[:, -k:].mean())

    @cached_property
    def chance(self) -> Chance:
        """The agreement of two distinct samples drawn at random."""
        with_all, within = self._family_agreement
        n, sizes = len(self.rows), self.family_sizes
        overall = Estimate.ratio(
            with_all.sum() - n,
            n * (n - 1),
            2 * with_all - within - sizes,
            2 * sizes * n - sizes**2 - sizes,
        )
        return Chance(overall, (self.feature.class_sizes - 1) / (n - 1))

    @cached_property
    def chance_between_families(self) -> Chance | None:
        """The same for two samples of different families; None if there is only one."""
        if len(self.family_sizes) < 2:
            return None
        with_all, within = self._family_agreement
        agreeing, pairs = (
            with_all - within,
            self.family_sizes * (len(self.rows) - self.family_sizes),
        )
        overall = Estimate.ratio(agreeing.sum(), pairs.sum(), 2 * agreeing, 2 * pairs)
        counts = (self._family_members @ self.feature.members[self.rows]).tocoo()
        class_sizes = self.feature.class_sizes
        outside = class_sizes[counts.col] - counts.data
        shares = outside / (len(self.rows) - self.family_sizes[counts.row])
        by_class = np.bincount(counts.col, counts.data * shares, len(class_sizes)) / class_sizes
        return Chance(overall, by_class)

    @cached_property
    def _family_members(self) -> csr_array:
        n = len(self.rows)
        return csr_array((np.ones(n), (self.families[self.rows], np.arange(n))))

    @cached_property
    def _family_agreement(self) -> tuple[Floats, Floats]:
        """Per family, its members' summed agreement with all samples, and with each other.

        Both count each sample with itself. Samples with the same set of labels are taken together.
        """
        members = self.feature.members[self.rows]
        members.sort_indices()
        seen: dict[bytes, int] = {}
        label_sets = np.split(members.indices, members.indptr[1:-1])
        pattern = np.array([seen.setdefault(labels.tobytes(), len(seen)) for labels in label_sets])
        patterns = members[np.unique(pattern, return_index=True)[1]]
        n_labels, frequency = np.diff(patterns.indptr), np.bincount(pattern)
        counts = csr_array((np.ones(len(pattern)), (self.families[self.rows], pattern))).tocsc()
        with_all, within = np.zeros(counts.shape[0]), np.zeros(counts.shape[0])
        for part in spans(len(frequency), max(64, 2**23 // len(pattern))):
            jaccard = (patterns @ patterns[part].T).tocoo()
            jaccard.data /= n_labels[jaccard.row] + n_labels[part][jaccard.col] - jaccard.data
            reach = counts @ jaccard.tocsc()
            with_all += reach @ frequency[part]
            within += reach.multiply(counts[:, part]).sum(axis=1)
        return with_all, within
