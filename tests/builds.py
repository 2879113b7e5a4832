"""Small inputs for whole builds, and ways to read what a build wrote."""

import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
from click.testing import CliRunner

import emmareport
from emmareport.cli import main
from tests.analysis.proteins import mutate, random_protein

MARKUP = ("<b>bold</b> & co", "=1+1", "_a$b_$c", "|x| [y](z) `q`")


def clusters(classes, signal, seed=0, width=12):
    """Vectors around one centre per class."""
    random, codes = np.random.default_rng(seed), np.unique(classes, return_inverse=True)[1]
    centres = signal * random.standard_normal((codes.max() + 1, width))
    return (centres[codes] + random.standard_normal((len(codes), width))).astype(np.float32)


def proteins(classes, seed=0):
    """Distant relatives of one ancestor per class."""
    random = np.random.default_rng(seed)
    ancestors = {name: random_protein(random, 60 + 5 * len(name)) for name in sorted(set(classes))}
    return [mutate(random, ancestors[name], 0.3, indels=2) for name in classes]


def write_inputs(folder, columns, spaces, sequences=None, ids=None):
    """Return the options that build on them."""
    n = len(sequences or next(iter(spaces.values())))
    ids = ids or [f"S{row:04}" for row in range(n)]
    folder.mkdir(parents=True, exist_ok=True)
    options = {"output": folder / "report.html", "embeddings": {}}
    for number, (name, vectors) in enumerate(spaces.items()):
        options["embeddings"][name] = folder / f"space{number}.npz"
        np.savez(options["embeddings"][name], ids=ids, embeddings=vectors)
    if columns:
        options["annotations"] = folder / "table.csv"
        with options["annotations"].open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [("id", *columns), *zip(ids, *columns.values(), strict=True)]
            )
    if sequences:
        options["sequences"] = folder / "sequences.fasta"
        records = (f">{id}\n{sequence}\n" for id, sequence in zip(ids, sequences, strict=True))
        options["sequences"].write_text("".join(records), encoding="utf-8")
    return options


def build(folder, columns, spaces, sequences=None, ids=None, **options):
    """The results and the page, both checked for numbers that are not numbers."""
    options = write_inputs(folder, columns, spaces, sequences, ids) | options
    results = emmareport.build(**options, quiet=True)
    json.dumps(results.to_dict(), allow_nan=False)
    page = Page(options["output"])
    assert not re.search(r"\b(nan|inf|None)\b(?! of these| are listed)", page.text)
    return results, page


def command(*arguments):
    return CliRunner().invoke(main, ["build", *map(str, arguments)], catch_exceptions=False)


def numbers(results):
    """What must not depend on how the inputs were saved."""
    found = results.to_dict()
    return {key: found[key] for key in found.keys() - {"run", "notices", "provenance"}}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.ids, self._pieces = set(), set(), []
        self.html = path.read_text(encoding="utf-8")
        self.feed(self.html[self.html.index("<body") :])
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self._pieces.append(data)


def write_crowded(folder):
    """Six spaces, eight features, 200 classes, very long names and non-Latin labels."""
    random, n = np.random.default_rng(0), 1200
    long = "Mitochondrial_inner_membrane_translocase_subunit_associated_" * 2
    vocabularies = {
        "family": [f"PF{code:05} {long[: code % 70]}" for code in range(200)],
        "局在": ["細胞核", "細胞質", "ミトコンドリア", "미토콘드리아 내막"],
        f"A very long column name that goes on {long}": [f"{long}{code}" for code in range(5)],
        "вид": ["Мышь домовая", "Ὅμηρος", "فأر المنزل", "עכבר", "🐭 mouse"],
        "markup": MARKUP,
        "yes or no": ["yes", "no"],
    }
    codes = {name: random.integers(len(words), size=n) for name, words in vocabularies.items()}
    columns = {name: [vocabularies[name][code] for code in found] for name, found in codes.items()}
    columns["mass"] = (codes["局在"] * 10 + random.normal(50, 8, n)).round(2)
    columns["terms"] = [
        f"GO:{a};GO:{b + 7}" for a, b in zip(*list(codes.values())[3:5], strict=True)
    ]
    names = ["ProtT5", "ESMC", f"my_{long}", "模型一", "<i>x</i>", "ankh@12"]
    spaces = {
        name: sum(clusters(c, random.random(), random.integers(999), 48) for c in codes.values())
        for name in names
    }
    ids = [f"tr|A0A{row:06}|{long[: row % 60]}" for row in range(n)]
    options = write_inputs(folder, columns, spaces, ids=ids)
    return options | {"feature": list(columns), "multi": "terms", "title": f"{long}\n蛋白质"}
