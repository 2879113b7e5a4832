"""Figures 2 and 3 of the Align-gram paper: do a table's vectors follow alignment scores?"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from emmareport.dataset import AMINO_ACIDS, Floats, Indices, KmerTable, Vectors
from emmareport.embedding.store import Arrays, Store
from emmareport.kmers.scores import score_matrix
from emmareport.kmers.settings import Settings, parse_settings
from emmareport.kmers.tables import aligngram_table

_VERSION = 2  # raise it when TableFit or its computation changes, since stores keep it
_BINS_PER_UNIT = 2000  # of cosine; quartiles are read from these bins
_BLOCK = 128

# E1 to E5 of Venkatarajan and Braun (2001), in the order of AMINO_ACIDS.
_DESCRIPTORS = (
    (0.008, 0.134, -0.475, -0.039, 0.181),
    (-0.132, 0.174, 0.070, 0.565, -0.374),
    (0.303, -0.057, -0.014, 0.225, 0.156),
    (0.221, -0.280, -0.315, 0.157, 0.303),
    (-0.329, -0.023, 0.072, -0.002, 0.208),
    (0.218, 0.562, -0.024, 0.018, 0.106),
    (0.023, -0.177, 0.041, 0.280, -0.021),
    (-0.353, 0.071, -0.088, -0.195, -0.107),
    (0.243, -0.339, -0.044, -0.325, -0.027),
    (-0.267, 0.018, -0.265, -0.274, 0.206),
    (-0.239, -0.141, -0.155, 0.321, 0.077),
    (0.255, 0.038, 0.117, 0.118, -0.055),
    (0.173, 0.286, 0.407, -0.215, 0.384),
    (0.149, -0.184, -0.030, 0.035, -0.112),
    (0.171, -0.361, 0.107, -0.258, -0.364),
    (0.199, 0.238, -0.015, -0.068, -0.196),
    (0.068, 0.147, -0.015, -0.132, -0.274),
    (-0.274, 0.136, -0.187, -0.196, -0.299),
    (-0.296, -0.186, 0.389, 0.083, 0.297),
    (-0.141, -0.057, 0.425, -0.096, -0.091),
)


@dataclass(frozen=True)
class Box:
    """The cosines of the pairs with one score. Whiskers reach at most 1.5 box lengths."""

    score: int  # rounded, where the matrix or the gap costs have fractions
    count: int
    low: float
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float


@dataclass(frozen=True)
class TableFit:
    """Cosine against alignment score, over unordered pairs of different k-mers.

    A k-mer paired with itself is left out: its cosine is 1 in any table.
    """

    k: int
    scoring: str  # "BLOSUM62, gap costs 11 and 1"
    n_known: int  # of the 20**k, those with a vector that is not zero
    pearson: float | None  # None where the cosines or the scores do not vary
    boxes: tuple[Box, ...]  # by rising score


@dataclass(frozen=True)
class AminoAcidMap:
    letters: str
    coordinates: tuple[tuple[float, ...], ...]  # (20, 2): Align-gram with k = 1
    descriptors: tuple[tuple[float, ...], ...]  # (20, 5): E1 to E5
    pearson: float  # between the two sets of 190 Euclidean distances


@dataclass(frozen=True)
class KmerChapter:
    tables: dict[str, TableFit]
    amino_acids: AminoAcidMap


def compare_tables(tables: Mapping[str, KmerTable], store: Store) -> KmerChapter:
    """Judge each Align-gram by its own scores, and other tables with k >= 2 by the paper's."""
    fits = {}
    for name, table in tables.items():
        own = parse_settings(name)
        if own or table.k >= 2:
            fits[name] = _stored_fit(table, replace(own or Settings(), k=table.k), store)
    return KmerChapter(fits, _amino_acid_map(store))


def _stored_fit(table: KmerTable, settings: Settings, store: Store) -> TableFit:
    def compute() -> Arrays:
        return {"json": np.array(json.dumps(asdict(fit_to_scores(table, settings))))}

    digest = hashlib.sha256(table.vectors.tobytes() + table.known.tobytes()).hexdigest()
    recipe = {"version": _VERSION, "table": digest, **asdict(settings)}
    fields = json.loads(store.cached("kmer-fit", recipe, compute)["json"].item())
    return TableFit(**fields | {"boxes": tuple(Box(**box) for box in fields["boxes"])})


def fit_to_scores(table: KmerTable, settings: Settings) -> TableFit:
    known = np.flatnonzero(table.known & table.vectors.any(axis=1))
    bins = 2 * _BINS_PER_UNIT + 1
    histograms: dict[int, Indices] = {}
    moments = np.zeros((3, 3))
    for scores, cosines in _pairs(table.vectors, known, settings):
        columns = np.stack([np.ones_like(scores), scores, cosines], dtype=np.float64)
        moments += [[first @ second for second in columns] for first in columns]
        whole = np.rint(scores)
        lowest, highest = int(whole.min()), int(whole.max())
        cells = (whole - lowest).astype(np.intp) * bins
        cells += np.rint((cosines + 1) * _BINS_PER_UNIT).astype(np.intp)
        counts = np.bincount(cells, minlength=(highest - lowest + 1) * bins).reshape(-1, bins)
        for score, row in enumerate(counts, lowest):
            histograms[score] = histograms.get(score, 0) + row
    boxes = tuple(_box(score, row) for score, row in sorted(histograms.items()) if row.any())
    return TableFit(table.k, settings.scoring, len(known), _pearson(moments), boxes)


def _pairs(
    vectors: Vectors, kmers: Indices, settings: Settings
) -> Iterator[tuple[Vectors, Vectors]]:
    """Scores and cosines of the pairs i < j, a block of rows at a time."""
    from emmareport.linalg import inner_products

    chosen = vectors[kmers].astype(np.float64)
    unit = (chosen / np.linalg.norm(chosen, axis=1, keepdims=True)).astype(np.float32)
    matrix = score_matrix(settings)
    for start in range(0, len(kmers) - 1, _BLOCK):
        rows, columns = slice(start, start + _BLOCK), slice(start, None)
        scores = matrix[kmers[rows]].take(kmers[columns], axis=1)
        later = kmers[rows, None] < kmers[columns]
        yield scores[later], inner_products(unit[rows], unit[columns])[later]


def _pearson(moments: Floats) -> float | None:
    """From the sums of products of 1, x and y."""
    means = moments / max(moments[0, 0], 1)
    (x_variance, covariance), (_, y_variance) = means[1:, 1:] - np.outer(means[0, 1:], means[0, 1:])
    if min(x_variance, y_variance) < 1e-11:  # no more than rounding error
        return None
    return float(np.clip(covariance / np.sqrt(x_variance * y_variance), -1, 1))


def _box(score: int, histogram: Indices) -> Box:
    filled = np.flatnonzero(histogram)
    cosines, ends = filled / _BINS_PER_UNIT - 1, np.cumsum(histogram[filled])
    ranks = np.array([0.25, 0.5, 0.75]) * (ends[-1] - 1)
    below, above = cosines[np.searchsorted(ends, [np.floor(ranks), np.ceil(ranks)], side="right")]
    lower, median, upper = below + (above - below) * (ranks % 1)
    reach = 1.5 * (upper - lower)
    inside = [lower, upper, *cosines[(cosines >= lower - reach) & (cosines <= upper + reach)]]
    levels = np.round([min(inside), lower, median, upper, max(inside)], 6).tolist()
    return Box(score, int(ends[-1]), *levels)


def _amino_acid_map(store: Store) -> AminoAcidMap:
    coordinates = aligngram_table(Settings(k=1, dim=2), store).vectors
    first, second = np.triu_indices(20, 1)
    distances = [
        np.linalg.norm(points[first] - points[second], axis=1)
        for points in (coordinates, np.array(_DESCRIPTORS))
    ]
    pearson = float(np.corrcoef(distances)[0, 1])
    return AminoAcidMap(AMINO_ACIDS, tuple(map(tuple, coordinates.tolist())), _DESCRIPTORS, pearson)
