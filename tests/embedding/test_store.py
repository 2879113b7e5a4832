import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from emmareport.embedding.store import MARKER, Store
from emmareport.embedding.vectors import StoredVectors, sequence_key
from emmareport.messages import BuildError, InputError

TABLE = {"vectors": np.arange(12, dtype=np.float32).reshape(3, 4), "note": np.array("text")}


def never():
    raise AssertionError("computed again")


def assert_is_table(arrays):
    assert arrays.keys() == TABLE.keys()
    for name, array in TABLE.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_a_folder_that_is_not_ours_is_refused_and_left_alone(tmp_path):
    (tmp_path / "thesis.zarr").write_text("mine")
    with pytest.raises(InputError, match="not an emmareport store"):
        Store(tmp_path)
    with pytest.raises(InputError, match="cannot be used as the store"):
        Store(tmp_path / "thesis.zarr")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / MARKER).write_text('{"version": 2}')
    with pytest.raises(InputError, match="format 2"):
        Store(tmp_path)


def test_nothing_is_made_until_there_is_something_to_keep(tmp_path):
    store = Store(tmp_path / "a" / "b")
    assert not (tmp_path / "a").exists()
    store.cached("table", {}, lambda: TABLE)
    assert json.loads((store.folder / MARKER).read_text()) == {"version": 1}


def test_a_store_that_cannot_be_written_is_explained(tmp_path):
    store = Store(tmp_path / "a" / "b")
    (tmp_path / "a").touch()
    with pytest.raises(BuildError, match="cannot write to the store"):
        store.cached("table", {}, lambda: TABLE)


def test_arrays_are_kept_by_name_and_recipe(tmp_path):
    Store(tmp_path).cached("../k=3,é", {"k": 3, "seed": 0}, lambda: TABLE)
    (tmp_path / MARKER).unlink()
    store = Store(tmp_path)
    assert_is_table(store.cached("../k=3,é", {"seed": 0, "k": 3}, never))
    assert store.load("../k=3,é", {"k": 3, "seed": 1}) is None
    assert store.load("other", {"k": 3, "seed": 0}) is None


def test_no_damaged_byte_changes_the_arrays(tmp_path):
    store = Store(tmp_path)
    store.cached("table", {}, lambda: TABLE)
    [path] = tmp_path.glob("*.npz")
    whole = path.read_bytes()
    for position in range(0, len(whole), 7):
        flipped = whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :]
        for damaged in (flipped, whole[:position]):
            path.write_bytes(damaged)
            assert_is_table(store.cached("table", {}, lambda: TABLE))
    assert_is_table(store.cached("table", {}, never))


def test_builds_that_compute_at_once_agree(tmp_path):
    def build(number):
        return Store(tmp_path).cached("table", {}, lambda: {"by": np.full(9999, number)})["by"][0]

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(build, range(12)))) == 1


def rows(n):
    keys = [sequence_key(str(number)) for number in range(n)]
    return keys, np.random.default_rng(0).normal(size=(n, 5)).astype(np.float32)


@given(st.lists(st.sampled_from([1, 2, 100, 255, 256, 257, 600]), min_size=1, max_size=4))
def test_appends_of_any_size_read_back(sizes):
    keys, vectors = rows(sum(sizes) + 1)
    with tempfile.TemporaryDirectory() as folder:
        stored = StoredVectors(Store(Path(folder)), "model", {}, 5)
        for stop, size in zip(np.cumsum(sizes), sizes, strict=True):
            stored.append(keys[stop - size : stop], vectors[stop - size : stop])
        into = np.zeros_like(vectors)
        assert stored.read(keys[::-1], into).tolist() == [False] + [True] * sum(sizes)
    np.testing.assert_array_equal(into[:0:-1], vectors[:-1])


def test_the_first_vector_of_a_sequence_wins(tmp_path):
    stored, (keys, vectors) = StoredVectors(Store(tmp_path), "model", {}, 5), rows(2)
    stored.append(keys[:1], vectors[:1])
    stored.append(keys[:1], vectors[1:])
    into = np.zeros((1, 5), np.float32)
    stored.read(keys[:1], into)
    np.testing.assert_array_equal(into, vectors[:1])


def test_plain_zarr_reads_the_vectors(tmp_path):
    keys, vectors = rows(300)
    StoredVectors(Store(tmp_path), "model", {"layer": 6}, 5).append(keys, vectors)
    group = zarr.open_group(next(tmp_path.glob("model-*.zarr")), mode="r")
    assert dict(group.attrs) == {"version": 1, "recipe": {"layer": 6}}
    assert [entry[:32].tobytes() for entry in group["index"][:300]] == keys
    np.testing.assert_array_equal(group["embeddings"][:300], vectors)
    assert np.isnan(group["embeddings"][300:]).all()
