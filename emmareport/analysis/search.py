"""Exact nearest neighbours, a tile of distances at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmareport.analysis.distances import Points, manhattan
from emmareport.analysis.sampling import spans
from emmareport.analysis.search_keys import EMPTY, Keys, NeighborTable, join, merge, unpack
from emmareport.analysis.search_symmetric import among_themselves
from emmareport.analysis.ties import CROWD, TieOrder, crowded, tie_order
from emmareport.dataset import Indices, Mask, Vectors
from emmareport.linalg import as_tensor, linear
from emmareport.progress import SILENT, Progress
from emmareport.workers import LOCAL, Workers

_TASK_QUERIES = 4096
_TILE_QUERIES = 1024
_TILE_CANDIDATES = 4096


@dataclass(frozen=True, eq=False)
class _Task:
    queries: Indices
    k: int
    allowed: Mask | None
    families: Indices | None
    among_singles: Keys | None = None  # if known: the best of the samples that have no twin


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
        # A search of everyone computes most distances once, for both ends. Twins must tie
        # exactly, which two different tiles cannot promise, so they take the plain way.
        single = ~self.points.has_twin[queries]
        unmasked = families is None and (allowed is None or bool(allowed.all()))
        single &= unmasked and len(queries) == len(self.points)
        early, late = np.flatnonzero(single), np.flatnonzero(~single)
        indices = np.empty((len(queries), k), dtype=np.int32)
        distances = np.empty((len(queries), k), dtype=np.float32)
        with self.progress.bar(self.label, len(queries), "samples") as advance:
            known = among_themselves(self.points, queries[early], k + CROWD, self.workers, advance)
            parts: list[tuple[Indices, Keys | None]]
            parts = [(early[part], known[part]) for part in spans(len(early), _TASK_QUERIES)]
            parts += [(late[part], None) for part in spans(len(late), _TASK_QUERIES)]
            tasks = [_Task(queries[rows], k, allowed, families, found) for rows, found in parts]
            for position, keys in self.workers.run(_search, self.points, tasks):
                rows, found = parts[position]
                indices[rows], distances[rows] = unpack(keys)
                advance(len(keys) * (found is None))
        return indices, self.points.finish(distances)


def _search(points: Points, task: _Task) -> Keys:
    # The neighbours beyond k show whether the last place was a close call, or in a crowd.
    if task.among_singles is None:
        keys = _scan(points, task, task.queries, np.float32)
    else:
        keys, repeated = task.among_singles.copy(), points.has_twin
        if repeated.any():
            keys = join(
                keys, _scan(points, replace(task, allowed=repeated), task.queries, np.float32)
            )
    doubtful = _lost_in_rounding(points, task.queries, keys[:, : task.k + 1])
    if doubtful.any():
        keys[doubtful] = _scan(points, task, task.queries[doubtful], np.float64)
    in_crowd = crowded(unpack(keys)[1])
    for rows, precision in (in_crowd & ~doubtful, np.float32), (in_crowd & doubtful, np.float64):
        if rows.any():
            keys[rows] = _scan(points, task, task.queries[rows], precision, tie_order(len(points)))
    return keys[:, : task.k]


def _lost_in_rounding(points: Points, queries: Indices, keys: Keys) -> Mask:
    """Queries with neighbours so close, compared with the centre, that float32 may misorder them.

    This is the case for mutants of several proteins, which no one centre can serve.
    """
    if points.metric == "manhattan":
        return np.zeros(len(queries), dtype=bool)
    indices, distances = unpack(keys)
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
) -> Keys:
    best = np.full((len(queries), task.k + CROWD), EMPTY)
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
            best[part] = merge(best[part], tile, offsets[part], labels)
    if ties:
        places = unpack(best)[0]
        samples = ties.sample(queries[:, None], places).astype(np.uint64)
        return np.where(places < 0, EMPTY, best >> 32 << 32 | samples)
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
