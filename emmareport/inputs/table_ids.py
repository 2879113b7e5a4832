"""Which column of the table holds the IDs, and one row for each ID."""

from collections.abc import Collection
from dataclasses import dataclass

from emmareport.inputs.cells import id_name_rank, is_blank, is_number, label_key
from emmareport.inputs.ids import Ids, match
from emmareport.inputs.notes import Notes
from emmareport.inputs.table import SEQUENCE_COLUMN, Table
from emmareport.messages import InputError, shorten


@dataclass(frozen=True)
class Annotations:
    table: Table
    id_column: str | None  # None where the rows are numbered instead
    order: list[str]  # every row's ID, repeats included; empty where it has none
    rows: dict[str, int]  # one row for each ID


def identify_rows(
    table: Table, asked: str | None, known: Ids | None, labels: Collection[str], notes: Notes
) -> Annotations:
    """`labels` are the columns that the options name as features or groups."""
    file = table.path.name
    column: str | None
    if asked is not None:
        column = table.require(asked, "--id-column")
    else:
        column = _best_matching(table, known) if known else _most_like_ids(table, labels)
        if column is None:
            notes.say("id_column", f"{file} has no ID column, so its rows are numbered from 1.")
        elif not id_name_rank(column):
            notes.say("id_column", f'{file}: took the IDs from "{column}".', [column])
    order = row_numbers(len(table.lines)) if column is None else _ids_in(table, column)
    nameless = [f"line {line}" for line, name in zip(table.lines, order, strict=True) if not name]
    notes.tally("rows_without_id", f"{file}: left out", nameless, "row", "with no ID")
    return Annotations(table, column, order, _one_row_each(table, order, notes))


def row_numbers(number: int) -> list[str]:
    return [str(row + 1) for row in range(number)]


def _ids_in(table: Table, column: str) -> list[str]:
    return ["" if is_blank(cell) else cell.strip() for cell in table.columns[column]]


def _mostly_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)


def _most_like_ids(table: Table, labels: Collection[str]) -> str | None:
    """The ID column of a table that has nothing to be matched against."""
    taken = {table.find(name) for name in (*labels, SEQUENCE_COLUMN)}

    def fitness(column: str) -> tuple[int, bool] | None:
        cells, rank = _ids_in(table, column), id_name_rank(column)
        numeric = all(map(is_number, cells))
        if rank == 2 or (rank and _mostly_distinct(cells)):
            return rank, not numeric
        unique = len(set(cells) - {""}) == len(cells)
        return (0, not numeric) if unique and (not numeric or column in table.unnamed) else None

    scores = {c: score for c in table.columns if c not in taken and (score := fitness(c))}
    return max(scores, key=scores.__getitem__, default=None)


def _best_matching(table: Table, known: Ids) -> str:
    cells = {column: _ids_in(table, column) for column in table.columns}
    pairs = {column: match(Ids(table.path, cells[column]), known).pairs for column in cells}
    best = max(cells, key=lambda c: (len(pairs[c]), id_name_rank(c), len(set(cells[c]))))
    if not pairs[best]:  # joining will fail, and should show the column that was meant
        return _most_like_ids(table, ()) or best

    def disagrees(column: str) -> bool:
        """Whether the column ties rows to other samples than the best column does."""
        rows = zip(cells[best], cells[column], strict=True)
        both = [(pairs[best].get(a), pairs[column].get(b)) for a, b in rows]
        return any(a and b and a != b for a, b in both)

    # Row numbers and counts match numeric IDs by accident, and a "best hit" column holds real IDs.
    rivals = [c for c in cells if 2 * len(pairs[c]) >= len(pairs[best]) and disagrees(c)]
    ranked = sorted([best, *rivals], key=id_name_rank, reverse=True)
    if rivals and id_name_rank(ranked[0]) > id_name_rank(ranked[1]):
        return ranked[0]
    if all(map(str.isdecimal, pairs[best])):
        rivals += [
            column
            for column in cells
            if id_name_rank(column) > id_name_rank(best)
            and _mostly_distinct(cells[column])
            and not pairs[column]
        ]
    else:
        rivals = [column for column in rivals if len(pairs[column]) >= 0.9 * len(pairs[best])]
    if rivals:
        raise InputError(
            f'{table.path}: either "{best}" or "{rivals[0]}" could hold the IDs of {known.path}, '
            "and they give different results. Say which with --id-column."
        )
    return best


def _one_row_each(table: Table, order: list[str], notes: Notes) -> dict[str, int]:
    # Row numbers differ between copies of a row.
    compared = {
        name: cells
        for name, cells in table.columns.items()
        if not (name in table.unnamed and all(map(str.isdecimal, cells)))
    }
    rows: dict[str, int] = {}
    repeated = set()
    for row, name in enumerate(order):
        if not name or (first := rows.setdefault(name, row)) == row:
            continue
        for column, cells in compared.items():
            one, other = cells[first], cells[row]
            if label_key(one) != label_key(other) and not (is_blank(one) and is_blank(other)):
                raise InputError(
                    f'{table.path}: ID "{shorten(name)}" has two rows that disagree on "{column}" '
                    f'(lines {table.lines[first]} and {table.lines[row]}: "{shorten(one, 40)}" and '
                    f'"{shorten(other, 40)}"). Keep one row; for several labels, join with ";" '
                    "and use --multi."
                )
        repeated.add(name)
        # Copies may differ in spelling, and the one kept must not depend on their order.
        rows[name] = min(first, row, key=lambda r: [cells[r] for cells in compared.values()])
    notes.tally("repeated_rows", f"{table.path.name}: kept one row for", repeated, "repeated ID")
    return rows
