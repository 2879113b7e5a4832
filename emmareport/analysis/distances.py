"""A space made ready for measuring distances in float32 without losing the small ones."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from emmareport.analysis.sampling import spans
from emmareport.analysis.scaling import fit_scale, unit_length
from emmareport.dataset import Floats, Indices, Mask, Vectors
from emmareport.linalg import as_tensor, linear
from emmareport.options import Metric, Scale

Rows = slice | Indices

_CENTRE_SAMPLES = 128


@dataclass(frozen=True, eq=False)
class Points:
    """Centred coordinates. Under cosine they were unit vectors before centring.

    Language-model vectors sit in a narrow cone, where `1 - x·y` cancels to noise in float32.
    Centring moves no distance, and lets cosine be half the squared Euclidean distance.
    """

    metric: Metric
    coordinates: Vectors  # (n, d), in multiples of `unit` so that squares cannot overflow
    unit: float
    squared_norms: Vectors  # (n,)
    twins: Indices  # (n,), equal for samples with identical vectors

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def all_identical(self) -> bool:
        return bool((self.twins == self.twins[0]).all())

    @property
    def has_twin(self) -> Mask:
        return np.asarray(np.bincount(self.twins)[self.twins] > 1)

    def subset(self, rows: Indices) -> "Points":
        """The given rows, which are sorted and distinct."""
        if len(rows) == len(self):
            return self
        return replace(
            self,
            coordinates=self.coordinates[rows],
            squared_norms=self.squared_norms[rows],
            twins=self.twins[rows],
        )

    def between(self, rows: Rows, columns: Rows) -> Vectors:
        """The distance from each row to each column."""
        distances = self.finish(self.raw_between(rows, columns).numpy())
        repeated = np.flatnonzero(np.isin(self.twins[rows], self.twins[columns]))
        row, column = np.nonzero(self.twins[rows][repeated, None] == self.twins[columns])
        distances[repeated[row], column] = 0
        return distances

    def raw_between(self, rows: Rows, columns: Rows) -> torch.Tensor:
        """Squared Euclidean or Manhattan distances of coordinates. See `finish`."""
        first, second = self.coordinates[rows], self.coordinates[columns]
        if self.metric == "manhattan":
            return torch.from_numpy(manhattan(first, second))
        raw = linear(as_tensor(first) * -2, as_tensor(second), self._norms(columns))
        return raw.add_(self._norms(rows)[:, None]).clamp_(min=0)

    def paired(self, first: Indices, second: Indices) -> Vectors:
        """The distance from each of `first` to its partner in `second`."""
        gaps = np.abs(self.coordinates[first] - self.coordinates[second])
        return self.finish((gaps if self.metric == "manhattan" else gaps * gaps).sum(axis=1))

    def finish(self, raw: Vectors) -> Vectors:
        """From squared Euclidean or Manhattan distances of coordinates to the metric, in place."""
        tensor = torch.from_numpy(raw)
        if self.metric == "euclidean":
            tensor.sqrt_()
        tensor.mul_(self.unit**2 / 2 if self.metric == "cosine" else self.unit)
        return raw

    def _norms(self, rows: Rows) -> torch.Tensor:
        return as_tensor(self.squared_norms[rows])


def prepare(vectors: Vectors, metric: Metric = "cosine", scale: Scale = "none") -> Points:
    """Scale and centre the vectors, working in float64 a block at a time."""
    n, width = vectors.shape
    scaled = fit_scale(vectors, scale)
    blocks = spans(n, max(1, 2**17 // width))

    def placed(span: slice) -> Floats:
        return unit_length(scaled(span)) if metric == "cosine" else scaled(span)

    # Not the mean: one far outlier would pull that away, and all other distances would drown.
    centre = np.median(placed(slice(None, None, 1 + n // _CENTRE_SAMPLES)), axis=0)
    reach = 1.0 if metric == "cosine" else max(np.abs(placed(span)).max() for span in blocks)
    unit = 2.0 ** int(np.frexp(reach)[1] - 1)
    coordinates, zero = np.empty((n, width), dtype=np.float32), np.zeros(n, dtype=bool)
    for span in blocks:
        block = placed(span)
        zero[span] = ~block.any(axis=1)
        block -= centre
        np.divide(block, unit, out=coordinates[span], casting="same_kind")
    if metric == "cosine" and zero.any():
        # A zero vector has no direction. On an axis of its own it is unrelated to all others.
        coordinates = np.column_stack([coordinates, zero])
    norms = np.einsum("ij,ij->i", coordinates, coordinates, dtype=np.float64).astype(np.float32)
    return Points(metric, coordinates, unit, norms, first_copies(vectors))


def first_copies(vectors: Vectors) -> Indices:
    """For each row, the first row that is identical to it."""
    seen: dict[bytes, int] = {}
    digests = (hashlib.sha256((row + 0).tobytes()).digest() for row in vectors)  # -0 + 0 is 0
    return np.array([seen.setdefault(digest, row) for row, digest in enumerate(digests)])


def manhattan(first: NDArray[Any], second: NDArray[Any]) -> Vectors:
    """All Manhattan distances. There is no matrix-product form, so threads share the work."""
    distances = np.empty((len(first), len(second)), dtype=np.float32)
    precise = first.astype(np.float64)

    def fill(columns: slice) -> None:
        distances[:, columns] = cdist(precise, second[columns].astype(np.float64), "cityblock")

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(fill, spans(len(second), max(8, 2**16 // first.shape[1]))))
    return distances
