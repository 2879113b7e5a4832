"""Comparisons of two spaces, and the geometry of one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from emmareport.analysis import geometry, global_distances
from emmareport.analysis.distances import prepare
from emmareport.analysis.overlap import neighbor_overlap
from emmareport.analysis.panel import Panel, mantel_p, separation
from emmareport.dataset import Feature
from tests.analysis.test_search import METRICS, brute_force, nearest


def related_spaces(n, seed=0, widths=(20, 30)):
    random = np.random.default_rng(seed)
    latent = random.standard_normal((n, 8)) * 0.8 ** np.arange(8)
    spaces = (latent @ random.standard_normal((8, w)) + 0.3 * random.random((n, w)) for w in widths)
    return [(space + 2).astype(np.float32) for space in spaces]


def compare(a, b, metric):
    spaces = {"a": prepare(a, metric), "b": prepare(b, metric)}
    return global_distances.compare_distances(spaces)["a", "b"]


def panel(vectors):
    return Panel(np.arange(len(vectors)), squareform(pdist(vectors)).astype(np.float32))


@pytest.mark.parametrize("metric", METRICS)
def test_spearman_and_drivers_match_scipy(metric, monkeypatch):
    monkeypatch.setattr(global_distances, "_TILE", 256)
    monkeypatch.setattr(global_distances, "_PILOT_SAMPLES", 200)
    a, b = related_spaces(600)
    a[:30], b[:30] = a[30:60], b[30:60]
    b[77] += np.linspace(-6, 6, 30, dtype=np.float32)
    first, second = (pdist(x.astype(float), METRICS[metric]) for x in (a, b))
    found = compare(a, b, metric)
    assert found.spearman == pytest.approx(stats.spearmanr(first, second).statistic, abs=1e-5)
    shares = squareform((stats.zscore(first) - stats.zscore(second)) ** 2).sum(axis=1)
    np.testing.assert_allclose(found.disagreement, shares / shares.sum(), rtol=1e-3)
    assert found.disagreement.argmax() == 77


@pytest.mark.parametrize("distance", [1e2, 1e4, 1e7])
def test_spearman_and_neighbours_survive_a_far_outlier(distance):
    a, b = related_spaces(300)
    a[5] *= np.float32(distance)
    expected = stats.spearmanr(*(pdist(x.astype(float)) for x in (a, b))).statistic
    assert compare(a, b, "euclidean").spearman == pytest.approx(expected, abs=1e-4)
    others = np.arange(300) != 5
    true = brute_force(squareform(pdist(a.astype(float))), 10)
    np.testing.assert_array_equal(nearest(a, 10, "euclidean")[others], true[others])


@given(st.integers(0, 999), st.integers(3, 60))
def test_spearman_of_few_samples(seed, n):
    a, b = related_spaces(n, seed)
    expected = stats.spearmanr(*(pdist(x.astype(float), "cosine") for x in (a, b))).statistic
    assert compare(a, b, "cosine").spearman == pytest.approx(expected, abs=1e-4)


def test_identical_and_constant_spaces_name_no_drivers():
    a, _ = related_spaces(80)
    same, constant = compare(a, a * 4, "cosine"), compare(a, np.ones_like(a), "cosine")
    assert (same.spearman, same.disagreement) == (pytest.approx(1), None)
    assert (constant.spearman, constant.disagreement) == (None, None)


def test_mantel_keeps_its_level_and_finds_agreement():
    null = []
    for seed in range(60):
        a, b = related_spaces(40, seed)
        null.append(mantel_p(panel(a), panel(np.random.default_rng(seed).permutation(b)), seed))
    assert stats.kstest(null, "uniform").pvalue > 0.01
    assert mantel_p(panel(a), panel(b), 0) == 1 / 200


def test_separation_is_the_area_under_the_roc_curve():
    a, _ = related_spaces(90)
    codes = np.where(np.arange(90) < 10, -1, a[:, 0] > 2)
    found = separation(panel(a), Feature.from_codes("f", ("x", "y"), codes))
    same = pdist(codes[10:, None]) == 0
    assert found.auc == pytest.approx(roc_auc_score(same, -pdist(a[10:])))


@given(st.integers(0, 999))
def test_overlap_is_the_intersection_of_the_lists(seed):
    random = np.random.default_rng(seed)
    first, second = (np.array([random.permutation(12)[:5] for _ in range(9)]) for _ in range(2))
    expected = [len(set(a) & set(b)) / 5 for a, b in zip(first, second, strict=True)]
    assert neighbor_overlap(first, second).tolist() == expected


@pytest.mark.parametrize(("n", "widths"), [(80, (20, 30)), (60, (300, 500))])
def test_geometry_matches_the_definitions(n, widths):
    a, b = related_spaces(n, widths=widths)
    first, second = geometry.Shape.of(a), geometry.Shape.of(b)
    x, y = (space - space.mean(axis=0, dtype=float) for space in (a, b))
    gram_x, gram_y = (x @ x.T).ravel(), (y @ y.T).ravel()
    cka = gram_x @ gram_y / np.linalg.norm(gram_x) / np.linalg.norm(gram_y)
    assert geometry.linear_cka(first, second) == pytest.approx(cka, abs=1e-5)
    angles = subspace_angles(*(PCA(n // 10, svd_solver="full").fit_transform(s) for s in (x, y)))
    cca = geometry.mean_canonical_correlation(first, second)
    assert cca == pytest.approx(np.cos(angles).mean(), abs=1e-3)
    variances = np.linalg.eigvalsh(np.cov(x.T))
    ratio = variances.sum() ** 2 / (variances**2).sum()
    assert first.effective_dimensions == pytest.approx(ratio, rel=1e-4)
    assert geometry.anisotropy(a) == pytest.approx(1 - pdist(a.astype(float), "cosine").mean())


def test_hubness():
    index, counts = geometry.hubness(np.array([[1], [0], [0], [0]], dtype=np.int32))
    assert (index, counts.tolist()) == (0.5, [3, 1, 0, 0])
