import hashlib
import io
import pickle
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
import zarr

from emmareport.messages import InputError
from tests.inputs.examples import (
    IDS,
    LABELS,
    ROWS,
    SEQUENCES,
    VECTORS,
    columns,
    fasta,
    notice,
    workbook,
)

BY_ID = dict(zip(IDS, VECTORS, strict=True))
FRAME = pd.DataFrame(VECTORS.astype(float), index=IDS)[::-1]
NAMED = FRAME.add_prefix("d").rename_axis("protein")
HASHES = [hashlib.md5(sequence.encode()).hexdigest() for sequence in SEQUENCES]


def saved(save, *arrays, **named):
    data = io.BytesIO()
    save(data, *arrays, **named)
    return data.getvalue()


def torch_saved(content, **options):
    return saved(lambda file: torch.save(content, file, **options))


def hdf5(arrays, original_ids=()):
    def save(stream):
        with h5py.File(stream, "w") as file:
            file.update(arrays)
            for name, original in zip(arrays, original_ids, strict=False):
                file[name].attrs["original_id"] = original

    return saved(save)


def renamed(names):
    return dict(zip(names, VECTORS, strict=True))


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def npy_folder(path, arrays=BY_ID):
    return folder_of(path, {f"{name}.npy": saved(np.save, a) for name, a in arrays.items()})


def zarr_store(path):
    group = zarr.open_group(path, mode="w")
    group.create_array("ids", shape=(24,), dtype=str)[:] = np.array(IDS[::-1])
    group.create_array("embeddings", data=VECTORS[::-1], chunks=(7, 3))
    return path


LAYOUTS = {
    "matrix": saved(np.save, VECTORS),
    "matrix by column": saved(np.save, np.asfortranarray(VECTORS)),
    "matrix, big-endian doubles": saved(np.save, VECTORS.astype(">f8")),
    "matrix with a middle axis": saved(np.save, VECTORS[:, None]),
    "matrix as text": saved(np.savetxt, VECTORS),
    "matrix in npz": saved(np.savez, VECTORS),
    "matrix in HDF5": hdf5({"X": VECTORS}),
    "matrix from torch": torch_saved(torch.tensor(VECTORS, requires_grad=True)),
    "npz": saved(np.savez_compressed, ids=IDS[::-1], embeddings=VECTORS[::-1]),
    "npz by ID": saved(np.savez, **BY_ID),
    "torch by ID": torch_saved({name: torch.tensor(v) for name, v in BY_ID.items()}),
    "old torch": torch_saved(torch.tensor(VECTORS), _use_new_zipfile_serialization=False),
    "HDF5 with ids": hdf5({"ids": IDS[::-1], "embeddings": VECTORS[::-1]}),
    "UniProt": hdf5(BY_ID),
    "ProtSpace": hdf5({name: vector[None] for name, vector in BY_ID.items()}),
    "ProtTrans": hdf5(renamed(f"sp|{name}|X_Y Cbp_p300 OS=E_ coli" for name in IDS)),
    "bio_embeddings by number": hdf5(renamed(map(str, range(24))), IDS),
    "bio_embeddings by hash": hdf5(renamed(HASHES), IDS),
    "bio_embeddings without IDs": hdf5(renamed(HASHES)),
    "CSV from pandas": FRAME.to_csv(),
    "CSV with row numbers": NAMED.reset_index().to_csv(),
    "CSV, no header": FRAME.to_csv(header=False),
    "CSV, IDs last": NAMED.reset_index().iloc[:, [1, 2, 3, 4, 5, 0]].to_csv(index=False),
    "CSV, decimal commas": "Vectors\n\n" + NAMED.to_csv(sep=";", decimal=","),
    "TSV from R": NAMED.to_csv(sep="\t", index_label=False),
    "TSV with labels": NAMED.assign(family=LABELS, length=range(24)).to_csv(sep="\t"),
    "workbook": workbook(data=[[name, *map(float, v)] for name, v in BY_ID.items()]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_vectors(load, layout):
    subset = fasta(IDS[2::3], SEQUENCES[2::3])
    for sequences, expected in ((fasta(), VECTORS), (subset, VECTORS[2::3])):
        vectors = load(sequences, vectors=LAYOUTS[layout]).vectors["x"]
        assert vectors.dtype == np.float32
        np.testing.assert_array_equal(vectors, expected)


def test_columns_that_are_not_dimensions_are_named(load):
    dataset = load(vectors=LAYOUTS["TSV with labels"])
    assert notice(dataset, "not_dimensions").names == ("family", "length")


@pytest.mark.parametrize("cell", ["x", ""])
def test_a_bad_first_row_is_not_taken_for_a_header(load, cell):
    with pytest.raises(InputError, match=f'line 1, sample "P10000": "{cell}" in column 2'):
        load(vectors=[[name, cell if name == IDS[0] else 1, 2.5] for name in IDS])


@pytest.mark.parametrize("write", [npy_folder, zarr_store])
def test_folders(load, tmp_path, write):
    dataset = load(None, None, vectors=write(tmp_path / "one"))
    assert (list(dataset.ids), dataset.sequences, dataset.notices) == (IDS, None, ())
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS)
    other = load(None, None, vectors=npy_folder(tmp_path / "two", BY_ID | {IDS[0]: VECTORS[1]}))
    assert dataset.files[0].name == "one"
    assert dataset.files[0].sha256 != other.files[0].sha256


def test_fair_esm_folder(load, tmp_path):
    def entry(vector, last=6):
        layers = {3: torch.zeros(5), last: torch.tensor(vector)}
        return torch_saved({"label": "header", "mean_representations": layers})

    files = {f"sp|{name}|X Cbp/p300.pt": entry(vector) for name, vector in BY_ID.items()}
    dataset = load(vectors=folder_of(tmp_path, files | {"._x.pt": b"", "notes.txt": b""}))
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS)
    assert "layer 6" in notice(dataset, "layers_left_out").text
    with pytest.raises(InputError, match="last layer is 5"):
        load(vectors=folder_of(tmp_path, {max(files): entry(VECTORS[0], last=5)}))


def test_a_slash_in_an_id_makes_a_group(load):
    ids = ["A/B", "A/C/D", *IDS[2:]]
    dataset = load(fasta(ids), None, vectors=hdf5(renamed(ids)))
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS)


def test_residues_are_averaged_without_overflow(load, tmp_path):
    random = np.random.default_rng(1)
    arrays = {
        name: random.uniform(3e4, 6e4, (len(sequence) + 2 * (name == IDS[0]), 5)).astype("f2")
        for name, sequence in zip(IDS, SEQUENCES, strict=True)
    }
    expected = [array.astype(float).sum(axis=0) / len(array) for array in arrays.values()]
    by_column = {name: np.asfortranarray(array) for name, array in arrays.items()}
    for source in (hdf5(arrays), npy_folder(tmp_path, by_column)):
        dataset = load(vectors=source)
        np.testing.assert_allclose(dataset.vectors["x"], expected, rtol=1e-7)
        assert list(notice(dataset, "averaged").names) == IDS
        assert notice(dataset, "residue_count").names == (IDS[0],)


def test_only_the_samples_in_every_input_are_read(load, tmp_path):
    folder = npy_folder(tmp_path, {name: BY_ID[name] for name in IDS[1:]})
    (folder / "extra.npy").write_bytes(b"unreadable")
    dataset = load(table=ROWS[:-1], vectors=folder)
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS[1:-1])
    assert notice(dataset, "no_vector").names == (IDS[0],)
    assert notice(dataset, "unannotated").names == (IDS[-1],)
    assert notice(dataset, "unmatched").names == ("extra",)


def test_a_bare_matrix_follows_every_row_of_the_table(load):
    rows = [ROWS[0], ROWS[5], ["", "Kinase"], ["unknown", "Kinase"], *ROWS[:0:-1]]
    matrix = np.vstack([VECTORS[4], np.full((2, 5), np.nan), VECTORS[::-1]])
    dataset = load(table=rows, vectors=saved(np.save, matrix))
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS)
    assert "t.csv" in notice(dataset, "row_order").text
    with pytest.raises(InputError, match=r"24 rows, but .*t\.csv has 27 rows"):
        load(table=rows, vectors=LAYOUTS["matrix"])
    matrix[0] += 1
    with pytest.raises(InputError, match='"P10004" has two different vectors'):
        load(table=rows, vectors=saved(np.save, matrix))


def test_a_bare_matrix_without_a_table(load):
    records = fasta(IDS[::-1], ["", *SEQUENCES[1:]])
    dataset = load(records, None, vectors=LAYOUTS["matrix"])
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS[:0:-1])
    for table in (None, [["family"], *([label] for label in LABELS)]):
        dataset = load(None, table, vectors=LAYOUTS["matrix"])
        rows = [int(name) - 1 for name in dataset.ids]
        np.testing.assert_array_equal(dataset.vectors["x"], VECTORS[rows])
    assert [dataset.features[0].label(i) for i in range(24)] == [LABELS[row] for row in rows]


def test_a_bare_matrix_is_not_paired_with_named_vectors_by_guess(load, tmp_path):
    folder_of(tmp_path, {"bare": LAYOUTS["matrix"], "named": LAYOUTS["npz"]})
    both = {"b": tmp_path / "bare", "a": tmp_path / "named"}
    with pytest.raises(InputError, match="no IDs to match"):
        load(None, None, embeddings=both)
    dataset = load(None, columns(sequence=SEQUENCES), embeddings=both)
    assert list(dataset.vectors) == ["b", "a"]
    np.testing.assert_array_equal(*dataset.vectors.values())


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (np.array([1, 2, 3, 4, np.nan]), "NaN.*P10003"),
        (np.full(5, 1e300), "infinite.*P10003"),
        (np.zeros(5), "P10003 is all zeros"),
        (np.ones(4), '"P10003": has 4 dimensions, but "P10000" has 5'),
        (np.ones((3, 7, 5)), r'"P10003".*shape \(3, 7, 5\)'),
        (np.ones((0, 5)), r'"P10003".*shape \(0, 5\)'),
        (np.ones(5, complex), '"P10003": holds complex'),
    ],
)
def test_a_bad_vector_is_refused_by_name(load, vector, message):
    with pytest.raises(InputError, match=message):
        load(vectors=hdf5(BY_ID | {IDS[3]: vector}))


def test_zeros_are_fine_where_direction_does_not_matter(load):
    dataset = load(vectors=hdf5(BY_ID | {IDS[3]: np.zeros(5)}), metric="euclidean")
    assert not dataset.vectors["x"][3].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LAYOUTS["matrix"][:-8], "ends early"),
        (LAYOUTS["UniProt"][:2000], "damaged"),
        (saved(np.save, VECTORS[0]), "one row per sample"),
        (saved(np.save, np.ones((24, 9, 5))), "one row per sample"),
        (saved(np.savez, ids=IDS[1:], embeddings=VECTORS), "one ID for each row"),
        (saved(np.savez, names=IDS, X=VECTORS), "found names and X"),
        (FRAME.to_csv() + "P10000,1,2\n", "line 26.*3 cells"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(vectors=content)


def test_a_lost_zarr_chunk_is_not_read_as_zeros(load, tmp_path):
    (zarr_store(tmp_path) / "embeddings" / "c" / "1" / "1").unlink()
    with pytest.raises(InputError, match="7 of 8 chunks"):
        load(vectors=tmp_path)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(load, tmp_path):
    marker = LeavesAMark(tmp_path / "mark")
    objects = np.array([marker] * 24)
    for content in (
        pickle.dumps(marker),
        saved(np.save, objects),
        saved(np.savez, ids=objects, embeddings=VECTORS),
        torch_saved(marker),
        npy_folder(tmp_path / "folder", dict.fromkeys(IDS, objects)),
    ):
        with pytest.raises(InputError, match="unsafe to load"):
            load(vectors=content)
    assert not marker.path.exists()


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_matrix_costs_about_one_copy(load, tmp_path, order):
    matrix = np.random.default_rng(0).random((8000, 4096), dtype=np.float32)
    np.save(tmp_path / "large.npy", np.asarray(matrix, order=order))
    tracemalloc.start()
    dataset = load(None, None, vectors=tmp_path / "large.npy")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (tmp_path / "large.npy").unlink()
    assert peak < 1.3 * matrix.nbytes
    assert np.array_equal(dataset.vectors["x"], matrix[[int(name) - 1 for name in dataset.ids]])
