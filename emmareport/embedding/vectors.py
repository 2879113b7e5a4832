"""One model's vectors in the store: a Zarr group that only ever grows by checked rows."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore, StorePath

from emmareport.dataset import Mask, Vectors
from emmareport.embedding.store import VERSION, Recipe, Store

CHUNK_ROWS = 256
_KEY_BYTES = 32
_INDEX_BYTES = _KEY_BYTES + 4


def sequence_key(sequence: str) -> bytes:
    return hashlib.sha256(sequence.encode()).digest()


class StoredVectors:
    """Row i of `index` is a sequence's key, then a checksum of that key and row i of `embeddings`.

    A row counts only if its checksum holds. So a reader needs no lock, and whatever a crash or a
    bad disk leaves behind reads as work still to do.
    """

    def __init__(self, store: Store, name: str, recipe: Recipe, width: int) -> None:
        self._store = store
        self._recipe = recipe
        self._width = width
        self._path = store.path(name, recipe, ".zarr")

    def read(self, keys: Sequence[bytes], into: Vectors) -> Mask:
        """Fill the rows of `into` whose distinct keys are stored, and say which they are."""
        wanted = {key: position for position, key in enumerate(keys)}
        found = np.zeros(len(keys), dtype=bool)
        chunks = self._chunks()
        index, embeddings = self._open(max(chunks, default=0) + 1)
        for chunk in chunks:
            entries = [entry.tobytes() for entry in _read_chunk(index, chunk)]
            if not any(entry[:_KEY_BYTES] in wanted for entry in entries):
                continue
            for entry, vector in zip(entries, _read_chunk(embeddings, chunk), strict=True):
                key = entry[:_KEY_BYTES]
                # The first sound row wins, so every build sees the same vector.
                if key in wanted and entry == _entry(key, vector):
                    position = wanted.pop(key)
                    into[position], found[position] = vector, True
        return found

    def append(self, keys: Sequence[bytes], vectors: Vectors) -> None:
        entries = np.frombuffer(b"".join(map(_entry, keys, vectors)), dtype=np.uint8)
        with self._store.writing(self._path):
            last = max(self._chunks(), default=0)
            taken = np.flatnonzero(_read_chunk(self._open(last + 1)[0], last).any(axis=1))
            used = int(taken.max(initial=-1)) + 1
            n_written = -(-(used + len(keys)) // CHUNK_ROWS)
            index, embeddings = self._open(last + n_written)
            self._describe(last + n_written)
            for array, rows in ((embeddings, vectors), (index, entries.reshape(-1, _INDEX_BYTES))):
                # Whole chunks: Zarr then replaces each file without reading what was there.
                block = _blank(array, n_written)
                block[:used] = _read_chunk(array, last)[:used]
                block[used : used + len(rows)] = rows
                array[last * CHUNK_ROWS :] = block

    def _chunks(self) -> list[int]:
        numbers = (path.name.split(".")[1] for path in (self._path / "index").glob("c.*.0"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def _metadata(self, n_chunks: int) -> dict[str, dict[str, Any]]:
        arrays = ("index", "uint8", _INDEX_BYTES, 0), ("embeddings", "float32", self._width, "NaN")
        return {
            name: {
                "zarr_format": 3,
                "node_type": "array",
                "shape": [n_chunks * CHUNK_ROWS, width],
                "data_type": dtype,
                "fill_value": fill,
                "chunk_grid": {
                    "name": "regular",
                    "configuration": {"chunk_shape": [CHUNK_ROWS, width]},
                },
                "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
                "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
            }
            for name, dtype, width, fill in arrays
        }

    def _open(self, n_chunks: int) -> list[Any]:
        """The two arrays. Their layout is known, so damage to a zarr.json costs nothing."""
        return [
            zarr.Array.from_dict(StorePath(LocalStore(self._path / name)), metadata)
            for name, metadata in self._metadata(n_chunks).items()
        ]

    def _describe(self, n_chunks: int) -> None:
        """Write the zarr.json files, for other readers."""
        attributes = {"version": VERSION, "recipe": self._recipe}
        group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        for name, metadata in {"": group, **self._metadata(n_chunks)}.items():
            (self._path / name).mkdir(exist_ok=True)
            (self._path / name / "zarr.json").write_text(json.dumps(metadata, indent=1))


def _entry(key: bytes, vector: Vectors) -> bytes:
    return key + zlib.crc32(key + vector.astype("<f4").tobytes()).to_bytes(4, "little")


def _blank(array: Any, n_chunks: int) -> NDArray[Any]:
    return np.full((n_chunks * CHUNK_ROWS, array.shape[1]), array.fill_value, dtype=array.dtype)


def _read_chunk(array: Any, chunk: int) -> NDArray[Any]:
    try:
        return np.asarray(array[chunk * CHUNK_ROWS : (chunk + 1) * CHUNK_ROWS])
    except (ValueError, OSError):  # a file of the wrong size, or one that cannot be read
        return _blank(array, 1)
