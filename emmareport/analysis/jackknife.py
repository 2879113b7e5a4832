"""Uncertainty that respects families: leave out one family at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from emmareport.dataset import Floats, Indices

ALPHA = 0.05
MIN_FAMILIES = 5
NEGLIGIBLE = 1e-9  # a difference this small is rounding

Key = TypeVar("Key")
Amounts = Floats | Indices


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    replicates: Floats  # (n_families,), NaN where nothing is left without that family

    @classmethod
    def ratio(cls, total: float, size: float, totals: Amounts, sizes: Amounts) -> "Estimate":
        """`total / size`, given how much of each goes when each family does."""
        left = size - sizes
        replicates = np.divide(total - totals, left, out=np.full(len(left), np.nan), where=left > 0)
        return cls(float(total / size), replicates)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.replicates - other.replicates)

    @property
    def standard_error(self) -> float | None:
        if len(self.replicates) < MIN_FAMILIES or np.isnan(self.replicates).any():
            return None
        return float(np.sqrt((len(self.replicates) - 1) * self.replicates.var()))

    @property
    def half_width(self) -> float | None:
        """Half of the 95% interval."""
        error = self.standard_error
        if error is None:
            return None
        return float(stdtrit(len(self.replicates) - 1, 1 - ALPHA / 2) * error)

    @property
    def p_value(self) -> float:
        """Two-sided, against zero; 1 where there is too little data to test."""
        error = self.standard_error
        if error is None or abs(self.value) < NEGLIGIBLE:
            return 1.0
        statistic = abs(self.value) / max(error, NEGLIGIBLE**2)
        return float(2 * stdtr(len(self.replicates) - 1, -statistic))


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's step-down adjustment."""
    adjusted, floor = {}, 0.0
    for passed, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - passed) * p_values[key]))
        adjusted[key] = floor
    return adjusted
