"""A table of names and numbers: vectors in CSV, TSV, a workbook or word2vec's text format."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np

from emmareport.dataset import Indices, Vectors
from emmareport.inputs import limits
from emmareport.inputs.cells import id_name_rank, is_blank, says_no_value
from emmareport.inputs.notes import Notes
from emmareport.inputs.sheets import HEAD_ROWS, Row, read_sheets
from emmareport.messages import InputError, shorten


def _plain(cell: str) -> str:
    return cell.replace(",", ".").replace("−", "-")


def _is_word(cell: str) -> bool:
    try:
        float(_plain(cell))
    except ValueError:
        return not (is_blank(cell) or says_no_value(cell))
    return "_" in cell  # Python reads 1_2 as twelve


def _numbers_in(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip() and not _is_word(cell)]


def _width(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells) if cell.strip()) + 1


def _cell(row: Row, column: int) -> str:
    return row.cells[column].strip() if column < len(row.cells) else ""


class NumberTable:
    def __init__(self, path: Path, notes: Notes) -> None:
        self.path = path
        sheets = read_sheets(path)
        self._sheet = max(sheets, key=lambda s: sum(r.filled for r in islice(s.rows(), HEAD_ROWS)))
        others = [sheet.name for sheet in sheets if sheet is not self._sheet]
        notes.tally("sheets_left_out", f"{path.name}: left out", others, "sheet")
        first = next(self._sheet.rows())
        limits.check_dimensions(path, first.filled - HEAD_ROWS)  # roughly, before holding more

        head = list(islice(self._sheet.rows(), HEAD_ROWS))
        self._skipped = _first_data_row(head)
        above, body = head[: self._skipped], head[self._skipped :]
        if not body:
            raise InputError(f"{path}: no rows of numbers found. Give an ID and a vector per line.")
        self._width = median_high(map(_width, body))
        self._header: list[str] = []
        if above and _width(above[-1]) >= self._width - 1:
            names = above.pop()
            self._width = max(self._width, _width(names))
            self._header = [""] * (self._width - _width(names)) + names.cells[: _width(names)]
        # word2vec's first line gives the table's size.
        titles = [row.text for row in above if not row.text.replace(" ", "").isdecimal()]
        notes.tally("title_rows", f"{path.name}: skipped", titles, "row", "above the table")

        columns = [[_cell(row, column) for row in body] for column in range(self._width)]
        id_column = _find_ids(self._header, columns)
        rest = [column for column in range(self._width) if column != id_column]
        self._columns = _find_dimensions(self._header, columns, rest)
        unused = (
            self._header[column].strip() or f"column {column + 1}"
            for column in set(rest) - set(self._columns)
            if self._header and (self._header[column].strip() or any(columns[column]))
        )
        action = f"{path.name}: did not use"
        notes.tally("not_dimensions", action, unused, "column", "as part of the vectors")

        ids = [_cell(row, id_column or 0) for row in self._rows()]
        self.ids = None if id_column is None else ids
        self.shape = (len(ids), len(self._columns))
        self.names = tuple(self._header[c].strip() for c in self._columns) if self._header else ()

    def _rows(self) -> Iterator[Row]:
        return islice(self._sheet.rows(), self._skipped, None)

    def copy_rows(self, rows: Indices, out: Vectors) -> None:
        places: dict[int, list[int]] = {}
        for place, index in enumerate(rows.tolist()):
            places.setdefault(index, []).append(place)
        for index, row in enumerate(self._rows()):
            if index in places:
                out[places[index]] = self._numbers(row, self.ids[index] if self.ids else None)

    def _numbers(self, row: Row, name: str | None) -> Vectors:
        where = f"{self.path}, line {row.line}" + (f', sample "{shorten(name)}"' if name else "")
        if len(row.cells) < self._width or any(map(str.strip, row.cells[self._width :])):
            raise InputError(
                f"{where}: the row has {_width(row)} cells, where the others have {self._width}. "
                "Give vectors of one length."
            )
        cells = [row.cells[column] for column in self._columns]
        try:
            return np.array(_plain("\0".join(cells)).split("\0"), dtype=np.float32)
        except ValueError:
            bad = (c for c in self._columns if _is_word(row.cells[c]) or is_blank(row.cells[c]))
            column = next(bad, None)
            if column is None:  # NA and the like
                return np.full(len(cells), np.nan, dtype=np.float32)
            title = f'"{self._header[column]}"' if self._header else column + 1
            raise InputError(
                f'{where}: "{shorten(row.cells[column], 40)}" in column {title} is not a number. '
                "The file should hold an ID column and numbers only."
            ) from None


def _first_data_row(head: list[Row]) -> int:
    usual = median_high(row.filled for row in head)
    measured = not all(cell.isdecimal() for cell in _numbers_in(head[-1]))

    def is_data(row: Row) -> bool:
        numbers = _numbers_in(row)
        # A title may hold a year, and word2vec's first line two counts.
        few_counts = len(numbers) < 3 and all(map(str.isdecimal, numbers))
        if not numbers or (few_counts and row.filled < usual):
            return False
        # pandas names the columns 0, 1, 2..., which only a short row of counts may do by chance.
        series = [str(number) for number in range(len(numbers) + 1)]
        named = not row.cells[0].strip() or any(id_name_rank(cell) for cell in row.cells[:2])
        numbered = numbers in (series[:-1], series[1:])
        return not (numbered and (named or len(numbers) > 8 or (measured and len(numbers) > 2)))

    return next((index for index, row in enumerate(head) if is_data(row)), len(head))


def _find_ids(header: list[str], columns: list[list[str]]) -> int | None:
    if any(id_name_rank(name) for name in header):
        return max(range(len(header)), key=lambda index: id_name_rank(header[index]))
    filled = [index for index, cells in enumerate(columns) if any(cells)]
    first = filled[0]
    words = {index: {cell for cell in columns[index] if _is_word(cell)} for index in filled}
    wordiest = max(filled, key=lambda index: len(words[index]))
    if 2 * len(words[wordiest]) > len(columns[wordiest]):
        return wordiest
    # Distinct whole numbers in front of measurements are IDs.
    whole = [all(map(str.isdecimal, columns[index])) for index in filled]
    distinct = len(set(columns[first])) == len(columns[first])
    unnamed = bool(header) and not header[first].strip()
    return first if unnamed or words[first] or (whole[0] and distinct and not all(whole)) else None


def _find_dimensions(header: list[str], columns: list[list[str]], rest: list[int]) -> list[int]:
    """Leave out row numbers, labels, and whatever stands beside d1, d2, d3..., such as a length."""
    if not header:
        return [column for column in rest if any(columns[column])]
    numbered = [column for column in rest if header[column].strip()[-1:].isdecimal()]
    if 2 * len(numbered) > len(rest):
        return numbered
    return [
        column
        for column in rest
        if header[column].strip() and any(cell and not _is_word(cell) for cell in columns[column])
    ]
