"""The document as one HTML file that never outgrows an email."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from emmareport.messages import shorten
from emmareport.report import style
from emmareport.report.document import Document, Figure, Priority, Table
from emmareport.report.pictures import data_url

MAX_BYTES = 7_000_000

_MAX_TABLE_BYTES = 1_500_000


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("emmareport.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "cell": style.format_cell,
        "label": lambda text: shorten(text, style.LONGEST_LABEL),
        "shade": cache(style.cell_shade),
        "data_url": data_url,
    }
    return environment


def render_page(document: Document, max_bytes: int = MAX_BYTES) -> bytes:
    """Tables and figures go in by priority while there is room. The rest leave a note."""
    macros: Any = _environment().get_template("exhibits.html").module
    page = _environment().get_template("report.html")
    exhibits = [
        (number, exhibit)
        for number, section, exhibit in document.exhibits()
        if section.in_page and exhibit.priority != Priority.EXPORT_ONLY
    ]
    html: dict[Table | Figure, Markup] = {
        exhibit: macros.left_out(number, exhibit) for number, exhibit in exhibits
    }
    room = max_bytes - _size(page.render(document=document, html=html))
    for number, exhibit in sorted(exhibits, key=lambda entry: entry[1].priority):
        room += _size(html[exhibit])
        if isinstance(exhibit, Figure):
            whole = macros.figure(number, exhibit)
        else:
            whole = _fitted_table(macros, number, exhibit, min(room, _MAX_TABLE_BYTES))
        if _size(whole) <= room:
            html[exhibit] = whole
        room -= _size(html[exhibit])
    return _encode(page.render(document=document, html=html))


def _fitted_table(macros: Any, number: str, table: Table, room: int) -> Markup:
    n_rows = min(len(table.rows), table.page_rows)
    while True:
        html: Markup = macros.table(number, table, n_rows)
        if _size(html) <= room or n_rows <= 10:
            return html
        n_rows = max(10, int(0.95 * n_rows * room / _size(html)))


def _encode(html: str) -> bytes:
    return html.encode(errors="replace")  # a file name need not be valid Unicode


def _size(html: str) -> int:
    return len(_encode(html))
