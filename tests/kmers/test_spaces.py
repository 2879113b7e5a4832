import numpy as np
import pytest
from Bio.Align import substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

from emmareport.dataset import AMINO_ACIDS, KmerTable
from emmareport.embedding.store import Store
from emmareport.kmers import spaces, tables
from emmareport.kmers.settings import Settings, parse_settings
from emmareport.kmers.spaces import canonical_name, kmer_space, kmer_table
from emmareport.messages import InputError
from emmareport.progress import Progress

SEQUENCES = ["MVLSPADKTNVKAAWGKVGA", "MVHLTPEEKSAVTALWGKVN", "MGLSDGEWQLVLNVWGKVEA", "M", "XXXX"]


def table_of(name, folder, sequences=SEQUENCES, seed=0):
    return kmer_table(name, sequences, Store(folder), seed=seed, progress=Progress())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, name) for name in spaces.KMER_SPACES),
        ("BLOSUM62", "blosum62"),
        ("aligngram:k=3,dim=100,matrix=blosum62,open=11.0,extend=1", "aligngram"),
        ("AlignGram: open=10, K=2,extend=.5", "aligngram:k=2,open=10,extend=0.5"),
        ("aligngram:matrix=pam250,dim=20", "aligngram:dim=20,matrix=PAM250"),
        ("esm2-8m", None),
        ("aligngrams/model", None),
    ],
)
def test_canonical_names(name, expected):
    assert canonical_name(name) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("k=4", "k must be a whole number from 1 to 3"),
        ("k=2.5", "k must be a whole number"),
        ("k", "k must be a whole number"),
        ("dim=0", "dim must be a whole number from 1"),
        ("open=-11", "open must be a number from 0"),
        ("extend=nan", "extend must be a number"),
        ("k=2,k=3", "sets k twice"),
        ("size=3", '"size" is not a setting'),
        ("matrix=BLOSUM63", "not a known protein substitution matrix. Try BLOSUM6"),
        ("matrix=EDNAFULL", "not a known protein substitution matrix"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        canonical_name(f"aligngram:{settings}")


@given(st.integers(1, 3), st.integers(1, 1024), st.integers(0, 100_000))
def test_a_name_gives_back_its_settings(k, dim, thousandths):
    settings = Settings(k, dim, "PAM30", thousandths / 1000)
    assert parse_settings(settings.name) == settings


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("composition", 20),
        ("kmers", 8000),
        ("aligngram:k=2,dim=20,matrix=PAM250,open=10", 60),
        ("skipgram", 300),
        ("onehot", 60),
        ("blosum62", 60),
    ],
)
def test_every_space_is_finite_and_zero_for_a_sequence_of_unknowns(name, width, tmp_path):
    vectors = kmer_space(name, SEQUENCES, table_of(name, tmp_path)).vectors
    assert (vectors.shape, vectors.dtype) == ((5, width), np.float32)
    assert np.isfinite(vectors).all()
    assert vectors[:3].any(axis=1).all()
    assert not vectors[4].any()


def test_blosum62_gives_a_residue_its_row(tmp_path):
    row = [substitution_matrices.load("BLOSUM62")["W", letter] for letter in AMINO_ACIDS]
    space = kmer_space("blosum62", ["W"], table_of("blosum62", tmp_path))
    assert space.vectors.tolist() == [row * 3]


def test_trained_tables_come_from_the_store_until_their_recipe_changes(tmp_path, capsys):
    def trains(*arguments):
        table_of(arguments[0], tmp_path, *arguments[1:])
        return "Training" in capsys.readouterr().err

    assert trains("aligngram:k=1")
    assert not trains("aligngram:k=1", SEQUENCES[1:], 1)
    assert trains("aligngram:k=1,open=2")
    assert trains("skipgram")
    assert not trains("skipgram")
    assert trains("skipgram", SEQUENCES[1:])
    assert trains("skipgram", SEQUENCES, 1)


@pytest.mark.parametrize("budget", [25, 1000])
def test_skipgram_ignores_order_and_repeats(budget, tmp_path, monkeypatch):
    for module in (tables, spaces):
        monkeypatch.setattr(module, "SKIPGRAM_RESIDUES", budget)
    first = table_of("skipgram", tmp_path / "first")
    second = table_of("skipgram", tmp_path / "second", SEQUENCES[::-1] + SEQUENCES[:1])
    np.testing.assert_array_equal(first.vectors, second.vectors)
    assert (first.known.sum() <= 2 * 18) == (budget == 25)
    assert ("seeded sample" in kmer_space("skipgram", SEQUENCES, first).source) == (budget == 25)


def test_many_samples_are_folded_into_buckets_and_the_source_says_so():
    space = kmer_space("kmers", ["ACDE"] * 20_001, None)
    assert space.vectors.shape == (20_001, 2048)
    assert np.abs(space.vectors[-1]).sum() == 1
    assert "2,048 seeded signed buckets" in space.source


def test_tsv_holds_the_known_kmers_exactly():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, 3)) * 10.0 ** random.integers(-20, 20, (400, 3))
    table = KmerTable(2, vectors.astype(np.float32), np.arange(400) != 1)
    header, *rows = (line.split("\t") for line in tables.table_as_tsv(table).splitlines())
    assert header == ["kmer", "d1", "d2", "d3"]
    assert [row[0] for row in rows[:2]] == ["AA", "AD"]
    read = np.array([row[1:] for row in rows], dtype=np.float32)
    np.testing.assert_array_equal(read, table.vectors[table.known])
