"""Turning one column into a feature."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from emmareport.dataset import Feature, Indices
from emmareport.inputs.cells import (
    Numbers,
    commonest_spellings,
    is_blank,
    is_number,
    label_key,
    read_numbers,
    says_no_value,
)
from emmareport.inputs.notes import Notes
from emmareport.inputs.table import Table
from emmareport.messages import InputError, count, name_some, shorten

_PUNCTUATION = re.compile(r"(?<=[^\W\d])[\s._-]+(?=\w)|[.,;]$")


def numeric_feature(name: str, values: ArrayLike) -> Feature:
    """A measurement cut into quartiles, or fewer classes where values are tied. NaN is missing."""
    numbers = np.asarray(values, dtype=np.float64)
    present = ~np.isnan(numbers)
    distinct, position, uses = np.unique(numbers[present], return_inverse=True, return_counts=True)
    codes = np.full(len(numbers), -1, dtype=np.intp)
    if not len(distinct):
        return Feature.from_codes(name, (), codes, numbers)
    # Each cut goes in the gap between distinct values that is nearest to its quartile.
    below = np.cumsum(uses)[:-1]
    targets = present.sum() * np.array([0.25, 0.5, 0.75])
    cuts = sorted({int(np.abs(below - target).argmin()) + 1 for target in targets if len(below)})
    codes[present] = np.searchsorted(cuts, position, side="right")
    ends = [float(end) for part in np.split(distinct, cuts) for end in (part[0], part[-1])]
    shown = _shortest_distinct(ends)
    ranges = zip(shown[::2], shown[1::2], strict=True)
    classes = tuple(low if low == high else f"{low} to {high}" for low, high in ranges)
    return Feature.from_codes(name, classes, codes, numbers)


def _shortest_distinct(numbers: list[float]) -> list[str]:
    """The numbers with as few digits as tell them apart, and at least three."""
    for digits in range(3, 18):
        shown = [_format(number, digits) for number in numbers]
        if len(set(shown)) == len(set(numbers)):
            break
    return shown


def _format(number: float, digits: int) -> str:
    if 1 <= abs(number) < 1e15:  # never round the whole part, nor show it with an exponent
        digits = max(digits, len(f"{abs(number):.0f}"))
    return f"{number + 0.0:.{digits}g}"


@dataclass(frozen=True)
class Column:
    """A column of a table that has one row per sample."""

    table: Table
    name: str
    ids: Sequence[str]

    @cached_property
    def cells(self) -> list[str]:
        """Stripped, and empty where blank."""
        typed = self.table.columns[self.name]
        texts = {cell: "" if is_blank(cell) else cell.strip() for cell in set(typed)}
        return [texts[cell] for cell in typed]

    @cached_property
    def values(self) -> set[str]:
        """The distinct cells, less the blanks and NA and the like."""
        return {cell for cell in set(self.cells) if cell and not says_no_value(cell)}

    @cached_property
    def numbers(self) -> Numbers | None:
        return read_numbers(self.values, self.table.decimal_mark)

    @cached_property
    def labels(self) -> list[str]:
        """Each sample's class, or an empty string."""
        if self.numbers:
            names = {text: _format(value, 15) for text, value in self.numbers.values.items()}
            if self.numbers.ambiguous:
                names = {text: text for text in names}
            return [names.get(cell, "") for cell in self.cells]
        names = commonest_spellings(self.cells)
        return [names[cell] for cell in self.cells]

    def place(self, cell: str) -> str:
        line = self.table.lines[self.cells.index(cell)]
        return f'{self.table.path}, line {line}, column "{self.name}"'

    def numeric(self, notes: Notes) -> Feature:
        if self.numbers is None:
            words = sorted(text for text in self.values if not is_number(text))
            cell = (words or sorted(self.values) or self.cells)[0]
            cause = "is written unlike the other numbers" if is_number(cell) else "is not a number"
            raise InputError(
                f'{self.place(cell)}: "{shorten(cell)}" {cause}. Correct or empty the cell, '
                "or use --categorical."
            )
        if cell := self.numbers.ambiguous or "":
            raise InputError(
                f'{self.place(cell)}: the mark in "{cell}" could be for decimals or for thousands. '
                "Save the column without thousands separators."
            )
        self._note_missing(notes)
        return numeric_feature(self.name, [self.numbers.values.get(c, np.nan) for c in self.cells])

    def categorical(self, notes: Notes, *, as_typed: bool = False) -> Feature:
        """With `as_typed`, numbers are codes: 1.1 is not 1.10."""
        labels = self.labels
        if as_typed and self.numbers:
            labels = [cell if cell in self.values else "" for cell in self.cells]
        typed = self.table.columns[self.name]
        self._note_missing(notes)
        self._note_spellings(list(zip(typed, labels, strict=True)), notes)
        classes = tuple(sorted(set(labels) - {""}))
        self._note_lookalikes(classes, notes)
        code = {label: index for index, label in enumerate(classes)}
        codes = np.array([code.get(label, -1) for label in labels], dtype=np.intp)
        return Feature.from_codes(self.name, classes, codes)

    def multi(self, notes: Notes) -> Feature:
        parts = [split_labels(cell) for cell in self.cells]
        names = commonest_spellings(part for cell in parts for part in cell)
        if self.numbers:
            names = {typed: name for typed, name in names.items() if not says_no_value(typed)}
        self._note_missing(notes)
        self._note_spellings(list(names.items()), notes)
        classes = tuple(sorted(set(names.values())))
        code = {label: index for index, label in enumerate(classes)}
        rows = [sorted({code[names[part]] for part in cell if part in names}) for cell in parts]
        starts = np.cumsum([0, *map(len, rows)])
        indices = np.array([index for row in rows for index in row], dtype=np.intp)
        shape = (len(rows), len(classes))
        members = csr_array((np.ones(len(indices)), indices, starts), shape=shape)
        return Feature(self.name, "multi", classes, members)

    def groups(self, notes: Notes) -> Indices:
        """Groups numbered in order of their first sample. A blank is -1."""
        codes = self.categorical(notes, as_typed=True).codes
        alone = np.flatnonzero(codes < 0).tolist()
        action = f'Column "{self.name}": looked for relatives only among the'
        notes.tally("ungrouped", action, (self.ids[i] for i in alone), "sample", "with no group")
        number = {-1: -1}
        return np.array([number.setdefault(c, len(number) - 1) for c in codes.tolist()], np.intp)

    def _note_missing(self, notes: Notes) -> None:
        rows = list(zip(self.ids, self.table.columns[self.name], self.cells, strict=True))
        lead = f'Column "{self.name}": read'
        errors = (name for name, typed, cell in rows if typed.strip() and not cell)
        notes.tally(
            "missing_values", f"{lead} a spreadsheet error as missing for", errors, "sample"
        )
        if self.numbers:
            absent = (name for name, _, cell in rows if cell and cell not in self.values)
            notes.tally("missing_values", f"{lead} NA or the like as missing for", absent, "sample")
            if self.numbers.decimal_comma and not self.numbers.ambiguous:
                notes.say("decimal_comma", f"{lead} the comma as a decimal mark.", [self.name])

    def _note_lookalikes(self, classes: Sequence[str], notes: Notes) -> None:
        keys = [_PUNCTUATION.sub("", label_key(label)) for label in classes]
        uses = Counter(keys)
        alike = [label for label, key in zip(classes, keys, strict=True) if uses[key] > 1]
        reason = "that differ only in spaces or punctuation"
        notes.tally("similar_labels", f'Column "{self.name}": kept apart', alike, "label", reason)

    def _note_spellings(self, pairs: list[tuple[str, str]], notes: Notes) -> None:
        spellings: dict[str, set[str]] = defaultdict(set)
        for typed, label in pairs:
            if label:
                spellings[label].add(typed)
        merged = sorted(
            (label, typed)
            for label, forms in spellings.items()
            for typed in forms
            if len(forms) > 1 and typed != label
        )
        if merged:
            changes = [
                f'"{shorten(typed, 30)}" as "{shorten(label, 30)}"' for label, typed in merged
            ]
            notes.say(
                "spellings_merged",
                f'Column "{self.name}": merged {count(len(merged), "spelling")}, reading '
                f"{name_some(changes)}.",
                (typed for _, typed in merged),
            )
        if kept := sorted(filter(says_no_value, spellings)):
            quoted = name_some([f'"{label}"' for label in kept])
            verb = "is a class" if len(kept) == 1 else "are classes"
            notes.say(
                "na_is_a_class",
                f'Column "{self.name}": {quoted} {verb} here, not missing. '
                "To mark a label as missing, leave its cell empty.",
                kept,
            )


def split_labels(cell: str) -> list[str]:
    return [part.strip() for part in cell.split(";") if not is_blank(part)]
