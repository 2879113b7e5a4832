"""Protein sequences, from FASTA or from a table's cells, reduced to the letters A to Z."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from emmareport.inputs import limits
from emmareport.inputs.files import read_text
from emmareport.inputs.notes import Notes
from emmareport.messages import InputError, name_some, shorten

_HEADER = re.compile(r"^[ \t]*>(.*)", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*[;#].*", re.MULTILINE)
_INVISIBLE = "\u200b\x1a"  # a zero-width space, and the DOS end-of-file mark
# Digits count as position numbers only when they stand alone: "P12" is a header without its ">".
_POSITIONS = re.compile(r"(?<!\S)\d+(?!\S)")
_FOREIGN = re.compile(rf"[^A-Za-z\s*?.~\-–—{_INVISIBLE}]")
_FILLER = re.compile(r"[^A-Za-z*?]+")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_WITHOUT_BASES = str.maketrans("", "", "ACGTUN")
_AMBIGUOUS_BASES = frozenset("RYSWKMBDHVX")
_SHORTEST_NUCLEOTIDE = 20


class Record(NamedTuple):
    id: str
    line: int  # where its text starts
    text: str


@dataclass(frozen=True)
class Sequences:
    path: Path
    order: list[str]  # every record's ID as in the file, repeated and left-out ones included
    by_id: dict[str, str]  # the usable ones


def read_fasta(path: Path, notes: Notes) -> Sequences:
    text = _COMMENT.sub("", read_text(path, partial(_survey, path)))
    return clean_sequences(path, _records(path, text), notes)


def _survey(path: Path, blocks: Iterator[bytes]) -> None:
    """Check the limits on lower bounds; the exact checks come with parsing."""
    records, header = 0, None
    for index, block in enumerate(blocks):
        plain = block.replace(b"\r", b"\n").replace(b"\0", b"")
        if index == 0:
            plain = b"\n" + plain.lstrip(b"\xef\xbb\xbf\xff\xfe")
        records += plain.count(b"\n>")
        limits.check_samples(path, records)
        for started, piece in enumerate(plain.split(b"\n>")):
            if started:
                header, _, piece = piece.partition(b"\n")
            if len(piece) > limits.MAX_RESIDUES and header and b">" not in piece:
                name = header[:200].decode(errors="ignore").strip().partition(" ")[0]
                length = len(piece.translate(None, _NOT_LETTERS))
                limits.check_residues(f'{path}, sequence "{shorten(name)}"', length)


def _records(path: Path, text: str) -> Iterator[Record]:
    before, *parts = _HEADER.split(text)
    if stray := before.strip():
        line = before.count("\n", 0, before.index(stray)) + 1
        raise InputError(
            f'{path}, line {line}: expected a FASTA header that starts with ">", but found '
            f"{shorten(stray.splitlines()[0], 40)!r}. Give a FASTA file, or give a table with a "
            '"sequence" column with --annotations.'
        )
    if not parts:
        raise InputError(f"{path}: the file holds no sequences. Give a FASTA file of proteins.")
    limits.check_samples(path, len(parts) // 2)
    line = before.count("\n") + 1
    for header, body in zip(parts[::2], parts[1::2], strict=True):
        if not header.strip():
            raise InputError(f'{path}, line {line}: the header has no ID. Add one after the ">".')
        yield Record(header.split(None, 1)[0], line, body)
        line += body.count("\n")


def clean_sequences(path: Path, records: Iterable[Record], notes: Notes) -> Sequences:
    order: list[str] = []
    by_id: dict[str, str] = {}
    lines: dict[str, int] = {}
    changed: dict[str, set[str]] = defaultdict(set)
    for record in records:
        residues = _residues(path, record, changed)
        order.append(record.id)
        if record.id in by_id:
            if by_id[record.id] != residues:
                raise InputError(
                    f'{path}: ID "{shorten(record.id)}" is used for two different sequences '
                    f"(lines {lines[record.id]} and {record.line}). Rename one of them."
                )
            changed["repeated"].add(record.id)
        by_id[record.id] = residues
        lines.setdefault(record.id, record.line)

    empty = [name for name, residues in by_id.items() if not residues]
    for name in empty:
        del by_id[name]
    nucleotides = _find_nucleotides(path, by_id)
    for name in nucleotides:
        del by_id[name]

    for kind, action, names, reason in (
        ("empty_sequences", "left out", empty, "with no residues"),
        ("nucleotides", "left out", nucleotides, "of DNA or RNA"),
        ("repeated_records", "kept one copy of", changed["repeated"], "given more than once"),
        ("lower_case", "read lower case as upper case in", changed["case"], ""),
        ("gaps_removed", "removed gaps, numbers or a final * from", changed["marks"], ""),
        ("unknown_residues", "read ? or an inner * as an unknown residue in", changed["stops"], ""),
    ):
        notes.tally(kind, f"{path.name}: {action}", names, "sequence", reason)
    return Sequences(path, order, by_id)


def _residues(path: Path, record: Record, changed: dict[str, set[str]]) -> str:
    typed = letters = "".join(record.text.split())
    if not (typed.isascii() and typed.isalpha()):
        text = _POSITIONS.sub("", record.text)
        if foreign := _FOREIGN.search(text):
            line = record.line + text.count("\n", 0, foreign.start())
            raise InputError(
                f'{path}, line {line}: {foreign.group()!r} in sequence "{shorten(record.id)}" '
                'is not an amino acid. Remove it; a header starts its own line with ">".'
            )
        marked = _FILLER.sub("", text).rstrip("*")
        letters = marked.replace("*", "X").replace("?", "X")
        if letters and len(letters) < len(typed):
            changed["marks"].add(record.id)
        if letters != marked:
            changed["stops"].add(record.id)
    if len(letters) > limits.MAX_RESIDUES:
        where = f'{path}, line {record.line}, sequence "{shorten(record.id)}"'
        limits.check_residues(where, len(letters))
    if letters and not letters.isupper():
        changed["case"].add(record.id)
    return letters.upper()


def _find_nucleotides(path: Path, by_id: dict[str, str]) -> list[str]:
    """The few records that are surely not proteins. A file of them is an error."""
    alike = sorted(name for name, residues in by_id.items() if _reads_as_bases(residues))
    # Without T or U it may be a repeat of alanine and glycine, as in silk.
    sure = [
        name
        for name in alike
        if len(by_id[name]) >= _SHORTEST_NUCLEOTIDE and ("T" in by_id[name] or "U" in by_id[name])
    ]
    if len(sure) > len(by_id) / 2 or len(alike) > 0.9 * len(by_id):
        raise InputError(
            f"{path}: these are nucleotides, not proteins ({name_some(alike, 3)}). "
            "Translate them to amino acids first."
        )
    return sure


def _reads_as_bases(residues: str) -> bool:
    others = residues.translate(_WITHOUT_BASES)
    return len(others) <= 0.1 * len(residues) and _AMBIGUOUS_BASES.issuperset(others)
