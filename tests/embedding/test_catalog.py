import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.embedding.catalog import FAMILIES, MODELS, describe_models, parse_model
from emmareport.messages import InputError


@pytest.mark.parametrize(
    ("text", "name", "source", "layer"),
    [
        ("esm2-8m", "esm2-8m", "facebook/esm2_t6_8M_UR50D", None),
        ("ESM2-35M@06", "esm2-35m@6", "facebook/esm2_t12_35M_UR50D", 6),
        ("facebook/esm2_t48_15B_UR50D@0", "esm2-15b@0", "facebook/esm2_t48_15B_UR50D", 0),
        ("lab/tuned.v2@40", "lab/tuned.v2@40", "lab/tuned.v2", 40),
    ],
)
def test_names_and_hub_ids(text, name, source, layer):
    request = parse_model(text)
    assert (request.name, request.source, request.layer) == (name, source, layer)


def test_a_folder_is_shown_by_its_last_part(tmp_path, monkeypatch):
    folder = tmp_path / "private" / "run@2"
    folder.mkdir(parents=True)
    with pytest.raises(InputError, match=r"no config\.json"):
        parse_model(str(folder))
    (folder / "config.json").touch()
    monkeypatch.chdir(tmp_path)
    whole, layered = parse_model("private/run@2/"), parse_model("private/run@2@3")
    assert (whole.name, whole.source, whole.layer) == ("run@2", folder, None)
    assert (layered.name, layered.source, layered.layer) == ("run@2@3", folder, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("esm2_650", 'Did you mean "esm2-650m"'),
        ("aligngramm", 'Did you mean "aligngram"'),
        ("aligngram@2", "has no layers"),
        ("esm2-8m@7", "from 0 to 6"),
        ("esm2-8m@-1", "must be a layer number"),
        ("./not/here", "no such model folder"),
        ("q" * 5000, "Unknown model"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_names(text, message):
    with pytest.raises(InputError, match=message):
        parse_model(text, other_names=["aligngram"])


@given(st.text(alphabet="esm2-8@/.~\0é 1", max_size=12))
def test_any_text_is_a_request_or_an_input_error(text):
    try:
        assert parse_model(text).name
    except InputError as error:
        assert str(error)


def test_the_table_lists_every_model_and_says_which_ran():
    rows = {line.split()[0]: line.split() for line in describe_models().splitlines() if line}
    assert {model.family for model in MODELS.values()} == set(FAMILIES)
    assert [name for name in MODELS if rows[name][-1] == "yes"] == [
        "esm2-8m",
        "esm2-35m",
        "esm2-150m",
    ]
    assert "non-commercial" in rows["ankh-base"]


def test_imports_nothing_heavy():
    code = "import sys, emmareport.embedding.catalog; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "transformers", "huggingface_hub"} & set(modules)
