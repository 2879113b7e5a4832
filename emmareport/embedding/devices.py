"""Which processor runs a model, at what precision, and whether the model fits."""

import time
from typing import Literal

import psutil
import torch

from emmareport.embedding.catalog import Model
from emmareport.linalg import linear
from emmareport.messages import BuildError, InputError
from emmareport.options import Device

Precision = Literal["float32", "float16"]


def choose_device(device: Device) -> str:
    """'cuda', 'mps' or 'cpu': the one asked for, or the first of them that is present."""
    if device == "cpu":
        return device
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if device == "auto":
        return next((name for name, found in present.items() if found), "cpu")
    if not present[device]:
        kind = "NVIDIA" if device == "cuda" else "Apple"
        raise InputError(
            f"--device {device}: PyTorch finds no {kind} GPU. Use --device cpu, or install a "
            "PyTorch build for your GPU."
        )
    return device


def choose_precision(listed: Model | None, device: str) -> Precision:
    """Float16 only where it is known to be safe: T5 hides an overflow behind finite values."""
    return "float16" if device == "cuda" and listed is not None and listed.half else "float32"


def check_memory(name: str, n_bytes: int, device: str) -> None:
    """Refuse weights that cannot fit. They pass through main memory on their way to a GPU."""
    free = {"memory": psutil.virtual_memory().available}
    if device == "cuda":
        free["GPU memory"] = torch.cuda.mem_get_info()[0]
    for kind, available in free.items():
        if n_bytes > available:
            raise BuildError(
                f"{name} needs at least {describe_bytes(n_bytes)} of {kind}, and "
                f"{describe_bytes(available)} is free. Choose a smaller model, or a larger machine."
            )


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception class for it."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error) for phrase in ("out of memory", "can't allocate memory")
    )


def release_memory(device: str) -> None:
    if device != "cpu":
        getattr(torch, device).empty_cache()


def operations_per_second(device: str, precision: Precision) -> float:
    """The rate of a matrix product on this device, measured in a fraction of a second."""
    size = 1024 if device == "cpu" else 4096
    matrix = torch.ones(size, size, dtype=getattr(torch, precision), device=device)
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        linear(matrix, matrix)[0, 0].item()  # reading a value waits for a GPU
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds)


def describe_bytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
