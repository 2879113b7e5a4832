"""Names and numbers as a biologist reads them."""

from collections.abc import Sequence

ALIGNMENT = "smith-waterman"

_PLAIN_NAMES = {
    ALIGNMENT: "plain sequence alignment",
    "composition": "amino-acid composition",
    "kmers": "tripeptide counting",
    "aligngram": "Align-gram",
    "skipgram": "Skip-gram",
    "onehot": "one-hot letters",
    "blosum62": "BLOSUM62 rows",
}


def plain_name(space: str, *, capital: bool = False) -> str:
    """What to call a space. A name that the user gave keeps its spelling."""
    name = _PLAIN_NAMES.get(space)
    if name is None:
        return space
    return name[0].upper() + name[1:] if capital else name


def percent(share: float | None, digits: int = 0) -> str:
    """Never rounds to 0% or 100% what is neither."""
    if share is None:
        return "–"
    if 1e-9 < share < 1 - 1e-9 and round(100 * share, digits) in (0, 100):
        if digits == 0:
            return percent(share, 1)
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.{digits}f}%"


def percents(shares: Sequence[float]) -> list[str]:
    """With a decimal if different shares would otherwise look the same."""
    rounded = [percent(share) for share in shares]
    finer = [percent(share, 1) for share in shares]
    return rounded if len(set(rounded)) >= len(set(finer)) else finer


def decimal(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def feature_title(column: str) -> str:
    return column.replace("_", " ").strip() or column
