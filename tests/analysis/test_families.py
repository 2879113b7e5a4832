import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.analysis import families
from emmareport.analysis.alignment_pairs import identity
from emmareport.analysis.families import find_families
from tests.analysis.proteins import mutate, random_protein


def brute_force(sequences):
    founders, found = [], {}
    for sequence in sorted(sequences, key=len, reverse=True):
        relatives = (i for i, founder in enumerate(founders) if identity(sequence, founder) >= 0.7)
        found[sequence] = next(relatives, len(founders))
        if found[sequence] == len(founders):
            founders.append(sequence)
    return [found[sequence] for sequence in sequences]


@pytest.fixture
def shortlisted(monkeypatch):
    """Compares a sequence with only four founders, far fewer than any real input gets."""
    monkeypatch.setattr(families, "_CELLS_IN_ALL", 0)
    monkeypatch.setattr(families, "_CELLS_PER_SEQUENCE", 0)
    monkeypatch.setattr(families, "_FEWEST_COMPARISONS", 4)
    monkeypatch.setattr(families, "_BLOCK", 50)


@pytest.fixture(scope="module")
def borderline():
    random = np.random.default_rng(0)
    founders = [random_protein(random, random.integers(40, 90)) for _ in range(70)]
    relatives = [mutate(random, text, random.uniform(0.1, 0.35), 1) for text in founders * 2]
    expected = brute_force(founders + relatives)
    assert 80 < max(expected) < 170
    return founders + relatives, expected


def test_matches_brute_force(borderline):
    sequences, expected = borderline
    assert find_families(sequences).tolist() == expected


def test_the_shortlist_misses_no_relative(borderline, shortlisted):
    sequences, expected = borderline
    assert find_families(sequences).tolist() == expected


def test_relatives_that_share_no_four_letter_word_are_found(shortlisted):
    random = np.random.default_rng(0)
    founders = [random_protein(random, 120) for _ in range(100)]
    relatives = ["".join(c if i % 4 != 3 else "A" for i, c in enumerate(f)) for f in founders]
    assert find_families(founders + relatives).tolist() == [*range(100)] * 2


def test_identity_is_over_the_longer_length():
    protein = random_protein(np.random.default_rng(0), 100)
    assert find_families([protein[:69], protein[:70], protein]).tolist() == [1, 0, 0]


def test_mutants_of_a_giant_are_one_family():
    giant = random_protein(np.random.default_rng(0), 100_000)
    assert find_families(["A", giant, giant[1:], "A", "C"]).tolist() == [1, 0, 0, 1, 2]


@given(st.lists(st.text(string.ascii_uppercase, min_size=1, max_size=12), min_size=1, max_size=12))
def test_any_letters_give_consecutive_families_that_keep_copies_together(sequences):
    found = find_families(sequences * 2)
    assert set(found) == set(range(found.max() + 1))
    assert (found[: len(sequences)] == found[len(sequences) :]).all()
