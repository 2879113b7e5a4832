"""Do two spaces agree on all pairwise distances? One pass over tiles serves every pair."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray

from emmareport.analysis.distances import Points
from emmareport.analysis.sampling import sample_rows, spans
from emmareport.dataset import Floats, Vectors
from emmareport.progress import SILENT, Progress

_TILE = 1024
_PILOT_SAMPLES = 700
_RANK_BINS = 1024


@dataclass(frozen=True, eq=False)
class GlobalAgreement:
    spearman: float | None  # None if all distances in a space are equal
    disagreement: Floats | None  # per sample: its share of the squared z-score differences


class _Ruler:
    """One space's distances as near-equal-sized rank bins and as rough z-scores.

    The bins come from a pilot sample and need only be in order: their true sizes are counted
    later. They are looked up by the bits of the float, a log scale that far outliers cannot spoil.
    """

    def __init__(self, points: Points) -> None:
        rows = sample_rows(len(points), _PILOT_SAMPLES, seed=0)
        pilot = np.sort(points.between(rows, rows)[np.triu_indices(len(rows), 1)])
        self.centre = float(pilot.mean(dtype=np.float64))
        self.spread = float(pilot.std(dtype=np.float64)) or self.centre or 1.0
        bits = pilot.view(np.int32)
        positive = bits[bits > 0] if bits[-1] > 0 else np.ones(1, dtype=np.int32)
        self._shift = int(positive[-1] - positive[0] >> 20).bit_length()
        self._first = (int(positive[0]) >> self._shift) - 1
        steps = (bits >> self._shift) - self._first
        edges = np.unique(steps[np.linspace(0, len(steps) - 1, _RANK_BINS - 2).astype(int)])
        edges = np.append(edges, max(edges[-1], 0) + 1).clip(min=0)
        self._bins = np.bincount(edges).astype(bool).cumsum().astype(np.int16)

    def bins(self, distances: Vectors) -> NDArray[np.int16]:
        steps = torch.from_numpy(distances.view(np.int32)) >> self._shift
        return self._bins.take(steps.sub_(self._first).long().numpy(), mode="clip")

    def standardise(self, distances: Vectors) -> torch.Tensor:
        return torch.from_numpy(distances).sub_(self.centre).div_(self.spread)


def compare_distances(
    spaces: Mapping[str, Points], progress: Progress = SILENT
) -> dict[tuple[str, str], GlobalAgreement]:
    """Spearman's correlation over all pairs i < j, for each pair of spaces in order of name."""
    names = sorted(spaces)
    pairs = list(combinations(names, 2))
    if not pairs:
        return {}
    n = len(spaces[names[0]])
    rulers = {name: _Ruler(spaces[name]) for name in names}
    joint = {pair: np.zeros(_RANK_BINS**2, dtype=np.int32) for pair in pairs}
    # Per sample, the sums of z, of z² and of the products of two spaces' z.
    terms = [*((name,) for name in names), *((name, name) for name in names), *pairs]
    sums = {term: np.zeros(n) for term in terms}
    blocks = spans(n, _TILE)
    tiles = [(rows, columns) for i, rows in enumerate(blocks) for columns in blocks[i:]]
    with progress.bar("Comparing distances", len(tiles), "tiles") as advance:
        for rows, columns in tiles:
            bins, scores = {}, {}
            for name in names:
                distances = spaces[name].between(rows, columns)
                upper = ~np.tri(len(distances), dtype=bool) if rows == columns else slice(None)
                bins[name] = rulers[name].bins(distances[upper]).ravel()
                scores[name] = rulers[name].standardise(distances)
                if rows == columns:
                    scores[name].triu_(1)
            for first, second in pairs:
                cells = np.multiply(bins[first], _RANK_BINS, dtype=np.intp)
                cells += bins[second]
                np.add.at(joint[first, second], cells, np.int32(1))
            for term, total in sums.items():
                values = scores[term[0]] if len(term) == 1 else scores[term[0]] * scores[term[1]]
                total[rows] += values.sum(dim=1).numpy()
                total[columns] += values.sum(dim=0).numpy()
            advance(1)
    agreements = {}
    for pair in pairs:
        spearman = _spearman(joint[pair].reshape(_RANK_BINS, _RANK_BINS).astype(np.float64))
        shares = None if spearman is None else _disagreement(sums, *pair)
        agreements[pair] = GlobalAgreement(spearman, shares)
    return agreements


def _spearman(joint: Floats) -> float | None:
    ranks, spread = [], 1.0
    for counts in joint.sum(axis=1), joint.sum(axis=0):
        midranks = counts.cumsum() - counts / 2 - counts.sum() / 2
        ranks.append(midranks)
        spread *= np.sqrt(counts @ midranks**2)
    return float(np.clip(ranks[0] @ joint @ ranks[1] / spread, -1, 1)) if spread > 0 else None


def _disagreement(sums: Mapping[tuple[str, ...], Floats], a: str, b: str) -> Floats | None:
    """Each sample's share of Σ(z_a − z_b)², expanded into the sums that were kept."""
    n = len(sums[a,])
    n_pairs = n * (n - 1)
    mean_a, mean_b = sums[a,].sum() / n_pairs, sums[b,].sum() / n_pairs
    variances = sums[a, a].sum() / n_pairs - mean_a**2, sums[b, b].sum() / n_pairs - mean_b**2
    if min(variances) <= 0:
        return None
    sd_a, sd_b = np.sqrt(variances)
    offset = mean_a / sd_a - mean_b / sd_b
    squares: Floats = (
        sums[a, a] / sd_a**2
        + sums[b, b] / sd_b**2
        - 2 * sums[a, b] / (sd_a * sd_b)
        - 2 * offset * (sums[a,] / sd_a - sums[b,] / sd_b)
        + (n - 1) * offset**2
    ).clip(min=0)
    # Between spaces that agree, only rounding is left to share out.
    return squares / squares.sum() if squares.sum() / n_pairs > 1e-4 else None
