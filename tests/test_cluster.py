"""A real scheduler and real worker processes, on loopback."""

import json
import operator
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import emmareport
from emmareport import cluster
from emmareport.cluster import connect
from emmareport.messages import BuildError, InputError
from emmareport.progress import Progress
from emmareport.workers import LOCAL
from tests.embedding.checkpoints import make, relative_error
from tests.embedding.runs import embed, proteins

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# By default the scheduler keeps trying to reach a dead worker for 30 seconds.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def dask_cluster(folder):
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen(command, env=os.environ | ENVIRONMENT))
        return processes[-1]

    def start_worker():
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", str(folder)]
        return start("worker", address, *options)

    file = folder / "scheduler.json"
    try:
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield SimpleNamespace(address=address, scheduler=scheduler, start_worker=start_worker)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as dask:
        dask.start_worker()
        yield dask


def n_workers(address):
    with connect(address, "cpu") as workers:
        return len(workers._client.nthreads())


@pytest.fixture
def doomed(running, monkeypatch):
    """A second worker, which is killed when the third result of a larger job arrives."""
    victim, run, functions = running.start_worker(), cluster.Cluster.run, set()
    wait_until(lambda: n_workers(running.address) == 2)

    def deadly(self, function, shared, tasks):
        functions.add(function.__name__)
        for number, result in enumerate(run(self, function, shared, tasks)):
            if number == 2 and len(tasks) > 10:
                victim.kill()
            yield result

    monkeypatch.setattr(cluster.Cluster, "run", deadly)
    yield SimpleNamespace(process=victim, functions=functions)
    victim.kill()
    wait_until(lambda: n_workers(running.address) == 1)


def test_a_build_survives_a_killed_worker(running, doomed, tmp_path):
    folder, sequences = make("esm2", tmp_path / "tiny").folder, proteins([1500, *range(99, 299, 2)])
    rows = [f"p{number},{'ab'[number % 2]},{text}" for number, text in enumerate(sequences)]
    (tmp_path / "proteins.csv").write_text("\n".join(["id,kind,sequence", *rows]))
    models = [str(folder), f"{folder}@1"]

    def build(name, scheduler):
        emmareport.build(
            annotations=tmp_path / "proteins.csv",
            model=models,
            skip=["aligngram", "baselines", "maps", "probe", "robustness"],
            output=tmp_path / f"{name}.html",
            store=tmp_path / f"{name}-store",
            export=tmp_path / name,
            device="cpu",
            scheduler=scheduler,
            quiet=True,
        )
        results = json.loads((tmp_path / name / "results.json").read_text())
        return results, embed(models, sequences, tmp_path / f"{name}-store")

    local, local_store = build("local", None)
    remote, remote_store = build("remote", running.address)
    assert doomed.process.wait(60) == -signal.SIGKILL
    assert {"embed_task", "_both_ways", "_search"} <= doomed.functions
    assert remote["run"]["embedded"] == {"tiny": 101, "tiny@1": 101}
    assert remote_store.embedded == {"tiny": 0, "tiny@1": 0}
    for found, expected in zip(remote_store.spaces, local_store.spaces, strict=True):
        assert relative_error(found.vectors, expected.vectors) < 2e-6
    for part in ("spaces", "features", "pairs", "notices"):
        assert leaves(remote[part]) == [
            pytest.approx(leaf, rel=1e-4, abs=1e-6) if isinstance(leaf, float) else leaf
            for leaf in leaves(local[part])
        ]


def leaves(tree):
    if isinstance(tree, dict):
        tree = list(tree.items())
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [tree]


def test_tasks_are_fed_gradually_and_nothing_is_left_behind(running):
    tasks = [(len, "not a call")] * 20
    with connect(running.address, "cpu") as workers:
        results, in_flight = {}, []
        for position, result in workers.run(operator.add, (1,), tasks):
            results[position] = result
            in_flight.append(len(workers._client.futures))
        plugins = workers._client.run(lambda dask_worker: list(dask_worker.plugins))
    assert results == dict(LOCAL.run(operator.add, (1,), tasks))
    assert max(in_flight) <= 6
    assert "emmareport" not in str(plugins)


def test_a_workers_errors_reach_the_user(running, tmp_path):
    folder = make("esm2", tmp_path / "tiny").folder
    (folder / "model.safetensors").write_bytes(b"")
    with connect(running.address, "cpu") as workers:
        with pytest.raises(InputError, match="cannot be loaded"):
            embed(folder, ["MK"], tmp_path / "store", workers=workers)
        with pytest.raises(ZeroDivisionError):
            list(workers.run(operator.truediv, 1, [0]))


def test_no_workers_then_a_late_one_then_no_scheduler(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    with dask_cluster(tmp_path) as dask, connect(dask.address, "cpu", progress=Progress()) as pool:
        with monkeypatch.context() as patch, pytest.raises(BuildError, match="has no workers"):
            patch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0)
            list(pool.run(operator.add, 1, [2]))
        dask.start_worker()
        results = pool.run(operator.add, 1, range(50))
        position, result = next(results)
        assert result == position + 1
        assert "Waiting for Dask workers" in capsys.readouterr().err
        dask.scheduler.kill()
        with pytest.raises(BuildError, match="was cut off"):
            list(results)


def test_an_unreachable_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}", ""):
            with pytest.raises(InputError, match="--scheduler"), connect(address, "cpu"):
                pass


def test_dask_is_needed_only_with_a_scheduler(running, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with connect(None, "auto") as workers:
        assert workers is LOCAL
    with pytest.raises(InputError, match='"cluster" extra'), connect(running.address, "cpu"):
        pass
