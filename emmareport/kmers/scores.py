"""Global alignment scores between k-mers."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scoring_matrices.lib import ScoringMatrix

from emmareport.dataset import AMINO_ACIDS, Indices, Vectors
from emmareport.kmers.settings import Settings


def substitution_matrix(name: str) -> Vectors:
    """(20, 20), in the order of AMINO_ACIDS."""
    return np.array(ScoringMatrix.from_name(name).shuffle(AMINO_ACIDS), dtype=np.float32)


def score_matrix(settings: Settings) -> Vectors:
    """(20**k, 20**k): every k-mer against every other."""
    k = settings.k
    # With an axis per position, only the last cell of the recurrence has the full size.
    axes = np.indices((20,) * 2 * k, sparse=True)
    return align(axes[:k], axes[k:], settings).reshape(20**k, 20**k)


def align(first: Sequence[Indices], second: Sequence[Indices], settings: Settings) -> Vectors:
    """Gotoh's global alignment score, with end gaps charged like any other.

    Each word is given as one array of residue numbers per position; the arrays broadcast.
    """
    substitution = substitution_matrix(settings.matrix)
    impossible = np.array(-np.inf, dtype=np.float32)

    def edge(length: int) -> Vectors:
        return np.array(-settings.open - (length - 1) * settings.extend, dtype=np.float32)

    def gap(same_gap: Vectors, match: Vectors, other_gap: Vectors) -> Vectors:
        opened = np.maximum(match, other_gap) - settings.open
        return np.asarray(np.maximum(same_gap - settings.extend, opened))

    # A cell holds the best scores that end in a match, a step down and a step across.
    above = [(np.zeros((), np.float32), impossible, impossible)]
    above += [(impossible, impossible, edge(j + 1)) for j in range(len(second))]
    for i, residue in enumerate(first):
        row = [(impossible, edge(i + 1), impossible)]
        for j, other in enumerate(second):
            match = reduce(np.maximum, above[j]) + substitution[residue, other]
            down = gap(above[j + 1][1], above[j + 1][0], above[j + 1][2])
            across = gap(row[j][2], row[j][0], row[j][1])
            row.append((match, down, across))
        above = row
    best, *gapped = above[-1]
    for scores in gapped:
        np.maximum(best, scores, out=best)
    return best
