"""The one resolver of IDs between tables, FASTA and vectors."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from emmareport.inputs.notes import Notes
from emmareport.messages import InputError, count, join_words, name_some, shorten

_UNIPROT = re.compile(r"(?:sp|tr)\|([^|\s]+)(?:\|([^|\s]*))?", re.IGNORECASE)
_VERSIONED = re.compile(r"(?=.*[A-Za-z])(.+)\.\d+")
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-./ ]+\d{{1,4}}"
    r"|\d{4}-\d\d-\d\d(?:[ T].*)?|\d\d?[/.]\d\d?[/.]\d{2,4}",
    re.IGNORECASE,
)


class Rule(NamedTuple):
    name: str
    apply: Callable[[str], str]


def _part(pattern: re.Pattern[str], group: int) -> Callable[[str], str]:
    return lambda text: ((found := pattern.fullmatch(text)) and found.group(group)) or text


_FIRST_WORD = Rule("the header's first word", _part(re.compile(r">?\s*(\S+).*"), 1))
_ACCESSION = Rule("UniProt accession", _part(_UNIPROT, 1))
_ENTRY_NAME = Rule("UniProt entry name", _part(_UNIPROT, 2))
_VERSION = Rule("dropping the version suffix", _part(_VERSIONED, 1))
_UNDERSCORES = Rule('reading "/" and "." as "_"', lambda s: s.replace("/", "_").replace(".", "_"))
_CASE = Rule("ignoring letter case", str.casefold)

Rules = tuple[Rule, ...]


def _combinations(*choices: Rules) -> list[Rules]:
    picks = product(*((None, *choice) for choice in choices))
    return [tuple(rule for rule in pick if rule) for pick in picks]


# A cut shortens one side only, so that P1.1 never meets P1.2. A fold applies to both sides.
_CUTS = _combinations((_FIRST_WORD,), (_ACCESSION, _ENTRY_NAME), (_VERSION,))
_FOLDS = _combinations((_UNDERSCORES,), (_CASE,))
_ATTEMPTS = sorted(product(_CUTS, _FOLDS), key=lambda pair: (len(pair[0] + pair[1]), len(pair[1])))


class Ids:
    """The distinct IDs of one input. Their other spellings are worked out on demand."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.path = path
        self.names = [name for name in dict.fromkeys(names) if name]
        self._spelled: dict[Rules, list[str]] = {(): self.names}
        self._owners: dict[Rules, dict[str, str]] = {}

    def spelled(self, rules: Rules) -> list[str]:
        if rules not in self._spelled:
            before = self.spelled(rules[:-1])
            after = list(map(rules[-1].apply, before))
            self._spelled[rules] = before if after == before else after
        return self._spelled[rules]

    def changed_by_last(self, rules: Rules) -> bool:
        return self.spelled(rules) is not self.spelled(rules[:-1])

    def owners(self, rules: Rules) -> dict[str, str]:
        """Each spelling that only one ID has, with that ID."""
        if rules not in self._owners:
            keys = self.spelled(rules)
            uses = Counter(keys)
            pairs = zip(keys, self.names, strict=True)
            self._owners[rules] = {key: name for key, name in pairs if uses[key] == 1}
        return self._owners[rules]


@dataclass(frozen=True)
class Match:
    pairs: dict[str, str]  # left ID -> right ID, one to one
    by_rule: dict[Rules, list[str]]  # the left IDs that did not match exactly


def match(left: Ids, right: Ids) -> Match:
    """Pair IDs exactly, then by as few rules as possible."""
    pairs: dict[str, str] = {}
    taken: set[str] = set()
    by_rule: dict[Rules, list[str]] = defaultdict(list)
    for (cuts, folds), cut_left in product(_ATTEMPTS, (True, False)):
        if len(pairs) == min(len(left.names), len(right.names)):
            break
        cut, whole = (left, right) if cut_left else (right, left)
        if not (cuts or cut_left) or not _all_matter(cuts, folds, cut, whole):
            continue
        ours = left.owners(cuts + folds if cut_left else folds)
        theirs = right.owners(folds if cut_left else cuts + folds)
        for key in ours.keys() & theirs.keys():
            if ours[key] not in pairs and theirs[key] not in taken:
                pairs[ours[key]] = theirs[key]
                taken.add(theirs[key])
                if cuts or folds:
                    by_rule[cuts + folds].append(ours[key])
    return Match(pairs, by_rule)


def _all_matter(cuts: Rules, folds: Rules, cut: Ids, whole: Ids) -> bool:
    """False if one of the rules changes no ID, so that the attempt repeats an earlier one."""
    return all(cut.changed_by_last(cuts[: i + 1]) for i in range(len(cuts))) and all(
        cut.changed_by_last(cuts + folds[: i + 1]) or whole.changed_by_last(folds[: i + 1])
        for i in range(len(folds))
    )


def join(left: Ids, right: Ids, notes: Notes) -> dict[str, str]:
    """Match two inputs that should describe the same samples, and say how."""
    found = match(left, right)
    dates = sorted(filter(_DATE.fullmatch, set(left.names) - found.pairs.keys()))
    smaller = min(len(left.names), len(right.names))
    if len(found.pairs) < smaller / 2 or not found.pairs:
        ours = [name for name in left.names if name not in found.pairs]
        taken = set(found.pairs.values())
        theirs = [name for name in right.names if name not in taken]
        cause = " Some look like IDs that a spreadsheet turned into dates." if dates else ""
        raise InputError(
            f"{left.path}: only {len(found.pairs):,} of {count(smaller, 'ID')} match {right.path}. "
            f"It has {_examples(ours)}, where {right.path.name} has {_examples(theirs)}.{cause} "
            "Use the same IDs in both; in a table, --id-column says where they are."
        )
    if {_first_of_series(left), _first_of_series(right)} == {0, 1}:
        raise InputError(
            f"{left.path} and {right.path} both number their samples, but one starts at 0 and the "
            "other at 1, so they may be off by one. Use the same IDs in both."
        )
    for rules, names in found.by_rule.items():
        names.sort()
        notes.say(
            "id_rule",
            f"{left.path.name}: matched {count(len(names), 'ID')} to {right.path.name} by "
            f"{join_words([rule.name for rule in rules])}, such as {shorten(names[0])} to "
            f"{shorten(found.pairs[names[0]])}.",
            names,
        )
    reason = "that a spreadsheet seems to have turned into dates (retype them as text)"
    notes.tally("date_ids", f"{left.path.name}: could not match", dates, "ID", reason)
    return found.pairs


def _examples(names: list[str]) -> str:
    return name_some([f'"{shorten(name, 50)}"' for name in names], 3) or "no IDs"


def _first_of_series(ids: Ids) -> int | None:
    """0 or 1, if the IDs simply count up from there."""
    start = 0 if "0" in ids.names else 1
    counts_up = all(map(str.isdecimal, ids.names)) and set(ids.names) == {
        str(start + offset) for offset in range(len(ids.names))
    }
    return start if counts_up else None
