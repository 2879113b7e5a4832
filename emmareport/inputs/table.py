"""The annotation table: which sheet, which row is the header, and what the columns are."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from emmareport.inputs import limits
from emmareport.inputs.cells import id_name_rank, is_number, name_key
from emmareport.inputs.ids import Ids, match
from emmareport.inputs.notes import Notes
from emmareport.inputs.sheets import HEAD_ROWS, Row, Sheet, read_sheets
from emmareport.messages import InputError, name_some

SEQUENCE_COLUMN = "sequence"


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # cells as typed
    lines: list[int]  # each row's line in the file
    unnamed: frozenset[str]  # the columns whose header cell is empty
    decimal_mark: str

    def find(self, name: str) -> str | None:
        return next((c for c in self.columns if name_key(c) == name_key(name)), None)

    def require(self, name: str, option: str) -> str:
        if found := self.find(name):
            return found
        keys = {name_key(column): column for column in self.columns}
        close = difflib.get_close_matches(name_key(name), keys, n=1)
        advice = f'Did you mean "{keys[close[0]]}"?' if close else "Choose one of them."
        raise InputError(
            f'{self.path}: there is no column "{name}" for {option}. '
            f"The columns are {name_some(list(self.columns), 30)}. {advice}"
        )

    def take(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        lines = [self.lines[row] for row in rows]
        return Table(self.path, columns, lines, self.unnamed, self.decimal_mark)


def read_table(path: Path, known: Ids | None, wanted: Collection[str], notes: Notes) -> Table:
    """Read a table. IDs from other inputs and the column names in the options help to find it."""
    keys = {name_key(name) for name in wanted}
    sheet = _choose_sheet(path, read_sheets(path), known, keys, notes)
    rows = list(sheet.rows())
    start, has_header = _find_header(path, rows[:HEAD_ROWS], known, keys)
    titles = [row.text for row in rows[:start]]
    notes.tally("title_rows", f"{path.name}: skipped", titles, "row", "above the table")
    body = rows[start + has_header :]
    if has_header:
        header = rows[start].cells
        again = {row.line for row in body if row.cells == header}
        body = [row for row in body if row.line not in again]
        _tally_lines("repeated_header", f"{path.name}: skipped the header again on", again, notes)
    else:
        header = [""] * max(len(row.cells) for row in body)
        notes.say(
            "no_header",
            f"{path.name}: the first row holds a sample's ID, so it was read as data, and the "
            "columns are numbered.",
        )
    if not body:
        raise InputError(f"{path}: the table has a header and no rows. Add a row for each sample.")
    limits.check_samples(path, len(body))
    header = _fit_header(path, header, body, notes)
    columns, unnamed = _name_columns(path, header, body, notes)
    lines = [row.line for row in body]
    return Table(path, columns, lines, unnamed if has_header else frozenset(), sheet.decimal_mark)


def _tally_lines(kind: str, action: str, lines: Collection[int], notes: Notes) -> None:
    if lines:
        names = [str(line) for line in sorted(lines)]
        notes.say(kind, f"{action} line{'s' * (len(names) > 1)} {name_some(names)}.", names)


def _matched_cells(path: Path, rows: Sequence[Row], known: Ids | None) -> Collection[str]:
    if known is None:
        return ()
    return match(Ids(path, (cell.strip() for row in rows for cell in row.cells)), known).pairs


def _choose_sheet(
    path: Path, sheets: list[Sheet], known: Ids | None, wanted: set[str], notes: Notes
) -> Sheet:
    if len(sheets) == 1:
        return sheets[0]

    def fitness(sheet: Sheet) -> tuple[int, int, bool, int]:
        rows = list(sheet.rows())
        wide = [row for row in rows[:HEAD_ROWS] if row.filled > 1]
        names = {name_key(cell) for row in wide for cell in row.cells}
        matched = len(_matched_cells(path, rows, known))
        if known:  # a sheet that explains the columns names them too, but holds no IDs
            return matched > 0, len(wanted & names), bool(wide), matched
        return SEQUENCE_COLUMN in names, len(wanted & names), bool(wide), len(rows)

    best = max(sheets, key=fitness)
    others = [sheet.name for sheet in sheets if sheet is not best]
    action = f'{path.name}: read the sheet "{best.name}", and left out'
    notes.tally("sheets_left_out", action, others, "other")
    return best


def _find_header(
    path: Path, head: list[Row], known: Ids | None, wanted: set[str]
) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""

    def width(row: Row) -> int:  # R and pandas leave the first name empty
        return row.filled + (not row.cells[0].strip() and all(map(str.strip, row.cells[1:])))

    least = min(2, max(map(width, head)))
    wide = [index for index, row in enumerate(head) if width(row) >= least]
    matched = _matched_cells(path, head, known)
    with_id = (i for i, row in enumerate(head) if any(c.strip() in matched for c in row.cells))
    # A title may start with an ID, so a narrow row is data only below a wide one.
    first_data = next((index for index in with_id if index >= wide[0]), len(head))

    def names_columns(row: Row) -> bool:
        keys = {name_key(cell) for cell in row.cells}
        return bool(keys & {*wanted, SEQUENCE_COLUMN}) or any(id_name_rank(k) == 2 for k in keys)

    usual = median_low(width(head[index]) for index in wide)
    for index in wide:
        if index <= first_data and 2 * width(head[index]) > usual and names_columns(head[index]):
            return index, True
    above = [index for index in wide if index < first_data]
    # A header may be one cell short, for R's row names.
    if candidates := [i for i in above if width(head[i]) >= usual - 1] or above[-1:]:
        first = candidates[0]
        if head[first + 1 : first + 2] and head[first + 1].line > head[first].line + 1:
            first = next((i for i in candidates[1:5] if _tops_its_columns(head, i)), first)
        return first, True
    # R's write.table gives a table of one column a header of one cell.
    if first_data and usual == 2 and len(head[first_data - 1].cells) == 1:
        above_row = head[first_data - 1]
        if len(above_row.cells[0].split()) == 1 and above_row.line + 1 == head[first_data].line:
            return first_data - 1, True
    return first_data, False


def _tops_its_columns(head: list[Row], index: int) -> bool:
    """Unlike a title, a header has no gap below it; unlike data, its cells do not recur."""
    row, below = head[index], head[index + 1 :]
    recurs = any(
        a and a == b for other in below for a, b in zip(row.cells, other.cells, strict=False)
    )
    numeric = any(map(is_number, row.cells))
    return bool(below) and below[0].line == row.line + 1 and not recurs and not numeric


def _fit_header(path: Path, header: list[str], body: list[Row], notes: Notes) -> list[str]:
    """The header, once sure that every cell lies under its name."""
    width = len(header)
    overlong = [row for row in body if any(map(str.strip, row.cells[width:]))]
    if overlong:
        # R's write.table has no name for its row names. Unquoted decimal commas look the same,
        # but then the first name is the IDs' own.
        shifted = all(len(row.cells) == width + 1 for row in body) and (
            not id_name_rank(header[0]) or all(row.cells[0].isdecimal() for row in body)
        )
        if not shifted:
            row = overlong[0]
            raise InputError(
                f"{path}, line {row.line}: the row has {len(row.cells)} cells, but the header has "
                f"{width}. Put quotes around a cell that holds the separator, or name every column."
            )
        notes.say(
            "row_names",
            f"{path.name}: the header is one cell short, so the first column holds row names.",
        )
        return ["", *header]
    named = max(index for index, name in enumerate(["", *header]) if not index or name.strip())
    short = [row.line for row in body if len(row.cells) < named]
    _tally_lines("short_rows", f"{path.name}: read missing last cells as empty on", short, notes)
    return header


def _name_columns(
    path: Path, header: list[str], body: list[Row], notes: Notes
) -> tuple[dict[str, list[str]], frozenset[str]]:
    found: list[tuple[int, str, list[str]]] = []
    by_key: dict[str, list[list[str]]] = {}
    copies = []
    for index, typed in enumerate(header):
        name = " ".join(typed.split())
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        if name and cells in by_key.get(name_key(name), ()):
            copies.append(name)
        elif name or any(map(str.strip, cells)):
            by_key.setdefault(name_key(name), []).append(cells)
            found.append((index + 1, name, cells))
    uses = Counter(name_key(name) for _, name, _ in found)
    columns, unnamed, renamed = {}, set(), []
    for number, name, cells in found:
        if not name:
            name = f"column {number}"
            unnamed.add(name)
        elif uses[name_key(name)] > 1:
            name = f"{name} (column {number})"
            renamed.append(name)
        if name in columns:
            raise InputError(f'{path}: two columns would be called "{name}". Rename one of them.')
        columns[name] = cells
    notes.tally("repeated_columns", f"{path.name}: kept one copy of", copies, "repeated column")
    notes.tally("renamed_columns", f"{path.name}: renamed", renamed, "column", "that share a name")
    return columns, frozenset(unnamed)
