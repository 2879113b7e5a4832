import gzip
import re
import textwrap

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from emmareport.messages import InputError
from tests.inputs.examples import (
    IDS,
    LABELS,
    ROWS,
    SEQUENCES,
    VECTORS,
    columns,
    delimited,
    fasta,
    labels,
    workbook,
)
from tests.inputs.test_vectors import LAYOUTS

MASSES = [10.5 + (7 * i) % 24 for i in range(24)]
ORDERS = st.permutations(range(24))
SAVING = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([bytes, gzip.compress]),
)


def save(text, how):
    encoding, line_end, pack = how
    return pack(text.replace("\n", line_end).encode(encoding))


@given(
    orders=st.tuples(ORDERS, ORDERS, ORDERS),
    column_order=st.permutations(range(3)),
    width=st.integers(1, 80),
    case=st.sampled_from([str, str.lower, str.upper, str.title]),
    separator=st.sampled_from(",;\t"),
    above=st.lists(
        st.sampled_from([[], ["", "", ""], ["Table 1"], ["a, b; c", "", ""]]), max_size=4
    ),
    gap=st.integers(0, 24),
    saving=st.tuples(SAVING, SAVING, SAVING),
)
def test_how_files_are_saved_changes_no_number(
    load, orders, column_order, width, case, separator, above, gap, saving
):
    records = fasta(
        [f"{IDS[i]} protéine" for i in orders[0]],
        [textwrap.fill(case(SEQUENCES[i]), width) for i in orders[0]],
    )
    header, *body = columns(family=LABELS, mass=MASSES)
    rows = [
        [case(str(row[c])) for c in column_order] for row in (header, *(body[i] for i in orders[1]))
    ]
    rows.insert(gap, [""] * 3)
    vectors = [[IDS[i], *VECTORS[i]] for i in orders[2]]
    texts = (records, delimited(above + rows, separator), delimited(vectors, separator))

    dataset = load(*map(save, texts, saving))

    assert [name.upper() for name in dataset.ids] == IDS
    assert list(dataset.sequences) == SEQUENCES
    np.testing.assert_array_equal(dataset.vectors["x"], VECTORS)
    features = {feature.name.lower(): feature for feature in dataset.features}
    assert features["family"].codes.tolist() == [1, 2, 0] * 8
    assert features["mass"].values.tolist() == MASSES


@given(ORDERS)
def test_tied_spellings_and_repeated_rows_do_not_depend_on_order(load, order):
    header, *body = columns(family=["kinase", "KINASE", "lyase", "Lyase"] * 6)
    body[23] = [IDS[0], "Kinase"]
    expected = load(table=[header, *body])
    shuffled = load(table=[header, *(body[i] for i in order)])
    assert (labels(shuffled), shuffled.notices) == (labels(expected), expected.notices)


@given(st.lists(st.text("éÉµαβ–°±中Жüß’Å1a", min_size=1, max_size=2), min_size=3, max_size=3))
def test_utf8_labels_are_never_garbled(load, names):
    cells = [f"{name}{index}" for index, name in enumerate(names)] * 8
    assert labels(load(table=columns(family=cells))) == {"family": cells}


@st.composite
def damaged(draw, *originals):
    data = draw(st.sampled_from([o.encode() if isinstance(o, str) else o for o in originals]))
    patches = st.binary(max_size=4) | st.text('>\n\t,;"|. -*#01eA', max_size=6).map(str.encode)
    for _ in range(draw(st.integers(1, 4))):
        start, patch = draw(st.integers(0, len(data))), draw(patches)
        data = data[:start] + patch + data[start + draw(st.sampled_from([len(patch), 0, 40])) :]
    return data


CELLS = st.sampled_from(["", " ", "id", "sequence", "1", "0", "1,5", "NA", "#N/A", "MKV", *IDS[:3]])
ANYTHING = st.binary() | st.text().map(str.encode) | st.lists(st.lists(CELLS, max_size=4))
TABLE = delimited(columns(family=LABELS, mass=MASSES, sequence=SEQUENCES))
TEXT_LAYOUTS = [content for content in LAYOUTS.values() if isinstance(content, str)]
FILES = st.one_of(
    st.fixed_dictionaries({"sequences": ANYTHING | damaged(fasta())}),
    st.fixed_dictionaries(
        {"table": ANYTHING | damaged(TABLE, workbook(data=ROWS))}, optional={"sequences": st.none()}
    ),
    st.fixed_dictionaries(
        {"vectors": ANYTHING | damaged(*TEXT_LAYOUTS, LAYOUTS["matrix"], LAYOUTS["npz"])},
        optional={"sequences": st.none(), "table": st.none()},
    ),
    st.fixed_dictionaries({"kmers": ANYTHING | damaged("kmer\ta\tb\nA\t0.5\t1\nC\t2\t0.25\n")}),
)


@settings(max_examples=500)
@example({"table": [["id"], ["id"]]})
@given(FILES)
def test_any_bytes_give_a_sound_dataset_or_an_input_error(load, files):
    try:
        dataset = load(**files)
    except InputError as error:
        assert re.search(r"s\.fasta|t\.csv|vectors|kmers", str(error))
        return
    assert list(dataset.ids) == sorted(set(dataset.ids))
    assert len(dataset.ids) >= 3
    assert all(re.fullmatch("[A-Z]+", sequence) for sequence in dataset.sequences or ())
    assert all(feature.class_sizes.all() for feature in dataset.features)
    for vectors in dataset.vectors.values():
        assert len(vectors) == len(dataset.ids)
        assert np.isfinite(vectors).all()
