"""Refusing, before any work, outputs that would destroy an input or cannot be written."""

import os
import tempfile
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from emmareport.messages import InputError
from emmareport.options import Options

MANIFEST = "emmareport-files.json"  # lists what the last export wrote
EXPORT_FILES = ("results.json", "summary.md", "samples.csv", "tables.xlsx")
EXPORT_FOLDERS = ("figures", "spaces", "kmer_tables")


@dataclass(frozen=True)
class _Destination:
    option: str
    path: Path
    is_folder: bool
    shared: bool = False  # a folder where other files are left alone

    def refuse(self, cause: str) -> InputError:
        return InputError(f"{self.path} ({self.option}): {cause}. Choose another {self.option}.")


def check_destinations(options: Options) -> None:
    """Raise InputError unless every output can be written safely. Leaves nothing behind."""
    destinations = _destinations(options)
    inputs = _inputs(options)
    for destination in destinations:
        try:
            _check_inputs_survive(destination, inputs)
            _check_writable(destination)
        except (OSError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            cause = getattr(error, "strerror", None) or error
            raise destination.refuse(f"cannot be written ({cause})") from None
    for one, other in permutations(destinations, 2):
        # Only the export folder may hold other outputs, beside its own files.
        clash = _same(one.path, other.path) or (not other.shared and _within(one.path, other.path))
        if clash and one.option != other.option:
            raise one.refuse(f"collides with {other.path}, which {other.option} writes")


def _destinations(options: Options) -> list[_Destination]:
    found = [_Destination("--output", options.output, False)]
    if options.eml:
        found.append(_Destination("--eml", options.eml, False))
    if options.export:
        found.append(_Destination("--export", options.export, True, shared=True))
        for name in (MANIFEST, *EXPORT_FILES, *EXPORT_FOLDERS):
            found.append(_Destination("--export", options.export / name, name in EXPORT_FOLDERS))
    return [*found, _Destination("--store", options.store_folder, True)]


def _inputs(options: Options) -> list[Path]:
    parts = {part for name in options.model for part in (name, *name.split("+"))}
    models = [Path(p) for part in parts for p in (part, part.rpartition("@")[0]) if p]
    paths = (
        options.sequences,
        options.annotations,
        options.config,
        *options.embeddings.values(),
        *options.kmer_vectors.values(),
        *sorted(folder for folder in models if os.path.isfile(folder / "config.json")),  # noqa: PTH113
    )
    return [path for path in paths if path]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _same(one: Path, other: Path) -> bool:
    """True also for hard links, and for other spellings on a disk that ignores case."""
    try:
        return one.samefile(other)
    except OSError:
        return _real(one) == _real(other)


def _within(path: Path, folder: Path) -> bool:
    # A link is in the folder that holds it, and in the one that it points into.
    places = (_real(path), _real(path.parent) / path.name) if path.name != ".." else (_real(path),)
    return any(_same(parent, folder) for place in places for parent in place.parents)


def _check_inputs_survive(destination: _Destination, inputs: list[Path]) -> None:
    path = destination.path
    for source in inputs:
        if _same(path, source) or (not destination.shared and _within(source, path)):
            raise destination.refuse(f"this would overwrite the input {source}")
        if _within(path, source):
            raise destination.refuse(f"this is inside the input {source}")


def _check_writable(destination: _Destination) -> None:
    path = _real(destination.path)
    existing = next(
        place for place in (path, *path.parents) if place.exists() or place.is_symlink()
    )
    if existing == path and not destination.is_folder:
        if not path.is_file():
            raise destination.refuse(
                f"this is {'a folder' if path.is_dir() else 'not a plain file'}"
            )
        if not os.access(path, os.W_OK):
            raise destination.refuse("the file is read-only")
        existing = path.parent  # the new file is written beside it, then renamed
    if not existing.is_dir():
        raise destination.refuse(f"{existing} is not a folder")
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise destination.refuse("the name is too long")
    with tempfile.TemporaryFile(dir=existing):
        pass
