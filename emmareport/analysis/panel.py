"""All distances among a small subset of the samples, for what needs every pair in hand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from emmareport.analysis.correlation import Spread, midranks
from emmareport.analysis.sampling import spans
from emmareport.dataset import Feature, Floats, Indices, Mask, Vectors

PANEL_SAMPLES = 1000

_MANTEL_SAMPLES = 300
_MANTEL_PERMUTATIONS = 199
_DENSITY_BINS = 120
_HEAT_MAP_CELLS = 240
_MIN_CLASS_PAIRS = 10


@dataclass(frozen=True, eq=False)
class Panel:
    rows: Indices
    distances: Vectors  # (len(rows), len(rows))

    @cached_property
    def upper(self) -> Mask:
        return ~np.tri(len(self.rows), dtype=bool)

    @cached_property
    def pairs(self) -> Vectors:
        return self.distances[self.upper]

    @cached_property
    def ranks(self) -> Floats:
        """The symmetric matrix of ranks, scaled to lie between 0 and 1."""
        ranks = np.zeros(self.distances.shape)
        ranks[self.upper] = (midranks(self.pairs) - 0.5) / len(self.pairs)
        return ranks + ranks.T

    @cached_property
    def z_scores(self) -> Floats:
        pairs = self.pairs.astype(np.float64)
        return np.asarray((pairs - pairs.mean()) / (pairs.std() or 1))

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The range to draw. A few far outliers would squash the rest, so they go on its edge."""
        low, high = np.quantile(self.pairs, [0, 0.999]).tolist()
        return low, high if high > low else low + 1

    @cached_property
    def bins(self) -> Indices:
        low, high = self.extent
        steps = ((self.pairs - low) / (high - low)).clip(max=1) * _DENSITY_BINS
        return np.asarray(steps.clip(max=_DENSITY_BINS - 1), dtype=np.intp)


@dataclass(frozen=True)
class Separation:
    within: Spread
    between: Spread
    auc: float  # the chance that a within-class pair is closer than a between-class pair


def separation(panel: Panel, feature: Feature) -> Separation | None:
    members = feature.members[panel.rows]
    labelled = feature.labelled[panel.rows]
    sharing = ((members @ members.T).toarray() > 0)[panel.upper]
    apart = (labelled[:, None] & labelled)[panel.upper] & ~sharing
    within, between = np.sort(panel.pairs[sharing]), np.sort(panel.pairs[apart])
    if not len(within) or not len(between):
        return None
    below = between.searchsorted(within, "left") + between.searchsorted(within, "right")
    auc = 1 - below.mean() / (2 * len(between))
    return Separation(Spread.of(within), Spread.of(between), float(auc))


def mantel_p(first: Panel, second: Panel, seed: int) -> float:
    """One-sided. It permutes samples, since pairs that share a sample are not independent."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(first.rows))[:_MANTEL_SAMPLES]
    fixed, moving = first.ranks[np.ix_(rows, rows)], second.ranks[np.ix_(rows, rows)]
    observed = np.einsum("ij,ij->", fixed, moving) * (1 - 1e-12)
    orders = (random.permutation(len(rows)) for _ in range(_MANTEL_PERMUTATIONS))
    as_high = sum(
        np.einsum("ij,ij->", fixed, moving[order].take(order, axis=1)) >= observed
        for order in orders
    )
    return float(1 + as_high) / (1 + _MANTEL_PERMUTATIONS)


def density(first: Panel, second: Panel, pairs: Mask | slice = slice(None)) -> Indices:
    """Counts of pairs by their distance in the first space (row) and the second (column)."""
    cells = first.bins[pairs] * _DENSITY_BINS + second.bins[pairs]
    return np.bincount(cells, minlength=_DENSITY_BINS**2).reshape(_DENSITY_BINS, -1)


def class_deviations(first: Panel, second: Panel, feature: Feature) -> dict[int, float]:
    """Per class with enough pairs: the root mean squared z-score difference within it."""
    squares = np.zeros(first.distances.shape)
    squares[first.upper] = (first.z_scores - second.z_scores) ** 2
    members = feature.members[first.rows]
    sizes = members.sum(axis=0)
    n_pairs = sizes * (sizes - 1) / 2
    codes = np.flatnonzero(n_pairs >= _MIN_CLASS_PAIRS)
    totals = members[:, codes].multiply(squares @ members[:, codes]).sum(axis=0)
    return dict(zip(codes.tolist(), np.sqrt(totals / n_pairs[codes]).tolist(), strict=True))


def pairs_within(panel: Panel, feature: Feature, code: int) -> Mask:
    inside = feature.members[panel.rows][:, [code]].toarray() > 0
    return np.asarray((inside & inside.T)[panel.upper])


def class_ordered(panel: Panel, feature: Feature) -> tuple[NDArray[np.float32], Indices]:
    """Distance ranks with the samples sorted by class, averaged down, and each cell's class."""
    codes = feature.codes[panel.rows]
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    if not len(order):
        return np.zeros((0, 0), dtype=np.float32), order
    cells = spans(len(order), -(-len(order) // _HEAT_MAP_CELLS))
    starts, sizes = [cell.start for cell in cells], [cell.stop - cell.start for cell in cells]
    ranks = panel.ranks[np.ix_(order, order)]
    totals = np.add.reduceat(np.add.reduceat(ranks, starts, axis=0), starts, axis=1)
    return (totals / np.outer(sizes, sizes)).astype(np.float32), codes[order][starts]
