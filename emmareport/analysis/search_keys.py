"""Keeping each query's best candidates while tiles of distances go by."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import Indices, Vectors

NeighborTable = NDArray[np.int32]  # (n_queries, k), closest first, padded with -1

# A candidate is one integer: the bits of its distance, then its index. Sorting these orders
# candidates by distance and breaks ties by index.
Keys = NDArray[np.uint64]
EMPTY = np.uint64(0x7F800000_FFFFFFFF)  # infinitely far, index -1


def merge(best: Keys, tile: NDArray[Any], offsets: NDArray[Any], labels: Indices) -> Keys:
    """The best candidates of each row, among those so far and those in the tile.

    `labels` name the columns and break ties, either for all rows or for each.
    """
    n_rows, depth = best.shape
    width = tile.shape[1]
    worst = unpack(best[:, -1])[1]
    # The slack keeps candidates that tie with the worst once their offset is added.
    limit = (worst - offsets) + 3e-7 * (worst + offsets)
    if width >= 2 * depth and np.isinf(worst).any():
        # Each of `depth` groups of columns has a candidate within this bound.
        fold = max(1, width // (6 * depth))
        minima = tile[:, : width // fold * fold].reshape(n_rows, fold, -1).min(axis=1)
        bound = np.partition(minima, depth - 1, axis=1)[:, depth - 1]
        limit = np.minimum(limit, bound + 3e-7 * (np.abs(bound) + offsets))
    limit = np.minimum(limit, np.finfo(np.float32).max)  # infinity marks the excluded
    kept = np.flatnonzero(tile <= limit[:, None])
    row = kept // width
    distances = np.maximum(tile.ravel()[kept] + offsets[row], 0).astype(np.float32)
    names = labels[kept - row * width] if labels.ndim == 1 else labels.ravel()[kept]
    keys = distances.view(np.uint32).astype(np.int64) << 32 | names
    counts = np.bincount(row, minlength=n_rows)
    merged = np.full((n_rows, depth + counts.max()), EMPTY)
    merged[:, :depth] = best
    merged[:, depth:][np.arange(counts.max()) < counts[:, None]] = keys.view(np.uint64)
    merged.sort(axis=1)
    return merged[:, :depth]


def join(first: Keys, second: Keys) -> Keys:
    """The best of two lists that have no candidate in common."""
    return np.sort(np.hstack([first, second]), axis=1)[:, : first.shape[1]]


def unpack(keys: Keys) -> tuple[NeighborTable, Vectors]:
    return keys.astype(np.uint32).view(np.int32), (keys >> 32).astype(np.uint32).view(np.float32)
