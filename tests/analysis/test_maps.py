import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, squareform
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _joint_probabilities

from emmareport.analysis import maps_layouts
from emmareport.analysis.maps import draw_maps, principal_components


def nearest(points, count):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    order = np.argsort(distances, axis=1, kind="stable")[:, : min(count, len(points) - 1)]
    return order.astype(np.int32), np.take_along_axis(distances, order, 1).astype(np.float32)


def draw(points, k=10, seed=0):
    points = (points - points.mean(axis=0)).astype(np.float32)
    return draw_maps(points, *nearest(points, 90), k, seed=seed)


@pytest.fixture(scope="module")
def digits():
    points = load_digits().data[:300]
    return points - points.mean(axis=0)


@pytest.mark.parametrize("most_for_exact", [0, 1000])
def test_layouts_are_as_trustworthy_as_scikit_learns(digits, most_for_exact, monkeypatch):
    monkeypatch.setattr(maps_layouts, "_MOST_POINTS_FOR_EXACT_REPULSION", most_for_exact)
    reference = trustworthiness(digits, TSNE(random_state=0, max_iter=500).fit_transform(digits))
    _, tsne, umap = draw(digits)
    assert trustworthiness(digits, tsne.coordinates) > reference - 0.003
    assert trustworthiness(digits, umap.coordinates) > reference - 0.012


def test_pca_matches_scikit_learn(digits):
    expected = PCA(2, svd_solver="full").fit_transform(digits)
    found = principal_components(digits.astype(np.float32))
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-3)


def test_kept_is_the_overlap_of_neighbourhoods(digits):
    true = nearest(digits.astype(np.float32), 7)[0]
    for drawn in draw(digits, k=7):
        on_map = nearest(drawn.coordinates, 7)[0]
        overlap = (true[:, :, None] == on_map[:, None]).any(axis=2).mean()
        assert drawn.kept == pytest.approx(overlap, abs=0.002)


def test_tsne_affinities_match_scikit_learn(digits):
    points = digits[:91]
    squared = cdist(points, points, "sqeuclidean").astype(np.float32)
    expected = squareform(_joint_probabilities(squared, 30, 0))
    found = maps_layouts.tsne_affinities(*nearest(points, 90)).toarray()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_umap_affinities_follow_the_paper():
    neighbors, distances = nearest(np.random.default_rng(0).normal(size=(40, 5)), 14)
    directed = np.zeros((40, 40))
    for row, gaps in enumerate(distances - distances[:, :1]):
        sigma = brentq(lambda s, gaps=gaps: np.exp(-gaps / s).sum() - np.log2(15), 1e-4, 100)
        directed[row, neighbors[row]] = np.exp(-gaps / sigma)
    found = maps_layouts.umap_affinities(neighbors, distances).toarray()
    np.testing.assert_allclose(found, 1 - (1 - directed) * (1 - directed.T), atol=1e-4)


@pytest.mark.parametrize("spread", [1e-4, 1, 10])
def test_repulsion_matches_its_formula(spread):
    layout = np.random.default_rng(0).normal(scale=spread, size=(1000, 2)).astype(np.float32)
    q = 1 / (1 + cdist(layout, layout, "sqeuclidean")) - np.eye(1000)
    expected = (q[..., None] ** 2 * (layout[:, None] - layout)).sum(axis=1) / q.sum()
    for repel, tolerance in [
        (maps_layouts.exact_repulsion, 1e-3),
        (maps_layouts.grid_repulsion, 0.2 if spread == 10 else 0.02),
    ]:
        assert np.linalg.norm(repel(layout) - expected) < tolerance * np.linalg.norm(expected)


def test_the_seed_fixes_every_bit(digits):
    first, again, other = (draw(digits[:60], seed=seed) for seed in (0, 0, 1))
    for a, b in zip(first, again, strict=True):
        assert a.coordinates.tobytes() == b.coordinates.tobytes()
    assert (first[2].coordinates != other[2].coordinates).any()


@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, min_side=1, max_side=8)),
    st.sampled_from([0, 1e-12, 1, 1e12]),
)
def test_tiny_and_repeated_inputs_give_finite_maps(points, scale):
    points = np.vstack([points, points[:1]]) * float(scale)
    drawn = draw(points, k=1)
    assert [each.method for each in drawn] == ["PCA", "t-SNE", "UMAP"]
    for each in drawn:
        assert each.coordinates.shape == (len(points), 2)
        assert each.coordinates.dtype == np.float32
        assert np.isfinite(each.coordinates).all() and 0 <= each.kept <= 1
