"""Collects the notices that reading the inputs gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from emmareport.messages import Notice, count, name_some


@dataclass
class Notes:
    notices: list[Notice] = field(default_factory=list)

    def say(self, kind: str, text: str, names: Iterable[str] = ()) -> None:
        self.notices.append(Notice(kind, text, tuple(names)))

    def tally(
        self, kind: str, action: str, names: Iterable[str], noun: str, reason: str = ""
    ) -> None:
        """Say '<action> 2 <noun>s <reason>: A and B.', unless there are no names."""
        if listed := sorted(names):
            lead = f"{action} {count(len(listed), noun)} {reason}".rstrip()
            self.say(kind, f"{lead}: {name_some(listed)}.", listed)
