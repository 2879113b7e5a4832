"""Every family against a plain forward pass, and checkpoints that must be refused."""

import json
import shutil
import string

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

from emmareport.embedding.catalog import parse_model
from emmareport.embedding.checkpoint import resolve
from emmareport.embedding.store import Store
from emmareport.messages import BuildError, InputError
from tests.embedding.checkpoints import MAKERS, relative_error
from tests.embedding.runs import embed, proteins

SEQUENCES = [string.ascii_uppercase, "M", "MJJJK", *proteins([300, 240, 60, 60, 1022])]


@pytest.mark.parametrize("kind", MAKERS)
def test_tokens_are_the_makers(kind, tiny, tmp_path):
    tokens = resolve(parse_model(str(tiny(kind).folder)), Store(tmp_path)).tokens
    for sequence in SEQUENCES:
        assert tokens.encode(sequence) == tiny(kind).tokenize(sequence)
    assert tokens.read_as_x == set("BJOUZ" if kind.startswith("pro") else "J")


@pytest.mark.parametrize("kind", MAKERS)
def test_vectors_match_a_plain_forward_pass(kind, tiny, tmp_path):
    model = tiny(kind)
    [space] = embed(model.folder, SEQUENCES, tmp_path).spaces
    assert space.vectors.dtype == np.float32
    assert relative_error(space.vectors, np.array([model.vector(s) for s in SEQUENCES])) < 2e-5


@pytest.mark.parametrize("layers", [(0,), (2,), (2, 0, 1), (1, 3)], ids=str)
@pytest.mark.parametrize("kind", ["esm2", "esmc", "ankh", "protbert"])
def test_layers_are_the_hidden_states(kind, layers, tiny, tmp_path):
    model, sequences = tiny(kind), SEQUENCES[:3]
    spaces = embed([f"{model.folder}@{layer}" for layer in layers], sequences, tmp_path).spaces
    for layer, space in zip(layers, spaces, strict=True):
        expected = np.array([model.vector(s, None if layer == 3 else layer) for s in sequences])
        assert relative_error(space.vectors, expected) < 2e-5


def test_a_long_protein_is_the_mean_of_its_windows(tiny, tmp_path):
    model, [long, short] = tiny("esm1b"), proteins([2000, 30])
    expected = np.mean([model.vector(long[start : start + 1022]) for start in (0, 489, 978)], 0)
    vectors = embed(model.folder, [short, long], tmp_path).spaces[0].vectors
    assert relative_error(vectors, np.array([model.vector(short), expected])) < 2e-5


@pytest.fixture
def copy(tiny, tmp_path):
    return lambda kind: shutil.copytree(tiny(kind).folder, tmp_path / "copy")


def edit_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(
        json.dumps({key: value for key, value in config.items() if value is not None})
    )


@pytest.mark.parametrize("kind", ["esm2", "esmc", "prott5", "ankh"])
def test_missing_weights_are_refused(kind, copy, tmp_path):
    folder = copy(kind)
    lost = ("2.output.dense.weight", "2.mlp.up_proj.weight", "2.layer.0.SelfAttention.o.weight")
    edit_weights(folder, lambda weights: {k: v for k, v in weights.items() if not k.endswith(lost)})
    with pytest.raises(InputError, match="1 weight missing"):
        embed(folder, ["MK"], tmp_path / "store")


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("esmc", {"hidden_size": None, "d_model": 32}, "lacks 'hidden_size'"),
        ("esm2", {"intermediate_size": 64}, "of the wrong shape"),
        ("esm2", {"num_hidden_layers": 2}, "not used by this architecture"),
        ("esm2", {"model_type": "gpt2"}, 'its type is "gpt2"'),
        ("protbert", {"max_position_embeddings": 512}, "510 residues at most"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(kind, changes, message, copy, tmp_path):
    folder = copy(kind)
    edit_config(folder, **changes)
    with pytest.raises(InputError, match=message):
        embed(folder, ["MK"], tmp_path / "store")


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("esm2", "config.json"),
        ("esm2", "vocab.txt"),
        ("esm2", "model.safetensors"),
        ("prott5", "spiece.model"),
        ("ankh", "tokenizer.json"),
        ("protbert", "pytorch_model.bin"),
    ],
)
def test_a_truncated_file_is_refused(kind, name, copy, tmp_path):
    path = copy(kind) / name
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be"):
        embed(path.parent, ["MK"], tmp_path / "store")


def test_a_model_of_text_is_refused(copy, tmp_path):
    folder = copy("protbert")
    with (folder / "vocab.txt").open("a") as file:
        file.writelines(f"word{number}\n" for number in range(1000))
    with pytest.raises(InputError, match="not single amino acids"):
        embed(folder, ["MK"], tmp_path / "store")


def test_code_in_a_checkpoint_is_never_run(copy, tiny, tmp_path):
    folder = copy("esm2")
    (folder / "custom.py").write_text("raise SystemExit('ran')")
    edit_config(folder, auto_map={"AutoModel": "custom.Model", "AutoConfig": "custom.Config"})
    vectors = embed(folder, ["MK"], tmp_path / "store").spaces[0].vectors
    assert relative_error(vectors, tiny("esm2").vector("MK")) < 2e-5


def test_vectors_that_are_not_finite_are_refused_and_not_stored(copy, tmp_path):
    folder = copy("esm2")
    edit_weights(folder, lambda weights: {key: value * np.inf for key, value in weights.items()})
    with pytest.raises(BuildError, match="not finite"):
        embed(folder, ["MK"], tmp_path / "store")
    assert not list(tmp_path.glob("store/*.zarr"))


def test_every_model_is_checked_before_any_embeds(copy, tiny, tmp_path):
    broken = copy("esm2")
    edit_weights(broken, lambda weights: dict(list(weights.items())[:8]))
    for second in (broken, f"{tiny('esmc').folder}@4"):
        with pytest.raises(InputError):
            embed([tiny("esm2").folder, second], ["MK"], tmp_path / "store")
        assert not list(tmp_path.glob("store/*.zarr"))
