"""The nearest of some samples among themselves, with each distance computed once for both ends."""

from collections.abc import Callable
from itertools import combinations_with_replacement, product

import numpy as np
import torch

from emmareport.analysis.distances import Points
from emmareport.analysis.sampling import spans
from emmareport.analysis.search_keys import EMPTY, Keys, join, merge
from emmareport.dataset import Indices
from emmareport.workers import Workers

_TASK_SAMPLES = 16_384
_TILE = 2048

_Task = tuple[Indices, Indices | None, int]  # two groups, or one against itself; and the depth


def among_themselves(
    points: Points, samples: Indices, depth: int, workers: Workers, advance: Callable[[int], object]
) -> Keys:
    pairs = list(combinations_with_replacement(spans(len(samples), _TASK_SAMPLES), 2))
    tasks = [(samples[a], None if a == b else samples[b], depth) for a, b in pairs]
    best = np.full((len(samples), depth), EMPTY)
    shares = np.diff(np.linspace(0, len(samples), len(tasks) + 1).astype(int))
    for position, found in workers.run(_both_ways, points, tasks):
        for group, keys in zip(pairs[position], found, strict=False):
            best[group] = join(best[group], keys)
        advance(int(shares[position]))
    return best


def _both_ways(points: Points, task: _Task) -> list[Keys]:
    """For each group, its best candidates in the other."""
    first, second, depth = task
    groups = [first] if second is None else [first, second]
    best = [np.full((len(group), depth), EMPTY) for group in groups]
    for rows, columns in product(spans(len(first), _TILE), spans(len(groups[-1]), _TILE)):
        if second is None and columns.start < rows.start:
            continue
        row_samples, column_samples = first[rows], groups[-1][columns]
        tile = points.raw_between(row_samples, column_samples)
        if second is None and rows == columns:
            tile.fill_diagonal_(np.inf)
        else:
            _keep(best[-1][columns], tile.T.contiguous(), row_samples)
        _keep(best[0][rows], tile, column_samples)
    return best


def _keep(best: Keys, tile: torch.Tensor, candidates: Indices) -> None:
    best[:] = merge(best, tile.numpy(), np.zeros(len(best), dtype=np.float32), candidates)
