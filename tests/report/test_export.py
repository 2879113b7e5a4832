import csv
import email
import email.policy
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
import zarr
from markdown_it import MarkdownIt

import emmareport
from tests.builds import MARKUP, Page, build, clusters, numbers, write_inputs

LABELS = list(MARKUP) * 12
SPACES = {"A/B": clusters(LABELS, 0.8), "=x<y>": clusters(LABELS, 0.4, 1)}
TITLE = "Résumé <i>one</i>\nBcc: someone@example.org"
QUICK = {"skip": ["maps", "probe", "robustness"], "quiet": True}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    outputs = {"export": folder / "export", "eml": folder / "draft.eml", "title": TITLE}
    return folder, *build(folder, {"@f": LABELS}, SPACES, **outputs)


def test_results_json_is_what_python_returns(built):
    folder, results, _ = built
    written, returned = json.loads((folder / "export/results.json").read_text()), results.to_dict()
    assert written | {"run": None} == returned | {"run": None}


def test_spaces_open_with_plain_zarr_and_come_back_unchanged(built, tmp_path):
    folder, results, _ = built
    paths = {}
    for path in (folder / "export/spaces").iterdir():
        group = zarr.open_group(path, mode="r")
        paths[group.attrs["name"]] = path
        assert tuple(group["ids"][:]) == results.dataset.ids
        np.testing.assert_array_equal(group["embeddings"][:], SPACES[group.attrs["name"]])
    embeddings, table = {name: paths[name] for name in SPACES}, folder / "table.csv"
    again = emmareport.build(annotations=table, embeddings=embeddings, output=tmp_path / "r.html")
    assert all(numbers(again)[key] == numbers(results)[key] for key in ("features", "pairs"))


def test_labels_stay_text_in_the_page(built):
    *_, page = built
    assert all(text in page.text for text in (*MARKUP, *SPACES, "<i>one</i> Bcc:"))
    assert not page.tags & {"script", "y", "link", "iframe", "form"}


def test_labels_stay_text_in_the_figures(built):
    figures = built[0] / "export/figures"
    texts = set(ElementTree.parse(next(figures.glob("*-maps-of-*.svg"))).getroot().itertext())
    assert set(MARKUP) <= texts
    assert {path.stem for path in figures.glob("*.svg")} == {p.stem for p in figures.glob("*.pdf")}


def test_labels_stay_text_in_markdown(built, tmp_path):
    folder, results, _ = built
    markdown = (folder / "export/summary.md").read_text(encoding="utf-8")
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    (tmp_path / "summary.html").write_text(f"<body>{html}", encoding="utf-8")
    page = Page(tmp_path / "summary.html")
    assert page.tags == {"body", "h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(
        t in page.text for t in (" ".join(TITLE.split()), results.features["@f"].verdict.text)
    )


def test_labels_stay_text_in_spreadsheets(built):
    folder, results, _ = built
    with (folder / "export/samples.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["'@f"] for row in rows[:4]] == [MARKUP[0], "'=1+1", *MARKUP[2:]]
    mean = np.mean([float(row["score:@f:A/B"]) for row in rows])
    assert mean == pytest.approx(results.features["@f"].scores["A/B"].mean)
    workbook = openpyxl.load_workbook(folder / "export/tables.xlsx")
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert set(MARKUP) <= {cell.value for cell in cells}


def test_the_draft_email(built):
    folder, results, page = built
    message = email.message_from_bytes(
        (folder / "draft.eml").read_bytes(), policy=email.policy.default
    )
    assert message["Subject"] == TITLE.replace("\n", " ")
    assert not {"Bcc", "To", "From"} & set(message.keys())
    assert results.features["@f"].verdict.text in message.get_body(["plain"]).get_content()
    [attachment] = message.iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("report.html", page.html)


def test_a_second_export_removes_our_stale_files_and_no_others(built, tmp_path):
    export = shutil.copytree(built[0] / "export", tmp_path / "export")
    theirs = {"notes.txt", "figures/mine.svg", "spaces/mine.zarr/zarr.json"}
    for name in theirs:
        (export / name).parent.mkdir(exist_ok=True)
        (export / name).write_text("mine")
    options = write_inputs(tmp_path, {}, {"new": SPACES["A/B"]}) | QUICK
    for folder in export, tmp_path / "fresh":
        emmareport.build(**options, export=folder)
    reused, fresh = (
        {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
        for folder in (export, tmp_path / "fresh")
    )
    assert reused == fresh | theirs | {"spaces/mine.zarr", "figures"}
    assert {(export / name).read_text() for name in theirs} == {"mine"}


def test_an_export_never_overwrites_a_file_that_it_did_not_write(tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    with pytest.raises(emmareport.InputError, match="no earlier export wrote"):
        emmareport.build(**write_inputs(tmp_path, {}, SPACES), export=tmp_path)
    assert (tmp_path / "samples.csv").read_text() == "mine"
