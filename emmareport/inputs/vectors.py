"""Reading the vectors of the chosen samples from an opened file."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emmareport.dataset import Indices, InputFile, Vectors
from emmareport.inputs import limits
from emmareport.inputs.files import describe_file, reading
from emmareport.inputs.notes import Notes
from emmareport.inputs.vector_files import MD5, Entries, Matrix, VectorFile, check_numeric
from emmareport.messages import InputError, count, name_some, shorten


@dataclass(frozen=True)
class Source:
    """A vector file, and the rows in it that each ID has."""

    path: Path
    file: VectorFile
    rows: dict[str, list[int]]

    @classmethod
    def of(cls, path: Path, file: VectorFile, ids: Sequence[str]) -> "Source":
        rows = defaultdict(list)
        for row, name in enumerate(ids):
            if name:
                rows[name].append(row)
        return cls(path, file, dict(rows))


def named_by_hash(file: VectorFile) -> bool:
    return bool(file.ids) and all(map(MD5.fullmatch, file.ids or ()))


def match_by_hash(source: Source, sequences: dict[str, str], notes: Notes) -> Source:
    """Give arrays that are named by their sequence's MD5 the IDs of those sequences."""
    rows = dict(source.rows)
    matched = []
    for name, sequence in sequences.items():
        digest = hashlib.md5(sequence.encode(), usedforsecurity=False).hexdigest()
        if digest in source.rows and name not in source.rows:
            rows.pop(digest, None)
            rows[name] = source.rows[digest]
            matched.append(name)
    action = f"{source.path.name}: matched"
    notes.tally("id_rule", action, matched, "ID", "by the MD5 of the sequence")
    return Source(source.path, source.file, rows)


def read_vectors(
    source: Source, names: Sequence[str], notes: Notes, lengths: Sequence[int] | None = None
) -> Vectors:
    """The finite vectors of these IDs. `lengths` are their sequences', to check residue counts."""
    path, file = source.path, source.file
    first = np.array([source.rows[name][0] for name in names], dtype=np.intp)
    copies = [(i, row) for i, name in enumerate(names) for row in source.rows[name][1:]]
    rows = np.concatenate([first, np.array([row for _, row in copies], dtype=np.intp)])
    # Numbers beyond float32 become infinite, which is refused below.
    with reading(path, "vectors"), np.errstate(over="ignore", invalid="ignore"):
        if isinstance(file, Matrix):
            vectors = np.empty((len(rows), file.shape[1]), dtype=np.float32)
            file.copy_rows(rows, vectors)
        else:
            vectors, residues = _read_entries(path, file, rows)
            _note_averaged(path, names, residues, lengths, notes)
        sums = vectors[: len(names)].sum(axis=1, dtype=np.float64)
    if broken := [names[i] for i in np.flatnonzero(~np.isfinite(sums)).tolist()]:
        raise InputError(
            f"{path}: NaN, infinite or missing numbers in the vector of {name_some(broken, 5)}. "
            "Compute those vectors again, or remove the samples."
        )
    for (sample, row), copy in zip(copies, vectors[len(names) :], strict=True):
        if not np.array_equal(copy, vectors[sample]):
            raise InputError(
                f'{path}: ID "{shorten(names[sample])}" has two different vectors (numbers '
                f"{first[sample] + 1} and {row + 1}). Give each sample its own ID."
            )
    repeated = {names[sample] for sample, _ in copies}
    notes.tally(
        "repeated_vectors", f"{shown_name(path)}: kept one vector for", repeated, "repeated ID"
    )
    return vectors[: len(names)]


def _read_entries(path: Path, file: Entries, rows: Indices) -> tuple[Vectors, list[int]]:
    """The vectors, and the number of residues that each is the mean of (0 if it came whole)."""
    vectors = np.empty((0, 0), dtype=np.float32)
    residues = []
    for place, row in enumerate(rows.tolist()):
        where = f'{path}, sample "{shorten(file.ids[row])}"'
        with file.open(row) as array:
            check_numeric(where, array)
            shape = [length for length in array.shape or () if length != 1] or [1]
            if not array.shape or len(shape) > 2 or 0 in shape:
                raise InputError(
                    f"{where}: the array has shape {array.shape}. Give one vector, or one row for "
                    "each residue."
                )
            limits.check_dimensions(where, shape[-1])
            residues.append(shape[0] if len(shape) == 2 else 0)
            limits.check_residues(where, residues[-1] - 2)  # it may include two end tokens
            values = np.asarray(array[:]).reshape(-1, shape[-1])
        if place == 0:
            vectors = np.empty((len(rows), shape[-1]), dtype=np.float32)
        if shape[-1] != vectors.shape[1]:
            raise InputError(
                f'{where}: has {count(shape[-1], "dimension")}, but "{shorten(file.ids[rows[0]])}" '
                f"has {vectors.shape[1]:,}. Give vectors from one model."
            )
        vectors[place] = values.mean(axis=0, dtype=np.float64) if residues[-1] else values[0]
    return vectors, residues


def _note_averaged(
    path: Path,
    names: Sequence[str],
    residues: list[int],
    lengths: Sequence[int] | None,
    notes: Notes,
) -> None:
    averaged = [index for index in range(len(names)) if residues[index]]
    action = f"{shown_name(path)}: averaged"
    notes.tally(
        "averaged", f"{action} over the residues of", (names[i] for i in averaged), "sample"
    )
    uneven = (names[i] for i in averaged if lengths and residues[i] != lengths[i])
    reason = "whose row count is not the sequence's length (end tokens, padding or truncation)"
    notes.tally("residue_count", f"{action} all rows of", uneven, "array", reason)


def without_annotations(
    source: Source, vectors: Vectors, annotations: Sequence[str], notes: Notes
) -> Vectors:
    """Drop the columns that are also scored, which would give the model the answers."""
    names = source.file.column_names if isinstance(source.file, Matrix) else ()
    scored = {name.casefold() for name in annotations}
    shared = [column for column, name in enumerate(names) if name.casefold() in scored]
    if not shared:
        return vectors
    if len(shared) == len(names):
        raise InputError(
            f"{source.path}: every column of the vectors is also an annotation to score. "
            "Name other annotations with --feature."
        )
    action, reason = f"{source.path.name}: left", "out of the vectors, as annotations"
    notes.tally("not_dimensions", action, (names[c] for c in shared), "column", reason)
    return np.delete(vectors, shared, axis=1)


def refuse_zero_vectors(path: Path, names: Sequence[str], vectors: Vectors) -> None:
    if zero := [names[i] for i in np.flatnonzero(~vectors.any(axis=1)).tolist()]:
        raise InputError(
            f"{path}: the vector of {name_some(zero, 5)} is all zeros, so it has no direction. "
            "Remove those samples, or use --metric euclidean without --scale unit."
        )


def shown_name(path: Path) -> str:
    return path.name if path.name not in ("", "..") else path.resolve().name


def describe_vectors(path: Path, names: Sequence[str], vectors: Vectors) -> InputFile:
    """A file's checksum; for a folder, that of the IDs and vectors read from it."""
    if not path.is_dir():
        return describe_file(path)
    digest = hashlib.sha256("\n".join(names).encode())
    digest.update(vectors.data)
    return InputFile(shown_name(path), digest.hexdigest())
