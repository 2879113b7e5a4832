"""The shape of a space's raw vectors, and how alike two shapes are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emmareport.analysis.sampling import spans
from emmareport.analysis.scaling import unit_length
from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Floats, Indices, Vectors
from emmareport.linalg import inner_products

_BLOCK = 2048
_LEADING_COMPONENTS = 20
_POWER_STEPS = 6


@dataclass(frozen=True, eq=False)
class Shape:
    """Centred vectors, scaled so that no square overflows."""

    centred: Vectors

    @classmethod
    def of(cls, vectors: Vectors) -> "Shape":
        # Subtracting a sample first leaves exact zeros where all vectors are the same.
        centred = vectors / 2 - vectors[0] / 2
        centred /= max(centred.max(), -centred.min()) or 1
        centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls(centred)

    @cached_property
    def self_overlap(self) -> float:
        return _overlap(self.centred, self.centred)

    @property
    def effective_dimensions(self) -> float:
        """(Σλ)² / Σλ² over the covariance's eigenvalues; 0 if all vectors are the same."""
        trace = np.einsum("ij,ij->", self.centred, self.centred, dtype=np.float64)
        return float(trace**2 / self.self_overlap) if self.self_overlap else 0.0

    @cached_property
    def components(self) -> Floats:
        """(n, p) leading principal components of unit length, by subspace iteration.

        There are at most n / 10: with more, any two spaces would correlate.
        """
        n, width = self.centred.shape
        wanted = min(_LEADING_COMPONENTS, max(n // 10, 1))
        transposed = np.ascontiguousarray(self.centred.T)
        axes = np.random.default_rng(0).standard_normal((width, min(2 * wanted + 10, width, n)))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(inner_products(self.centred, axes.T.astype(np.float32)))[0]
            axes = inner_products(transposed, basis.T.astype(np.float32)).astype(np.float64)
        _, strengths, rotation = np.linalg.svd(axes, full_matrices=False)
        kept = min(wanted, np.count_nonzero(strengths > 1e-4 * strengths[0]))
        return np.asarray(basis @ rotation[:kept].T, dtype=np.float64)


def linear_cka(first: Shape, second: Shape) -> float | None:
    scale = np.sqrt(first.self_overlap * second.self_overlap)
    return min(1.0, float(_overlap(first.centred, second.centred) / scale)) if scale else None


def mean_canonical_correlation(first: Shape, second: Shape) -> float | None:
    cosines = first.components.T @ second.components
    return min(1.0, float(np.linalg.svdvals(cosines).mean())) if cosines.size else None


def anisotropy(vectors: Vectors) -> float:
    """The mean cosine similarity of distinct samples."""
    n, total, own = len(vectors), np.zeros(vectors.shape[1]), 0
    for span in spans(n, 256):
        units = unit_length(vectors[span].astype(np.float64))
        total += units.sum(axis=0)
        own += int(units.any(axis=1).sum())
    return float((total @ total - own) / (n * (n - 1)))


def hubness(neighbors: NeighborTable) -> tuple[float, Indices]:
    """The Robin Hood index, and how often each sample is another's neighbour."""
    n, k = neighbors.shape
    counts = np.bincount(neighbors.ravel(), minlength=n)
    return float((counts - k).clip(min=0).sum() / (n * k)), counts


def _overlap(x: Vectors, y: Vectors) -> float:
    """‖xᵀy‖², in blocks, through the samples' or the dimensions' products, whichever is cheaper."""
    (n, x_width), y_width, total = x.shape, y.shape[1], 0.0
    if n * (x_width + y_width * (x is not y)) < x_width * y_width:
        for span in spans(n, _BLOCK):
            first = inner_products(x[span], x)
            second = first if x is y else inner_products(y[span], y)
            total += np.einsum("ij,ij->", first, second, dtype=np.float64)
        return max(float(total), 0.0)
    y_columns = np.ascontiguousarray(y.T)
    for span in spans(x_width, _BLOCK):
        cross = inner_products(y_columns[span] if x is y else x.T[span], y_columns)
        total += np.einsum("ij,ij->", cross, cross, dtype=np.float64)
    return float(total)
