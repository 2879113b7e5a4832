"""Errors and notices for the user, and the phrases that they share."""

from collections.abc import Sequence
from dataclasses import dataclass


class InputError(ValueError):
    """Bad input or usage (exit status 2). The text says where, what and what to do."""


class BuildError(RuntimeError):
    """A failure that is not the input's fault, such as a full disk (exit status 1)."""


@dataclass(frozen=True)
class Notice:
    """Something that was left out, changed or assumed.

    The text reaches the report, so it names files but never folders.
    """

    kind: str
    text: str
    names: tuple[str, ...] = ()  # everything concerned; the text may name only the first few


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    """'A', 'A and B', 'A, B and C'."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def shorten(text: str, limit: int = 80) -> str:
    """The text, with its middle cut out if it is longer than the limit."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def name_some(names: Sequence[str], limit: int = 10) -> str:
    """The first few names, and a count of the rest."""
    shown = [shorten(name) for name in names[:limit]]
    if len(names) > limit:
        shown.append(f"{len(names) - limit:,} more")
    return join_words(shown)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """'1 protein', '1,200 proteins'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
