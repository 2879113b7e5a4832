import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.report.compose import compose
from emmareport.report.page import render_page
from emmareport.wording import percent, percents
from tests.builds import build, clusters

LABELS = ["x", "y", "z"] * 100


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    spaces = {name: clusters(LABELS, 1, seed) for seed, name in enumerate("abcdefgh")}
    results, _ = build(tmp_path_factory.mktemp("page"), {"f": LABELS}, spaces, skip="maps")
    return compose(results)


def test_a_page_over_its_budget_keeps_findings_and_every_pair(document):
    budget = len(render_page(document)) // 4
    page = render_page(document, budget)
    assert 0.9 * budget < len(page) <= budget
    text = page.decode()
    assert "is left out to keep this file small" in text
    assert "Neighbours with the same f." in text
    assert len(re.findall(r'<th scope="row">[a-h] and [a-h]</th>', text)) == 28


def test_pairs_without_a_chapter_are_counted(document):
    text = render_page(document).decode()
    assert text.count('<section id="pair-') == 21
    assert "7 of the 28 pairs have no chapter" in text
    assert "is left out" not in text


@given(st.floats(1e-8, 1 - 1e-8))
def test_only_none_is_0_percent_and_only_all_is_100(share):
    assert not re.fullmatch(r"(0|100)(\.0)?%", percent(share))


def test_close_scores_get_a_decimal():
    assert percents([0.841, 0.816]) == ["84%", "82%"]
    assert percents([0.841, 0.838]) == ["84.1%", "83.8%"]
