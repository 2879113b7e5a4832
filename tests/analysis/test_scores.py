"""Scores, chance and the jackknife, against their definitions written as plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from scipy.stats.contingency import association, crosstab

from emmareport.analysis.confounding import associations
from emmareport.analysis.correlation import signed_rank, spearman
from emmareport.analysis.jackknife import Estimate, holm
from emmareport.analysis.knn_scores import closest_other_classes, score_links
from emmareport.analysis.labels import Labels
from emmareport.dataset import Feature


def example(seed, multi):
    random, n = np.random.default_rng(seed), 40
    members = np.eye(4)[np.arange(n) % 4] > 0
    if multi:
        members |= random.random((n, 4)) < 0.3
    members[4:][random.random(n - 4) < 0.15] = False
    kind = "multi" if multi else "categorical"
    feature = Feature("f", kind, tuple("abcd"), csr_array(members.astype(float)))
    labels = Labels(feature, random.integers(15, size=n))
    neighbors = np.array(
        [random.permutation(np.setdiff1d(labels.rows, r))[:5] for r in labels.rows]
    )
    return labels, members, neighbors.astype(np.int32)


def assert_jackknifes(estimate, links, members, families):
    def mean(pairs):
        return np.mean(
            [(members[a] & members[b]).sum() / (members[a] | members[b]).sum() for a, b in pairs]
        )

    replicates = [
        mean([(a, b) for a, b in links if family not in (families[a], families[b])])
        for family in np.unique(families[members.any(axis=1)])
    ]
    n = len(replicates)
    assert estimate.value == pytest.approx(mean(links))
    np.testing.assert_allclose(estimate.replicates, replicates, atol=1e-6)
    half_width = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * np.var(replicates))
    assert estimate.half_width == pytest.approx(half_width, abs=1e-6)


@given(st.integers(0, 999), st.booleans())
def test_scores_and_mixing(seed, multi):
    labels, members, neighbors = example(seed, multi)
    links = [(a, b) for a, row in zip(labels.rows, neighbors, strict=True) for b in row]
    scores = score_links(neighbors, labels)
    assert_jackknifes(scores.mean, links, members, labels.all_families)
    mixing = sum(np.outer(members[a], members[b]).astype(int) for a, b in links)
    np.testing.assert_array_equal(scores.mixing.toarray(), mixing)
    np.testing.assert_allclose(scores.by_class, mixing.diagonal() / (5 * members.sum(axis=0)))
    np.fill_diagonal(mixing, 0)
    assert closest_other_classes(scores.mixing) == dict(enumerate(mixing.argmax(axis=1)))


@pytest.mark.parametrize("multi", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_chance_with_and_without_relatives(seed, multi):
    labels, members, _ = example(seed, multi)
    families = labels.all_families
    pairs = [(a, b) for a in labels.rows for b in labels.rows if a != b]
    assert_jackknifes(labels.chance.overall, pairs, members, families)
    strangers = [(a, b) for a, b in pairs if families[a] != families[b]]
    assert_jackknifes(labels.chance_between_families.overall, strangers, members, families)


def test_with_one_sample_a_family_the_jackknife_is_students_t_test():
    values = np.random.default_rng(0).normal(0.4, size=20)
    estimate = Estimate.ratio(values.sum(), 20, values, np.ones(20))
    assert estimate.p_value == pytest.approx(stats.ttest_1samp(values, 0).pvalue)


def test_holm():
    adjusted = holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.005, "e": 0.9})
    assert adjusted == pytest.approx({"d": 0.025, "b": 0.04, "c": 0.09, "a": 0.09, "e": 0.9})


def test_rank_statistics_match_scipy_with_ties():
    a, b = np.random.default_rng(0).integers(11, size=(2, 200)) / 10
    assert spearman(a, b) == pytest.approx(stats.spearmanr(a, b).statistic)
    differences = (a - b).round(6)
    p, effect = signed_rank(a - b)
    assert p == pytest.approx(stats.wilcoxon(differences, method="approx").pvalue)
    positive, n = stats.wilcoxon(differences, alternative="greater").statistic, (a != b).sum()
    assert effect == pytest.approx(4 * positive / (n * (n + 1)) - 1)


def test_cramers_v_matches_scipy_and_flags_only_tied_features():
    random = np.random.default_rng(0)
    a, c = random.integers(4, size=(2, 300))
    b = np.where(random.random(300) < 0.8, a, random.integers(4, size=300))
    features = [
        Feature.from_codes(n, tuple("wxyz"), x) for n, x in {"a": a, "b": b, "c": c}.items()
    ]
    found = associations(features)
    assert [(f.features, f.confounded) for f in found[:1]] == [(("a", "b"), True)]
    assert not any(f.confounded for f in found[1:])
    assert found[0].cramers_v == pytest.approx(association(crosstab(a, b).count))
