import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.covariance import OAS
from sklearn.preprocessing import StandardScaler, normalize

from emmareport.analysis import search as search_module
from emmareport.analysis import search_symmetric
from emmareport.analysis.distances import prepare
from emmareport.analysis.neighbors import Neighbors, choose_k
from emmareport.analysis.search import VectorSearch
from emmareport.dataset import Feature

METRICS = {"cosine": "cosine", "euclidean": "euclidean", "manhattan": "cityblock"}


def whiten(x):
    variances, axes = np.linalg.eigh(OAS().fit(x).covariance_)
    return (x - x.mean(axis=0)) @ (axes / np.sqrt(variances)) @ axes.T


SCALES = {
    "none": lambda x: x,
    "center": lambda x: x - x.mean(axis=0),
    "median": lambda x: x - np.median(x, axis=0),
    "zscore": lambda x: StandardScaler().fit_transform(x),
    "unit": normalize,
    "whiten": whiten,
}


def cone(n, width, seed=0):
    random = np.random.default_rng(seed)
    return (random.standard_normal((n, width)) * random.random(width) + 3).astype(np.float32)


def brute_force(distances, k, usable=True):
    usable = usable & ~np.eye(len(distances), dtype=bool)
    order = np.argsort(np.where(usable, distances, np.inf), axis=1, kind="stable")[:, :k]
    return np.where(np.take_along_axis(usable, order, axis=1), order, -1)


def nearest(vectors, k, metric="cosine", scale="none"):
    return VectorSearch(prepare(vectors, metric, scale)).nearest(np.arange(len(vectors)), k)


@pytest.fixture
def small_tiles(monkeypatch):
    for name, size in ("_TASK_QUERIES", 70), ("_TILE_QUERIES", 32), ("_TILE_CANDIDATES", 48):
        monkeypatch.setattr(search_module, name, size)
    for name, size in ("_TASK_SAMPLES", 64), ("_TILE", 24):
        monkeypatch.setattr(search_symmetric, name, size)


@pytest.mark.parametrize("shape", [(150, 12), (40, 90)])
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_and_scale_matches_scipy(metric, scale, shape, small_tiles):
    vectors = cone(*shape)
    scaled = SCALES[scale](vectors.astype(float))
    expected = cdist(scaled, scaled, METRICS[metric])
    everyone = slice(None)
    found = prepare(vectors, metric, scale).between(everyone, everyone)
    np.testing.assert_allclose(found, expected, rtol=2e-4, atol=1e-7)
    np.testing.assert_array_equal(nearest(vectors, 7, metric, scale), brute_force(expected, 7))


@pytest.mark.parametrize("n_proteins", [1, 4])
def test_point_mutants_keep_their_true_neighbours(n_proteins):
    random = np.random.default_rng(0)
    parents = (random.standard_normal((n_proteins, 320)) + 4).repeat(400 // n_proteins, axis=0)
    vectors = (parents + 0.01 * random.standard_normal(parents.shape)).astype(np.float32)
    expected = brute_force(cdist(*[vectors.astype(float)] * 2, "cosine"), 10)
    units = normalize(vectors)
    assert (brute_force(1 - units @ units.T, 10) != expected).mean() > 0.1
    np.testing.assert_array_equal(np.sort(nearest(vectors, 10)), np.sort(expected))


@pytest.mark.parametrize("metric", METRICS)
def test_identical_vectors_tie_in_id_order_and_never_list_themselves(metric, small_tiles):
    vectors = cone(200, 30)[np.random.default_rng(1).integers(200, size=300)]
    expected = brute_force(cdist(*[vectors.astype(float)] * 2, METRICS[metric]), 9)
    np.testing.assert_array_equal(nearest(vectors, 9, metric), expected)


@pytest.mark.parametrize("factor", [2.0**-100, 2.0**100])
@pytest.mark.parametrize("metric", METRICS)
def test_the_size_of_the_numbers_changes_no_neighbour(metric, factor):
    vectors = cone(50, 8)
    scaled = nearest(vectors * np.float32(factor), 5, metric)
    np.testing.assert_array_equal(scaled, nearest(vectors, 5, metric))


def test_a_constant_space_does_not_inherit_the_order_of_ids():
    classes = np.arange(500) >= 400
    found = nearest(np.ones((500, 4), np.float32), 10)
    assert (classes[found] == classes[:, None]).mean() == pytest.approx(0.68, abs=0.03)


@given(st.integers(0, 999), st.integers(3, 60), st.integers(1, 12), st.integers(1, 20))
def test_slicing_a_deep_search_equals_searching_with_masks(seed, n, k, depth):
    random, vectors = np.random.default_rng(seed), cone(n, 5, seed)
    allowed, families = random.random(n) < 0.7, random.integers(1 + n // 3, size=n)
    k, rows = min(k, n - 1), np.arange(n)
    deep = Neighbors(VectorSearch(prepare(vectors, "euclidean")), rows, min(depth, n - 1))
    expected = brute_force(cdist(vectors, vectors), k, allowed & (families != families[:, None]))
    found = deep.nearest(rows, k, allowed=allowed, families=families)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("n", "sizes", "k"),
    [
        (5000, [2500, 2500], 100),
        (300, [150, 150], 30),
        (300, [278, 12, 10], 11),
        (300, [8] * 20 + [2] * 5, 7),
        (300, [2] * 50, 3),
        (3, [2, 1], 1),
    ],
)
def test_default_k(n, sizes, k):
    codes = np.append(np.repeat(range(len(sizes)), sizes), [-1] * (n - sum(sizes))).astype(int)
    feature = Feature.from_codes("f", tuple(map(str, range(len(sizes)))), codes)
    assert choose_k(n, [feature])[0] == k


@pytest.mark.parametrize("metric", METRICS)
def test_a_crowd_of_ties_changes_no_distance_and_respects_masks(metric, small_tiles):
    random, rows = np.random.default_rng(0), np.arange(200)
    vectors = cone(5, 8)[random.integers(5, size=200)]
    allowed, families = random.random(200) < 0.3, rows % 3
    distances = cdist(*[vectors.astype(float)] * 2, METRICS[metric])
    search = VectorSearch(prepare(vectors, metric))
    found = search.nearest(rows, 45, allowed=allowed, families=families)
    expected = brute_force(distances, 45, allowed & (families != families[:, None]))
    assert (found != expected).any()
    np.testing.assert_array_equal(found < 0, expected < 0)
    np.testing.assert_array_equal(*(distances[rows[:, None], t] for t in (found, expected)))
    for query, row in enumerate(found):
        row = row[row >= 0]
        assert len(set(row)) == len(row)
        assert (allowed[row] & (families[row] != families[query])).all()
