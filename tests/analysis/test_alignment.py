import string

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

from emmareport.analysis import alignment, alignment_pairs
from emmareport.analysis.alignment import Aligner
from emmareport.analysis.alignment_prefilter import best_first, window_matches
from tests.analysis.proteins import mutate, random_protein

BIOPYTHON = PairwiseAligner(
    mode="local",
    substitution_matrix=substitution_matrices.load("BLOSUM62"),
    open_gap_score=-11,
    extend_gap_score=-1,
)


def reference_similarity(sequences):
    scores = np.array([[BIOPYTHON.score(a, b) for b in sequences] for a in sequences])
    return scores / np.sqrt(np.outer(scores.diagonal(), scores.diagonal()))


def all_pairs(n):
    return np.divmod(np.arange(n * n), n)


def related_proteins(n_families, size, rate=0.3):
    random = np.random.default_rng(0)
    founders = [random_protein(random, random.integers(60, 120)) for _ in range(n_families)]
    return [mutate(random, founder, rate, indels=2) for _ in range(size) for founder in founders]


@pytest.fixture
def prefiltered(monkeypatch):
    """Makes aligners take the path of large inputs, with short lists of candidates."""
    monkeypatch.setattr(alignment, "MAX_EXHAUSTIVE_CELLS", 0)
    monkeypatch.setattr(alignment, "CANDIDATES", 8)
    monkeypatch.setattr(alignment, "_SPARE_CANDIDATES", 2)
    monkeypatch.setattr(alignment, "_RANKING_DEPTH", 12)


def test_similarity_matches_biopython_gaps_included():
    sequences = [*related_proteins(4, 4), "XXMKXWWLBZX"]
    found = Aligner(sequences).similarity(*all_pairs(len(sequences)))
    np.testing.assert_allclose(found, reference_similarity(sequences).ravel())


def test_scores_beyond_sixteen_bits():
    first = "W" * 6200
    found = Aligner([first, first + "A"]).similarity(np.array([0]), np.array([1]))
    assert found[0] == pytest.approx(np.sqrt(68200 / 68204))


def test_nearest_matches_a_full_sort():
    sequences = related_proteins(5, 4)
    sequences += sequences[:3]
    n = len(sequences)
    allowed, families = np.arange(n) % 4 > 0, np.arange(n) % 5
    similarity = reference_similarity(sequences)
    np.fill_diagonal(similarity, -1)
    aligner = Aligner(sequences)
    assert aligner.exhaustive
    expected = np.argsort(-similarity, axis=1, kind="stable")
    assert aligner.nearest(np.arange(n), 6).tolist() == expected[:, :6].tolist()

    similarity[~allowed | (families[:, None] == families)] = -1
    expected = np.argsort(-similarity, axis=1, kind="stable")
    found = aligner.nearest(np.array([7, 0]), 6, allowed=allowed, families=families)
    assert found.tolist() == expected[[7, 0], :6].tolist()


@pytest.mark.parametrize("exhaustive", [True, False])
@given(
    st.lists(st.text(string.ascii_uppercase, min_size=1, max_size=30), min_size=3, max_size=14),
    st.integers(1, 6),
    st.integers(0, 100),
)
def test_any_letters_give_full_rows_of_eligible_samples(exhaustive, sequences, k, seed):
    random, n = np.random.default_rng(seed), len(sequences)
    allowed, families = random.random(n) < 0.7, random.integers(3, size=n)
    aligner = Aligner(sequences)
    aligner.exhaustive = exhaustive
    found = aligner.nearest(np.arange(n), k, allowed=allowed, families=families)
    for query, row in enumerate(found):
        eligible = set(np.flatnonzero(allowed & (families != families[query])))
        size = min(k, len(eligible))
        assert len(eligible.intersection(row[:size])) == size
        assert (row[size:] == -1).all()
    for measure in (aligner.similarity, aligner.identity):
        values = measure(*all_pairs(n)).reshape(n, n)
        assert (values == values.T).all() and (values.diagonal() == 1).all()
        assert values.min() >= 0 and values.max() <= 1


def test_identical_sequences_tie_to_the_lower_index():
    assert Aligner(["X"] * 3).nearest(np.arange(3), 3).tolist() == [
        [1, 2, -1],
        [0, 2, -1],
        [0, 1, -1],
    ]


def test_prefilter_finds_the_relatives(prefiltered):
    aligner = Aligner(related_proteins(60, 4, rate=0.25))
    assert not aligner.exhaustive
    found = aligner.nearest(np.arange(240), 3)
    assert (found % 60 == np.arange(240)[:, None] % 60).all()


def test_window_matches_find_a_domain_shared_by_long_proteins():
    random = np.random.default_rng(0)
    domains = [random_protein(random, 80) for _ in range(20)]
    sequences = [
        random_protein(random, random.integers(1000))
        + mutate(random, domain, 0.3)
        + random_protein(random, 500)
        for domain in domains * 2
    ]
    best = window_matches(sequences).toarray().argmax(axis=1)
    assert best.tolist() == [*range(20, 40), *range(20)]


def test_answers_do_not_depend_on_earlier_calls(prefiltered):
    sequences, samples = related_proteins(20, 4), np.arange(80)
    calls = [
        {"k": 20},
        {"k": 4},
        {"k": 4, "allowed": samples % 7 == 0},
        {"k": 4, "families": samples % 20},
    ]
    used = Aligner(sequences)
    for call in calls:
        found = used.nearest(samples, **call)
        assert found.min() >= 0
        assert (Aligner(sequences).nearest(samples[5:9], **call) == found[5:9]).all()


def test_no_pair_is_aligned_twice(prefiltered, monkeypatch):
    aligned, score_pairs = [], alignment_pairs.score_pairs

    def record(sequences, first, second, progress):
        aligned.extend(frozenset([sequences[a], sequences[b]]) for a, b in np.c_[first, second])
        return score_pairs(sequences, first, second, progress)

    monkeypatch.setattr(alignment_pairs, "score_pairs", record)
    aligner = Aligner(related_proteins(10, 4) * 2)
    assert not aligned
    for k in (4, 12, 4):
        aligner.nearest(np.arange(80), k)
    assert 0 < len(aligned) == len(set(aligned)) < 40 * 39 / 2


def test_identity_matches_biopython():
    sequences = related_proteins(1, 6, rate=0.15)
    first, second = np.triu_indices(6, 1)
    found = Aligner(sequences).identity(first, second)
    for a, b, value in zip(first, second, found, strict=True):
        equally_good = BIOPYTHON.align(sequences[a], sequences[b])
        counts = {best.counts().identities for best in equally_good}
        assert round(value * max(len(sequences[a]), len(sequences[b]))) in counts


def test_a_giant_among_peptides():
    giant = random_protein(np.random.default_rng(0), 100_000)
    aligner = Aligner([giant, "W", giant[500:600]])
    assert aligner.nearest(np.array([0]), 2).tolist() == [[2, 1]]
    assert aligner.identity(np.array([0, 0]), np.array([1, 2])).tolist() == [1e-5, 1e-3]


def test_identity_of_giants_is_found_piece_by_piece(monkeypatch):
    random = np.random.default_rng(0)
    first = random_protein(random, 2000)
    second = mutate(random, first[:700] + first[850:], 0.2, indels=5)
    whole = alignment_pairs.identity(first, second)
    monkeypatch.setattr(alignment_pairs, "_LONGEST_TRACEBACK", 400)
    assert alignment_pairs.identity(first, second) == pytest.approx(whole, abs=0.01)


@given(st.lists(st.sampled_from([-np.inf, 0.0, 0.5, 1.0]), max_size=12), st.integers(0, 14))
def test_best_first_is_a_stable_sort(values, count):
    expected = sorted((i for i, v in enumerate(values) if v >= 0), key=lambda i: -values[i])
    assert best_first(np.array(values), count).tolist() == expected[:count]
