import pandas as pd
import pytest
from Bio import SeqIO
from sklearn.neighbors import NearestNeighbors

from emmareport.embedding.store import Store
from emmareport.kmers.spaces import kmer_space, kmer_table
from emmareport.progress import SILENT

pytestmark = pytest.mark.reference


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [("composition", 0.784, 0.002), ("kmers", 0.94, 0.005), ("aligngram", 0.879, 0.002)],
)
def test_pla2g2_enzyme_class_among_ten_neighbours(shared, tmp_path, name, expected, tolerance):
    folder = shared / "data" / "pla2g2"
    classes = pd.read_csv(folder / "features.csv", index_col=0).sort_index()["enzyme_class"]
    records = SeqIO.to_dict(SeqIO.parse(folder / "sequences.fasta", "fasta"))
    sequences = [str(records[identifier].seq) for identifier in classes.index]
    table = kmer_table(name, sequences, Store(tmp_path), seed=0, progress=SILENT)
    search = NearestNeighbors(n_neighbors=10, metric="cosine")
    neighbors = search.fit(kmer_space(name, sequences, table).vectors).kneighbors()[1]
    labels = classes.to_numpy()
    assert (labels[neighbors] == labels[:, None]).mean() == pytest.approx(expected, abs=tolerance)
