"""Short runs of the simulations in benchmarks/verdict.py."""

import numpy as np
import pytest

from benchmarks import verdict as simulate
from emmareport.analysis.verdict import decide


def runs(n):
    return np.random.default_rng(7).spawn(n)


@pytest.mark.parametrize("family_size", [1, 20])
def test_equal_spaces_rarely_have_a_winner(family_size):
    decisions = [simulate.two_spaces(random, family_size, 10).decision for random in runs(60)]
    assert sum(len(decision.leaders) == 1 for decision in decisions) <= 4


def test_a_large_lead_is_found():
    assert {simulate.two_spaces(r, 1, 10, 1.2).decision.leaders for r in runs(10)} == {("a",)}


def test_random_labels_are_not_informative():
    per_sample = [simulate.random_labels(r, per_family=False).decision.outcome for r in runs(20)]
    per_family = [simulate.random_labels(r, per_family=True).decision.outcome for r in runs(20)]
    assert per_sample.count("no_evidence") >= 19
    assert per_family.count("only_relatives") >= 19


def test_ignoring_a_minority_does_not_win():
    decisions = [simulate.ignored_minority(random).decision for random in runs(10)]
    assert any(decision.lead_by_class_mean == ("fair",) for decision in decisions)
    assert all("fair" in decision.leaders for decision in decisions)


def test_a_rare_class_is_found():
    assert sum(simulate.rare_class(r).decision.outcome == "informative" for r in runs(20)) >= 18


def test_swapped_labels_are_found():
    assert all(map(simulate.finds_exactly_the_swaps, runs(10)))


def test_a_baseline_never_leads_but_is_named_when_better():
    trial = simulate.two_spaces(np.random.default_rng(0), 1, 10, 1.5)
    weak, strong = (decide(trial.scores, [name], trial.labels) for name in "ba")
    assert (weak.leaders, weak.better_baselines) == (("b",), ("a",))
    assert (strong.better_baselines, strong.worse_baselines) == ((), ("b",))
