"""Which of many equally near samples become neighbours.

A few go by ID. In a crowd that would give every query the same first IDs, and IDs often follow
classes: random peptides named neg1... and pos1... would score far above chance. So a query that
meets a crowd takes tied samples in a random order of its own.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import Indices, Mask

CROWD = 10  # more equally near samples than this are a crowd


def crowded(ordered: NDArray[Any]) -> Mask:
    """For each row of sorted values, whether it holds a crowd."""
    later = ordered[..., CROWD:]
    return np.asarray(((later == ordered[..., :-CROWD]) & np.isfinite(later)).any(axis=-1))


@dataclass(frozen=True, eq=False)
class TieOrder:
    """One shuffled ring of all samples, which each query enters at a random point."""

    _ring: Indices
    _position: Indices
    _start: Indices

    def place(self, queries: Indices, samples: Indices) -> Indices:
        """Where each sample comes in its query's order."""
        return np.asarray((self._position[samples] - self._start[queries]) % len(self._ring))

    def sample(self, queries: Indices, places: NDArray[Any]) -> Indices:
        return np.asarray(self._ring[(places + self._start[queries]) % len(self._ring)])


@lru_cache(maxsize=1)
def tie_order(n_samples: int) -> TieOrder:
    random = np.random.default_rng(0)
    ring = random.permutation(n_samples)
    return TieOrder(ring, np.argsort(ring), random.integers(n_samples, size=n_samples))
