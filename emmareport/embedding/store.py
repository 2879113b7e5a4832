"""The folder that keeps vectors and trained tables between builds. docs/store.md has the format."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from emmareport.messages import BuildError, InputError

VERSION = 1
MARKER = "emmareport-store.json"
_OUR_FILE = re.compile(r"[\w.@-]+-[0-9a-f]{20}\.(zarr|npz|lock|partial)")
_CHECKSUM = "_sha256"

Arrays = dict[str, NDArray[Any]]
Recipe = Mapping[str, object]  # of JSON values: everything that the stored numbers depend on


class Store:
    """Nothing is written, and the folder is not made, until there is something to keep."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            names = [path.name for path in folder.iterdir() if path.name != ".DS_Store"]
        except FileNotFoundError:
            return
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be used as the store ({error.strerror}). "
                "Give --store a new or empty folder."
            ) from error
        # A store that has lost its marker is still known by the names of its files.
        if MARKER not in names and not all(map(_OUR_FILE.fullmatch, names)):
            raise InputError(
                f"{folder}: this folder holds other files and is not an emmareport store. "
                "Give --store a new or empty folder."
            )
        if (version := self._version() or VERSION) > VERSION:
            raise InputError(
                f"{folder}: this store is in format {version}, and this emmareport reads format "
                f"{VERSION}. Upgrade emmareport, or give --store another folder."
            )

    def path(self, name: str, recipe: Recipe, suffix: str) -> Path:
        key = hashlib.sha256(json.dumps([VERSION, recipe], sort_keys=True).encode()).hexdigest()
        label = re.sub(r"[^\w.@-]", "_", name, flags=re.ASCII)[:60] or "_"
        return self.folder / f"{label}-{key[:20]}{suffix}"

    @contextmanager
    def writing(self, path: Path) -> Iterator[None]:
        """Be the only writer of `path`. The system frees the lock if the process dies."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self._version() is None:
                (self.folder / MARKER).write_text(json.dumps({"version": VERSION}) + "\n")
            with FileLock(path.with_suffix(".lock")):
                yield
        except OSError as error:
            raise BuildError(
                f"{self.folder}: cannot write to the store ({error.strerror or error}). "
                "What was saved is kept: mend that and build again."
            ) from error

    def cached(self, name: str, recipe: Recipe, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays kept under this name and recipe, computed if they are missing or damaged."""
        return self.load(name, recipe) or self.keep(name, recipe, compute())

    def load(self, name: str, recipe: Recipe) -> Arrays | None:
        try:
            with self.path(name, recipe, ".npz").open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            checksum = str(arrays.pop(_CHECKSUM))
        except Exception:  # a damaged zip file can raise almost anything
            return None
        return arrays if checksum == _checksum(arrays) else None

    def keep(self, name: str, recipe: Recipe, arrays: Arrays) -> Arrays:
        """Save the arrays and return them, or return those that another build saved first."""
        path = self.path(name, recipe, ".npz")
        with self.writing(path):
            if earlier := self.load(name, recipe):
                return earlier
            partial = path.with_suffix(".partial")
            with partial.open("wb") as file:
                contents: dict[str, Any] = {**arrays, _CHECKSUM: _checksum(arrays)}
                np.savez(file, **contents)
            partial.replace(path)
        return arrays

    def _version(self) -> int | None:
        try:
            return int(json.loads((self.folder / MARKER).read_bytes())["version"])
        except (OSError, ValueError, LookupError, TypeError):
            return None


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()
