"""`--scale`: transformations fitted on all samples and applied before the metric."""

from collections.abc import Callable

import numpy as np

from emmareport.analysis.sampling import spans
from emmareport.dataset import Floats, Vectors
from emmareport.options import Scale

_BLOCK = 2048


def fit_scale(vectors: Vectors, scale: Scale) -> Callable[[slice], Floats]:
    """A function from a range of rows to their scaled vectors, so no float64 copy is whole."""

    def rows(span: slice) -> Floats:
        return vectors[span].astype(np.float64)

    if scale == "none":
        return rows
    if scale == "unit":
        return lambda span: unit_length(rows(span))
    if scale == "median":
        columns = spans(vectors.shape[1], 64)
        median = np.concatenate([np.median(vectors[:, c].astype(float), axis=0) for c in columns])
        return lambda span: rows(span) - median
    mean: Floats = vectors.mean(axis=0, dtype=np.float64)

    def centred(span: slice) -> Floats:
        return rows(span) - mean

    if scale == "center":
        return centred
    n, width = vectors.shape
    if scale == "zscore":
        spread = np.sqrt(sum(np.square(centred(span)).sum(axis=0) for span in spans(n, _BLOCK)) / n)
        spread = np.where(spread > 0, spread, 1)
        return lambda span: centred(span) / spread
    # The same whitening can be written through whichever Gram matrix is smaller.
    if n < width:
        whole = centred(slice(None))
        whitened = _shrunk_inverse_root(whole @ whole.T / n, n, width) @ whole
        return lambda span: whitened[span].copy()
    covariance = np.zeros((width, width))
    for block in map(centred, spans(n, _BLOCK)):
        covariance += block.T @ block / n
    mixer = _shrunk_inverse_root(covariance, n, width)
    return lambda span: centred(span) @ mixer


def unit_length(vectors: Floats) -> Floats:
    """Rows of length one, in place. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


def _shrunk_inverse_root(gram: Floats, n: int, width: int) -> Floats:
    """Inverse square root after oracle approximating shrinkage (Chen et al. 2010)."""
    variances, axes = np.linalg.eigh(gram)
    variances = variances.clip(min=0)
    average = variances.sum() / width
    if average == 0:
        return np.eye(len(gram))
    squares = np.square(variances / average).sum() / width**2
    excess = (n + 1) * (squares - 1 / width)
    shrinkage = min((squares + 1) / excess, 1) if excess > 0 else 1
    root: Floats = (axes / np.sqrt((1 - shrinkage) * variances + shrinkage * average)) @ axes.T
    return root
