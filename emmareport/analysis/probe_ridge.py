"""Ridge regression on standardised vectors, trained on some folds and applied to the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from emmareport.dataset import Floats, Indices, Mask, Vectors
from emmareport.linalg import linear


@dataclass(frozen=True, eq=False)
class RidgeFit:
    predicted: Floats  # (held-out samples, targets), without an intercept
    explained: Floats  # (targets, targets): targets.T @ fitted values, on the training samples


class Ridge:
    """Solves in the space of dimensions or of samples, whichever is smaller.

    Samples must be sorted by fold. A penalty of 1 adds the number of dimensions that vary to the
    diagonal of the standardised scatter matrix, so it means the same in spaces of any size.
    """

    def __init__(self, vectors: Vectors, folds: Indices) -> None:
        # Standardising undoes this shift and scale; they only keep float32 accurate.
        highest, lowest = vectors.max(axis=0), vectors.min(axis=0)
        varies = highest > lowest
        rows = vectors.compress(varies, axis=1)
        rows -= np.median(rows[:: 1 + len(rows) // 15], axis=0)
        rows /= (highest - lowest)[varies]
        self._rows = torch.from_numpy(rows)
        self._folds = folds
        self._parts = self._rows.split(np.bincount(folds).tolist())
        self._sums = torch.stack([part.sum(dim=0) for part in self._parts])
        self._squares = torch.stack([part.square().sum(dim=0) for part in self._parts])
        self._products = None
        if rows.shape[1] < 0.7 * len(rows):
            columns = (part.T.contiguous() for part in self._parts)
            self._products = [linear(part, part) for part in columns]

    def fit(
        self, training: Mask, targets: Floats, penalties: Sequence[float]
    ) -> Iterator[RidgeFit]:
        """A fit per penalty. `training` marks folds; `targets` has a row per training sample."""
        folds = np.flatnonzero(training).tolist()
        mean = self._sums[folds].sum(dim=0) / len(targets)
        square = self._squares[folds].sum(dim=0) / len(targets)
        variance = square - mean**2
        varies = variance > 1e-4 * square + 1e-30  # anything less is rounding
        scale = torch.where(varies, (variance * varies.sum()).rsqrt(), 0)
        held_out = torch.cat([self._parts[fold] for fold in np.flatnonzero(~training)])
        held_out.sub_(mean).mul_(scale)
        centred = torch.from_numpy(targets - targets.mean(axis=0)).float()

        if self._products is None:
            rows = torch.cat([self._parts[fold] for fold in folds]).sub_(mean).mul_(scale)
            system, known, inputs = linear(rows, rows), centred, linear(held_out, rows)
            outputs = centred.T @ system
        else:
            system = torch.outer(mean * -len(targets), mean)
            known = torch.zeros(len(mean), targets.shape[1])
            shares = centred.split([len(self._parts[fold]) for fold in folds])
            for fold, share in zip(folds, shares, strict=True):
                system += self._products[fold]
                known += (share.T @ self._parts[fold]).T
            system.mul_(scale).mul_(scale[:, None])
            known *= scale[:, None]
            inputs, outputs = held_out, known.T
        for penalty in penalties:
            weights = _solve(system, known, penalty)
            yield RidgeFit(
                (inputs @ weights).double().numpy(), (outputs @ weights).double().numpy()
            )


def _solve(system: torch.Tensor, known: torch.Tensor, penalty: float) -> torch.Tensor:
    diagonal = system.diagonal().clone()
    system.diagonal().add_(penalty)
    factor, failed = torch.linalg.cholesky_ex(system.T)  # symmetric, and LAPACK reads by column
    system.diagonal().copy_(diagonal)
    if failed:  # the penalty was lost in rounding
        return _solve(system, known, penalty * 10)
    half = torch.linalg.solve_triangular(factor, known, upper=False)
    weights: torch.Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return weights
