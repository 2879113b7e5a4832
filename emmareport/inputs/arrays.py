"""Stored arrays, read a few rows at a time so that only the result takes memory."""

import math
from collections.abc import Iterator
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import Indices, Vectors
from emmareport.messages import InputError

_BLOCK_VALUES = 1 << 21


class Stored(Protocol):
    """What NumPy, HDF5 and Zarr arrays have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, rows: slice, /) -> Any: ...


class NpyArray:
    """An array in a .npy stream. A memory map would count as a second copy, and cannot unzip."""

    def __init__(self, file: IO[bytes], where: str) -> None:
        major, _ = np.lib.format.read_magic(file)
        if major == 1:
            header = np.lib.format.read_array_header_1_0(file)
        else:
            header = np.lib.format.read_array_header_2_0(file)
        self.shape, self.by_column, self.dtype = header
        if self.dtype.hasobject:
            raise InputError(
                f"{where}: holds pickled Python objects, which are unsafe to load. Save plain "
                "arrays: np.array(vectors, dtype=np.float32) and np.array(ids, dtype=str)."
            )
        self._file, self._start = file, file.tell()

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Rows as they are stored, which for a matrix `by_column` are its columns."""
        shape = self.shape[::-1] if self.by_column else self.shape
        rows = min(stop, shape[0]) - start
        size = math.prod(shape[1:]) * self.dtype.itemsize
        self._file.seek(self._start + start * size)
        data = self._file.read(rows * size)
        if len(data) < rows * size:
            raise EOFError("it ends early")
        return np.frombuffer(data, self.dtype).reshape(rows, *shape[1:])

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        if self.by_column:
            return self.read(0, self.shape[-1]).T[rows]
        return self.read(*rows.indices(self.shape[0])[:2])


def copy_rows(matrix: Stored, rows: Indices, out: Vectors) -> None:
    """Set `out` to `matrix[rows]`, reading forwards and skipping what is not needed."""
    if isinstance(matrix, NpyArray) and matrix.by_column:
        step = max(1, _BLOCK_VALUES // matrix.shape[0])
        for start in range(0, out.shape[1], step):
            block = matrix.read(start, start + step)
            out[:, start : start + step] = block.reshape(len(block), -1)[:, rows].T
        return
    step = max(1, _BLOCK_VALUES // out.shape[1])
    chunk = (getattr(matrix, "chunks", None) or (1,))[0]
    step = max(1, step // chunk) * chunk  # so that no chunk is decompressed twice
    for places in _by_block(rows, step):
        first, last = int(rows[places[0]]), int(rows[places[-1]])
        block = np.asarray(matrix[first : last + 1]).reshape(last + 1 - first, -1)
        for start in range(0, len(places), 1024):
            some = places[start : start + 1024]
            out[some] = block[rows[some] - first]


def _by_block(rows: Indices, step: int) -> Iterator[Indices]:
    """Positions in `rows`, in order of row, grouped by the block that holds the row."""
    order = np.argsort(rows, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(rows[order] // step)) + 1)
