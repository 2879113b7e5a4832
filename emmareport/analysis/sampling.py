"""Seeded subsets of the samples, for work that would not fit otherwise."""

from collections.abc import Sequence

import numpy as np

from emmareport.dataset import Indices

_GUARANTEED_PER_CLASS = 20


def sample_rows(n: int, size: int, seed: int) -> Indices:
    """Up to `size` rows, in order. With one seed, a smaller sample lies inside a larger one."""
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])


def stratified_rows(n: int, size: int, class_codes: Sequence[Indices], seed: int) -> Indices:
    """Up to `size` rows: first a few of every class of every feature, then any."""
    shuffled = np.random.default_rng(seed).permutation(n)
    turn = np.full(n, _GUARANTEED_PER_CLASS)
    for codes in class_codes:
        turn = np.minimum(turn, rank_within_groups(codes[shuffled]))
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:size]])


def rank_within_groups(groups: Indices) -> Indices:
    """How many earlier entries are in the same group as each entry."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def spans(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(n)`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
