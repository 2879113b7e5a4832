from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.inputs.ids import Ids, match
from emmareport.messages import InputError
from tests.inputs.examples import IDS, LABELS, ROWS, assert_clean, fasta, labels, notice


def pairs(left, right):
    return match(Ids(Path("left"), left), Ids(Path("right"), right)).pairs


@pytest.mark.parametrize(
    ("header", "rule"),
    [
        ("sp|{}|N{}_HUMAN", "UniProt accession"),
        ("tr|Q{}|{}", "UniProt entry name"),
        ("{}.2", "version suffix"),
        ("sp|{}.1|X{}", "UniProt accession and dropping the version"),
    ],
)
def test_a_rule_gives_the_clean_result_and_is_named(load, header, rule):
    dataset = load(fasta([header.format(name, name) for name in IDS]))
    assert_clean(dataset)
    assert rule in notice(dataset, "id_rule").text


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["abc"], ["ABC"], {"abc": "ABC"}),
        (["A.1/x"], ["A_1_x some words"], {"A.1/x": "A_1_x some words"}),
        (["1abcA", "1abca"], ["1abca", "1ABCA"], {"1abca": "1abca"}),
        (["P1"], ["P1.1", "P1.2"], {}),
        (["P1.1"], ["P1.2"], {}),
        (["P1", "P1.1"], ["P1.1", "P1.2"], {"P1.1": "P1.1"}),
        (["P1-2"], ["P1"], {}),
        (["7", "1.5"], ["007", "1"], {}),
    ],
)
def test_rules_apply_only_one_to_one(left, right, expected):
    assert pairs(left, right) == expected


NAMES = st.lists(st.from_regex(r"(sp\|)?[aAb](\.[12]|_1)?(\|[ab])?( x)?", fullmatch=True))


@given(NAMES, NAMES)
def test_matching_is_one_to_one_exact_first_and_ignores_order(left, right):
    found = pairs(left, right)
    assert len(set(found.values())) == len(found)
    assert all(found[name] == name for name in set(left) & set(right))
    assert pairs(left[::-1], right[::-1]) == found


def test_odd_ids_are_text(load):
    ids = ["007", "7", "1E10", "NA", "nan", "None", "A/B", "A", "../x", *IDS[9:]]
    dataset = load(fasta(ids), [ROWS[0], *zip(ids, LABELS, strict=True)])
    found = dict(zip(dataset.ids, labels(dataset)["family"], strict=True))
    assert found == dict(zip(ids, LABELS, strict=True))
    assert list(dataset.ids) == sorted(ids)


def test_dates_are_named_and_not_guessed(load):
    rows = [ROWS[0], ["2-Sep", "Kinase"], ["2024-03-01", "Kinase"], *ROWS[3:]]
    dataset = load(fasta(["SEPT2", "MARCH1", *IDS[2:]]), rows)
    assert list(dataset.ids) == IDS[2:]
    assert notice(dataset, "date_ids").names == ("2-Sep", "2024-03-01")
    assert notice(dataset, "unannotated").names == ("MARCH1", "SEPT2")
    assert notice(dataset, "unmatched").names == ("2-Sep", "2024-03-01")


def test_half_of_the_smaller_input_must_match(load):
    others = [f"other{i}" for i in range(13)]
    assert len(load(fasta([*others[:12], *IDS[12:]])).ids) == 12
    assert len(load(table=ROWS[:5]).ids) == 4
    with pytest.raises(InputError, match=r'only 11 of 24.*"P10000".*"other0"'):
        load(fasta([*others, *IDS[13:]]))


def test_numbering_from_zero_is_not_matched_to_numbering_from_one(load):
    with pytest.raises(InputError, match="off by one"):
        load(fasta(range(1, 25)), [["", "family"], *enumerate(LABELS)])
