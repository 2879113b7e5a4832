"""Does reading grow linearly? CPU time for each kind of input, at one size and at ten times that.

Usage: python benchmarks/reading.py [SAMPLES]
"""

import argparse
import gzip
import tempfile
import time
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import xlsxwriter

from emmareport.dataset import AMINO_ACIDS
from emmareport.inputs.load import load_dataset
from emmareport.options import Options

RESIDUES = 300
DIMENSIONS = 1024
TEXT_DIMENSIONS = 32


def write_inputs(folder: Path, samples: int) -> dict[str, Options]:
    random = np.random.default_rng(0)
    ids = [f"P{number:07}" for number in random.permutation(samples)]
    letters = random.choice(np.frombuffer(AMINO_ACIDS.encode(), np.uint8), (samples, RESIDUES))
    sequences = [row.tobytes().decode() for row in letters]
    vectors = random.random((samples, DIMENSIONS), dtype=np.float32)
    rows = [("id", "family", "mass", "sequence")] + [
        (name, f"family {i % 50}", f"{random.uniform(5, 90):.3f}", sequences[i])
        for i, name in enumerate(ids)
    ]

    fasta = "".join(f">sp|{row[0]}|N_{row[0]}\n{row[3]}\n" for row in rows[1:])
    (folder / "s.fasta").write_text(fasta)
    (folder / "s.gz").write_bytes(gzip.compress(fasta.encode(), 1))
    (folder / "t.csv").write_text("\n".join(map(",".join, rows)))
    with xlsxwriter.Workbook(folder / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    np.save(folder / "v.npy", vectors)
    np.savez(folder / "v.npz", ids=ids, embeddings=vectors)
    with h5py.File(folder / "v.h5", "w") as file:
        file.update(zip(ids, vectors[:, :TEXT_DIMENSIONS], strict=True))
    cells = np.column_stack([ids, vectors[:, :TEXT_DIMENSIONS].astype(str)])
    np.savetxt(folder / "v.tsv", cells, "%s", "\t")

    return {
        "FASTA": Options(folder / "s.fasta"),
        "FASTA, gzipped": Options(folder / "s.gz"),
        "CSV with sequences": Options(annotations=folder / "t.csv"),
        "xlsx with sequences": Options(annotations=folder / "t.xlsx"),
        "FASTA and CSV, matched by accession": Options(folder / "s.fasta", folder / "t.csv"),
        **{
            f"Vectors in .{suffix}": Options(embeddings={"x": folder / f"v.{suffix}"})
            for suffix in ("npy", "npz", "h5", "tsv")
        },
    }


def cpu_seconds(options: Options) -> float:
    def once() -> float:
        start = time.process_time()
        load_dataset(options)
        return time.process_time() - start

    return min(once(), once())


def peak_copies(options: Options) -> float:
    """Peak memory allocated while loading, as a multiple of the vectors' own size."""
    tracemalloc.start()
    vectors = load_dataset(options).vectors["x"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / vectors.nbytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=int, nargs="?", default=10_000)
    small = parser.parse_args().samples
    seconds = []
    for samples in (small, 10 * small):
        with tempfile.TemporaryDirectory() as folder:
            jobs = write_inputs(Path(folder), samples)
            seconds.append({name: cpu_seconds(options) for name, options in jobs.items()})
            copies = peak_copies(jobs["Vectors in .npy"])
    print(f"| Input | {small:,} samples | {10 * small:,} samples | Ratio |\n|---|---|---|---|")
    for name, first in seconds[0].items():
        second = seconds[1][name]
        print(f"| {name} | {first:.2f} s | {second:.2f} s | {second / first:.1f} |")
    print(f"\nA {10 * small:,} × {DIMENSIONS:,} matrix peaks at {copies:.2f} times its size.")


if __name__ == "__main__":
    main()
