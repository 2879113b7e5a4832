import csv
import datetime
import gzip

import pytest

from emmareport.messages import InputError
from tests.inputs.examples import (
    IDS,
    LABELS,
    ROWS,
    SEQUENCES,
    assert_clean,
    columns,
    delimited,
    fasta,
    labels,
    notice,
    workbook,
)

BODY = ROWS[1:]
NUMBERED = [[number, *row] for number, row in enumerate(BODY, 1)]
PLAIN_NAMES = [["gene", "family"], *BODY]
FORMS = {
    "gzip": gzip.compress(delimited().encode()),
    "pipes": delimited(separator="|"),
    "spaces": delimited(separator=" ", quoting=csv.QUOTE_ALL),
    "padded": "".join(f'"{a}", "{b}"\n' for a, b in ROWS),
    "Excel's sep line": "sep=;\n" + delimited(separator=";"),
    "lines in quotes": delimited([[line] for line in delimited().splitlines()]),
    "title with a comma": "Table 2, all proteins\n" + delimited(),
    "title block": [["Exported by", "me"], [], *PLAIN_NAMES],
    "title that starts with an ID": [[f"{IDS[0]} and relatives"], *PLAIN_NAMES],
    "gap below the header": [PLAIN_NAMES[0], [], ["unknown", "Kinase"], *BODY],
    "footer": [*ROWS, [], ["Source: us"]],
    "margin": [["", *row, ""] for row in ROWS],
    "no header": BODY,
    "title and no header": [["All the proteins"], *BODY],
    "write.csv, IDs as row names": [["", "family"], *BODY],
    "write.csv, numbered": [["", *ROWS[0]], *NUMBERED],
    "write.table, IDs as row names": [["family"], *BODY],
    "write.table, numbered": [ROWS[0], *NUMBERED],
    "IDs last": [row[::-1] for row in PLAIN_NAMES],
    "concatenated": [*ROWS[:9], ROWS[0], *ROWS[9:]],
    "repeated rows": [*ROWS, BODY[0], [IDS[1], LABELS[1].upper()]],
    "repeated column": [[*row, row[1]] for row in ROWS],
    "workbook": workbook(data=[["Title"], [], *[[None, *row] for row in ROWS]]),
    "sheets": workbook(about=[["id", "the ID"], ["family", "its kind"]], data=ROWS, empty=[]),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_clean_result(load, form):
    dataset = load(table=FORMS[form])
    assert_clean(dataset)
    assert dataset.features[0].name == ("column 2" if "no header" in form else "family")


@pytest.mark.parametrize(
    ("form", "kind", "names"),
    [
        ("title block", "title_rows", ("Exported by me",)),
        ("footer", "unmatched", ("Source: us",)),
        ("no header", "no_header", ()),
        ("IDs last", "id_column", ("gene",)),
        ("concatenated", "repeated_header", ("10",)),
        ("repeated rows", "repeated_rows", tuple(IDS[:2])),
        ("repeated column", "repeated_columns", ("family",)),
        ("sheets", "sheets_left_out", ("about",)),
    ],
)
def test_what_was_skipped_is_named(load, form, kind, names):
    assert notice(load(table=FORMS[form]), kind).names == names


def test_without_known_ids_a_gap_below_the_header_loses_no_row(load):
    rows = [["gene", "family", "sequence"], [], *zip(IDS, LABELS, SEQUENCES, strict=True)]
    assert_clean(load(None, rows))


def test_workbook_cells_are_read_as_text(load):
    day = datetime.datetime(2024, 5, 6)
    rows = [["id", "flag", "day", "kind"]]
    rows += [[float(i + 7), i % 2 == 0, day, "#N/A" if i == 5 else LABELS[i]] for i in range(24)]
    table = workbook(data=rows, merge="D2:D4")
    dataset = load(fasta(range(7, 31)), table, feature=("flag", "day", "kind"))
    order = [dataset.ids.index(str(number)) for number in range(7, 13)]
    found = {name: [cells[i] for i in order] for name, cells in labels(dataset).items()}
    assert found["flag"][:2] == ["TRUE", "FALSE"]
    assert found["day"][0] == "2024-05-06"
    assert found["kind"] == ["Kinase"] * 4 + ["Protéase", ""]


def test_short_rows_and_rows_without_an_id_are_noticed(load):
    dataset = load(table=[ROWS[0], [IDS[0]], ["", "Kinase"], *BODY[1:]])
    assert labels(dataset)["family"] == ["", *LABELS[1:]]
    assert notice(dataset, "short_rows").names == ("2",)
    assert notice(dataset, "rows_without_id").names == ("line 3",)


def test_different_columns_of_one_name_are_told_apart(load):
    rows = columns(family=LABELS, Family=LABELS[::-1])
    assert labels(load(table=rows)) == {
        "family (column 2)": LABELS,
        "Family (column 3)": LABELS[::-1],
    }
    with pytest.raises(InputError, match=r'no column "family".*family \(column 2\)'):
        load(table=rows, feature=("family",))


def test_row_numbers_do_not_pass_for_numeric_ids(load):
    numbered = fasta(range(1, 25))
    rows = [["", "id", "family"], *([i + 1, 24 - i, LABELS[i]] for i in range(24))]
    rows[1][1] = 99  # so that the row numbers match better than the IDs
    dataset = load(numbered, rows)
    assert dataset.features[0].label(dataset.ids.index("1")) == LABELS[23]

    rows[0][1] = "gene"
    with pytest.raises(InputError, match="--id-column"):
        load(numbered, rows)
    assert len(load(numbered, rows, id_column=" GENE ").ids) == 23
    with pytest.raises(InputError, match='either "column 1" or "id"'):
        load(numbered, FORMS["write.csv, numbered"])


def test_a_column_of_partners_is_not_the_id_column(load):
    rows = [["partner", "id", "family"], *zip(IDS[::-1], IDS, LABELS, strict=True)]
    assert_clean(load(table=rows))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([*ROWS, [IDS[0], "Other"]], r'"P10000".*"family" \(lines 2 and 26'),
        (delimited().replace("Ion channel", "Ion, channel"), "line 4: the row has 3 cells"),
        ("id,mass\n" + "".join(f"{name},1,5\n" for name in IDS), "line 2: the row has 3 cells"),
        (delimited().replace("P10001,", 'P10001,"'), "line 3: a quote"),
        (ROWS[:1], "a header and no rows"),
        (",,\n\n", "empty"),
        (workbook(data=ROWS)[:-200], "cannot be read as an xlsx"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_tables_are_refused_with_their_place(load, table, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        load(table=table)
