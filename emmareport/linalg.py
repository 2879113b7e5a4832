"""The float32 matrix product that every heavy loop goes through."""

import numpy as np
import torch

from emmareport.dataset import Vectors


def linear(
    rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`rows @ weight.T + bias`, without gradients.

    PyTorch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors.
    Its bundled oneDNN uses it, and is about twice as fast there.
    """
    if (
        rows.device.type == "cpu"
        and rows.dtype == torch.float32
        and rows.numel() * weight.numel() > 0
        and torch.backends.mkldnn.is_available()
    ):
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, weight, bias, "none", [], ""
        )
        return product
    return torch.nn.functional.linear(rows, weight, bias)


def inner_products(first: Vectors, second: Vectors) -> Vectors:
    """`first @ second.T`."""
    return linear(as_tensor(first), as_tensor(second)).numpy()


def as_tensor(array: Vectors) -> torch.Tensor:
    """A tensor on the same memory, copied only if the array is strided or read-only."""
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"]))
