"""Align-gram (Ibtehaz et al. 2020): k-mer vectors from a network that predicts alignment scores."""

from typing import NamedTuple

import torch

from emmareport.dataset import Vectors
from emmareport.kmers.adam import Adam
from emmareport.kmers.scores import score_matrix
from emmareport.kmers.settings import Settings
from emmareport.linalg import as_tensor, linear

_BATCH = 256
_EPOCHS = 3
_RATE = 1e-4
_SPARE_DIRECTIONS = 28


class Network(NamedTuple):
    """One-hot k-mer → sigmoid units → its score against every k-mer."""

    vectors: torch.Tensor  # (n_kmers, dim): the first layer's weights
    hidden_bias: torch.Tensor  # (dim,)
    output: torch.Tensor  # (n_kmers, dim)
    output_bias: torch.Tensor  # (n_kmers,)


def train_aligngram(settings: Settings) -> Vectors:
    """(20**k, dim). Like a published model, it depends on its settings alone."""
    generator = torch.Generator().manual_seed(0)
    scores = as_tensor(score_matrix(settings))
    network = warm_start(scores, settings.dim, generator)
    fit(network, scores, generator, epochs=_EPOCHS, rate=_RATE)
    return network.vectors.numpy()


def warm_start(scores: torch.Tensor, dim: int, generator: torch.Generator) -> Network:
    """The first layer is half of U√Σ of the double-centred scores; least squares gives the rest."""
    directions, sizes = _leading_directions(scores, dim, generator)
    vectors = torch.zeros(len(scores), dim)
    vectors[:, : len(sizes)] = directions * sizes.sqrt() / 2

    hidden = vectors.double().sigmoid()
    mean = hidden.mean(0)
    # The cut-off leaves out units that are constant but for rounding.
    solver = torch.linalg.pinv(hidden - mean, rtol=1e-4).float().contiguous()
    output = linear(scores, solver)
    return Network(vectors, torch.zeros(dim), output, scores.mean(1) - output @ mean.float())


def _leading_directions(
    scores: torch.Tensor, dim: int, generator: torch.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Truncated SVD of the symmetric scores, double-centred, by subspace iteration."""

    def centred_product(columns: torch.Tensor) -> torch.Tensor:
        product = linear(scores, (columns - columns.mean(0)).T.contiguous())
        return product - product.mean(0)

    width = min(dim + _SPARE_DIRECTIONS, len(scores))
    basis = torch.randn(len(scores), width, generator=generator)
    for _ in range(2):
        basis = torch.linalg.qr(centred_product(basis)).Q
    directions, sizes, _ = torch.linalg.svd(centred_product(basis), full_matrices=False)
    return directions[:, :dim], sizes[:dim]


def fit(
    network: Network, scores: torch.Tensor, generator: torch.Generator, *, epochs: int, rate: float
) -> None:
    """Lower the mean squared error with Adam, in place."""
    optimiser = Adam(network)
    for _ in range(epochs):
        for rows in torch.randperm(len(scores), generator=generator).split(_BATCH):
            optimiser.step(gradients(network, rows, scores.index_select(0, rows)), rate)


def gradients(network: Network, rows: torch.Tensor, targets: torch.Tensor) -> Network:
    """Of the mean squared error on some distinct k-mers. By hand, to use the faster product."""
    hidden = (network.vectors[rows] + network.hidden_bias).sigmoid()
    error = linear(hidden, network.output, network.output_bias).sub_(targets)
    error *= 2 / error.numel()
    at_hidden = linear(error, network.output.T) * hidden * (1 - hidden)
    vectors = torch.zeros_like(network.vectors).index_copy_(0, rows, at_hidden)
    return Network(vectors, at_hidden.sum(0), error.T @ hidden, error.sum(0))
