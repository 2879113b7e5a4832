"""Where tasks run. The same functions serve this process and a cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Result = TypeVar("Result")


class Workers:
    """Runs tasks here, one after another. A cluster overrides `run`."""

    remote = False

    def run(
        self, function: Callable[[Any, Any], Result], shared: object, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, Result]]:
        """Yield `(i, function(shared, tasks[i]))` for every task, in any order.

        The function must be importable and pure: a cluster may run a task twice.
        """
        for position, task in enumerate(tasks):
            yield position, function(shared, task)


LOCAL = Workers()
