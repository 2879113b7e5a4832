"""After a kill, damage, a full disk or a race, the next build is right and redoes only the loss."""

import multiprocessing
import shutil
import signal

import numpy as np
import pytest

from tests.embedding import runs
from tests.embedding.checkpoints import relative_error
from tests.embedding.runs import embed, proteins

SEQUENCES = proteins([20 + number % 30 for number in range(600)])  # chunks of 256, 256 and 88


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["emmareport.embedding.embed", "transformers.models.esm.modeling_esm"]
    )
    return context


@pytest.fixture(scope="module")
def clean(tiny, tmp_path_factory):
    store = tmp_path_factory.mktemp("clean")
    return store, embed(tiny("esm2").folder, SEQUENCES, store).spaces[0].vectors


@pytest.fixture
def rebuild(tiny, clean):
    """Build twice more, check the vectors, and return how many were embedded."""

    def check(store):
        result, again = (embed(tiny("esm2").folder, SEQUENCES, store) for _ in range(2))
        assert relative_error(result.spaces[0].vectors, clean[1]) < 2e-6
        assert again.embedded == {"tiny-esm2": 0}
        np.testing.assert_array_equal(again.spaces[0].vectors, result.spaces[0].vectors)
        return result.embedded["tiny-esm2"]

    return check


@pytest.mark.parametrize(
    ("method", "call", "progressed"),
    [
        ("write_text", 1, False),  # before the marker
        ("write_text", 3, False),  # amid the first metadata
        ("replace", 2, False),  # the first vectors are written, but not their index
        ("replace", 7, True),  # a chunk is about to replace its shorter self
        ("replace", 8, True),
        ("replace", 23, True),  # around the end of the first chunk
        ("replace", 24, True),
        ("replace", 33, True),
    ],
)
def test_killed(method, call, progressed, processes, tiny, rebuild, tmp_path):
    saved = processes.Value("i", 0, lock=False)
    arguments = tiny("esm2").folder, SEQUENCES, tmp_path, saved, method, call
    process = processes.Process(target=runs.embed_until_killed, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert (saved.value > 0) == progressed
    assert 0 < rebuild(tmp_path) <= len(SEQUENCES) - saved.value


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[50] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "delete": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncate": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zero": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("pattern", "lost"),
    [
        ("*.zarr/embeddings/c.0.0", 256),
        ("*.zarr/embeddings/c.2.0", 88),
        ("*.zarr/index/c.1.0", 256),
        ("*.zarr/index/c.2.0", 88),
        ("**/*.json", 0),
    ],
)
def test_damaged(pattern, lost, damage, clean, rebuild, tmp_path):
    store = shutil.copytree(clean[0], tmp_path / "store")
    paths = list(store.glob(pattern))
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    assert rebuild(store) == lost


@pytest.mark.parametrize("array", ["embeddings", "index"])
def test_one_wrong_bit_costs_one_sequence(array, clean, rebuild, tmp_path):
    store = shutil.copytree(clean[0], tmp_path / "store")
    flip_a_bit(next(store.glob(f"*.zarr/{array}/c.1.0")))
    assert rebuild(store) == 1


def test_full_disk(processes, tiny, rebuild, tmp_path):
    saved, message = processes.Value("i", 0, lock=False), processes.Queue()
    arguments = tiny("esm2").folder, SEQUENCES, tmp_path, saved, message
    process = processes.Process(target=runs.embed_until_disk_is_full, args=arguments)
    process.start()
    assert "cannot write to the store" in message.get(timeout=120)
    process.join()
    assert saved.value >= 100
    assert rebuild(tmp_path) == len(SEQUENCES) - saved.value


def test_two_builds_at_once(processes, tiny, rebuild, tmp_path):
    folder, barrier, results = tiny("esm2").folder, processes.Barrier(2), processes.Queue()
    builds = [
        processes.Process(
            target=runs.embed_in_step, args=(folder, part, tmp_path, barrier, results)
        )
        for part in (SEQUENCES[:350], SEQUENCES[250:])
    ]
    for build in builds:
        build.start()
    finished = [results.get(timeout=120) for _ in builds]
    for build in builds:
        build.join()
    assert rebuild(tmp_path) == 0
    for sequences, vectors in finished:
        np.testing.assert_array_equal(embed(folder, sequences, tmp_path).spaces[0].vectors, vectors)
