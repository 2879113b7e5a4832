import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.inputs.features import numeric_feature
from emmareport.messages import InputError
from tests.inputs.examples import IDS, LABELS, SEQUENCES, columns, delimited, fasta, labels, notice

MASSES = [1000.25 + 37.5 * i for i in range(24)]
LENGTHS = list(range(120, 144))
STATES = [("HEC" * 20)[: len(sequence)] for sequence in SEQUENCES]


def test_spellings_merge_under_the_commonest(load):
    odd = ["KINASE", unicodedata.normalize("NFD", "Protéase"), " Ion channel "]
    dataset = load(table=columns(family=odd + LABELS[3:], state=["H", "h", "Na", "NA"] * 6))
    assert labels(dataset) == {"family": LABELS, "state": ["H", "h", "Na", "NA"] * 6}
    assert set(notice(dataset, "spellings_merged").names) == set(odd)
    assert notice(dataset, "na_is_a_class").names == ("NA", "Na")


def test_lookalike_labels_stay_apart_with_a_notice(load):
    cells = ["Ion channel", "ion-channel", "Kinase", "Kinase.", "CD4+", "CD4-", "1.12", "11.2"] * 3
    dataset = load(table=columns(family=cells))
    assert labels(dataset)["family"] == cells
    assert set(notice(dataset, "similar_labels").names) == set(cells[:4])


def test_markup_stays_as_typed(load):
    cells = ["<b>x</b> & y", "=1+1", "_a$b_$", 'say "x", then; y'] * 6
    assert labels(load(table=columns(family=cells)))["family"] == cells


def test_missing_values(load):
    dataset = load(
        table=columns(
            family=["", "#N/A", *LABELS[2:]],
            mass=["NA", "nan", *MASSES[2:]],
            copies=["n/a", "1.0", *[1, 2] * 11],
        )
    )
    family, mass, copies = dataset.features
    assert family.labelled.tolist() == [False] * 2 + [True] * 22
    np.testing.assert_array_equal(mass.values, [np.nan, np.nan, *MASSES[2:]])
    assert (copies.kind, copies.classes) == ("categorical", ("1", "2"))
    assert copies.class_sizes.tolist() == [12, 11]
    named = [n.names for n in dataset.notices if n.kind == "missing_values"]
    assert named == [(IDS[1],), tuple(IDS[:2]), (IDS[0],)]


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: str(x).replace(".", ","),
        lambda x: f"{x:.3f}".replace(".", ","),
        lambda x: f"{x:,}",
        lambda x: f"{x:,}".translate(str.maketrans(",.", ".,")),
        lambda x: f"{x:,}".translate(str.maketrans(",.", " ,")),
        lambda x: f"{x:e}",
        lambda x: f"{x}%",
        lambda x: str(x).translate({code: code + 0xFEE0 for code in range(46, 58)}),
    ],
)
def test_numbers_in_other_notations(load, spell):
    (mass,) = load(table=columns(mass=list(map(spell, MASSES)))).features
    assert mass.values.tolist() == MASSES


def test_an_ambiguous_comma_is_not_guessed(load):
    rows = columns(size=[f"{900 + 20 * i:,}" for i in range(24)])
    assert "decimals or for thousands" in notice(load(table=rows), "columns_left_out").text
    with pytest.raises(InputError, match=r'line 7, column "size".*"1,000"'):
        load(table=rows, numeric=("size",))
    dataset = load(table=delimited(rows, ";"))
    assert dataset.features[0].values[6] == 1.02
    assert notice(dataset, "decimal_comma")


def test_default_features_and_the_reasons_for_the_rest(load):
    reasons = {
        "constant": ["x"] * 24,
        "empty": [""] * 24,
        "nearly unique": [f"gene{min(i, 20)}" for i in range(24)],
        "free text": [f"{x} that was found in a screen and checked again by us" for x in LABELS],
        "many whole numbers": LENGTHS,
        "numbers mixed with text": ["<5", *MASSES[1:]],
        "a label per residue": STATES,
        "it gives the families": LABELS,
    }
    rows = columns(family=LABELS, twelve=list(range(12)) * 2, **reasons)
    dataset = load(table=rows, group_by="it gives the families")
    assert list(labels(dataset)) == ["family", "twelve"]
    left_out = notice(dataset, "columns_left_out")
    assert left_out.names == tuple(reasons)
    assert all(f"{reason} ({reason}" in left_out.text for reason in reasons)


def test_the_eight_best_filled_columns_are_taken(load):
    cells = {f"c{i}": LABELS for i in range(10)} | {"c1": ["", *LABELS[1:]]}
    dataset = load(table=columns(**cells))
    assert list(labels(dataset)) == ["c0", *(f"c{i}" for i in range(2, 9))]
    assert notice(dataset, "columns_left_out").names == ("c1", "c9")


def test_asked_columns_are_kept_even_when_degenerate(load):
    rows = columns(family=LABELS, one=["x"] * 24, own=[f"g{i}" for i in range(24)])
    dataset = load(table=rows, feature=(" OWN", "one", "own"))
    assert [(f.name, len(f.classes)) for f in dataset.features] == [("own", 24), ("one", 1)]
    assert dataset.notices == ()


def test_a_declared_kind_makes_a_feature(load):
    rows = columns(family=LABELS, length=LENGTHS, code=["1.1", "1.10"] * 12)
    dataset = load(table=rows, numeric=("length",), categorical=("code",))
    _, length, code = dataset.features
    assert length.classes == ("120 to 125", "126 to 131", "132 to 137", "138 to 143")
    assert code.classes == ("1.1", "1.10")
    dataset = load(table=rows, feature=("family",), categorical=("length",))
    assert [len(feature.classes) for feature in dataset.features] == [3, 24]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": ("length",)}, '--numeric "length" or --categorical "length"'),
        ({"feature": ("famly",)}, 'Did you mean "family"'),
        ({"feature": ("empty",)}, "no label for any"),
        ({"feature": ("dirty",)}, 'line 25, column "dirty": "<5" is not a number'),
        ({"feature": ("states",)}, "--probe lstm"),
        ({"feature": ("short",), "probe": "lstm"}, '"P10000" has 3 labels for 30 residues'),
        ({"numeric": ("family",)}, "is not a number"),
        ({"numeric": ("length",), "multi": ("length",)}, "both --numeric and --multi"),
        ({"group_by": "clan"}, 'no column "clan" for --group-by'),
    ],
)
def test_unusable_requests_are_refused(load, options, message):
    rows = columns(
        family=LABELS,
        length=LENGTHS,
        empty=[""] * 24,
        dirty=[*MASSES[1:], "<5"],
        states=STATES,
        short=["HHH", *STATES[1:]],
    )
    with pytest.raises(InputError, match=message):
        load(table=rows, **options)


def test_multi_valued_columns(load):
    rows = columns(place=["Nucleus; Cytosol;", "Cytosol;cytosol", "", "Nucleus"] * 6)
    assert '--multi "place"' in notice(load(table=rows), "looks_multi").text
    dataset = load(table=rows, multi=("place",))
    (place,) = dataset.features
    assert (place.kind, place.classes) == ("multi", ("Cytosol", "Nucleus"))
    assert place.members.toarray().tolist() == [[1, 1], [1, 0], [0, 0], [0, 1]] * 6
    assert [n.kind for n in dataset.notices] == ["spellings_merged"]


def test_blank_groups_are_left_open(load):
    dataset = load(table=columns(clan=["zeta", "", "", "ZETA", *["alpha"] * 20]), group_by="clan")
    assert dataset.groups.tolist() == [0, -1, -1, 0] + [1] * 20
    assert list(notice(dataset, "ungrouped").names) == IDS[1:3]


def test_labels_per_residue_go_to_the_lstm(load):
    digits = [("01" * 30)[: len(sequence)] for sequence in SEQUENCES]
    dataset = load(table=columns(family=LABELS, ss=["", *STATES[1:]], site=digits), probe="lstm")
    assert list(labels(dataset)) == ["family"]
    found = {feature.name: list(feature.labels) for feature in dataset.residue_features}
    assert found == {"ss": [None, *STATES[1:]], "site": digits}


def test_words_as_long_as_the_peptides_are_classes(load):
    peptides = fasta(sequences=[sequence[:8] for sequence in SEQUENCES])
    dataset = load(peptides, columns(binds=["positive", "negative"] * 12))
    assert dataset.features[0].classes == ("negative", "positive")


def test_quartiles_agree_with_numpy():
    values = np.random.default_rng(0).normal(size=400)
    expected = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    np.testing.assert_array_equal(numeric_feature("x", values).codes, expected)


def test_a_common_value_does_not_swallow_the_rest():
    assert numeric_feature("x", [0] * 90 + [1.5, 2.5]).classes == ("0", "1.5 to 2.5")
    assert numeric_feature("x", [1.5, 2.5] + [123456] * 90).classes == ("1.5 to 2.5", "123456")


@given(st.lists(st.floats(allow_infinity=False) | st.integers(0, 3), min_size=1))
def test_quartiles_are_ordered_filled_and_never_split_a_value(values):
    feature = numeric_feature("x", values)
    numbers = np.array(values, dtype=float)
    np.testing.assert_array_equal(feature.labelled, ~np.isnan(numbers))
    assert len(set(feature.classes)) == len(feature.classes) <= 4
    assert feature.class_sizes.all()
    for code in range(len(feature.classes) - 1):
        assert numbers[feature.codes == code].max() < numbers[feature.codes == code + 1].min()
