"""Data on which a careless report would be confidently wrong."""

import numpy as np
import pytest

import emmareport
from tests.analysis.proteins import random_protein
from tests.builds import build, clusters

FAST = ("maps", "probe", "robustness", "aligngram")
SORTED = np.array(["neg"] * 240 + ["pos"] * 60)


def feature(folder, columns, spaces, sequences=None, **options):
    options = {"feature": "f", "skip": FAST} | options
    results, page = build(folder, columns, spaces, sequences, **options)
    return results.features["f"], page


def test_random_peptides_gain_nothing_from_ids_sorted_by_class(tmp_path):
    random = np.random.default_rng(0)
    peptides = [random_protein(random, 9) for _ in SORTED]
    found, _ = feature(tmp_path, {"f": SORTED}, {}, peptides, model="kmers")
    assert found.verdict.outcome == "no_evidence"
    assert found.scores["kmers"].mean == pytest.approx(0.68, abs=0.03)


def test_many_copies_of_a_sequence_favour_no_method(tmp_path):
    random = np.random.default_rng(0)
    sequences = [random_protein(random, 40) for _ in range(6)] * 50
    found, _ = feature(tmp_path, {"f": SORTED}, {}, sequences, model="composition", neighbors=10)
    assert found.scores["smith-waterman"].mean == found.scores["composition"].mean
    assert found.scores["composition"].mean == pytest.approx(0.68, abs=0.05)


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
@pytest.mark.parametrize("kind", ["equidistant", "placeholders"])
def test_tied_vectors_gain_nothing_from_ids_sorted_by_class(tmp_path, kind, metric):
    vectors = np.eye(300) if kind == "equidistant" else clusters(SORTED, 0)
    if kind == "placeholders":
        vectors[::2] = 1
    found, _ = feature(tmp_path, {"f": SORTED}, {"a": vectors}, metric=metric)
    assert not found.verdict.informative
    assert found.scores["a"].mean == pytest.approx(0.68, abs=0.04)


def test_a_label_among_the_descriptors_is_not_a_dimension(tmp_path):
    table, noise = tmp_path / "t.csv", np.random.default_rng(0).normal(size=(200, 3))
    rows = [f"S{i},{i % 2 * 5},{a},{b},{c}" for i, (a, b, c) in enumerate(noise)]
    table.write_text("\n".join(["id,Label,charge,helix,sheet", *rows]))
    options = {"annotations": table, "embeddings": {"a": table}, "output": tmp_path / "r.html"}
    with pytest.raises(emmareport.InputError, match="--feature"):
        emmareport.build(**options)
    results = emmareport.build(**options, feature="label", skip=FAST, quiet=True)
    assert results.spaces["a"].dimensions == 3
    assert not results.features["Label"].verdict.informative
    assert any(notice.names == ("Label",) for notice in results.notices)


def test_suggestions_for_a_new_family_do_not_borrow_the_accuracy_of_relatives(tmp_path):
    families = np.arange(600) // 15
    labels = np.random.default_rng(0).choice(list("wxyz"), 40)[families]
    labels[0], labels[families >= 30] = "", ""
    columns, spaces = {"f": labels, "family": families}, {"a": clusters(families, 9)}
    found, _ = feature(tmp_path, columns, spaces, group_by="family", neighbors=10)
    accuracy = {suggestion.id: suggestion.accuracy for suggestion in found.suggestions}
    assert accuracy.pop("S0000") == 1
    assert max(value or 0 for value in accuracy.values()) < 0.6


def test_a_model_that_only_recognises_families_is_not_crowned(tmp_path):
    families = np.arange(720) // 12
    labels = np.array(list("xyz"))[families % 3]
    spaces = {"memory": clusters(families, 9), "general": clusters(labels, 0.7)}
    columns = {"f": labels, "family": families}
    found, page = feature(tmp_path, columns, spaces, group_by="family", neighbors=10)
    assert found.verdict.headline == "Beyond close relatives, shown only for general"
    assert found.verdict.text.startswith("memory scores highest")
    assert "general is ahead of memory" in page.text


def test_a_signal_hidden_by_relatives_is_not_quoted_by_its_plain_score(tmp_path):
    families, labels = np.arange(200) // 4, np.tile(["wild", "wild", "mutant", "mutant"], 50)
    vectors = clusters(families, 10, width=400) / 10
    vectors[:, 0] += 12 * (labels == "mutant")
    columns = {"f": labels, "family": families}
    found, _ = feature(tmp_path, columns, {"a": vectors}, group_by="family", neighbors=3)
    assert found.scores["a"].mean < found.chance
    assert "Close relatives hide the signal" in found.verdict.text


@pytest.mark.parametrize("blank", [True, False])
def test_copies_are_not_passed_off_as_unrelated_by_a_group_column(tmp_path, blank):
    random = np.random.default_rng(0)
    sequences = np.repeat([random_protein(random, 60) for _ in range(20)], 10).tolist()
    strains = [f"s{i % 10}" if not blank else "one" * (i < 10) for i in range(200)]
    columns = {"f": random.choice(["x", "y"], 20).repeat(10), "strain": strains}
    options = {"model": "composition", "group_by": "strain", "neighbors": 5}
    found, page = feature(tmp_path, columns, {}, sequences, **options)
    assert found.n_families == (20 if blank else 10)
    assert ("an identical copy in another" in page.text) != blank


def test_as_many_neighbours_as_labels_is_too_little_data(tmp_path):
    labels = np.array(["x"] * 12 + ["y"] * 12 + [""] * 76)
    found, _ = feature(tmp_path, {"f": labels}, {"a": clusters(labels, 9)}, neighbors=30)
    assert found.verdict.outcome == "too_little_data"
    assert "fewer neighbours" in found.verdict.text


def test_a_model_at_chance_is_named_and_has_no_vote(tmp_path):
    truth = np.repeat(["x", "y", "z"], 40)
    labels = truth.copy()
    labels[[1, 50, 90]] = ["y", "z", "x"]
    spaces = {"good": clusters(truth, 9), "noise": clusters(truth, 0, 1)}
    found, _ = feature(tmp_path, {"f": labels}, spaces)
    assert sorted(found.suspect_labels) == ["S0001", "S0050", "S0090"]
    assert "no evidence that noise captures it" in found.verdict.text


def test_a_perfect_space_for_several_labels_is_not_weak(tmp_path):
    members = np.random.default_rng(0).random((300, 200)).argsort(axis=1) < 8
    cells = [";".join(f"t{term}" for term in np.flatnonzero(row)) for row in members]
    found, _ = feature(tmp_path, {"f": cells}, {"a": members * 1.0}, multi="f")
    assert found.verdict.headline == "a captures it"


def test_mixing_below_chance_is_not_called_mixing(tmp_path):
    labels = np.repeat(["x", "y"], 60)
    _, page = feature(tmp_path, {"f": labels}, {"a": clusters(labels, 0.5)})
    assert "no class has more neighbours from another than chance" in page.text


def test_vectors_cannot_take_the_name_of_the_alignment(tmp_path):
    with pytest.raises(emmareport.InputError, match="my-smith-waterman"):
        feature(tmp_path, {"f": SORTED}, {"smith-waterman": clusters(SORTED, 1)})
