"""Whole builds on the public data sets and the example inputs."""

import json

import pytest

import emmareport
from tests.builds import Page, command, numbers

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "data/pla2g2/expected.json").read_text())


@pytest.fixture
def pla2g2(shared, tmp_path):
    folder = shared / "data/pla2g2"
    return {
        "annotations": folder / "features.csv",
        "embeddings": {name: folder / name for name in ("ProtT5", "ESMC")},
        "neighbors": 10,
        "output": tmp_path / "report.html",
    }


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
def test_pla2g2_figures(pla2g2, expected, metric):
    wanted = expected[metric]
    results = emmareport.build(**pla2g2, feature=[*wanted["knn_alignment"]], metric=metric)
    for feature, by_space in wanted["knn_alignment"].items():
        found = {name: score.mean for name, score in results.features[feature].scores.items()}
        assert found == pytest.approx(by_space, abs=2e-4)
    [pair] = results.pairs
    assert pair.spearman == pytest.approx(wanted["spearman"], abs=1e-4)
    assert pair.mean_overlap == pytest.approx(wanted["mean_overlap"], abs=2e-4)
    assert pair.n_low_overlap == wanted["n_low_overlap"]


def test_pla2g2_classes_intervals_and_geometry(pla2g2, expected):
    results = emmareport.build(**pla2g2, feature=["enzyme_class", "species"], group_by="group")
    cosine, enzyme = expected["cosine"], results.features["enzyme_class"]
    intervals = cosine["enzyme_class_grouped_by_group"]
    for name, score in enzyme.scores.items():
        assert score.by_class == pytest.approx(cosine["enzyme_class_by_class"][name], abs=1e-4)
        assert score.half_width == pytest.approx(intervals["half_width"][name], abs=1e-4)
        geometry = {
            key: vars(results.spaces[name].geometry)[key] for key in expected["geometry"][name]
        }
        assert geometry == pytest.approx(expected["geometry"][name], abs=1e-4)
    lead = enzyme.tests[0].comparison.lead
    assert lead.half_width == pytest.approx(intervals["difference_half_width"], abs=1e-4)
    assert results.features["species"].scores["ProtT5"].mixing == cosine["species_mixing_ProtT5"]
    assert results.pairs[0].linear_cka == pytest.approx(expected["linear_cka"], abs=1e-4)


def test_pla2g2_verdict(pla2g2, shared):
    emmareport.build(shared / "data/pla2g2/sequences.fasta", **pla2g2, feature="enzyme_class")
    text = Page(pla2g2["output"]).text
    findings = text[: text.index("Contents")]
    for phrase in (
        "ProtT5 and ESMC cannot be told apart on enzyme class: 84% and 82%",
        "ESMC comes first with Manhattan distance",
        "Plain sequence alignment (96%) does better than both",
        "bAncyB, bAnplB and bGagaB, which together account for 20%",  # 19.52% by scipy's pdist
    ):
        assert phrase in findings


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.mark.parametrize(
    ("name", "n_samples"),
    [("pla2g2", 446), ("dna_binding", 1068), ("deeploc", 2768), ("cb513", 511)],
)
def test_each_set_builds_from_its_files_alone(shared, store, tmp_path, name, n_samples):
    folder = shared / "data" / name
    files = [*folder.glob("*.fasta"), "-a", *folder.glob("*.csv")]
    result = command(*files, "-m", "aligngram", "-o", tmp_path / "r.html", "--store", store)
    assert result.exit_code == 0
    text = Page(tmp_path / "r.html").text
    assert f"{n_samples:,} proteins · Align-gram" in text
    assert all(("1AOII|1" in shown) == (name == "dna_binding") for shown in (text, result.stderr))


@pytest.fixture(scope="module")
def example(shared, store):
    def build(fasta="clean", table="clean"):
        files = shared / "inputs" / f"{fasta}.fasta", shared / "inputs" / f"{table}.csv"
        output = store.parent / "example.html"
        return emmareport.build(
            files[0], annotations=files[1], model="esm2-8m", store=store, output=output
        )

    return build


def test_twins_of_the_clean_example_give_its_numbers(example):
    clean = numbers(example())
    for files in ("uniprot-headers", "clean"), ("typed", "clean"), ("clean", "titled"):
        assert numbers(example(*files)) == clean


@pytest.mark.parametrize(
    ("files", "n_samples"),
    [
        (("rare-residues", "clean"), 24),
        (("empty-record", "clean"), 22),
        (("odd-ids", "odd-ids"), 24),
        (("excel-dates", "excel-dates"), 22),
        (("clean", "markup"), 24),
    ],
)
def test_the_other_examples_build(example, files, n_samples):
    assert example(*files).n_samples == n_samples
