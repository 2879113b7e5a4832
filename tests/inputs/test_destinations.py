import os
from dataclasses import replace
from pathlib import Path

import pytest

from emmareport.inputs.destinations import check_destinations
from emmareport.messages import InputError
from emmareport.options import Options
from emmareport.report.export import MANIFEST

FILES = "s.fasta job.toml kmers.tsv vectors/a.npy model/config.json out/samples.csv out/t.csv"
BASE = Options(
    sequences=Path("s.fasta"),
    config=Path("job.toml"),
    model=("esm2-8m+model@3",),
    embeddings={"x": Path("vectors")},
    kmer_vectors={"k": Path("kmers.tsv")},
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder of inputs, which every check must leave as it was."""
    monkeypatch.chdir(tmp_path)
    for name in [*FILES.split(), "out/spaces/X.zarr/zarr.json", "old.html"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path("soft").symlink_to("s.fasta")
    Path("hard").hardlink_to("s.fasta")
    Path("door").symlink_to("vectors")
    Path("loop").symlink_to("loop")
    before = sorted(tmp_path.rglob("*"))
    yield
    assert sorted(tmp_path.rglob("*")) == before


def check(**paths):
    changes = {name: Path(path) for name, path in paths.items()}
    if "embeddings" in changes:
        changes["embeddings"] = {"X": changes["embeddings"]}
    check_destinations(replace(BASE, **changes))


@pytest.mark.parametrize(
    "paths",
    [
        {},
        {"output": "old.html"},
        {"output": "new/deep/report.html", "eml": "new/mail.eml", "export": "new/deep"},
        {"export": ".", "output": "report.html"},
        {"export": "out", "annotations": "out/t.csv", "output": "out/report.html"},
    ],
)
def test_safe_destinations_pass(paths):
    assert check(**paths) is None


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"output": "s.fasta"}, "overwrite the input s.fasta"),
        ({"output": "new/../s.fasta"}, "overwrite the input s.fasta"),
        ({"output": "soft"}, "overwrite the input s.fasta"),
        ({"eml": "hard"}, "overwrite the input s.fasta"),
        ({"output": "job.toml"}, "overwrite the input job.toml"),
        ({"eml": "kmers.tsv"}, "overwrite the input kmers.tsv"),
        ({"output": "door/new/report.html"}, "inside the input vectors"),
        ({"output": "model/config.json"}, "inside the input model"),
        ({"store": "vectors"}, "overwrite the input vectors"),
        ({"store": "."}, "overwrite the input"),
        ({"export": "out", "annotations": "out/samples.csv"}, "overwrite the input"),
        ({"export": "out", "embeddings": "out/spaces/X.zarr"}, "overwrite the input"),
        ({"eml": "report.html"}, "collides"),
        ({"export": "new", "eml": f"new/{MANIFEST}"}, "collides"),
        ({"export": "new", "store": "new"}, "collides"),
        ({"export": "new", "output": "new/summary.md"}, "collides"),
        ({"export": "new", "store": "new/spaces/store"}, "collides"),
        ({"output": "new/report.html", "store": "new"}, "collides"),
        ({"output": "new", "eml": "new/mail.eml"}, "collides"),
        ({"output": "out"}, "this is a folder"),
        ({"export": "old.html"}, "not a folder"),
        ({"output": "old.html/report.html"}, "not a folder"),
        ({"output": "loop/report.html"}, "not a folder"),
        ({"output": "new/" + "x" * 300}, "too long"),
    ],
)
def test_unsafe_destinations_are_refused(paths, message):
    with pytest.raises(InputError, match=message):
        check(**paths)


def test_a_folder_that_takes_no_files_is_refused(monkeypatch):
    # Root may write anywhere, so permissions cannot stand in for a read-only disk.
    def read_only(*_, **__):
        raise OSError(30, "Read-only file system")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="Read-only file system"):
        patch.setattr(os, "open", read_only)
        check(output="new/report.html")
