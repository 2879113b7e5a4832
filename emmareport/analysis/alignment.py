"""The Smith-Waterman baseline: each sample's best sequence matches."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from emmareport.analysis import alignment_pairs
from emmareport.analysis.alignment_prefilter import (
    best_first,
    window_matches,
    word_similarity,
    word_sketches,
)
from emmareport.analysis.ties import CROWD, crowded, tie_order
from emmareport.dataset import Floats, Indices, Mask, Vectors
from emmareport.progress import SILENT, Progress

MAX_EXHAUSTIVE_CELLS = 1.5e11  # all pairs of about 550,000 residues
MAX_EXHAUSTIVE_SEQUENCES = 4000
CANDIDATES = 96  # aligned for each sample when all pairs would take long
_SPARE_CANDIDATES = 32  # aligned beyond k, at least
_RANKING_DEPTH = 320  # of the prefilter's ranking, kept between calls
_CLOSE_RELATIVE = 0.25  # a word similarity that outranks any window match
_QUERIES_AT_ONCE = 256


class Aligner:
    """Aligns on demand, and keeps the scores. An answer never depends on earlier calls.

    Similarity is the alignment score over the geometric mean of the two self-scores.
    """

    def __init__(self, sequences: Sequence[str], *, progress: Progress = SILENT) -> None:
        self._progress = progress
        self._sequences, self._sequence_of = alignment_pairs.distinct_longest_first(sequences)
        lengths = np.array([len(sequence) for sequence in self._sequences], dtype=np.float64)
        self.exhaustive = len(lengths) <= CANDIDATES or bool(
            len(lengths) <= MAX_EXHAUSTIVE_SEQUENCES
            and (lengths.sum() ** 2 - lengths @ lengths) / 2 <= MAX_EXHAUSTIVE_CELLS
        )
        self._aligned_pairs = np.empty(0, dtype=np.intp)  # sorted; first * n_sequences + second
        self._aligned_scores = np.empty(0, dtype=np.int32)

    def nearest(
        self,
        queries: Indices,
        k: int,
        *,
        allowed: Mask | None = None,
        families: Indices | None = None,
    ) -> NDArray[np.int32]:
        """(len(queries), k) samples, best first, among the allowed ones of other families.

        A query is never its own match. Where fewer than k samples are eligible, -1 fills the row.
        """
        n_samples = len(self._sequence_of)
        allowed = np.ones(n_samples, dtype=bool) if allowed is None else allowed
        families = np.arange(n_samples) if families is None else families
        found = np.full((len(queries), k), -1, dtype=np.int32)
        if found.size == 0:
            return found
        if self.exhaustive:
            for row, query in enumerate(queries):
                similarity = self._all_pairs[self._sequence_of[query]][self._sequence_of]
                similarity[~allowed | (families == families[query])] = -np.inf
                best = self._best(query, np.arange(n_samples), similarity, k)
                found[row, : len(best)] = best
            return found

        candidates = [
            np.sort(row).astype(np.intp) for row in self._candidates(queries, k, allowed, families)
        ]
        sizes = [len(row) for row in candidates]
        similarities = self.similarity(np.repeat(queries, sizes), np.concatenate(candidates))
        for row, similarity in enumerate(np.split(similarities, np.cumsum(sizes)[:-1])):
            best = self._best(queries[row], candidates[row], similarity, k)
            found[row, : len(best)] = best
        return found

    def _best(self, query: int, samples: Indices, similarity: Floats, k: int) -> Indices:
        best = best_first(similarity, k + CROWD)
        if crowded(similarity[best]):
            order = np.argsort(tie_order(len(self._sequence_of)).place(np.array(query), samples))
            best = order[best_first(similarity[order], k)]
        return samples[best[:k]]

    def similarity(self, first: Indices, second: Indices) -> Floats:
        """Of each pair of samples, from 0 to 1 (identical sequences)."""
        first, second = self._sequence_of[first], self._sequence_of[second]
        if self.exhaustive:
            return self._all_pairs[first, second]
        similarity = np.ones(len(first))
        differ = first != second
        pairs = (np.minimum(first, second) * len(self._sequences) + np.maximum(first, second))[
            differ
        ]
        del first, second
        self._align(pairs)
        scores = self._aligned_scores[np.searchsorted(self._aligned_pairs, pairs)]
        similarity[differ] = self._normalise(scores, *np.divmod(pairs, len(self._sequences)))
        return similarity

    def identity(self, first: Indices, second: Indices) -> Floats:
        """Of each pair of samples: identical aligned positions over the longer length."""
        pairs = zip(self._sequence_of[first], self._sequence_of[second], strict=True)
        return np.array(
            [alignment_pairs.identity(self._sequences[a], self._sequences[b]) for a, b in pairs]
        )

    @cached_property
    def _self_scores(self) -> Floats:
        return np.array([alignment_pairs.self_score(text) for text in self._sequences], dtype=float)

    def _normalise(self, scores: NDArray[np.int32], first: Indices, second: Indices) -> Floats:
        scale = np.sqrt(self._self_scores[first] * self._self_scores[second])
        return np.minimum(scores / scale, 1.0)

    @cached_property
    def _all_pairs(self) -> Floats:
        first, second = np.triu_indices(len(self._sequences), 1)
        scores = alignment_pairs.score_pairs(self._sequences, first, second, self._progress)
        similarity = np.eye(len(self._sequences))
        similarity[first, second] = similarity[second, first] = self._normalise(
            scores, first, second
        )
        return similarity

    def _align(self, pairs: Indices) -> None:
        new = np.sort(pairs)
        new = new[np.diff(new, prepend=-1) != 0]
        slots = np.searchsorted(self._aligned_pairs, new)
        missing = np.append(self._aligned_pairs, -1)[slots] != new
        new, slots = new[missing], slots[missing]
        first, second = np.divmod(new, len(self._sequences))
        scores = alignment_pairs.score_pairs(self._sequences, first, second, self._progress)
        self._aligned_pairs = np.insert(self._aligned_pairs, slots, new)
        self._aligned_scores = np.insert(self._aligned_scores, slots, scores)

    def _candidates(
        self, queries: Indices, k: int, allowed: Mask, families: Indices
    ) -> list[NDArray[np.int32]]:
        """The eligible among each query's first `CANDIDATES`, and more if those are too few."""
        family = np.unique(families, return_inverse=True)[1]
        n_eligible = allowed.sum() - np.bincount(family[allowed], minlength=len(family))[family]
        wanted = np.minimum(k + _SPARE_CANDIDATES, n_eligible[queries])
        candidates = []
        for query, count in zip(queries, wanted, strict=True):
            ranked = self._ranking[query]
            eligible = allowed[ranked] & (family[ranked] != family[query])
            candidates.append(ranked[eligible][: max(count, eligible[:CANDIDATES].sum())])
        short = np.flatnonzero([len(row) for row in candidates] < wanted)
        for row, promise in zip(short, self._promise(queries[short]), strict=True):
            promise[~allowed | (family == family[queries[row]])] = -np.inf
            candidates[row] = best_first(promise, wanted[row]).astype(np.int32)
        return candidates

    @cached_property
    def _ranking(self) -> NDArray[np.int32]:
        n_samples = len(self._sequence_of)
        ranking = np.empty((n_samples, min(_RANKING_DEPTH, n_samples - 1)), dtype=np.int32)
        with self._progress.bar("Choosing pairs to align", n_samples, "proteins") as advance:
            for sample, promise in enumerate(self._promise(np.arange(n_samples))):
                promise[sample] = -np.inf
                ranking[sample] = best_first(promise, ranking.shape[1])
                advance(1)
        return ranking

    @cached_property
    def _prefilter(self) -> tuple[Vectors, csr_array]:
        """Sketches by sample, and window matches of each distinct sequence by sample."""
        matches = window_matches(self._sequences)[:, self._sequence_of]
        return word_sketches([self._sequences[index] for index in self._sequence_of]), matches

    def _promise(self, queries: Indices) -> Iterator[Vectors]:
        """For each query, a number per sample that is higher where an alignment should pay.

        Close relatives come first, then window matches, then the rest by words in common.
        """
        sketches, matches = self._prefilter
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            block = queries[start : start + _QUERIES_AT_ONCE]
            rows = word_similarity(sketches[block], sketches)
            for sequence, row in zip(self._sequence_of[block], rows, strict=True):
                cells = slice(*matches.indptr[sequence : sequence + 2])
                matched = matches.indices[cells]
                row[matched] = np.maximum(row[matched], _CLOSE_RELATIVE + matches.data[cells] / 1e4)
                yield row
