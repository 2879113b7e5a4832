"""Workers on a Dask cluster. They return results; only this process writes."""

import itertools
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from emmareport.messages import BuildError, InputError
from emmareport.options import Device
from emmareport.progress import SILENT, Progress
from emmareport.workers import LOCAL, Result, Workers

CONNECT_SECONDS = 10.0
SECONDS_WITHOUT_WORKERS = 3600.0  # a batch queue can be slow to start them
_POLL_SECONDS = 2.0


@contextmanager
def connect(
    scheduler: str | None, device: Device, *, progress: Progress = SILENT
) -> Iterator[Workers]:
    """The cluster at this address, or this machine, whose device is then checked."""
    if scheduler is None:
        if device not in ("auto", "cpu"):
            from emmareport.embedding.devices import choose_device

            choose_device(device)
        yield LOCAL
        return
    if not scheduler.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. Install emmareport with its "cluster" extra.'
        ) from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler {scheduler}: no Dask scheduler answers there ({error}). Give the "
            "address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error
    try:
        yield Cluster(client, progress)
    finally:
        client.close()


class Cluster(Workers):
    remote = True

    def __init__(self, client: Any, progress: Progress) -> None:
        self._client = client
        self._progress = progress

    def run(
        self, function: Callable[[Any, Any], Result], shared: object, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, Result]]:
        from distributed import KilledWorker

        if not tasks:
            return
        name = f"emmareport-{uuid.uuid4().hex}"
        waiting = enumerate(tasks)
        running: dict[Any, int] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            with self._sharing(name, function, shared):
                while True:
                    # Enough to keep every thread busy, without piling up results on the workers.
                    room = max(0, 3 * self._wait_for_threads() - len(running))
                    for position, task in itertools.islice(waiting, room):
                        # As bytes, or Dask would search the task for keys and calls of its own.
                        future = self._client.submit(
                            _call, name, pickle.dumps(task), key=f"{name}-{position}"
                        )
                        running[future] = position
                        future.add_done_callback(finished.put)
                    if not running:
                        return
                    try:
                        future = finished.get(timeout=_POLL_SECONDS)
                    except queue.Empty:
                        continue
                    result, failure = future.result()
                    if failure:
                        raise failure
                    future.release()
                    yield running.pop(future), result
        except KilledWorker as error:
            raise BuildError(
                "Several Dask workers died on the same task, most likely for lack of memory. "
                "Their logs say more."
            ) from error
        except (OSError, CancelledError) as error:
            raise BuildError(
                f"The work on the Dask cluster was cut off ({error}). Finished vectors are in the "
                "store: check the cluster and build again."
            ) from error
        finally:
            for future in running:
                future.release()

    @contextmanager
    def _sharing(self, name: str, function: object, shared: object) -> Iterator[None]:
        """Scattered data dies with its worker. A plugin reaches every worker, late ones too."""
        from distributed import WorkerPlugin

        plugin: Any = WorkerPlugin()
        # Unpacked by the first task: imports in a plugin's setup would block the heartbeat.
        plugin.packed = pickle.dumps((function, shared), protocol=5)
        try:
            try:
                self._client.register_plugin(plugin, name=name)
            except OSError:  # a worker died before the scheduler had noticed
                self._client.register_plugin(plugin, name=name)
            yield
        finally:
            with suppress(Exception):  # the scheduler may be gone
                self._client.unregister_worker_plugin(name)

    def _wait_for_threads(self) -> int:
        deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
        for attempt in itertools.count():
            if self._client.status != "running":
                raise ConnectionError("the scheduler is gone")
            if threads := sum(self._client.nthreads().values()):
                break
            if time.monotonic() > deadline:
                raise BuildError("The Dask scheduler has no workers. Start some and build again.")
            if not attempt:
                self._progress.say("Waiting for Dask workers to join the scheduler")
            time.sleep(_POLL_SECONDS / 4)
        return int(threads)


_unpacking = threading.Lock()


def _call(name: str, task: bytes) -> tuple[Any, Exception | None]:
    """Runs on a worker. Our own errors travel as results, or Dask would log them as crashes."""
    from distributed import get_worker

    plugin: Any = get_worker().plugins[name]
    with _unpacking:
        if plugin.packed:
            plugin.unpacked, plugin.packed = pickle.loads(plugin.packed), None
    function, shared = plugin.unpacked
    try:
        return function(shared, pickle.loads(task)), None
    except (InputError, BuildError) as error:
        return None, error
