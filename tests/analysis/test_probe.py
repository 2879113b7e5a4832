import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler

from emmareport.analysis import probe
from emmareport.analysis.probe import family_folds, linear_probe
from emmareport.analysis.probe_ridge import Ridge
from emmareport.analysis.probe_tasks import Classes, Labels, Number
from emmareport.dataset import Feature


def categorical(codes):
    return Feature.from_codes("f", tuple("abcdefghij"[: max(codes) + 1]), np.asarray(codes))


def numeric(values):
    return Feature.from_codes("f", ("low", "high"), (values > np.median(values)) * 1, values)


def multi(members):
    return Feature("f", "multi", tuple("abc"[: members.shape[1]]), csr_array(members * 1.0))


def noise(n, dimensions, seed=0):
    return np.random.default_rng(seed).standard_normal((n, dimensions), dtype=np.float32)


def run(vectors, feature, families=None, seed=0):
    families = np.arange(len(vectors)) if families is None else families
    return linear_probe(vectors.astype(np.float32), feature, families, seed=seed)


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(-1, 3)), min_size=1, max_size=60))
def test_folds_keep_families_whole_and_none_is_empty_without_need(samples):
    families, classes = np.array(samples).T
    for labels in (classes, None):
        folds = family_folds(families, labels, seed=0)
        assert len(set(zip(families, folds, strict=True))) == len(set(families))
        assert set(folds) == set(range(min(5, len(set(families)))))


def test_folds_balance_classes_and_follow_the_seed():
    classes = np.repeat([0, 1, 2], [400, 90, 10])
    folds = family_folds(np.arange(500) // 2, classes, seed=0)
    assert all(np.bincount(classes[folds == fold]).tolist() == [80, 18, 2] for fold in range(5))
    assert (folds == family_folds(np.arange(500) // 2, classes, seed=0)).all()
    assert (folds != family_folds(np.arange(500) // 2, classes, seed=1)).any()


@pytest.mark.parametrize("dimensions", [10, 300])
def test_ridge_matches_scikit_learn_standardised_on_training_folds(dimensions):
    vectors = noise(100, dimensions) * np.geomspace(0.01, 100, dimensions, dtype=np.float32) + 5
    folds, training = np.arange(100) // 20, np.array([True, False, True, True, False])
    train = training[folds]
    vectors[train, 0] = 7  # varies only in the held-out folds
    targets = noise(60, 2, seed=1).astype(float)
    scaler = StandardScaler().fit(vectors[train, 1:].astype(float))
    scaled = scaler.transform(vectors[:, 1:].astype(float))
    fits = Ridge(vectors, folds).fit(training, targets, [0.1, 10])
    for fit, penalty in zip(fits, [0.1, 10], strict=True):
        model = linear_model.Ridge(penalty * (dimensions - 1)).fit(scaled[train], targets)
        expected = model.predict(scaled) - targets.mean(axis=0)
        np.testing.assert_allclose(fit.predicted, expected[~train], atol=1e-4)
        np.testing.assert_allclose(fit.explained, targets.T @ expected[train], atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_first_rule_is_scikit_learns_discriminant_with_equal_priors(n_classes):
    codes = np.minimum(np.arange(500) % 7, n_classes - 1)
    vectors = noise(500, 6) + noise(n_classes, 6, seed=1)[codes] / 2
    folds, training = np.arange(500) // 100, np.arange(5) < 4
    model = LinearDiscriminantAnalysis().fit(vectors[:400], codes[:400])
    scores = model.predict_log_proba(vectors[400:]) - np.log(model.priors_)
    tasks = [Classes(codes), Labels(codes[:, None] == 1)] if n_classes == 2 else [Classes(codes)]
    for task in tasks:
        targets = task.targets(training[folds])
        (fit,) = Ridge(vectors, folds).fit(training, targets, [1e-6])
        assert (task.decide(fit, targets)[0].ravel() == scores.argmax(axis=1)).all()


@pytest.mark.parametrize("dimensions", [8, 400])
def test_as_accurate_as_logistic_regression_on_unequal_classes(dimensions):
    codes = np.repeat([0, 1, 2], [220, 60, 20])
    vectors = noise(300, dimensions) + noise(3, dimensions, seed=1)[codes] * 2 / dimensions**0.4
    folds, predicted = family_folds(np.arange(300), codes, seed=0), np.empty(300)
    for fold in range(5):
        model = linear_model.LogisticRegression(C=0.1, class_weight="balanced")
        model.fit(vectors[folds != fold], codes[folds != fold])
        predicted[folds == fold] = model.predict(vectors[folds == fold])
    result = run(vectors, categorical(codes))
    assert result.score > np.mean([(predicted[codes == c] == c).mean() for c in range(3)]) - 0.03
    assert result.score == pytest.approx(np.mean(list(result.recall.values())))


def test_a_class_between_two_others_is_found():
    codes = np.arange(150) % 3
    assert run(codes[:, None] + noise(150, 1) / 20, categorical(codes)).score == 1


def test_labels_that_only_relatives_reveal_score_at_chance():
    families = np.arange(600) // 6
    vectors = noise(100, 200)[families] + noise(600, 200, seed=1) / 10
    feature = categorical(families % 2)
    assert run(vectors, feature).score == 1
    assert run(vectors, feature, families).score == pytest.approx(0.5, abs=0.12)


def test_confusions_and_untestable_and_unlabelled_samples():
    codes = np.repeat([0, 1, 2, 3, -1], [40, 40, 40, 6, 9])
    vectors = noise(135, 5) + 20 * (codes == 2)[:, None]
    families = np.where(codes == 3, 999, np.arange(135))
    result = run(vectors, categorical(codes), families)
    assert (result.untestable, result.n_samples, result.chance) == (("d",), 120, 1 / 3)
    assert result.confused_with == {"a": "b", "b": "a"}
    assert result.recall["c"] == 1 and "d" not in result.recall


def test_numbers_are_scored_by_spearman():
    vectors = noise(200, 10)
    values = np.exp(3 * vectors[:, 0]).astype(float).round(1)
    result = run(vectors, numeric(values))
    assert (result.measure, result.chance, result.recall) == ("Spearman", 0, {})
    assert result.score > 0.95
    expected = spearmanr(values, vectors[:, 1]).statistic
    assert Number(values).score(vectors[:, 1], np.arange(200)) == pytest.approx(expected)


def test_a_useless_space_is_not_scored_below_zero():
    families = np.arange(100) // 10
    scores = [
        run(
            noise(100, 5, seed), numeric(noise(10, 1, seed + 99)[families, 0] * 1.0), families
        ).score
        for seed in range(30)
    ]
    assert abs(np.mean(scores)) < 0.06


def test_several_labels_are_taken_one_at_a_time():
    vectors = noise(300, 4)
    members = np.c_[vectors[:, 0] > 1, np.ones(300, bool), np.arange(300) == 0]
    result = run(vectors, multi(members))
    assert result.untestable == ("b", "c") and result.chance == 0.5
    assert result.score > 0.9 and result.recall["a"] > 0.9


def test_large_inputs_are_sampled_without_losing_a_rare_class(monkeypatch):
    monkeypatch.setattr(probe, "MAX_SAMPLES", 200)
    monkeypatch.setattr(probe, "MAX_SYSTEM", 16)
    codes = np.repeat([0, 1], [4995, 5])
    vectors = noise(5000, 40)
    vectors[:, 39] += 50 * codes
    result = run(vectors, categorical(codes))
    assert (result.sampled, result.reduced, result.n_samples, result.score) == (True, True, 200, 1)


def test_too_little_data_gives_none():
    vectors = noise(20, 4)
    assert run(vectors[:3], categorical([0, 1, 0])) is None
    assert run(vectors, categorical([0] * 20)) is None
    assert run(vectors[:10], categorical(range(10))) is None
    assert run(vectors, categorical([0, 1] * 10), np.zeros(20, int)) is None
    assert run(vectors, numeric(np.ones(20))) is None
    assert run(vectors, multi(np.ones((20, 2)))) is None


def test_identical_vectors_score_at_chance():
    for feature in (categorical([0, 1, 1] * 10), numeric(np.arange(30.0)), multi(noise(30, 3) > 0)):
        result = run(np.ones((30, 4)), feature)
        assert result.score == result.chance


@given(
    st.integers(3, 30), st.integers(1, 40), st.sampled_from([1e-20, 1, 1e20]), st.integers(0, 99)
)
def test_any_small_input_gives_none_or_a_score_in_range(n, dimensions, scale, seed):
    random = np.random.default_rng(seed)
    vectors, families = noise(n, dimensions, seed).round() * scale, random.integers(n, size=n)
    codes = np.unique(random.integers(4, size=n), return_inverse=True)[1]
    for feature in (categorical(codes), numeric(codes * 1.0), multi(noise(n, 3, seed) > 0)):
        result = run(vectors, feature, families, seed)
        assert result == run(vectors, feature, families, seed)
        assert result is None or -(feature.kind == "numeric") <= result.score <= 1
