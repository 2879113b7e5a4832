"""Features that largely say the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from emmareport.dataset import Feature

_STRONG = 0.5


@dataclass(frozen=True)
class Association:
    features: tuple[str, str]
    cramers_v: float
    corrected_v: float  # Bergsma's correction: many small classes inflate the plain value
    confounded: bool


def associations(features: Sequence[Feature]) -> tuple[Association, ...]:
    """Cramér's V for each pair of single-label features, strongest first."""
    found = []
    for first, second in combinations([f for f in features if f.kind != "multi"], 2):
        table = (first.members.T @ second.members).tocoo()
        row_sums, column_sums, n = table.sum(axis=1), table.sum(axis=0), table.sum()
        rows, columns = np.count_nonzero(row_sums), np.count_nonzero(column_sums)
        if min(rows, columns) < 2:
            continue
        phi2 = max((table.data**2 / (row_sums[table.row] * column_sums[table.col])).sum() - 1, 0)
        room = min(size - 1 - (size - 1) ** 2 / (n - 1) for size in (rows, columns))
        excess = max(phi2 - (rows - 1) * (columns - 1) / (n - 1), 0)
        corrected = min(float(np.sqrt(excess / room)), 1.0) if room > 0 else 0.0
        plain = min(float(np.sqrt(phi2 / (min(rows, columns) - 1))), 1.0)
        found.append(Association((first.name, second.name), plain, corrected, corrected >= _STRONG))
    return tuple(sorted(found, key=lambda association: -association.corrected_v))
