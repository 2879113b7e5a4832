"""What a table's cells mean: missing values, spellings of a label, and numbers."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_BLANK = re.compile(
    r"|#(N/A|NV|GETTING_DATA|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|ERROR)!|NAME\?)"
    r"|#((WERT|BEZUG|ZAHL|VALEUR)!|NOM\?)",  # German and French Excel
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"n/?a|n\.[ad]\.|<na>|nan|null|none|nd|missing|--|[-–—?.]", re.IGNORECASE)
# Not NFKC, which would turn 10² into 102.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_ID_NAMES = (
    re.compile(r"#?\s*(id|ids|identifier|entry|accession)"),
    re.compile(r".*[ _.-](id|identifier|accession)|(seq|sample|protein)id|(entry )?name|header"),
)


def is_blank(cell: str) -> bool:
    """Empty, or a spreadsheet's error."""
    return bool(_BLANK.fullmatch(cell.strip()))


def says_no_value(cell: str) -> bool:
    """NA and the like: missing among numbers, but a class among words."""
    return bool(_NO_VALUE.fullmatch(cell.strip()))


def name_key(name: str) -> str:
    """Column names are compared by this."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def id_name_rank(name: str) -> int:
    """2 for a column name that surely means IDs, 1 for one that may, else 0."""
    key = name_key(name)
    return next((2 - i for i, pattern in enumerate(_ID_NAMES) if pattern.fullmatch(key)), 0)


def label_key(label: str) -> str:
    """Labels are compared by this. Short ones are codes, where H is not h."""
    text = unicodedata.normalize("NFKC", label).strip()
    return text if len(text) <= 2 else text.casefold()


def commonest_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each label as typed, with the name of its class."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    typed = Counter(labels)
    for label, uses in typed.items():
        votes[label_key(label)][unicodedata.normalize("NFC", label).strip()] += uses
    names = {key: max(sorted(uses), key=uses.__getitem__) for key, uses in votes.items()}
    return {label: names[label_key(label)] for label in typed}


@dataclass(frozen=True)
class _Notation:
    pattern: re.Pattern[str]
    to_python: dict[int, int | None]

    @classmethod
    def of(cls, decimal: str, thousands: str) -> "_Notation":
        thousands += " '’\u00a0\u202f"
        # "007" and whole numbers too long for a float are codes, not quantities.
        whole = rf"(?:0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+)"
        digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
        return cls(
            re.compile(rf"[-+−]?{digits}(?:[eE][-+−]?[0-9]+)?(?:[ \u00a0]?%)?"),
            str.maketrans(decimal + "−", "." * len(decimal) + "-", thousands + "%"),
        )

    def read(self, texts: Collection[str]) -> dict[str, float] | None:
        values = {}
        for text in texts:
            plain = text if text.isascii() else text.translate(_FULL_WIDTH)
            if not self.pattern.fullmatch(plain):
                return None
            values[text] = float(plain.translate(self.to_python))
        return values if all(map(math.isfinite, values.values())) else None


_POINT, _COMMA, _EITHER = _Notation.of(".", ","), _Notation.of(",", "."), _Notation.of(".,", "")


def is_number(text: str) -> bool:
    return bool(_POINT.read([text]) or _COMMA.read([text]))


@dataclass(frozen=True)
class Numbers:
    values: dict[str, float]  # by the cell's stripped text
    decimal_comma: bool = False
    ambiguous: str | None = None  # a cell whose mark may be for decimals or for thousands


def read_numbers(texts: Collection[str], decimal_mark: str) -> Numbers | None:
    """A column's distinct cells as numbers, all in one notation; None if some are not numbers."""
    if not texts or len({text.endswith("%") for text in texts}) > 1:
        return None
    point, comma = _POINT.read(texts), _COMMA.read(texts)
    if point and comma and point != comma:
        marked = sorted(text for text in texts if point[text] != comma[text])
        mark = "," if "," in marked[0] else "."
        # When every cell has the mark, both readings put the values in the same order.
        sure = mark == decimal_mark or len(marked) == len(texts)
        return Numbers(comma if mark == "," else point, mark == ",", None if sure else marked[0])
    if point:
        return Numbers(point)
    values = comma or _EITHER.read(texts)
    return Numbers(values, any("," in text for text in texts)) if values else None
