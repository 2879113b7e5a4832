"""Smith-Waterman alignment of given pairs of sequences: BLOSUM62, gaps 11/1."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopal
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from emmareport.dataset import Indices
from emmareport.progress import Progress

# A gap costs 11 for its first position and 1 for each further one.
_OPAL = pyopal.Aligner("BLOSUM62", gap_open=11, gap_extend=1)
BLOSUM62 = np.array(_OPAL.scoring_matrix, dtype=np.int8)
LETTERS = _OPAL.scoring_matrix.alphabet
_NEAREST_KNOWN_LETTER = str.maketrans("UOJ", "CKL")
_CODES = bytes.maketrans(LETTERS.encode(), bytes(range(len(LETTERS))))
_LONGEST_TRACEBACK = 3000  # Opal keeps the whole table of a traceback, at 12 bytes a cell


def alignable(sequence: str) -> str:
    """The sequence in the letters that BLOSUM62 has."""
    return sequence.translate(_NEAREST_KNOWN_LETTER)


def encode(sequence: str) -> NDArray[np.uint8]:
    """Positions in `LETTERS`."""
    return np.frombuffer(sequence.encode().translate(_CODES), dtype=np.uint8)


def distinct_longest_first(sequences: Sequence[str]) -> tuple[list[str], Indices]:
    """The distinct alignable sequences, and each sample's position among them."""
    texts = [alignable(sequence) for sequence in sequences]
    distinct = sorted(dict.fromkeys(texts), key=len, reverse=True)
    position = {text: index for index, text in enumerate(distinct)}
    return distinct, np.array([position[text] for text in texts], dtype=np.intp)


def self_score(sequence: str) -> int:
    """The score of the sequence against itself (X scores below zero), and at least 1."""
    totals = np.append(0, BLOSUM62.diagonal()[encode(sequence)].cumsum())
    return max(1, int((totals - np.minimum.accumulate(totals)).max()))


def score_pairs(
    sequences: Sequence[str], first: Indices, second: Indices, progress: Progress
) -> NDArray[np.int32]:
    """Each pair's score. Fastest with sorted pairs, first < second, of sequences longest first.

    Opal aligns one query with up to 32 targets at once, and waits for the longest of them.
    """
    scores = np.empty(len(first), dtype=np.int32)
    if len(first) == 0:
        return scores
    database = pyopal.Database(sequences, _OPAL.alphabet)
    lengths = np.array([len(sequence) for sequence in sequences])
    starts = np.flatnonzero(np.diff(first, prepend=-1))

    def align(start: int, stop: int) -> int:
        query, targets = sequences[first[start]], second[start:stop]
        hits = _OPAL.align(
            query, database.extract(targets.tolist()), mode="score", overflow="simple"
        )
        scores[start:stop] = [hit.score for hit in hits]
        return len(query) * int(lengths[targets].sum())

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        with progress.bar("Aligning", int(lengths[first] @ lengths[second]), "cells") as advance:
            for cells in pool.map(align, starts, np.append(starts[1:], len(first))):
                advance(cells)
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
    return scores


def identity(first: str, second: str) -> float:
    """Identical positions in the best local alignment, over the longer length."""
    if first == second:
        return 1.0
    shorter, longer = sorted((first, second), key=lambda text: (len(text), text))
    return sum(_count_identical(*pair) for pair in _pieces(shorter, longer)) / len(longer)


def _count_identical(query: str, target: str) -> int:
    database = pyopal.Database([target], _OPAL.alphabet)
    # Opal cannot trace back an empty alignment.
    if BLOSUM62[np.ix_(np.unique(encode(query)), np.unique(encode(target)))].max(initial=0) == 0:
        return 0
    return _OPAL.align(query, database, mode="full")[0].alignment.count("M")


def _pieces(shorter: str, longer: str) -> Iterator[tuple[str, str]]:
    """The pair itself or, for two giants, pieces cut along their path of fewest edits."""
    if len(shorter) <= _LONGEST_TRACEBACK:
        yield shorter, longer
        return
    path = Levenshtein.opcodes(shorter, longer)
    cuts = np.append(np.arange(0, len(shorter), _LONGEST_TRACEBACK), len(shorter))
    ends = [(0, 0), *((step.src_end, step.dest_end) for step in path)]
    opposite = np.interp(cuts, *np.transpose(ends)).astype(np.intp)
    for piece in range(len(cuts) - 1):
        yield shorter[cuts[piece] : cuts[piece + 1]], longer[opposite[piece] : opposite[piece + 1]]
