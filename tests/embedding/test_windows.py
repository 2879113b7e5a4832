from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.embedding.windows import group_by_length, window_starts


@pytest.mark.parametrize(
    ("length", "starts"),
    [
        (1, [0]),
        (1022, [0]),
        (1023, [0, 1]),
        (1744, [0, 361, 722]),
        (2000, [0, 489, 978]),
        (2500, [0, 722, 756, 1478]),
        (5000, [0, 722, 1444, 1989, 2534, 3256, 3978]),
    ],
)
def test_known_starts(length, starts):
    assert window_starts(length) == starts


def test_windows_reach_both_ends_and_overlap_by_300():
    for length in range(1023, 12_000):
        starts = window_starts(length)
        assert (starts[0], starts[-1]) == (0, length - 1022)
        assert all(0 < later - earlier <= 722 for earlier, later in pairwise(starts))


@given(st.lists(st.integers(1, 300)), st.integers(1, 1000))
def test_groups_hold_everything_once_within_the_budget(lengths, budget):
    groups = group_by_length(lengths, budget)
    assert sorted(i for group in groups for i in group) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or len(group) * max(lengths[i] for i in group) <= budget
