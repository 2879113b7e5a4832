"""Progress on standard error: bars on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tqdm import tqdm

from emmareport.messages import Notice

_SECONDS_BETWEEN_LINES = 30


@dataclass(frozen=True)
class Progress:
    quiet: bool = False

    def say(self, text: str) -> None:
        if not self.quiet:
            tqdm.write(text, file=sys.stderr)

    def notify(self, notice: Notice) -> None:
        self.say(f"Notice: {notice.text}")

    @contextmanager
    def bar(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        """Yield a function that takes the number of units just finished."""
        if self.quiet or sys.stderr.isatty():
            with tqdm(
                desc=label,
                total=total,
                unit=f" {unit}",
                unit_scale=total >= 10_000,
                delay=0.5,
                disable=self.quiet,
            ) as bar:
                yield bar.update
            return
        start = last_line = time.monotonic()
        done = 0

        def advance(amount: int) -> None:
            nonlocal done, last_line
            done += amount
            now = time.monotonic()
            if done and now - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = now
                left = tqdm.format_interval((now - start) * (total - done) / done)
                self.say(f"{label}: {done:,} of {total:,} {unit}, about {left} left")

        yield advance


SILENT = Progress(quiet=True)
