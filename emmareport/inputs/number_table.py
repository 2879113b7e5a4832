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


def _width(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells) if cell.strip()) + 1


class NumberTable:
    def __init__(self, path: Path, notes: Notes, *, named: bool = False) -> None:
        """With `named`, the first column holds the names whatever it looks like."""
        self.path = path
        sheets = read_sheets(path)
        self._sheet = max(sheets, key=lambda s: sum(r.filled for r in islice(s.rows(), HEAD_ROWS)))
        others = [sheet.name for sheet in sheets if sheet is not self._sheet]
        notes.tally("sheets_left_out", f"{path.name}: left out", others, "sheet")
        head = list(islice(self._sheet.rows(), HEAD_ROWS))
        self._width = median_high(map(_width, head))
        limits.check_dimensions(path, self._width - 2)
        header = self._find_header(head)
        body = head[self._skipped :]
        if not body:
            raise InputError(f"{path}: no rows of numbers found. Give an ID and a vector per line.")
        titles = [shorten(" ".join(r.cells).strip()) for r in head[: self._skipped - bool(header)]]
        if not named:
            notes.tally("title_rows", f"{path.name}: skipped", titles, "row", "above the table")

        cells = [[(row.cells[c : c + 1] or [""])[0] for row in body] for c in range(self._width)]
        header = [""] * (self._width - len(header)) + header if header else []
        self._id_column = _find_ids(header, cells, named)
        # Row numbers from R or pandas are not a dimension, nor is an empty margin.
        unused = {c for c in range(self._width) if not any(map(str.strip, cells[c]))}
        if header and not header[0].strip() and self._id_column != 0 and 0 not in unused:
            unused.add(0)
            notes.say("row_names", f"{path.name}: left out the first column, which has no name.")
        self._columns = [c for c in range(self._width) if c not in unused and c != self._id_column]
        self._header = header

        column = self._id_column or 0
        names = [(row.cells[column : column + 1] or [""])[0].strip() for row in self._rows()]
        self.ids = None if self._id_column is None else names
        self.shape = (len(names), len(self._columns))

    def _find_header(self, head: list[Row]) -> list[str]:
        """Set the number of rows above the data, and return the last if it names the columns."""

        def is_data(row: Row) -> bool:
            cells = [cell.strip() for cell in row.cells[: self._width]]
            words = sum(map(_is_word, cells))
            if _width(row) < self._width and (row is head[0] or words or row.filled < 2):
                return row.filled > 2 and 2 * words < row.filled and not _counts_up(cells[1:])
            named = _counts_up(cells[1:]) or id_name_rank(cells[0]) == 2
            return not named and (words < 2 or 2 * words < row.filled) and words < row.filled

        self._skipped = next((i for i, row in enumerate(head) if is_data(row)), len(head))
        above = head[self._skipped - 1] if self._skipped else None
        if above and _width(above) >= max(2, self._width - 1):
            return above.cells[: min(self._width, _width(above))]
        return []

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


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the column numbers that pandas writes as a header."""
    cells = [cell for cell in cells if cell]
    series = [str(number) for number in range(len(cells) + 1)]
    return len(cells) > 1 and cells in (series[:-1], series[1:])


def _find_ids(header: list[str], columns: list[list[str]], named: bool) -> int | None:
    filled = [index for index, cells in enumerate(columns) if any(map(str.strip, cells))]
    first = filled[0]
    if named:
        return first
    if header and any(id_name_rank(name) for name in header):
        return max(range(len(header)), key=lambda index: id_name_rank(header[index]))
    for index in filled:
        words = sum(map(_is_word, columns[index]))
        if words and (index == first or 2 * words > len(columns[index])):
            return index
    # Distinct whole numbers in front of measurements are IDs.
    whole = [all(cell.strip().isdecimal() for cell in columns[index]) for index in filled]
    distinct = len(set(columns[first])) == len(columns[first])
    unnamed = bool(header) and not header[first].strip()
    return first if unnamed or (whole[0] and distinct and not all(whole)) else None
