import h5py
import numpy as np
import pytest

from emmareport.inputs.load import load_dataset
from emmareport.messages import InputError
from emmareport.options import Options
from tests.inputs.examples import labels, notice

pytestmark = pytest.mark.reference


@pytest.fixture
def example(shared):
    def load(fasta="clean", table="clean"):
        folder = shared / "inputs"
        return load_dataset(Options(folder / f"{fasta}.fasta", folder / f"{table}.csv"))

    return load


def load_set(shared, name, **options):
    folder = shared / "data" / name
    return load_dataset(Options(folder / "sequences.fasta", folder / "features.csv", **options))


def test_clean(example):
    dataset = example()
    (protein,) = dataset.features
    assert (protein.classes, protein.class_sizes.tolist()) == (("HA", "NA", "NP"), [8, 8, 8])
    assert notice(dataset, "na_is_a_class").names == ("NA",)


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (("uniprot-headers", "clean"), "id_rule"),
        (("typed", "clean"), "gaps_removed"),
        (("clean", "titled"), "title_rows"),
    ],
)
def test_twins_of_clean(example, files, kind):
    twin, clean = example(*files), example()
    assert (twin.ids, twin.sequences, labels(twin)) == (clean.ids, clean.sequences, labels(clean))
    assert notice(twin, kind).names


def test_rare_residues_odd_ids_and_markup_stay(example):
    assert "JJUZOBX" in example("rare-residues").sequences[0]
    ids = example("odd-ids", "odd-ids").ids
    assert len(ids) == 24
    assert {"007", "7", "1E10", "NA", "nan", "None", "A/B", "A"} <= set(ids)
    assert example(table="markup").features[0].classes == ("<b>bold</b> & co", "=1+1", "_a$b_$c")


def test_what_is_left_out_is_named(example):
    empty, dates = example("empty-record"), example("excel-dates", "excel-dates")
    assert len(empty.ids) == len(dates.ids) == 22
    assert notice(empty, "empty_sequences").names == ("Q90001", "Q90002")
    assert notice(dates, "date_ids").names == ("1-Mar", "2-Sep")


@pytest.mark.parametrize(
    ("fasta", "message"), [("repeated-id", "Q90001.*lines 1 and 3"), ("dna", "nucleotides")]
)
def test_refused(example, fasta, message):
    with pytest.raises(InputError, match=message):
        example(fasta)


def test_pla2g2(shared):
    folder = shared / "data" / "pla2g2"
    embeddings = {name: folder / name for name in ("ProtT5", "ESMC", "esm2-8m.npz")}
    dataset = load_set(shared, "pla2g2", embeddings=embeddings)
    assert len(dataset.ids) == 446
    assert len(notice(dataset, "unannotated").names) == 2
    assert notice(dataset, "columns_left_out").names == ("seq_length",)
    for name in ("ProtT5", "ESMC"):
        expected = [np.load(folder / name / f"{sample}.npy") for sample in dataset.ids]
        np.testing.assert_array_equal(dataset.vectors[name], np.float32(expected))


def test_deeploc_and_dna_binding(shared):
    deeploc, binding = load_set(shared, "deeploc"), load_set(shared, "dna_binding")
    assert (len(deeploc.ids), len(deeploc.features[0].classes)) == (2768, 10)
    assert (len(binding.ids), len(notice(binding, "nucleotides").names)) == (1068, 7)


def test_cb513(shared):
    table = shared / "data" / "cb513" / "table.csv"
    assert load_dataset(Options(annotations=table)).residue_features == ()
    dataset = load_dataset(Options(annotations=table, probe="lstm"))
    assert len(dataset.ids) == 511
    assert [feature.name for feature in dataset.residue_features] == ["dssp3", "dssp8"]


def test_bio_embeddings(shared):
    path = shared / "data" / "bio_embeddings.h5"
    dataset = load_dataset(Options(embeddings={"x": path}))
    with h5py.File(path) as file:
        expected = {array.attrs["original_id"]: array[:].tolist() for array in file.values()}
    assert dict(zip(dataset.ids, dataset.vectors["x"].tolist(), strict=True)) == expected
