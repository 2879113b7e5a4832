"""Two-dimensional maps of a space, each with the share of true neighbours that it keeps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from emmareport.analysis.maps_layouts import tsne, umap
from emmareport.dataset import Vectors

Method = Literal["PCA", "t-SNE", "UMAP"]
_ROWS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Map:
    method: Method
    coordinates: Vectors  # (n_samples, 2)
    kept: float  # share of each sample's k true neighbours among its k nearest on the map


def draw_maps(
    points: Vectors, neighbors: NDArray[np.int32], distances: Vectors, k: int, *, seed: int
) -> tuple[Map, ...]:
    """PCA, t-SNE and UMAP of two or more points, given their neighbours, closest first."""
    random = np.random.default_rng(seed)
    # The layouts magnify rounding, which in BLAS depends on the number of threads.
    with threadpool_limits(1, "blas"):
        components = principal_components(points)
        # Both layouts start from PCA. A little noise lets identical points move apart.
        start = components / (components[:, 0].std(dtype=np.float64) or 1)
        start = (start + random.normal(scale=1e-3, size=start.shape)).astype(np.float32)
        layouts: dict[Method, Vectors] = {
            "PCA": components,
            "t-SNE": tsne(neighbors, distances, start),
            "UMAP": umap(neighbors, distances, start, random),
        }
    return tuple(
        Map(method, layout, neighbors_kept(layout, neighbors[:, :k]))
        for method, layout in layouts.items()
    )


def principal_components(points: Vectors) -> Vectors:
    """The first two, by subspace iteration. Each one's farthest point is on the positive side."""
    unit = np.abs(points).max() or np.float32(1)
    points = points / unit
    points -= points.mean(axis=0, dtype=np.float64)
    basis = np.random.default_rng(0).standard_normal((points.shape[1], 16), dtype=np.float32)
    for _ in range(10):
        basis = np.linalg.qr(((points @ basis).T @ points).T)[0]
    axes = np.linalg.svd(points @ basis, full_matrices=False).Vh[:2] @ basis.T
    components = np.zeros((len(points), 2), dtype=np.float32)
    components[:, : len(axes)] = points @ axes.T * unit
    farthest = components[np.abs(components).argmax(axis=0), [0, 1]]
    components[:, farthest < 0] *= -1
    return components


def neighbors_kept(coordinates: Vectors, neighbors: NDArray[np.int32]) -> float:
    """The share of the (n, k) neighbours that are also among the k nearest on the map."""
    n_samples, k = neighbors.shape
    x, y = np.ascontiguousarray(coordinates.T / (np.abs(coordinates).max() or np.float32(1)))
    kept = 0
    for start in range(0, n_samples, _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, n_samples))
        squared = (x[rows, None] - x) ** 2 + (y[rows, None] - y) ** 2
        squared[rows - start, rows] = np.inf
        # Positive floats order as their bits do, which leaves room for the index to break ties.
        order = squared.view(np.int32).astype(np.int64) << 32 | np.arange(n_samples)
        true = np.take_along_axis(order, neighbors[rows], axis=1)
        order.partition(k - 1, axis=1)
        kept += int((true <= order[:, k - 1, None]).sum())
    return kept / neighbors.size
