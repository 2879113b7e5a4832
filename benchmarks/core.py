"""The core comparison and the whole build, against EmmaEmb's core alone.

The core is neighbours, alignment, mixing and Spearman, for 11,231 samples in spaces of 1,024 and
1,536 dimensions, with k = 100 and cosine distance. Its time includes reading, but not imports.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measure import Rows, python, write_vectors

N_SAMPLES, WIDTHS, K = 11_231, (1024, 1536), 100

Job = Callable[[Path], list[float]]  # Spearman, then each space's alignment and mixing shares


def emmaemb_core() -> Job:
    import pandas as pd
    from emmaemb import Emma, functions
    from scipy.stats import spearmanr

    pd.options.future.infer_string = False

    def job(folder: Path) -> list[float]:
        emma = Emma(pd.read_csv(folder / "table.csv"))
        for name in "AB":
            emma.add_emb_space(name, str(folder / f"{name}.npy"))
            emma.calculate_pairwise_distances(name, "cosine", store_distances=True)
        scores = functions.get_knn_alignment_scores(emma, "location", K, "cosine")
        upper = ~np.tri(N_SAMPLES, dtype=bool)
        pairs = (emma.get_pairwise_distances(name, "cosine")[upper] for name in "AB")
        numbers = [spearmanr(*pairs).statistic]
        for name in "AB":
            counts, _ = functions.get_class_mixing_in_neighborhood(
                emma, name, "location", K, "cosine"
            )
            numbers.append(scores[scores["Embedding"] == name]["Fraction"].mean())
            numbers.extend((counts.T / counts.sum()).ravel())
        return numbers

    return job


def our_core() -> Job:
    from emmareport.analysis.distances import prepare
    from emmareport.analysis.global_distances import compare_distances
    from emmareport.analysis.knn_scores import score_space
    from emmareport.analysis.labels import Labels
    from emmareport.analysis.search import VectorSearch
    from emmareport.inputs.load import load_dataset
    from emmareport.options import Options

    def job(folder: Path) -> list[float]:
        files = {name: folder / f"{name}.npy" for name in "AB"}
        dataset = load_dataset(Options(annotations=folder / "table.csv", embeddings=files))
        points = {name: prepare(vectors) for name, vectors in dataset.vectors.items()}
        labels = Labels(dataset.features[0], np.arange(N_SAMPLES))
        numbers = [compare_distances(points)["A", "B"].spearman or 0]
        for space in points.values():
            scores = score_space(VectorSearch(space), labels, K).plain
            numbers += [scores.mean.value, *(scores.mixing / scores.mixing.sum()).toarray().ravel()]
        return numbers

    return job


def run() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        options = write_vectors(Path(folder), N_SAMPLES, WIDTHS)
        # Ours is short enough for one disturbance to spoil it, so it gets the median of three.
        order = ("ours", "emmaemb", "ours", "ours")
        first, theirs, *later = (python("-m", "benchmarks.core", tool, folder) for tool in order)
        runs = [theirs, sorted([first, *later], key=lambda run: run.seconds)[1]]
        build = python("-m", "emmareport", "build", "-q", *options)
        export = python("-m", "emmareport", "build", "-q", *options, "--export", f"{folder}/export")
    (peer, expected), (ours, found) = (json.loads(r.output.splitlines()[-1]) for r in runs)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    gap = np.abs(np.subtract(found, expected)).max()
    return [
        ("EmmaEmb 1.2.5, core", f"{peer:.1f} s, {runs[0].gigabytes:.2f} GB"),
        ("emmareport, core", f"{ours:.2f} s, {runs[1].gigabytes:.2f} GB, results within {gap:.0e}"),
        ("Speed-up", f"{peer / ours:.1f}×"),
        ("Whole build, by the command", f"{build}: {build.seconds / peer:.0%} of EmmaEmb's core"),
        ("The same with --export", f"{export}"),
    ]


if __name__ == "__main__":
    core = {"emmaemb": emmaemb_core, "ours": our_core}[sys.argv[1]]()
    start = time.perf_counter()
    results = [float(number) for number in core(Path(sys.argv[2]))]
    print(json.dumps([time.perf_counter() - start, results]))
