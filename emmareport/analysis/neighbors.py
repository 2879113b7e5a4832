"""Neighbours found once, deep, and sliced for every later question."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Feature, Indices, Mask

_LARGEST_DEFAULT_K = 100
SMALL_CLASS = 10  # classes of this size or less set neither k nor the size of balanced classes


class Search(Protocol):
    def nearest(
        self,
        queries: Indices,
        k: int,
        *,
        allowed: Mask | None = None,
        families: Indices | None = None,
    ) -> NeighborTable: ...


class Neighbors:
    """A search that remembers the `depth` nearest samples of some queries, which are sorted."""

    def __init__(self, search: Search, queries: Indices, depth: int) -> None:
        self._search = search
        self._queries = queries
        self._table = search.nearest(queries, depth)

    def nearest(
        self,
        queries: Indices,
        k: int,
        *,
        allowed: Mask | None = None,
        families: Indices | None = None,
    ) -> NeighborTable:
        deep = self._table[np.searchsorted(self._queries, queries)]
        usable = deep >= 0
        if allowed is not None and not allowed.all():
            usable &= allowed[deep]
        if families is not None:
            narrow = families.astype(np.int32)
            usable &= narrow[deep] != narrow[queries, None]
        found = np.full((len(queries), k), -1, dtype=np.int32)
        width = min(k, deep.shape[1])
        found[:, :width] = deep[:, :width]
        gaps = np.flatnonzero(~usable[:, :width].all(axis=1))
        first_usable = np.argsort(~usable[gaps], axis=1, kind="stable")[:, :width]
        found[gaps, :width] = np.where(
            np.take_along_axis(usable[gaps], first_usable, axis=1),
            np.take_along_axis(deep[gaps], first_usable, axis=1),
            -1,
        )
        # A row that ends in padding already lists every sample.
        short = (found[:, -1] < 0) & (deep[:, -1] >= 0)
        if short.any():
            found[short] = self._search.nearest(
                queries[short], k, allowed=allowed, families=families
            )
        return found


def choose_k(n_samples: int, features: Sequence[Feature]) -> tuple[int, str]:
    """The default number of neighbours, and what set it."""
    limits = [
        (n_samples // 10, "a tenth of the samples"),
        (_LARGEST_DEFAULT_K, "the largest default"),
    ]
    for feature in features:
        sizes = feature.class_sizes
        if (sizes > SMALL_CLASS).any():
            smallest = np.argmin(np.where(sizes > SMALL_CLASS, sizes, n_samples + 1))
            reason = (
                f"one less than the size of class {feature.classes[smallest]} of {feature.name}"
            )
            limits.append((int(sizes[smallest]) - 1, reason))
        elif len(sizes):
            limits.append(
                (max(int(np.median(sizes)) - 1, 3), f"set by the small classes of {feature.name}")
            )
    k, reason = min(limits, key=lambda limit: limit[0])
    return (k, reason) if k >= 1 else (1, "the least possible")
