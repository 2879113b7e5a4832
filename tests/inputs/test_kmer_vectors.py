from itertools import product

import numpy as np
import pytest

from emmareport.dataset import AMINO_ACIDS
from emmareport.messages import InputError
from tests.inputs.examples import VECTORS, delimited, notice

# NAN and INF are 3-mers, though Python reads them as numbers.
WORDS = ["NAN", "INF", "AAA", "YYY", "<unk>", "AXA", *(f"KL{letter}" for letter in "ACDEFGHI")]
ROWS = [[word, *map(float, vector)] for word, vector in zip(WORDS, VECTORS, strict=False)]
TABBED = delimited(ROWS, "\t")
FORMS = {
    "ProtVec": "".join(f'"{line}"\r\n' for line in TABBED.splitlines()),
    "ProtVec with a header": "words\td1\td2\td3\td4\td5\n" + TABBED,
    "word2vec": f"{len(ROWS)} 5\n" + delimited(ROWS, " ").replace("\n", " \n"),
    "numbered header": "kmer\t1\t2\t3\t4\t5\n" + TABBED,
    "commas": delimited(ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_3mer_table(load, form):
    dataset = load(kmers=FORMS[form])
    table = dataset.kmer_tables["x"]
    kmers = ["".join(letters) for letters in product(AMINO_ACIDS, repeat=3)]
    found = {kmers[row]: table.vectors[row].tolist() for row in np.flatnonzero(table.known)}
    assert table.k == 3
    assert found == {word: vector for word, *vector in ROWS if word not in ("<unk>", "AXA")}
    assert notice(dataset, "kmers_left_out").names == ("<unk>", "AXA")
    assert len(notice(dataset, "kmers_missing").names) == 8000 - 12
    assert len(dataset.notices) == 2
    assert dataset.files[-1].name == "kmers"


@pytest.mark.parametrize(("k", "dimensions"), [(1, 1), (1, 2), (2, 20)])
@pytest.mark.parametrize("first_line", ["header", "size"])
def test_a_whole_table_comes_back_in_order(load, k, dimensions, first_line):
    vectors = np.random.default_rng(k).normal(size=(20**k, dimensions)).astype(np.float32)
    kmers = map("".join, product(AMINO_ACIDS, repeat=k))
    rows = [[kmer.lower(), *vector] for kmer, vector in zip(kmers, vectors, strict=True)]
    first = ["kmer", *(f"d{i}" for i in range(dimensions))]
    text = delimited([first if first_line == "header" else vectors.shape, *rows[::-1]], "\t")
    table = load(kmers=text).kmer_tables["x"]
    assert (table.k, table.known.all()) == (k, True)
    np.testing.assert_array_equal(table.vectors, vectors)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["AAAA", 0.5, 0.25], ["AAAC", 0.5, 0.75]], "4-mers"),
        ([["P1", 0.5, 0.25], ["P2", 0.5, 0.75]], "expected a k-mer"),
        ([*ROWS, ["AAA", 1, 1, 1, 1, 1]], '"AAA" has two different vectors'),
        ([*ROWS, ["CCC", 1, 1, 1, 1, "nan"]], "NaN.*CCC"),
    ],
)
def test_bad_tables_are_refused(load, rows, message):
    with pytest.raises(InputError, match=message):
        load(kmers=rows)
