import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

from emmareport.dataset import AMINO_ACIDS
from emmareport.kmers.scores import align, score_matrix
from emmareport.kmers.settings import Settings
from emmareport.kmers.words import all_kmers


def biopython(settings):
    return PairwiseAligner(
        mode="global",
        substitution_matrix=substitution_matrices.load(settings.matrix),
        open_gap_score=-settings.open,
        extend_gap_score=-settings.extend,
    ).score


def test_the_papers_scores():
    scores, kmers = score_matrix(Settings()), all_kmers(3)
    assert (scores.min(), scores.max(), scores.sum(dtype=np.float64)) == (-12, 33, -204_430_526)
    assert scores[kmers.index("ACH"), kmers.index("CHC")] == -5  # -6 without gaps


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings(matrix="PAM30", open=4, extend=0.5),
        Settings(k=2, matrix="PAM250", open=10),
        Settings(k=2, matrix="BLOSUM45", open=1, extend=3),
        Settings(k=1, matrix="BLOSUM90", open=1),
    ],
    ids=lambda settings: settings.name,
)
def test_score_matrix_equals_biopython(settings):
    scores, kmers, reference = score_matrix(settings), all_kmers(settings.k), biopython(settings)
    rows, columns = np.random.default_rng(0).integers(len(kmers), size=(2, 20_000))
    expected = [reference(kmers[i], kmers[j]) for i, j in zip(rows, columns, strict=True)]
    np.testing.assert_array_equal(scores[rows, columns], expected)


words = st.lists(st.text(AMINO_ACIDS, min_size=1, max_size=6), min_size=2, max_size=2)
costs = st.integers(0, 24).map(lambda halves: halves / 2)


@given(words, st.sampled_from(["BLOSUM62", "PAM70"]), costs, costs)
def test_any_two_words_score_as_in_biopython(pair, matrix, opening, extending):
    settings = Settings(matrix=matrix, open=opening, extend=extending)
    first, second = (np.array([[AMINO_ACIDS.index(letter)] for letter in word]) for word in pair)
    assert align(first, second, settings).item() == biopython(settings)(*pair)
