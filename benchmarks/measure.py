"""Timing a fresh process, and the synthetic vectors that the jobs run on."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Rows = list[tuple[str, str]]


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float  # peak resident memory
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def python(*arguments: object) -> Measured:
    """Run Python with these arguments."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    unit = 1 if sys.platform == "darwin" else 1024
    return Measured(time.perf_counter() - start, usage.ru_maxrss * unit / 1e9, output)


def write_vectors(folder: Path, n: int, widths: tuple[int, int]) -> list[object]:
    """Write table.csv, A.npy and B.npy, and return the options that build on them.

    In another process, as a child's peak memory starts from its parent's.
    """
    python("-m", "benchmarks.measure", folder, n, *widths)
    vectors = (part for name in "AB" for part in ("-e", f"{name}={folder / name}.npy"))
    return ["-a", folder / "table.csv", *vectors, "-o", folder / "report.html"]


def _write(folder: Path, n: int, widths: list[int]) -> None:
    """Ten unequal classes in a narrow cone with a falling spectrum, as language models give."""
    random = np.random.default_rng(n)
    shares = 0.7 ** np.arange(10)
    classes = random.choice(10, n, p=shares / shares.sum())
    common = 0.5 * random.standard_normal((10, 64))[classes] + random.standard_normal((n, 64))
    rows = "".join(f"S{row:06},class {code}\n" for row, code in enumerate(classes))
    (folder / "table.csv").write_text(f"id,location\n{rows}")
    for name, width in zip("AB", widths, strict=True):
        latent = (common + 0.5 * random.standard_normal((n, 64))) / np.sqrt(np.arange(1, 65))
        vectors = latent.astype(np.float32) @ random.standard_normal((64, width), np.float32)
        vectors += random.standard_normal((n, width), np.float32)
        vectors += 8 * random.standard_normal(width, np.float32)
        np.save(folder / f"{name}.npy", vectors)


if __name__ == "__main__":
    _write(Path(sys.argv[1]), int(sys.argv[2]), [int(width) for width in sys.argv[3:]])
