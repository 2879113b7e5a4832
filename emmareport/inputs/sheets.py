"""CSV, TSV and workbooks as rows of text."""

import csv
import datetime
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from emmareport.inputs import limits
from emmareport.inputs.files import ZIP, first_bytes, read_text, reading
from emmareport.messages import InputError, shorten

HEAD_ROWS = 50  # the header and the separator are found within these
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SEPARATORS = "\t;,"
_RARE_SEPARATORS = "| "  # these also occur inside IDs and labels, so they must split every row
_LINE = re.compile(r".*\n|.+")
_FILLED_LINE = re.compile(rb"(\w)[^\r\n]*")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def text(self) -> str:
        """The row as a notice shows it."""
        return shorten(" ".join(" ".join(self.cells).split()))


@dataclass(frozen=True)
class Sheet:
    name: str  # empty for a text file
    rows: Callable[[], Iterator[Row]]  # without the empty ones
    decimal_mark: str = "."  # what "1,234" or "1.234" most likely has, given the separator


def is_workbook(path: Path) -> bool:
    return first_bytes(path).startswith((ZIP, _OLD_EXCEL))


def read_sheets(path: Path) -> list[Sheet]:
    """The sheets that hold anything; a text file has one."""
    sheets = _read_workbook(path) if is_workbook(path) else [_read_delimited(path)]
    if filled := [sheet for sheet in sheets if next(sheet.rows(), None)]:
        return filled
    raise InputError(f"{path}: the file is empty. Give a table with one row per sample.")


def _survey(path: Path, blocks: Iterator[bytes]) -> None:
    lines = -HEAD_ROWS
    for block in blocks:
        # A block without a line end is part of a huge row.
        if len(block) > 2 * limits.MAX_RESIDUES and b"\n" not in block and b"\r" not in block:
            cells = max(block.count(separator.encode()) for separator in _SEPARATORS + " ")
            limits.check_dimensions(path, cells - HEAD_ROWS)
            if not cells:
                limits.check_residues(f"{path}, a cell", len(block))
        lines += len(_FILLED_LINE.findall(block)) - 1  # one may straddle two blocks
        limits.check_samples(path, lines)


def _read_delimited(path: Path) -> Sheet:
    text = read_text(path, partial(_survey, path)).rstrip("\x1a")
    head = _head(text)
    # Re-saving under the wrong separator wraps each line in quotes. ProtVec is published so.
    if head and all(re.fullmatch(r'"(?:[^"]|"")*+"[,;]*\s*', line) for line in head[-3:]):
        text = re.sub(r'(?m)^"(.*)"[,;]*$', lambda line: line[1].replace('""', '"'), text)
        head = _head(text)
    separator = _find_separator(head)
    padded = separator == " " or any(f'{separator} "' in line for line in head)
    rows = partial(_parse, path, text, separator, padded)
    return Sheet("", rows, "," if separator == ";" else ".")


def _head(text: str) -> list[str]:
    lines = (line.group() for line in _LINE.finditer(text))
    return list(islice((line for line in lines if line.strip()), HEAD_ROWS))


def _find_separator(head: list[str]) -> str:
    # Quoted text says nothing about the separator.
    unquoted = re.sub(r'(?<![^\n\t;,| ])"[^"]*+(?:""[^"]*+)*+"', "x", "".join(head))
    lines = unquoted.split("\n")[: -1 if unquoted.endswith("\n") else None]

    def evidence(separator: str) -> tuple[int, int]:
        """How many lines it splits, and how many of those into equally many cells."""
        widths = Counter(line.count(separator) for line in lines if separator in line)
        return widths.total(), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=evidence)
    if evidence(best)[0] > len(lines) / 2:
        return best
    rare = max(_RARE_SEPARATORS, key=evidence)
    return rare if evidence(rare)[0] == len(lines) > evidence(best)[0] else best


def _parse(path: Path, text: str, separator: str, padded: bool) -> Iterator[Row]:
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for found in _LINE.finditer(text):
            pending.append(found.group())
            yield pending[-1]

    reader = partial(csv.reader, delimiter=separator, skipinitialspace=padded)
    line = 1
    try:
        for cells in reader(lines()):
            if len(pending) > 1:  # a stray quote would swallow the rows below it
                list(reader(pending, strict=True))
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line += len(pending)
            pending.clear()
    except csv.Error:
        if len(pending) == 1:
            limits.check_residues(f"{path}, a cell on line {line}", len(pending[0]))
        raise InputError(
            f'{path}, line {line}: a quote (") is opened and not closed. Close or remove it.'
        ) from None


def _read_workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    with reading(path, "an xlsx workbook without a password"), path.open("rb") as file:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                limits.check_text_size(path, sum(item.file_size for item in archive.infolist()))
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        listed = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        for entry in sorted(listed, key=lambda s: s.visible != SheetVisibleEnum.Visible):
            sheet = workbook.get_sheet_by_name(entry.name, load_merged_cells=True)
            grid = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            # A label merged down over several rows belongs to each of them.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges:
                for cells in grid[top + 1 : bottom + 1]:
                    if column < len(cells) and any(cells):
                        cells[column] = grid[top][column]
            left = sheet.start[1] if sheet.start else 0
            rows = [Row(line, cells[left:]) for line, cells in enumerate(grid, 1)]
            sheets.append(Sheet(entry.name, [row for row in rows if row.filled].__iter__))
    return sheets


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)
