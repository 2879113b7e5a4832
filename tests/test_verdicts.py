"""What a whole build concludes, and that it stays true when the data degenerate."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from tests.builds import build, clusters, proteins

CLASSES = np.array(["alpha", "beta", "gamma"]).repeat(30)
GOOD, OTHER, WEAK = clusters(CLASSES, 0.8), clusters(CLASSES, 0.8, 1), clusters(CLASSES, 0.2, 2)
FAST = ("maps", "probe")


def verdict(folder, labels, spaces, columns=None, **options):
    options = {"feature": "f", "skip": FAST} | options
    results, page = build(folder, {"f": labels} | (columns or {}), spaces, **options)
    found = results.features["f"].verdict
    assert found.text in page.text
    return found


def test_a_clear_winner(tmp_path):
    found = verdict(tmp_path, CLASSES, {"weak": WEAK, "good": GOOD})
    assert (found.informative, found.leaders, found.stable) == (True, ("good",), True)
    assert found.text.startswith("good captures f best")


def test_no_evidence_gives_an_upper_bound(tmp_path):
    found = verdict(tmp_path, np.tile(["x", "y"], 45), {"a": GOOD, "b": OTHER})
    assert not found.informative
    assert "no evidence" in found.text
    assert "at most" in found.text


def test_only_through_relatives(tmp_path):
    families = np.arange(200) // 10
    labels = np.where(families % 2, "x", "y")
    spaces, columns = {"a": clusters(families, 5)}, {"family": families}
    found = verdict(tmp_path, labels, spaces, columns, group_by="family", neighbors=5)
    assert not found.informative
    assert "only through close relatives" in found.text


def test_a_lead_that_depends_on_the_metric_is_not_stable(tmp_path):
    lengths = np.repeat([1, 10, 100], 30)[:, None].astype(np.float32)
    radial = (clusters(CLASSES, 0, 3) * 0.1 + 1) * lengths
    found = verdict(tmp_path, CLASSES, {"radial": radial, "angular": clusters(CLASSES, 0.5)})
    assert (found.leaders, found.stable) == (("angular",), False)
    assert "radial comes first with Euclidean distance" in found.text


def test_a_baseline_does_better(tmp_path):
    skip = (*FAST, "aligngram")
    found = verdict(tmp_path, CLASSES, {"weak": WEAK}, sequences=proteins(CLASSES), skip=skip)
    assert "smith-waterman" in found.better_baselines
    assert "Plain sequence alignment (100%) does better than weak" in found.text


@pytest.mark.parametrize(
    ("labels", "spaces", "sentence"),
    [
        (["x"] * 90, {"a": GOOD, "b": OTHER}, "Every labelled sample has the same f"),
        ([f"c{i}" for i in range(90)], {"a": GOOD, "b": OTHER}, "No two samples have the same f"),
        (["x", "x", "y"], {"a": GOOD[:3], "b": OTHER[:3]}, "only 3 samples have a label"),
        (["x"] + [""] * 89, {"a": GOOD}, "fewer than two samples"),
        (CLASSES, {"a": GOOD, "b": GOOD}, "a and b cannot be told apart"),
        (CLASSES, {"a": np.ones((90, 3)), "b": np.ones((90, 1))}, "form only 1 family"),
        (CLASSES, {"a": GOOD, "b": np.ones((90, 3))}, "a captures f best"),
        (CLASSES, {"a": GOOD * np.float32(1e30), "b": GOOD * 1e-30}, "cannot be told apart"),
    ],
)
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_degenerate_data_get_a_true_sentence(tmp_path, labels, spaces, sentence, metric):
    assert sentence in verdict(tmp_path, labels, spaces, skip=(), metric=metric).text


def test_one_family(tmp_path):
    spaces, columns = {"a": GOOD, "b": WEAK}, {"family": ["same"] * 90}
    found = verdict(tmp_path, CLASSES, spaces, columns, group_by="family", skip=())
    assert (found.outcome, found.leaders) == ("too_little_data", ("a", "b"))


def test_a_constant_space_is_named_and_not_informative(tmp_path):
    columns = {"f": ["x"] * 160 + ["y"] * 40, "family": range(200)}
    results, page = build(tmp_path, columns, {"a": np.ones((200, 3))}, group_by="family")
    assert results.features["f"].verdict.outcome == "no_evidence"
    assert "200 samples have the same vector in a" in page.text


def test_unlabelled_samples_change_no_score_and_get_suggestions(tmp_path):
    vectors, kept = clusters(CLASSES, 1.5), np.arange(90) % 6 > 0
    options = {"neighbors": 7, "skip": FAST}
    whole, _ = build(tmp_path, {"f": np.where(kept, CLASSES, "")}, {"a": vectors}, **options)
    part, _ = build(tmp_path, {"f": CLASSES[kept]}, {"a": vectors[kept]}, **options)
    with_them, without = (found.features["f"].scores["a"] for found in (whole, part))
    assert replace(with_them, separation=None) == replace(without, separation=None)
    suggestions = whole.features["f"].suggestions
    assert len(suggestions) == 15
    voter = KNeighborsClassifier(7, metric="cosine").fit(vectors[kept], CLASSES[kept])
    rows = [int(s.id[1:]) for s in suggestions]
    assert [s.suggested for s in suggestions] == voter.predict(vectors[rows]).tolist()
    sure = voter.predict_proba(None).max(axis=1) >= 0.9
    assert suggestions[0].accuracy == (voter.predict(None) == CLASSES[kept])[sure].mean()


def test_a_swapped_label_is_listed_only_if_the_sequences_agree(tmp_path):
    labels, sequences = CLASSES.copy(), proteins(CLASSES)
    labels[[3, 4]] = "beta"
    sequences[4] = sequences[40][1:]  # its vector is misplaced, and its label is right
    spaces = {"a": clusters(CLASSES, 5)}
    results, page = build(tmp_path, {"f": labels}, spaces, sequences, skip=(*FAST, "aligngram"))
    assert results.features["f"].suspect_labels == ("S0003",)
    assert "S0003 beta alpha" in page.text


def test_numeric_and_multi_label_features(tmp_path):
    columns = {
        "mass": GOOD[:, 0].round(3),
        "terms": [f"{c}; t{i % 2}" for i, c in enumerate(CLASSES)],
    }
    results, _ = build(tmp_path, columns, {"a": GOOD, "b": WEAK}, multi="terms")
    mass, terms = results.features["mass"], results.features["terms"]
    assert (len(mass.classes), mass.verdict.leaders) == (4, ("a",))
    assert mass.scores["a"].probe > 0.9
    assert (len(terms.classes), terms.verdict.leaders) == (5, ("a",))
