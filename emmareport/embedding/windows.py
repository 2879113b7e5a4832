"""Cutting long proteins into windows, and grouping sequences of like length."""

from collections.abc import Sequence

WINDOW = 1022
OVERLAP = 300


def window_starts(length: int) -> list[int]:
    """Windows are placed in pairs from both ends inward, with one in the middle if needed."""
    if length <= WINDOW:
        return [0]
    step = WINDOW - OVERLAP
    left, right = 0, length - WINDOW
    starts = [left, right]
    while length - 2 * (left + step) > WINDOW:
        left, right = left + step, right - step
        starts += [left, right]
    if left + WINDOW - right <= OVERLAP:
        starts.append(length // 2 - WINDOW // 2)
    return sorted(starts)


def windows(sequence: str) -> list[str]:
    return [sequence[start : start + WINDOW] for start in window_starts(len(sequence))]


def group_by_length(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Positions in groups, longest first, each within the budget once padded to its longest.

    Something longer than the budget is a group of its own.
    """
    groups: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lambda position: -lengths[position]):
        if groups and (len(groups[-1]) + 1) * lengths[groups[-1][0]] <= budget:
            groups[-1].append(position)
        else:
            groups.append([position])
    return groups
