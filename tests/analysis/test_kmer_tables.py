import itertools
import json
from dataclasses import asdict

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from matplotlib.cbook import boxplot_stats
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr

from emmareport.analysis import kmer_tables
from emmareport.analysis.kmer_tables import compare_tables
from emmareport.dataset import KmerTable
from emmareport.embedding.store import Store
from emmareport.kmers.words import all_kmers


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def random_table(k, n_known, seed=0):
    """Each k-mer is the sum of its residues' vectors, so that cosines follow scores a little."""
    random = np.random.default_rng(seed)
    residues = random.normal(size=(20, 6)).astype(np.float32)
    vectors = sum(residues[at] for at in np.unravel_index(np.arange(20**k), (20,) * k))
    return KmerTable(k, vectors, random.permutation(20**k) < n_known)


@pytest.mark.parametrize(
    ("name", "k", "matrix", "opening"),
    [
        ("mine", 3, "BLOSUM62", 11),
        ("aligngram:k=2,matrix=PAM250,open=2.2", 2, "PAM250", 2.2),
        ("aligngram:k=1", 1, "BLOSUM62", 11),
    ],
)
def test_fit_equals_biopython_scipy_and_matplotlib(name, k, matrix, opening, store):
    table = random_table(k, 200)
    aligner = PairwiseAligner(
        substitution_matrix=substitution_matrices.load(matrix),
        open_gap_score=-opening,
        extend_gap_score=-1,
    )
    kmers = list(itertools.compress(all_kmers(k), table.known))
    scores = np.array([aligner.score(*pair) for pair in itertools.combinations(kmers, 2)])
    cosines = 1 - pdist(table.vectors[table.known], "cosine")

    fit = compare_tables({name: table}, store).tables[name]
    assert fit.n_known == len(kmers)
    assert fit.pearson == pytest.approx(pearsonr(scores, cosines).statistic, abs=1e-6)
    assert [box.score for box in fit.boxes] == np.unique(scores.round()).tolist()
    for box in fit.boxes:
        values = cosines[scores.round() == box.score]
        [expected] = boxplot_stats(np.round(values * 2000) / 2000)
        assert box.count == len(values)
        assert [box.lower_quartile, box.median, box.upper_quartile] == pytest.approx(
            np.quantile(values, [0.25, 0.5, 0.75]), abs=3e-4
        )
        assert [box.low, box.high] == pytest.approx(
            [expected["whislo"], expected["whishi"]], abs=1e-3
        )


def test_tables_with_nothing_to_correlate_give_none(store):
    everything = np.ones(400, dtype=bool)
    tables = {
        "empty": random_table(2, 0),
        "one pair": random_table(2, 2),
        "zeros": KmerTable(2, np.zeros((400, 3), np.float32), everything),
        "constant": KmerTable(2, np.full((400, 3), 0.7, np.float32), everything),
        "onehot": random_table(1, 20),
    }
    chapter = compare_tables(tables, store)
    assert {name: (fit.n_known, fit.pearson) for name, fit in chapter.tables.items()} == {
        "empty": (0, None),
        "one pair": (2, None),
        "zeros": (0, None),
        "constant": (400, None),
    }
    assert json.loads(json.dumps(asdict(chapter), allow_nan=False))["tables"]["empty"]["k"] == 2


def test_the_store_is_keyed_by_content_and_scoring(store, monkeypatch):
    table = random_table(2, 100)
    first = compare_tables({"mine": table}, store).tables["mine"]
    for name, other in [
        ("mine", KmerTable(2, table.vectors + 1, table.known)),
        ("mine", KmerTable(2, table.vectors, ~table.known)),
        ("aligngram:k=2,matrix=PAM30", table),
    ]:
        assert compare_tables({name: other}, store).tables[name].pearson != first.pearson
    monkeypatch.delattr(kmer_tables, "fit_to_scores")
    assert compare_tables({"renamed": table}, store).tables["renamed"] == first


def test_amino_acid_map_keeps_like_residues_together(store):
    amino_acids = compare_tables({}, store).amino_acids
    expected = pearsonr(pdist(amino_acids.coordinates), pdist(amino_acids.descriptors)).statistic
    assert amino_acids.pearson == pytest.approx(expected, abs=1e-6)
    at = dict(zip(amino_acids.letters, np.array(amino_acids.coordinates), strict=True))
    for residue, like, unlike in ["IVD", "KRF", "FYP"]:
        assert np.linalg.norm(at[residue] - at[like]) < np.linalg.norm(at[residue] - at[unlike])
