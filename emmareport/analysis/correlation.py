"""Correlations and summaries that give None where they are undefined."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from emmareport.dataset import Floats


@dataclass(frozen=True)
class Spread:
    """The 5th, 25th, 50th, 75th and 95th percentiles."""

    low: float
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Spread":
        return cls(*np.percentile(values, [5, 25, 50, 75, 95]).tolist())


def midranks(values: ArrayLike) -> Floats:
    """Ranks from 1, with ties sharing their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (sizes.cumsum() - (sizes - 1) / 2)[group]
    return ranks


def pearson(first: ArrayLike, second: ArrayLike) -> float | None:
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    if len(a) < 3 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return None
    return float(np.corrcoef(a, b)[0, 1])


def spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    return pearson(midranks(first), midranks(second))


def signed_rank(differences: Floats) -> tuple[float, float] | None:
    """Wilcoxon's two-sided p (normal approximation) and the rank-biserial correlation."""
    nonzero = differences.round(6)
    nonzero = nonzero[nonzero != 0]
    if not len(nonzero):
        return None
    ranks = midranks(np.abs(nonzero))
    balance = np.sign(nonzero) @ ranks
    return float(2 * ndtr(-abs(balance) / np.sqrt(ranks @ ranks))), float(balance / ranks.sum())
