import fnmatch
import os
import shutil
import subprocess
import sys
import threading
import weakref
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from emmareport.embedding import devices, encoder
from emmareport.embedding.catalog import MODELS
from emmareport.messages import BuildError, InputError
from emmareport.progress import Progress
from tests.embedding.checkpoints import make, relative_error
from tests.embedding.runs import embed, proteins


def test_only_distinct_new_sequences_are_embedded(tiny, tmp_path):
    folder, distinct = tiny("esm2").folder, proteins(range(20, 40))
    sequences = distinct + distinct[:5]
    first = embed(folder, sequences, tmp_path)
    assert first.embedded == {"tiny-esm2": 20}
    assert first.seconds > 0
    vectors = first.spaces[0].vectors
    np.testing.assert_array_equal(vectors[20:], vectors[:5])

    second = embed(folder, sequences[::-1], tmp_path)
    assert (second.embedded, second.seconds) == ({"tiny-esm2": 0}, 0)
    np.testing.assert_array_equal(second.spaces[0].vectors, vectors[::-1])

    sequences[7] += "W"
    third = embed(folder, sequences, tmp_path)
    assert third.embedded == {"tiny-esm2": 1}
    assert np.flatnonzero((third.spaces[0].vectors != vectors).any(axis=1)).tolist() == [7]


def test_layers_share_a_pass_that_stops_early(tiny, tmp_path, monkeypatch):
    passes, forward = [], encoder.Encoder._forward

    def watched(self, parts):
        passes.append((len(parts), len(self._model.encoder.layer)))
        return forward(self, parts)

    monkeypatch.setattr(encoder.Encoder, "_forward", watched)
    folder, sequences = tiny("esm2").folder, proteins([20] * 4)
    embed([f"{folder}@1", f"{folder}@2"], sequences, tmp_path)
    result = embed([f"{folder}@3", folder, f"{folder}@1"], sequences, tmp_path)
    assert passes == [(4, 2), (4, 3)]
    assert result.embedded == {"tiny-esm2@3": 4, "tiny-esm2": 4, "tiny-esm2@1": 0}
    assert "layer 1 of 3 in float32" in result.spaces[2].source
    assert str(folder.parent) not in result.spaces[2].source


def test_one_model_is_in_memory_at_a_time(tiny, tmp_path, monkeypatch):
    models, load = [], encoder.load_model

    def watched(*arguments):
        assert not any(model() for model in models)
        loaded = load(*arguments)
        models.append(weakref.ref(loaded))
        return loaded

    monkeypatch.setattr(encoder, "load_model", watched)
    embed([tiny("esm2").folder, tiny("esmc").folder], ["MK"], tmp_path)
    assert len(models) >= 2
    assert not any(model() for model in models)


def test_a_folder_is_known_by_its_contents(tmp_path):
    make("esm2", tmp_path / "first")
    assert embed(tmp_path / "first", ["MK"], tmp_path / "store").embedded == {"first": 1}
    folder = (tmp_path / "first").rename(tmp_path / "moved")
    assert embed(folder, ["MK"], tmp_path / "store").embedded == {"moved": 0}
    retrained = make("esm2", folder, seed=1)
    vectors = embed(folder, ["MK"], tmp_path / "store").spaces[0].vectors
    assert relative_error(vectors, retrained.vector("MK")) < 2e-5


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub and its cache. `revisions` maps commits to folders; the last is new."""
    state = SimpleNamespace(revisions={}, downloaded=[])

    def snapshot_download(_, *, revision, allow_patterns, dry_run=False):
        revision = revision or list(state.revisions)[-1]
        patterns = [allow_patterns] if isinstance(allow_patterns, str) else allow_patterns
        snapshot = tmp_path / "cache" / revision
        snapshot.mkdir(parents=True, exist_ok=True)
        files = [
            path
            for path in state.revisions[revision].iterdir()
            if any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)
        ]
        if dry_run:
            return [SimpleNamespace(file_size=2_500_000_000, will_download=True) for _ in files]
        for path in files:
            state.downloaded.append(path.name)
            shutil.copy(path, snapshot)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return state


def test_a_store_stays_on_its_revision(hub, tiny, tmp_path):
    hub.revisions["old"] = tiny("esm2").folder
    embed("lab/model", ["MK"], tmp_path / "store")
    newer = make("esm2", tmp_path / "newer", seed=1)
    hub.revisions["new"] = newer.folder

    [space] = embed("lab/model", ["MK", "MW"], tmp_path / "store").spaces
    assert space.source.startswith("lab/model, revision old")
    assert relative_error(space.vectors[1], tiny("esm2").vector("MW")) < 2e-5

    next(tmp_path.glob("store/revision-*.npz")).unlink()
    [space] = embed("lab/model", ["MK"], tmp_path / "store").spaces
    assert relative_error(space.vectors, newer.vector("MK")) < 2e-5


def test_one_format_of_weights_is_downloaded(hub, tiny, tmp_path):
    hub.revisions["both"] = shutil.copytree(tiny("esm2").folder, tmp_path / "both")
    (tmp_path / "both" / "pytorch_model.bin").touch()
    embed("lab/both", ["MK"], tmp_path / "store")
    assert "pytorch_model.bin" not in hub.downloaded
    hub.revisions["bin"] = tiny("protbert").folder
    assert embed("lab/bin", ["MK"], tmp_path / "store").embedded == {"lab/bin": 1}


def test_a_listed_model_of_another_width_is_refused(hub, tiny, tmp_path):
    hub.revisions["a"] = tiny("esmc").folder
    with pytest.raises(InputError, match="its width is 32, not 960"):
        embed("esmc-300m", ["MK"], tmp_path / "store")


def test_download_and_time_are_announced(hub, tiny, tmp_path, monkeypatch, capsys):
    hub.revisions["a"] = tiny("esm2").folder
    # 3 layers of 100 residues × (2 × 7,168 weights + 4 × 100 × 32), at 75% of this rate.
    monkeypatch.setattr(devices, "operations_per_second", lambda *_: 8_140_800 / 0.75 / 90.5)
    embed("lab/model", proteins([100]), tmp_path / "store", progress=Progress())
    assert capsys.readouterr().err == (
        "lab/model: embedding 1 sequence on cpu, roughly 01:30, after a download of 2.5 GB\n"
    )


def test_notices_are_the_same_cold_and_warm(hub, tiny, tmp_path, monkeypatch):
    hub.revisions["a"] = tiny("ankh").folder
    monkeypatch.setitem(MODELS, "ankh-base", replace(MODELS["ankh-base"], width=32))
    models = ["ankh-base", "ankh-base@1", tiny("prott5").folder]
    sequences = ["MUK", "MUK", "MJX", "MX", *proteins([1022, 1023])]
    cold = embed(models, sequences, tmp_path / "store").notices
    assert [notice.text for notice in cold] == [
        "The language models read 1 protein of more than 1,022 residues in overlapping windows, "
        "whose vectors were averaged.",
        "ankh-base read J as an unknown residue (X), in 1 protein.",
        "tiny-prott5 read J and U as an unknown residue (X), in 3 proteins.",
        "The weights of ankh-base are licensed for non-commercial use only.",
    ]
    assert embed(models, sequences, tmp_path / "store").notices == cold


@pytest.mark.parametrize(
    ("status", "code", "kind", "message"),
    [
        (403, "", BuildError, r"the download failed \(403 Forbidden"),
        (404, "RepoNotFound", InputError, "no such open model"),
    ],
)
def test_a_failed_download_is_explained(status, code, kind, message, tmp_path, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        try:
            with pytest.raises(kind, match=message):
                embed("lab/model", ["MK"], tmp_path / "store")
        finally:
            server.shutdown()


WARM_RUN = """
import sys
from pathlib import Path
from tests.embedding.runs import embed

def forbid_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("used the network")

sys.addaudithook(forbid_network)
result = embed(sys.argv[2:], ["MKV"], Path(sys.argv[1]))
print(sum(result.embedded.values()), {"transformers", "huggingface_hub"} & set(sys.modules))
"""


def test_a_warm_store_needs_no_network_cache_or_transformers(tiny, tmp_path, pytestconfig):
    models = ["esm2-8m", str(tiny("prott5").folder)]
    embed(models, ["MKV"], tmp_path / "store")
    empty = str(tmp_path / "empty")
    output = subprocess.check_output(
        [sys.executable, "-c", WARM_RUN, tmp_path / "store", *models],
        env=os.environ | {"HF_HOME": empty, "HF_HUB_CACHE": empty},
        cwd=pytestconfig.rootpath,
        text=True,
    )
    assert output == "0 set()\n"
