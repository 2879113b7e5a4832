"""Families of close relatives, whose scores cannot be taken as independent."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from emmareport.analysis.alignment_pairs import distinct_longest_first, identity
from emmareport.analysis.alignment_prefilter import best_first, word_similarity, word_sketches
from emmareport.dataset import Indices, Vectors
from emmareport.progress import SILENT, Progress

FAMILY_IDENTITY = 0.7
_SURELY_RELATED = 0.85  # a common subsequence this long needs no alignment to confirm it
# Work allowed for comparisons with founders, in cells of the alignment table.
_CELLS_PER_SEQUENCE = 2e7
_CELLS_IN_ALL = 2e11
_CELLS_TO_START_A_PAIR = 5000
_FEWEST_COMPARISONS = 32
_BLOCK = 256


def find_families(sequences: Sequence[str], *, progress: Progress = SILENT) -> Indices:
    """Each sample's family, numbered from 0 in the order of founding.

    Longest first, a sequence joins the first family whose founder is at least 70% identical to
    it, or else founds one.
    """
    distinct, sequence_of = distinct_longest_first(sequences)
    founders = _Founders(distinct)
    families = np.empty(len(distinct), dtype=np.intp)
    with progress.bar("Finding families", len(distinct), "sequences") as advance:
        for index in range(len(distinct)):
            families[index] = founders.place(index)
            advance(1)
    return families[sequence_of]


class _Founders:
    def __init__(self, sequences: list[str]) -> None:
        self._sequences = sequences
        self._texts = np.array(sequences, dtype=object)
        self._founders = np.empty(len(sequences), dtype=np.intp)
        self._count = 0
        self._first_in_reach = 0  # earlier founders are too long to be 70% identical
        self._block_stop = 0

    def place(self, index: int) -> int:
        """The family of the next sequence."""
        sequence = self._sequences[index]
        self._first_in_reach = bisect_left(
            self._founders,
            True,
            self._first_in_reach,
            self._count,
            key=lambda founder: len(sequence) / len(self._sequences[founder]) >= FAMILY_IDENTITY,
        )
        families = self._shortlist(index)
        founders = self._texts[self._founders[families]].tolist()
        # No alignment has more identical positions than the longest common subsequence.
        common = cdist(
            [sequence],
            founders,
            scorer=LCSseq.similarity,
            score_cutoff=int(FAMILY_IDENTITY * len(sequence)),
        )[0]
        for hit in np.flatnonzero(common):
            bound = common[hit] / len(founders[hit])
            if bound >= _SURELY_RELATED or (
                bound >= FAMILY_IDENTITY and identity(sequence, founders[hit]) >= FAMILY_IDENTITY
            ):
                return int(families[hit])
        self._founders[self._count] = index
        self._count += 1
        return self._count - 1

    def _shortlist(self, index: int) -> Indices:
        """The families in reach or, if there are too many, those with most words in common."""
        cells = max(_CELLS_PER_SEQUENCE, _CELLS_IN_ALL / len(self._sequences))
        affordable = int(cells / (_CELLS_TO_START_A_PAIR + len(self._sequences[index]) ** 2))
        affordable = max(affordable, _FEWEST_COMPARISONS)
        if self._count - self._first_in_reach <= affordable:
            return np.arange(self._first_in_reach, self._count)
        if index >= self._block_stop:
            self._compare_block(index)
        founders = self._founders[self._first_in_reach : self._count]
        similarity = self._similarity[index - self._block_stop][self._column[founders]]
        return np.sort(best_first(similarity, affordable)) + self._first_in_reach

    def _compare_block(self, start: int) -> None:
        """One product serves a block of sequences, any of which may yet found a family."""
        self._block_stop = min(start + _BLOCK, len(self._sequences))
        block = np.arange(start, self._block_stop)
        others = np.append(self._founders[self._first_in_reach : self._count], block)
        self._column = np.empty(len(self._sequences), dtype=np.intp)
        self._column[others] = np.arange(len(others))
        self._similarity = word_similarity(self._sketches[block], self._sketches[others])

    @cached_property
    def _sketches(self) -> Vectors:
        return word_sketches(self._sequences)
