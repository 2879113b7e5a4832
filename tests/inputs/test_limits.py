import gzip
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
import zarr

from emmareport.inputs import limits
from emmareport.messages import InputError
from tests.inputs.examples import IDS, ROWS, SEQUENCES, fasta, workbook

# Loads one file with 200 MB to spare, far less than any of these files would take.
CAPPED = """
import resource, sys
from pathlib import Path
import h5py, psutil, zarr
from emmareport.inputs.load import load_dataset
from emmareport.messages import InputError
from emmareport.options import Options

cap = psutil.Process().memory_info().data + 200_000_000
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sorted(Path(sys.argv[1]).iterdir()):
    role = path.name.split("-")[0]
    try:
        load_dataset(Options(**{role: {"x": path} if role == "embeddings" else path}))
    except InputError as error:
        print(error)
"""


def bomb(path, start, unit, megabytes):
    block = gzip.compress(unit * (1_000_000 // len(unit)))
    path.write_bytes(gzip.compress(start) + block * megabytes)


def hollow_npy(path, shape):
    np.lib.format.open_memmap(path, "w+", np.float32, shape)


def test_each_limit_is_refused_under_a_memory_cap(tmp_path):
    bomb(tmp_path / "sequences-samples", b"", b">P1\nMKV\n", 1000)
    bomb(tmp_path / "sequences-late-samples", b"", b">P1\n" + b"MKVL" * 25 + b"\n", 300)
    bomb(tmp_path / "sequences-residues", b">P1\n", b"MKVL\n", 1000)
    bomb(tmp_path / "annotations-samples", b"id,sequence\n", b"P1,MKV\n", 1000)
    bomb(tmp_path / "annotations-residues", b"id,sequence\nP1,", b"MKVL", 1000)
    bomb(tmp_path / "embeddings-text-dimensions", b"P1", b",0.5", 1000)
    (tmp_path / "sequences-GB").write_text(">P1\n")
    os.truncate(tmp_path / "sequences-GB", limits.MAX_TEXT_BYTES + 1)
    hollow_npy(tmp_path / "embeddings-npy-samples", (1_000_001, 512))
    hollow_npy(tmp_path / "embeddings-npy-dimensions", (8000, 65_537))
    zarr.create_array(tmp_path / "embeddings-zarr-samples", shape=(10**9, 512), dtype="f4")
    for limit, shape in (("dimensions", (10**9,)), ("residues", (10**6, 1024))):
        with h5py.File(tmp_path / f"embeddings-hdf5-{limit}", "w") as file:
            for name in IDS:
                file.create_dataset(name, shape, "f4")

    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    for path, message in zip(sorted(tmp_path.iterdir()), run.stdout.splitlines(), strict=True):
        assert message.startswith(str(path))
        assert path.name.split("-")[-1] in message.partition("the limit of")[2]


def test_the_size_limit_is_on_decompressed_text(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 100_000)
    with pytest.raises(InputError, match="GB of text"):
        load(gzip.compress(fasta().encode() + b"\n" * 100_000))
    with pytest.raises(InputError, match="GB of text"):
        load(table=workbook(data=ROWS * 100))


def test_the_residue_limit_is_exact(load):
    longest = "MK-\n" * 50_000
    assert len(load(fasta(sequences=[longest, *SEQUENCES[1:]])).sequences[0]) == 100_000
    with pytest.raises(InputError, match=r'"P10000".*100,000 residues'):
        load(fasta(sequences=[longest + "M", *SEQUENCES[1:]]))


def test_the_sample_limit_is_exact(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 24)
    assert len(load().ids) == 24
    for extra in ({"sequences": fasta() + ">X\nMKV\n"}, {"table": [*ROWS, ["X", "Kinase"]]}):
        with pytest.raises(InputError, match="limit of 24 samples"):
            load(**extra)
