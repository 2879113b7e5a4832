"""The Align-gram paper's four representations on DNA binding and secondary structure.

Run as `python -m benchmarks.aligngram_tasks FOLDER`. docs/aligngram.md describes the folder.
"""

import argparse
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from emmareport.analysis.families import find_families
from emmareport.analysis.kmer_tables import compare_tables
from emmareport.analysis.lstm import Score, lstm_probe
from emmareport.analysis.lstm_network import Training
from emmareport.analysis.probe import linear_probe
from emmareport.dataset import Dataset, KmerTable
from emmareport.embedding.store import Store
from emmareport.inputs.load import load_dataset
from emmareport.kmers.spaces import kmer_space, kmer_table
from emmareport.kmers.tables import complete_table
from emmareport.options import Options
from emmareport.progress import Progress

REPRESENTATIONS = ("onehot", "blosum62", "skipgram", "aligngram")


def onehot_3mers() -> KmerTable:
    """A control that sees the next residue, as any 3-mer table does, but knows no chemistry."""
    residues = np.indices((20, 20, 20)).reshape(3, 8000).T
    return complete_table(3, np.eye(20, dtype=np.float32)[residues].reshape(8000, 60))


def compare(dataset: Dataset, store: Store, training: Training, device: str) -> None:
    sequences, progress = dataset.sequences, Progress()
    families = find_families(sequences)
    print(f"\n{len(sequences):,} proteins in {families.max() + 1:,} families")
    tables = {
        name: kmer_table(name, sequences, store, seed=0, progress=progress)
        for name in REPRESENTATIONS
    }
    for name, fit in compare_tables(tables, store).tables.items():
        print(f"{name}: Pearson {fit.pearson:.3f} over {fit.n_known:,} 3-mers")
    for feature in dataset.features:
        print(f"\nLinear check of {feature.name}")
        for name in (*REPRESENTATIONS, "composition", "kmers"):
            vectors = kmer_space(name, sequences, tables.get(name)).vectors
            check = linear_probe(vectors, feature, families, seed=0)
            print(f"{name}: {check.measure} {check.score:.1%}")
    options = {"device": device, "seed": 0, "progress": progress, "training": training}
    for feature in (*dataset.features, *dataset.residue_features):
        control = {"onehot 3-mers": onehot_3mers()} if feature in dataset.residue_features else {}
        result = lstm_probe(feature, sequences, tables | control, families, **options)
        print(f"\nLSTM on {feature.name}, positive class: {result.positive_class}")
        print_scores({**result.tables, "commonest class": result.trivial})


def print_scores(rows: Mapping[str, Mapping[str, Score]]) -> None:
    for name, scores in rows.items():
        cells = (f"{metric} {100 * s.mean:.1f} ± {100 * s.sd:.1f}" for metric, s in scores.items())
        print(name, *cells, sep=" | ", flush=True)


def load(folder: Path) -> list[Dataset]:
    binding, structures = folder / "dna_binding", folder / "cb513" / "table.csv"
    return [
        load_dataset(Options(binding / "sequences.fasta", binding / "features.csv")),
        load_dataset(Options(annotations=structures, feature=("dssp3", "dssp8"), probe="lstm")),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dna_binding/ and cb513/")
    parser.add_argument("--full", action="store_true", help="the paper's width, as in --probe lstm")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    size = Training() if arguments.full else Training(width=64, max_epochs=30)
    with tempfile.TemporaryDirectory() as scratch:
        for data in load(arguments.folder):
            compare(data, Store(Path(scratch)), size, arguments.device)
