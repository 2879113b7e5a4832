"""Alignment, families, the supervised check and maps on real proteins."""

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from emmareport.analysis import alignment, families
from emmareport.analysis.alignment import Aligner
from emmareport.analysis.families import find_families
from emmareport.analysis.maps import draw_maps
from emmareport.analysis.probe import family_folds, linear_probe
from emmareport.dataset import Feature

pytestmark = pytest.mark.reference


def read(shared, name):
    folder = shared / "data" / name
    table = pd.read_csv(folder / "features.csv", index_col=0).sort_index()
    with (folder / "sequences.fasta").open() as file:
        sequences = {record.id: str(record.seq).upper() for record in SeqIO.parse(file, "fasta")}
    return [sequences[name] for name in table.index], table


def prott5(shared, table):
    folder = shared / "data" / "pla2g2" / "ProtT5"
    return np.stack([np.load(folder / f"{name}.npy") for name in table.index]).astype(np.float32)


def agreement(labels, neighbors):
    codes = pd.factorize(labels)[0]
    return (codes[neighbors] == codes[:, None]).mean()


def test_smith_waterman_on_pla2g2(shared):
    sequences, table = read(shared, "pla2g2")
    found = Aligner(sequences).nearest(np.arange(446), 10)
    assert agreement(table.enzyme_class, found) == pytest.approx(0.96, abs=0.005)


@pytest.mark.parametrize(
    ("name", "column"), [("pla2g2", "enzyme_class"), ("dna_binding", "dna_binding")]
)
def test_the_prefilter_does_not_weaken_the_baseline(shared, monkeypatch, name, column):
    sequences, table = read(shared, name)
    exhaustive = Aligner(sequences)
    monkeypatch.setattr(alignment, "MAX_EXHAUSTIVE_CELLS", 0)
    prefiltered = Aligner(sequences)
    assert exhaustive.exhaustive and not prefiltered.exhaustive

    samples = np.arange(len(sequences))
    expected, found = exhaustive.nearest(samples, 10), prefiltered.nearest(samples, 10)
    assert agreement(table[column], found) > agreement(table[column], expected) - 0.005
    related = exhaustive.similarity(samples, expected[:, 0]) > 0.2
    assert (found[related, 0] == expected[related, 0]).mean() > 0.95


def test_the_shortest_shortlist_finds_all_of_deeplocs_families(shared, monkeypatch):
    sequences, _ = read(shared, "deeploc")
    monkeypatch.setattr(families, "_CELLS_IN_ALL", 1e18)
    expected = find_families(sequences)
    monkeypatch.setattr(families, "_CELLS_IN_ALL", 0)
    monkeypatch.setattr(families, "_CELLS_PER_SEQUENCE", 0)
    assert expected.max() < 2600
    assert (find_families(sequences) == expected).all()


def test_probe_is_as_accurate_as_logistic_regression(shared):
    sequences, table = read(shared, "pla2g2")
    vectors, family = prott5(shared, table), find_families(sequences)
    codes, names = pd.factorize(table.species, sort=True)
    result = linear_probe(vectors, Feature.from_codes("f", tuple(names), codes), family, seed=0)
    model = make_pipeline(
        StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced", max_iter=500)
    )
    folds = PredefinedSplit(family_folds(family, codes, seed=0))
    expected = balanced_accuracy_score(codes, cross_val_predict(model, vectors, codes, cv=folds))
    assert result.score == pytest.approx(expected, abs=0.05)


def test_maps_of_pla2g2_are_trustworthy(shared):
    points = normalize(prott5(shared, read(shared, "pla2g2")[1]))
    points -= points.mean(axis=0)
    distances, neighbors = NearestNeighbors(n_neighbors=90).fit(points).kneighbors()
    _, tsne, umap = draw_maps(points, neighbors.astype(np.int32), distances, 10, seed=0)
    assert trustworthiness(points, tsne.coordinates, n_neighbors=10) > 0.975
    assert trustworthiness(points, umap.coordinates, n_neighbors=10) > 0.96
