"""A small clean data set, and ways to write it."""

import csv
import io

import numpy as np
import openpyxl

from emmareport.dataset import AMINO_ACIDS

N = 24
_random = np.random.default_rng(0)
IDS = [f"P{10000 + i}" for i in range(N)]
SEQUENCES = ["".join(_random.choice(list(AMINO_ACIDS), 30 + i)) for i in range(N)]
LABELS = ["Kinase", "Protéase", "Ion channel"] * (N // 3)
VECTORS = _random.normal(size=(N, 5)).astype(np.float32)
ROWS = [["id", "family"], *map(list, zip(IDS, LABELS, strict=True))]


def fasta(ids=IDS, sequences=SEQUENCES):
    return "".join(f">{name}\n{residues}\n" for name, residues in zip(ids, sequences, strict=True))


def delimited(rows=ROWS, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def columns(**cells):
    """Rows with the clean IDs and these columns."""
    return [["id", *cells], *map(list, zip(IDS, *cells.values(), strict=True))]


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def labels(dataset):
    return {f.name: [f.label(i) for i in range(len(dataset.ids))] for f in dataset.features}


def notice(dataset, kind):
    (found,) = [notice for notice in dataset.notices if notice.kind == kind]
    return found


def assert_clean(dataset):
    assert list(dataset.ids) == IDS
    assert list(dataset.sequences) == SEQUENCES
    assert list(labels(dataset).values()) == [LABELS]
