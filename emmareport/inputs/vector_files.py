"""Opening precomputed vectors, whatever their layout. No vector is read until it is asked for."""

import os
import pickle
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from emmareport.dataset import Indices, Vectors
from emmareport.inputs import limits
from emmareport.inputs.arrays import NpyArray, Stored, copy_rows
from emmareport.inputs.files import ZIP, first_bytes, reading
from emmareport.inputs.notes import Notes
from emmareport.inputs.number_table import NumberTable
from emmareport.messages import InputError, name_some

MD5 = re.compile(r"[0-9a-f]{32}")
_NPY, _HDF5, _PICKLE = b"\x93NUMPY", b"\x89HDF\r\n", b"\x80"
_OLD_TORCH = b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # the magic number that starts its pickle
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


@dataclass(frozen=True)
class Matrix:
    """One row per sample."""

    ids: list[str] | None  # None for a bare matrix
    shape: tuple[int, int]
    copy_rows: Callable[[Indices, Vectors], None]
    column_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entries:
    """One array per sample."""

    ids: list[str]
    open: Callable[[int], AbstractContextManager[Stored]]


VectorFile = Matrix | Entries


def open_vectors(path: Path, stack: ExitStack, notes: Notes) -> VectorFile:
    """The files stay open until `stack` closes."""
    with reading(path, "vectors"):
        found = _open_folder(path, notes) if path.is_dir() else _open_file(path, stack, notes)
    if isinstance(found, Matrix):
        _check_shape(path, found.shape)
    else:
        limits.check_samples(path, len(found.ids))
    return found


def _open_file(path: Path, stack: ExitStack, notes: Notes) -> VectorFile:
    magic = first_bytes(path)
    if magic.startswith(_NPY):
        return _matrix(path, NpyArray(stack.enter_context(path.open("rb")), str(path)))
    if magic.startswith(_HDF5):
        return _open_hdf5(path, stack)
    if magic.startswith(ZIP):
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = archive.namelist()
        if any(member.endswith("/data.pkl") for member in members):
            return _open_torch(path)
        if names := [member[:-4] for member in members if member.endswith(".npy")]:

            @contextmanager
            def open_member(name: str) -> Iterator[Stored]:
                with archive.open(f"{name}.npy") as file:
                    yield NpyArray(file, f'{path}, array "{name}"')

            return _named_arrays(path, names, open_member, stack)
    if magic.startswith(_PICKLE):
        if _OLD_TORCH in magic:
            return _open_torch(path)
        raise InputError(
            f"{path}: this is a pickle, which is unsafe to load. Save the vectors with "
            "np.savez(path, ids=ids, embeddings=matrix)."
        )
    table = NumberTable(path, notes)
    return Matrix(table.ids, table.shape, table.copy_rows, table.names)


def check_numeric(where: object, array: Stored) -> None:
    if np.dtype(array.dtype).kind not in "fiub":
        raise InputError(f"{where}: holds {array.dtype} values. Give real numbers.")


def _check_shape(path: Path, shape: tuple[int, int]) -> None:
    limits.check_samples(path, shape[0])
    limits.check_dimensions(path, shape[1])
    if 0 in shape:
        raise InputError(f"{path}: there are no numbers in it. Give one vector per sample.")


def _matrix(path: Path, array: Stored, ids: Stored | None = None) -> Matrix:
    check_numeric(path, array)
    if len(array.shape) < 2 or any(length != 1 for length in array.shape[1:-1]):
        raise InputError(
            f"{path}: the array has shape {array.shape}. Give a matrix with one row per sample, or "
            "a folder or HDF5 file with one array per sample."
        )
    shape = (array.shape[0], array.shape[-1])
    _check_shape(path, shape)
    if ids is not None and ids.shape not in (shape[:1], (shape[0], 1)):
        raise InputError(
            f'{path}: "ids" has shape {ids.shape}, but "embeddings" has {shape[0]:,} rows. '
            "Give one ID for each row."
        )
    names = None if ids is None else list(map(_as_id, np.ravel(ids[:]).tolist()))
    return Matrix(names, shape, partial(copy_rows, array))


def _as_id(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def _named_arrays(
    path: Path,
    names: Collection[str],
    open_array: Callable[[str], AbstractContextManager[Stored]],
    stack: ExitStack,
) -> VectorFile:
    """A container holds "ids" and "embeddings", or one matrix, or an array for each ID."""
    if "ids" in names and "embeddings" in names:
        ids = stack.enter_context(open_array("ids"))
        return _matrix(path, stack.enter_context(open_array("embeddings")), ids)
    listed = list(names)
    if len(listed) == 1:
        return _matrix(path, stack.enter_context(open_array(listed[0])))
    if len(listed) < limits.MIN_SAMPLES or "embeddings" in listed or "ids" in listed:
        raise InputError(
            f"{path}: found {name_some(listed) or 'no arrays'}. Give arrays named "
            '"ids" and "embeddings", or one array for each ID.'
        )
    return Entries([name.strip() for name in listed], lambda index: open_array(listed[index]))


def _open_hdf5(path: Path, stack: ExitStack) -> VectorFile:
    import h5py

    # Read-only and network file systems often refuse locks.
    file = stack.enter_context(h5py.File(path, "r", locking=False))
    names: list[str] = []

    def visit(name: bytes, info: Any) -> None:
        if info.type == h5py.h5o.TYPE_DATASET:
            names.append(name.decode())
            limits.check_samples(path, len(names))

    h5py.h5o.visit(file.id, visit, info=True)  # lists without opening, unlike visititems
    found = _named_arrays(path, names, lambda name: nullcontext(file[name]), stack)
    if isinstance(found, Entries):
        for index, name in enumerate(names):
            if name.isdecimal() or MD5.fullmatch(name):  # as bio_embeddings names them
                found.ids[index] = _as_id(file[name].attrs.get("original_id", name))
    return found


def _open_folder(path: Path, notes: Notes) -> VectorFile:
    if any((path / marker).exists() for marker in _ZARR_MARKERS):
        return _open_zarr(path)
    files: list[Path] = []

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(path, onerror=fail):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        # macOS leaves a "._" file beside each one that it copies.
        wanted = (n for n in names if n.lower().endswith((".npy", ".pt")) and n[:2] != "._")
        files += [Path(folder, name) for name in sorted(wanted)]
        limits.check_samples(path, len(files))
    if not files:
        raise InputError(
            f"{path}: the folder has no .npy or .pt files, and is not a Zarr store. "
            "Give a folder with one file per sample, named after its ID."
        )
    layers: list[int] = []

    @contextmanager
    def open_entry(index: int) -> Iterator[Stored]:
        file = files[index]
        with reading(file, "an array"):
            if first_bytes(file).startswith(_NPY) or file.suffix.lower() == ".npy":
                with file.open("rb") as stream:
                    yield NpyArray(stream, str(file))
            else:
                yield _torch_entry(file, layers, path, notes)

    ids = [file.relative_to(path).as_posix().rpartition(".")[0] for file in files]
    return Entries([os.fsencode(name).decode(errors="replace").strip() for name in ids], open_entry)


def _open_zarr(path: Path) -> VectorFile:
    import zarr

    root = zarr.open(path, mode="r")
    arrays = {"": root} if isinstance(root, zarr.Array) else dict(root.arrays())
    for name, array in arrays.items():
        # Zarr would read a lost chunk as zeros, without a word.
        if len(array.shape) == 2:
            _check_shape(path, (array.shape[0], array.shape[1]))
        if array.nchunks_initialized < array.nchunks:
            raise InputError(
                f"{path / name}: only {array.nchunks_initialized:,} of {array.nchunks:,} chunks "
                "are there. Copy it again, or write it with write_empty_chunks=True."
            )
    return _named_arrays(path, arrays, lambda name: nullcontext(arrays[name]), ExitStack())


def _load_torch(path: Path) -> Any:
    import torch

    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path}: holds something other than tensors, which is unsafe to load. "
            "Save plain tensors, or use .npy."
        ) from None


def _from_tensor(path: Path, value: Any) -> Stored:
    import torch

    if not isinstance(value, torch.Tensor):
        raise InputError(
            f"{path}: expected a tensor, but found {type(value).__name__}. Give a tensor, or the "
            'folder of files with "mean_representations" that fair-esm writes.'
        )
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def _open_torch(path: Path) -> VectorFile:
    content = _load_torch(path)
    if not isinstance(content, Mapping):
        return _matrix(path, _from_tensor(path, content))
    arrays = {
        _as_id(name): np.array(value) if name == "ids" else _from_tensor(path, value)
        for name, value in content.items()
    }
    return _named_arrays(path, arrays, lambda name: nullcontext(arrays[name]), ExitStack())


def _torch_entry(file: Path, layers: list[int], folder: Path, notes: Notes) -> Stored:
    """One sample's tensor. `layers` remembers the layer that the folder's first file gave."""
    content = _load_torch(file)
    if isinstance(content, Mapping) and (
        by_layer := content.get("mean_representations") or content.get("representations")
    ):
        if not layers:
            layers.append(max(by_layer))
            others = (str(layer) for layer in by_layer if layer != layers[0])
            action = f"{folder.resolve().name}: used layer {layers[0]}, and left out"
            notes.tally("layers_left_out", action, others, "earlier layer")
        if max(by_layer) != layers[0]:
            raise InputError(
                f"{file}: its last layer is {max(by_layer)}, but other files end at {layers[0]}. "
                "Extract the same layer for every sample."
            )
        content = by_layer[layers[0]]
    return _from_tensor(file, content)
