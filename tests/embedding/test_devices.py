"""The logic around GPUs, with stand-ins for the hardware."""

import threading
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch

from emmareport.embedding import devices
from emmareport.embedding.catalog import MODELS
from emmareport.embedding.devices import check_memory, choose_device, choose_precision
from emmareport.embedding.encoder import Encoder
from emmareport.embedding.threads import Threads
from emmareport.messages import BuildError, InputError
from tests.embedding.checkpoints import relative_error
from tests.embedding.runs import embed, proteins


@pytest.mark.parametrize(
    ("cuda", "mps", "automatic"),
    [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")],
)
def test_choice_of_device(cuda, mps, automatic, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto") == choose_device(automatic) == automatic
    assert choose_device("cpu") == "cpu"
    if not cuda:
        with pytest.raises(InputError, match="no NVIDIA GPU"):
            choose_device("cuda")


def test_float16_is_only_for_known_safe_models_on_cuda():
    half = {name for name, model in MODELS.items() if choose_precision(model, "cuda") == "float16"}
    assert half == {name for name in MODELS if name.startswith("esm2-")} | {"prott5", "prostt5"}
    assert choose_precision(None, "cuda") == "float32"
    assert {choose_precision(MODELS["prott5"], device) for device in ("cpu", "mps")} == {"float32"}


def test_float16_vectors_are_close_but_stored_apart(tmp_path, monkeypatch):
    sequences = proteins([30, 12])
    full = embed("esm2-8m", sequences, tmp_path)
    monkeypatch.setattr(devices, "choose_precision", lambda *_: "float16")
    half = embed("esm2-8m", sequences, tmp_path)
    assert half.embedded == {"esm2-8m": 2}
    assert "float16" in half.spaces[0].source
    assert 1e-5 < relative_error(half.spaces[0].vectors, full.spaces[0].vectors) < 5e-3


def test_a_model_too_large_is_refused(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (50_000_000, 80_000_000))
    with pytest.raises(BuildError, match="60 MB of GPU memory, and 50 MB is free"):
        check_memory("big", 60_000_000, "cuda")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(BuildError, match="tiny-esm2 needs at least"):
        embed(tiny("esm2").folder, ["MK"], tmp_path)


def limit_batches(monkeypatch, most, error):
    sizes, forward = [], Encoder._forward

    def limited(self, parts):
        sizes.append(len(parts))
        if len(parts) > most:
            raise error
        return forward(self, parts)

    monkeypatch.setattr(Encoder, "_forward", limited)
    return sizes


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_batches_halve_after_running_out_of_memory(error, tiny, tmp_path, monkeypatch):
    model, sequences = tiny("esm2"), proteins([20] * 16)
    sizes = limit_batches(monkeypatch, 5, error)
    vectors = embed(model.folder, sequences, tmp_path).spaces[0].vectors
    assert sizes == [16, 8, 4, 4, 4, 4]
    assert relative_error(vectors, np.array([model.vector(s) for s in sequences])) < 2e-5


def test_halving_ends_in_a_message_and_hides_no_other_error(tiny, tmp_path, monkeypatch):
    limit_batches(monkeypatch, 0, torch.OutOfMemoryError("CUDA"))
    with pytest.raises(BuildError, match="even with one protein at a time"):
        embed(tiny("esm2").folder, proteins([20] * 3), tmp_path)
    sizes = limit_batches(monkeypatch, 0, RuntimeError("a bug"))
    with pytest.raises(RuntimeError, match="a bug"):
        embed(tiny("esm2").folder, proteins([20] * 3), tmp_path)
    assert sizes == [3]


def test_each_gpu_gets_a_thread(monkeypatch):
    current, together = threading.local(), threading.Barrier(3)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "set_device", lambda number: setattr(current, "gpu", number))

    def task(offset, number):
        together.wait(60)
        return offset + number, current.gpu

    results = dict(Threads("cuda").run(task, 100, range(9)))
    assert [results[number][0] for number in range(9)] == list(range(100, 109))
    assert sorted(gpu for _, gpu in results.values()) == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_cpu_threads_take_a_core_each_and_give_them_back():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert {
            n for _, n in Threads("cpu").run(lambda *_: torch.get_num_threads(), 0, "abcd")
        } == {1}
        assert list(Threads("cpu").run(lambda *_: torch.get_num_threads(), 0, "a")) == [(0, 3)]
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
