"""Exact nearest neighbours, a tile of distances at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmareport.analysis.distances import Points, manhattan
from emmareport.analysis.sampling import spans
from emmareport.analysis.ties import CROWD, TieOrder, crowded, tie_order
from emmareport.dataset import Indices, Mask, Vectors
from emmareport.linalg import as_tensor, linear
from emmareport.progress import SILENT, Progress
from emmareport.workers import LOCAL, Workers

NeighborTable = NDArray[np.int32]  # (n_queries, k), closest first, padded with -1

_TASK_QUERIES = 4096
_TILE_QUERIES = 1024
_TILE_CANDIDATES = 4096

# A candidate is one integer: the bits of its distance, then its index. Sorting these orders
# candidates by distance and breaks ties by index.
_Keys = NDArray[np.uint64]
_EMPTY = np.uint64(0x7F800000_FFFFFFFF)  # infinitely far, index -1


@dataclass(frozen=True, eq=False)
class _Task:
    queries: Indices
    k: int
    allowed: Mask | None
    families: Indices | None


@dataclass(frozen=True, eq=False)
class VectorSearch:
    points: Points
    workers: Workers = LOCAL
    progress: Progress = SILENT
    label: str = "Neighbours"

    def nearest(
        self,
        queries: Indices,
        k: int,
        *,
        allowed: Mask | None = None,
        families: Indices | None = None,
    ) -> NeighborTable:
        """Each query's k nearest other samples: only allowed ones, and only of other families."""
        return self.nearest_with_distances(queries, k, allowed=allowed, families=families)[0]

    def nearest_with_distances(
        self,
        queries: Indices,
        k: int,
        *,
        allowed: Mask | None = None,
        families: Indices | None = None,
    ) -> tuple[NeighborTable, Vectors]:
        parts = spans(len(queries), _TASK_QUERIES)
        tasks = [_Task(queries[part], k, allowed, families) for part in parts]
        indices = np.empty((len(queries), k), dtype=np.int32)
        distances = np.empty((len(queries), k), dtype=np.float32)
        with self.progress.bar(self.label, len(queries), "samples") as advance:
            for position, keys in self.workers.run(_search, self.points, tasks):
                indices[parts[position]], distances[parts[position]] = _unpack(keys)
                advance(len(keys))
        return indices, self.points.finish(distances)


def _search(points: Points, task: _Task) -> _Keys:
    # The neighbours beyond k show whether the last place was a close call, or in a crowd.
    keys = _scan(points, task, task.queries, np.float32)
    doubtful = _lost_in_rounding(points, task.queries, keys[:, : task.k + 1])
    if doubtful.any():
        keys[doubtful] = _scan(points, task, task.queries[doubtful], np.float64)
    in_crowd = crowded(_unpack(keys)[1])
    for rows, precision in (in_crowd & ~doubtful, np.float32), (in_crowd & doubtful, np.float64):
        if rows.any():
            keys[rows] = _scan(points, task, task.queries[rows], precision, tie_order(len(points)))
    return keys[:, : task.k]


def _lost_in_rounding(points: Points, queries: Indices, keys: _Keys) -> Mask:
    """Queries with neighbours so close, compared with the centre, that float32 may misorder them.

    This is the case for mutants of several proteins, which no one centre can serve.
    """
    if points.metric == "manhattan":
        return np.zeros(len(queries), dtype=bool)
    indices, distances = _unpack(keys)
    norms = points.squared_norms[queries, None]
    close = distances[:, 1:] < 0.02 * norms
    row, place = np.nonzero(close)
    unclear = distances[row, place + 1] - distances[row, place] < 4e-6 * norms[row, 0]
    distinct = points.twins[indices[row, place + 1]] != points.twins[indices[row, place]]
    return np.bincount(row[unclear & distinct], minlength=len(queries)) > 0


def _scan(
    points: Points,
    task: _Task,
    queries: Indices,
    precision: type[Any],
    ties: TieOrder | None = None,
) -> _Keys:
    best = np.full((len(queries), task.k + CROWD), _EMPTY)
    own = np.arange(len(points)) if task.families is None else task.families
    doubled = points.coordinates[queries].astype(precision, copy=False)
    offsets = np.zeros(len(queries), dtype=precision)
    if points.metric != "manhattan":
        offsets = np.einsum("ij,ij->i", doubled, doubled)
        doubled *= -2
    for distinct, members, copies in _candidate_tiles(points, task.allowed):
        candidates = points.coordinates[distinct].astype(precision, copy=False)
        norms = np.einsum("ij,ij->i", candidates, candidates)
        for part in spans(len(queries), _TILE_QUERIES):
            # The query's own norm changes no order, so it is added to the few that are kept.
            tile: NDArray[Any]
            if points.metric == "manhattan":
                tile = manhattan(doubled[part], candidates)
            elif precision is np.float32:
                tile = linear(*map(as_tensor, (doubled[part], candidates, norms))).numpy()
            else:
                tile = doubled[part] @ candidates.T + norms
            if copies is not None:
                tile = tile.take(copies, axis=1)
            related = np.flatnonzero(np.isin(own[members], own[queries[part]]))
            row, column = np.nonzero(own[queries[part], None] == own[members[related]])
            tile[row, related[column]] = np.inf
            labels = ties.place(queries[part, None], members) if ties else members
            best[part] = _merge(best[part], tile, offsets[part], labels)
    if ties:
        places = _unpack(best)[0]
        samples = ties.sample(queries[:, None], places).astype(np.uint64)
        return np.where(places < 0, _EMPTY, best >> 32 << 32 | samples)
    return best


def _candidate_tiles(
    points: Points, allowed: Mask | None
) -> Iterator[tuple[Indices, Indices, Indices | None]]:
    """Yield rows to measure, the samples that they stand for, and which row serves each sample.

    Identical vectors are measured once, so that they tie exactly.
    """
    samples = np.arange(len(points)) if allowed is None else np.flatnonzero(allowed)
    _, group, sizes = np.unique(points.twins[samples], return_inverse=True, return_counts=True)
    singles, repeated = samples[sizes[group] == 1], samples[sizes[group] > 1]
    for part in spans(len(singles), _TILE_CANDIDATES):
        yield singles[part], singles[part], None
    _, first, group = np.unique(points.twins[repeated], return_index=True, return_inverse=True)
    for part in spans(len(first), _TILE_CANDIDATES // 2):
        inside = np.flatnonzero((part.start <= group) & (group < part.stop))
        for piece in spans(len(inside), _TILE_CANDIDATES):
            yield repeated[first[part]], repeated[inside[piece]], group[inside[piece]] - part.start


def _merge(best: _Keys, tile: NDArray[Any], offsets: NDArray[Any], labels: Indices) -> _Keys:
    """The best candidates of each row, among those so far and those in the tile.

    `labels` name the columns and break ties, either for all rows or for each.
    """
    n_rows, depth = best.shape
    width = tile.shape[1]
    worst = _unpack(best[:, -1])[1]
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
    merged = np.full((n_rows, depth + counts.max()), _EMPTY)
    merged[:, :depth] = best
    merged[:, depth:][np.arange(counts.max()) < counts[:, None]] = keys.view(np.uint64)
    merged.sort(axis=1)
    return merged[:, :depth]


def _unpack(keys: _Keys) -> tuple[NeighborTable, Vectors]:
    return keys.astype(np.uint32).view(np.int32), (keys >> 32).astype(np.uint32).view(np.float32)
