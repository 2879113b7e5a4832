"""samples.csv and tables.xlsx, in which no label can become a formula."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import xlsxwriter

from emmareport.analysis.sampling import spans
from emmareport.report.document import Document, Table
from emmareport.results import Results

_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?!\d*\.?\d*$)")
_SHEET_ROWS = 1_000_000
_NUMBER_FORMATS = {
    "percent": "0.0%",
    "fine percent": "0.0%",
    "points": "0.0%",
    "decimal": "0.00",
    "p": "0.0000",
}


def write_samples(results: Results, path: Path) -> None:
    dataset = results.dataset
    columns: list[tuple[str, Iterable[str | float]]] = [("id", dataset.ids)]
    for feature in dataset.features:
        columns.append((feature.name, feature.labels))
        if feature.values is not None:
            columns.append((f"value:{feature.name}", feature.values.tolist()))
    columns.append(("family:number", (results.families.of_sample + 1).tolist()))
    for name, result in results.features.items():
        for space, score in result.scores.items():
            columns.append((f"score:{name}:{space}", score.per_sample.tolist()))
    columns += [(f"overlap:{':'.join(p.spaces)}", p.overlap.tolist()) for p in results.pairs]
    text = io.StringIO()
    rows = zip(*([name, *cells] for name, cells in columns), strict=True)
    csv.writer(text).writerows([_csv_cell(cell) for cell in row] for row in rows)
    # Excel needs the byte-order mark to read anything beyond ASCII.
    encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
    path.write_bytes(text.getvalue().encode(encoding, "replace"))


def _csv_cell(cell: str | float) -> str | float:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return "" if cell != cell else cell


def write_workbook(document: Document, path: Path, when: datetime) -> None:
    """A sheet per table, under the number that it has in the report, after a list of them."""
    tables = [(n, table) for n, _, table in document.exhibits() if isinstance(table, Table)]
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": when.replace(tzinfo=None)})
        bold = workbook.add_format({"bold": True})
        formats = {
            kind: workbook.add_format({"num_format": f}) for kind, f in _NUMBER_FORMATS.items()
        }
        contents = workbook.add_worksheet("Contents")
        contents.set_column(1, 2, 60)
        for line, (number, table) in enumerate(tables):
            for place, text in enumerate((number, table.title, table.caption)):
                contents.write_string(line, place, text)
            for part, rows in enumerate(spans(max(len(table.rows), 1), _SHEET_ROWS), 1):
                sheet = workbook.add_worksheet(number if part == 1 else f"{number}, part {part}")
                sheet.freeze_panes(1, 1)
                for place, column in enumerate(table.columns):
                    sheet.set_column(place, place, 28 if column.format == "text" else 14)
                    sheet.write_string(0, place, column.title, bold)
                    for row, cells in enumerate(table.rows[rows], 1):
                        if isinstance(cell := cells[place], str):
                            sheet.write_string(row, place, cell)
                        elif cell is not None:
                            sheet.write_number(row, place, cell, formats.get(column.format))
    path.write_bytes(buffer.getvalue())
