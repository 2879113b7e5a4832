"""t-SNE and UMAP from a ready neighbour graph. A point of the plane is a complex number here.

t-SNE: van der Maaten and Hinton (2008), with repulsion on a grid as in Linderman et al. (2019).
UMAP: McInnes, Healy and Melville (2018), with the edges of an epoch applied in a few batches.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse import csr_array, triu

from emmareport.dataset import Floats, Vectors

Points = NDArray[np.complex64]

PERPLEXITY = 30
_TSNE_PHASES = ((12, 125), (1, 375))  # exaggeration, steps
_MOMENTUM = 0.8
_LONGEST_STEP = 5
_MOST_POINTS_FOR_EXACT_REPULSION = 800
_WIDEST_CELL = 0.5
_FEWEST_CELLS, _MOST_CELLS = 48, 512  # along a side of the grid

UMAP_NEIGHBORS = 15  # the point itself included, as its authors count
_CURVE_A, _CURVE_B = 1.577, 0.895  # the fit to a minimum distance of 0.1
_EPOCHS = 500
_BATCHES = 2
_NEGATIVE_SAMPLES = 5
_LONGEST_MOVE = 4


def tsne_affinities(neighbors: NDArray[np.int32], distances: Vectors) -> csr_array:
    """The symmetric probabilities, over three times as many neighbours as the perplexity."""
    squared = distances[:, : 3 * PERPLEXITY].astype(np.float64) ** 2

    def perplexity(weights: Floats) -> Floats:
        shares = weights / weights.sum(axis=1, keepdims=True)
        return np.asarray(np.exp(-(shares * np.log(shares + 1e-300)).sum(axis=1)))

    weights = _calibrate(squared - squared[:, :1], perplexity, max(1, squared.shape[1] / 3))
    graph = _graph(neighbors, weights / weights.sum(axis=1, keepdims=True))
    return (graph + graph.T) / (2 * len(neighbors))


def umap_affinities(neighbors: NDArray[np.int32], distances: Vectors) -> csr_array:
    """The fuzzy union of the points' neighbourhoods."""
    near = distances[:, : UMAP_NEIGHBORS - 1].astype(np.float64)
    nearest_apart = np.where(near > 0, near, np.inf).min(axis=1, keepdims=True)
    beyond = np.maximum(near - nearest_apart, 0)
    weights = _calibrate(beyond, lambda weights: weights.sum(axis=1), np.log2(near.shape[1] + 1))
    graph = _graph(neighbors, weights)
    return graph + graph.T - graph * graph.T


def _calibrate(gaps: Floats, size: Callable[[Floats], Floats], target: float) -> Floats:
    """exp(-rate * gaps), with each row's rate found by bisection so that its size is the target."""
    gaps = gaps / (gaps.max(axis=1, keepdims=True) + 1e-300)
    log_rate = np.full(len(gaps), 8.0)
    for step in 8 / 2 ** np.arange(20):
        weights: Floats = np.exp(-np.minimum(gaps * np.exp(log_rate)[:, None], 50))
        log_rate += np.where(size(weights) > target, step, -step)
    return weights


def _graph(neighbors: NDArray[np.int32], weights: Floats) -> csr_array:
    n_points, width = weights.shape
    ends = (np.repeat(np.arange(n_points), width), neighbors[:, :width].ravel())
    return csr_array((weights.ravel(), ends), shape=(n_points, n_points))


def _as_points(coordinates: Vectors) -> Points:
    return np.ascontiguousarray(coordinates, dtype=np.float32).view(np.complex64).ravel()


def _as_coordinates(points: Points) -> Vectors:
    return points.view(np.float32).reshape(-1, 2)


def _squared(offsets: Points) -> Vectors:
    return offsets.real**2 + offsets.imag**2


def tsne(neighbors: NDArray[np.int32], distances: Vectors, start: Vectors) -> Vectors:
    """Gradient descent with momentum and gains, from a start with a spread of about 1."""
    n_points = len(start)
    edges = triu(tsne_affinities(neighbors, distances), format="csr").astype(np.float32)
    affinities, degrees, ends = edges.data, np.diff(edges.indptr), edges.indices.astype(np.intp)
    repel = exact_repulsion if n_points <= _MOST_POINTS_FOR_EXACT_REPULSION else grid_repulsion
    edges.data = np.empty_like(affinities)
    reverse = edges.transpose(copy=False)
    ones = np.ones(n_points, dtype=np.float32)

    layout = start * np.float32(1e-4)
    for exaggeration, steps in _TSNE_PHASES:
        step, gains = np.zeros_like(layout), np.ones_like(layout)
        for _ in range(steps):
            points = _as_points(layout)
            np.divide(affinities, 1 + _squared(points.repeat(degrees) - points[ends]), edges.data)
            total, *pull = (edges @ values + reverse @ values for values in (ones, *layout.T))
            attraction = total[:, None] * layout - np.transpose(pull)
            gradient = attraction - repel(layout) / exaggeration
            gains = np.where(gradient * step < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            step = _MOMENTUM * step - n_points * gains * gradient
            step *= _LONGEST_STEP / np.maximum(np.hypot(*step.T), _LONGEST_STEP)[:, None]
            layout += step - layout.mean(axis=0)
    return layout


def exact_repulsion(layout: Vectors) -> Vectors:
    """Σ q²(yᵢ − yⱼ) over j, divided by Σ q over all pairs, where q = 1 / (1 + |yᵢ − yⱼ|²)."""
    ones, squared = np.ones(len(layout), dtype=np.float32), _squared(_as_points(layout))
    terms = np.column_stack([layout, ones, squared])
    kernel = terms @ np.vstack([-2 * layout.T, squared + 1, ones])
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    total = kernel.sum()
    sums = np.square(kernel, out=kernel) @ terms
    return np.asarray((sums[:, 2:3] * layout - sums[:, :2]) / total)


def grid_repulsion(layout: Vectors) -> Vectors:
    """The same, by spreading the points over a grid and convolving it with the kernel."""
    offsets = layout - [layout[:, 0].min(), layout[:, 1].min()]
    span = max(float(offsets.max()), 1e-6)
    # Cell sizes come in steps, so that the kernel's transform can be used again.
    cell = max(min(_WIDEST_CELL, span / _FEWEST_CELLS), span / _MOST_CELLS)
    cell = 2 ** (np.ceil(4 * np.log2(cell)).item() / 4)
    side = fft.next_fast_len(int(span / cell) + 2, real=True)
    fraction, corner = np.modf(offsets.T / cell)
    nodes = np.add.outer([0, 1, side, side + 1], (corner[0] * side + corner[1]).astype(np.intp))
    across, along = np.stack([1 - fraction, fraction], axis=1).astype(np.float32)
    shares = (across[:, None] * along).reshape(4, -1)
    density = np.bincount(nodes.ravel(), shares.ravel(), side**2).astype(np.float32)

    kernel, force, within_cell = _grid_kernels(side, cell)
    spectrum = fft.rfft2(density.reshape(side, side), s=(2 * side, 2 * side))
    total = (_squared(spectrum) * kernel).sum() - (within_cell @ shares * shares).sum()
    fields = fft.irfft(fft.ifft(spectrum * force, axis=1, overwrite_x=True)[:, :side], axis=2)
    at_nodes = fields[:, :, :side].reshape(2, -1).take(nodes, axis=1)
    return np.asarray((at_nodes * shares).sum(axis=1).T / total)


@lru_cache(maxsize=2)
def _grid_kernels(side: int, cell: float) -> tuple[Vectors, Points, Vectors]:
    """The transforms of q (for Parseval's sum) and of the force, and q between a cell's corners."""
    steps = np.fft.ifftshift(np.arange(-side, side, dtype=np.float32)) * cell
    offsets = np.stack(np.meshgrid(steps, steps, indexing="ij"))
    q = 1 / (1 + (offsets**2).sum(axis=0))
    kernel = fft.rfft2(q).real / q.size
    kernel[:, 1:-1] *= 2  # these columns stand for their mirror images too
    corners = np.array([0, 1j, 1, 1 + 1j], dtype=np.complex64) * cell
    within_cell = np.reciprocal(1 + _squared(corners[:, None] - corners))
    return kernel, fft.rfft2(q**2 * offsets), within_cell


def umap(
    neighbors: NDArray[np.int32], distances: Vectors, start: Vectors, random: np.random.Generator
) -> Vectors:
    """Each epoch, edges pull as often as their weight says, and random points push."""
    edges = umap_affinities(neighbors, distances).tocoo()
    order = random.permutation(edges.nnz)
    heads, tails = (end[order].astype(np.intp) for end in edges.coords)
    rates = (edges.data[order] / edges.data.max()).astype(np.float32)
    credit = random.random(len(rates), dtype=np.float32)
    points = _as_points(start * (10 / np.ptp(start, axis=0).max()))

    for epoch in range(_EPOCHS):
        learning_rate = 1 - epoch / _EPOCHS
        credit += rates
        due = np.flatnonzero(credit >= 1)
        credit[due] -= 1
        for batch in np.array_split(due, _BATCHES):
            head, tail = heads[batch], tails[batch]
            here = points[head]
            offsets = here - points[tail]
            squared = _squared(offsets) + 1e-12
            curve = _CURVE_A * squared**_CURVE_B
            pull = _clip(offsets * (2 * _CURVE_B * curve / (squared * (1 + curve))))

            strangers = random.integers(len(points), size=(_NEGATIVE_SAMPLES, len(batch)))
            offsets = here - points[strangers]
            squared = _squared(offsets)
            curve = _CURVE_A * squared**_CURVE_B
            push = _clip(offsets * (2 * _CURVE_B / ((squared + 0.001) * (1 + curve))))

            np.add.at(points, head, (push.sum(axis=0) - pull) * learning_rate)
            np.add.at(points, tail, pull * learning_rate)
    return _as_coordinates(points - points.mean())


def _clip(moves: Points) -> Points:
    return moves.view(np.float32).clip(-_LONGEST_MOVE, _LONGEST_MOVE).view(np.complex64)
