"""Keeping this machine's cores, or all its GPUs, busy with batches."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import torch

from emmareport.workers import Result, Workers

# Beyond this, threads would queue for the interpreter; each then takes several cores instead.
_MOST_CPU_THREADS = 8


class Threads(Workers):
    """A thread for each core or GPU. Separate batches scale better than cores sharing one."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._cores = torch.get_num_threads()
        self.n_devices = torch.cuda.device_count() if device == "cuda" else 1

    def run(
        self, function: Callable[[Any, Any], Result], shared: object, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, Result]]:
        most = min(self._cores, _MOST_CPU_THREADS) if self._device == "cpu" else self.n_devices
        size = max(1, min(most, len(tasks)))
        numbers = itertools.count()
        pool = ThreadPoolExecutor(size, initializer=lambda: self._start(next(numbers), size))
        waiting = enumerate(tasks)
        running: dict[Future[Result], int] = {}
        try:
            while True:
                for position, task in itertools.islice(waiting, 2 * size - len(running)):
                    running[pool.submit(function, shared, task)] = position
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(self._cores)

    def _start(self, number: int, size: int) -> None:
        if self._device == "cuda":
            torch.cuda.set_device(number)
        elif self._device == "cpu":
            torch.get_num_threads()  # a thread's first call would otherwise undo the next line
            torch.set_num_threads(self._cores // size + (number < self._cores % size))
            # Tiny attention weights are slow on some processors. This holds for this thread only.
            torch.set_flush_denormal(True)
