"""Whole builds: the warm sample, a first build from sequences, and 1,000 to 100,000 samples."""

import json
import tempfile
from pathlib import Path

from benchmarks.measure import Measured, Rows, python, write_vectors

ROOT = Path(__file__).parent.parent
DEEPLOC = ROOT.parent / "shared" / "data" / "deeploc"
SIZES, WIDTH = (1000, 10_000, 100_000), 1024

# The Python function, given the command's arguments. It prints the seconds of each stage.
THROUGH_PYTHON = """
import json, sys, emmareport, emmareport.cli
options = emmareport.cli.build.make_context("build", sys.argv[1:]).params
print(json.dumps(emmareport.build(**options).run.seconds))
"""
PRODUCT_RATES = """
import timeit, numpy
from emmareport.linalg import inner_products
a, b = numpy.random.default_rng(0).random((2, 4096, 1024), dtype="float32")
for product in lambda: a @ b.T, lambda: inner_products(a, b):
    print(4096**2 / min(timeit.repeat(product, number=1, repeat=10)))
"""


def _fastest(*arguments: object) -> Measured:
    return min((python(*arguments) for _ in range(3)), key=lambda measured: measured.seconds)


def _stages(measured: Measured) -> str:
    seconds = json.loads(measured.output)
    return ", ".join(f"{stage} {took:.1f}" for stage, took in seconds.items() if took >= 0.05)


def sample() -> Rows:
    data = ROOT / "sample_data"
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "-q",
            data / "globins.fasta",
            "-a",
            data / "globins.csv",
            "-o",
            f"{folder}/r.html",
        ]
        first = python("-m", "emmareport", "build", *options)
        command = _fastest("-m", "emmareport", "build", *options)
        function = _fastest("-c", THROUGH_PYTHON, *options)
        size = Path(folder, "r.html").stat().st_size
    torch = _fastest("-c", "import torch").seconds
    return [
        ("Sample, empty store", f"{first}, a report of {size / 1e6:.2f} MB"),
        ("Sample, warm store", f"{command}: {command.seconds / torch:.1f}× `import torch`"),
        ("The same through Python", f"{function}"),
        ("`--help`", f"{_fastest('-m', 'emmareport', 'build', '--help').seconds:.2f} s"),
    ]


def first_build() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        inputs = [DEEPLOC / "sequences.fasta", "-a", DEEPLOC / "features.csv"]
        build = python("-c", THROUGH_PYTHON, "-q", *inputs, "-o", f"{folder}/r.html")
    rest = build.seconds - json.loads(build.output)["embed"]
    return [
        ("DeepLoc, empty store, default models", f"{build}"),
        ("All but the language models", f"{rest:.1f} s: {rest / build.seconds:.1%}"),
        ("Seconds by stage", _stages(build)),
    ]


def scaling() -> Rows:
    rows = []
    for n in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            options = write_vectors(Path(folder), n, (WIDTH, WIDTH))
            build = python("-c", THROUGH_PYTHON, "-q", *options)
            size = Path(folder, "report.html").stat().st_size
        rows.append((f"{n:,} samples", f"{build}, {size / 1e6:.2f} MB; {_stages(build)}"))
    rates = python("-c", PRODUCT_RATES).output.split()
    for library, rate in zip(("NumPy", "oneDNN"), rates, strict=True):
        products = 2 * n**2 / float(rate)
        result = f"{products:.0f} s; the build takes {build.seconds / products:.2f}× that"
        rows.append((f"Two full products at {library}'s best rate", result))
    return rows
