"""The command and the Python function, from files to report."""

import gzip
import json
import os
import subprocess
import sys
import textwrap
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emmareport
from emmareport.analysis import lstm
from emmareport.dataset import AMINO_ACIDS
from emmareport.report import outputs
from tests.builds import Page, build, clusters, command, numbers, proteins, write_inputs
from tests.conftest import ROOT

CLASSES = ["alpha", "beta", "gamma"] * 12
SEQUENCES = proteins(CLASSES)
SPACES = {"a": clusters(CLASSES, 1), "b": clusters(CLASSES, 0.5, 1)}
QUICK = ["aligngram", "baselines", "maps", "robustness"]
QUICK_FLAGS = [word for skipped in QUICK for word in ("--skip", skipped)]


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    write_inputs(tmp_path, {"f": CLASSES}, SPACES, SEQUENCES)
    monkeypatch.chdir(tmp_path)
    return ["-a", "table.csv", "-e", "a=space0.npz", "-e", "b=space1.npz"]


def python(*arguments, **environment):
    words = [sys.executable, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, env=os.environ | environment, check=True)


def test_help_and_version_import_nothing_heavy():
    imports = python("-X", "importtime", "-m", "emmareport", "build", "--help").stderr.decode()
    assert "click" in imports
    assert not any(name in imports for name in ("numpy", "torch", "pandas", "jinja2"))
    assert emmareport.__version__ in python("-m", "emmareport", "--version").stdout.decode()


def test_verdicts_go_to_stdout_and_progress_to_stderr(arguments, tmp_path):
    loud, quiet = command(*arguments), command(*arguments, "-q")
    assert (loud.exit_code, loud.stdout) == (0, quiet.stdout)
    assert loud.stdout.startswith("f: a ")
    assert loud.stdout.endswith("Report: report.html\n")
    assert ("Comparing 2 spaces on 36 samples" in loud.stderr, quiet.stderr) == (True, "")


def test_without_sequences_the_report_speaks_of_samples(tmp_path):
    _, page = build(tmp_path, {"f": CLASSES}, SPACES)
    assert "protein" not in page.text[: page.text.index("References")].lower()
    assert not (tmp_path / "emmareport-store").exists()


def test_one_space_or_no_table_still_gives_a_report(tmp_path):
    _, alone = build(tmp_path / "1", {}, {"a": SPACES["a"]})
    assert "Maps of a" in alone.text
    results, both = build(tmp_path / "2", {}, SPACES)
    assert (results.features, len(results.pairs)) == ({}, 1)
    assert "cannot say which model is best" in both.text


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["-k", "36"], "only 36 samples"),
        (["-k", "0"], "whole number from 1"),
        (["-f", "g"], '"g"'),
        (["-e", "c"], "NAME=PATH"),
        (["-e", "a=space1.npz"], "used twice"),
        (["-e", "c=missing.npy"], "missing.npy"),
        (["-m", "esm2-8m"], "needs sequences"),
        (["sequences.fasta", "-m", "esm2-8b"], "esm2-8m"),
        (["sequences.fasta", "-m", "smith-waterman"], "has no vectors"),
        (["sequences.fasta", "--probe", "lstm", "--skip", "probe"], "conflict"),
        (["-o", "table.csv"], "would overwrite the input"),
        (["--low-overlap", "nan"], "share from 0 to 1"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(arguments, tmp_path, extra, message):
    result = command(*arguments, *extra)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "report.html").exists()


def test_a_failed_write_leaves_the_old_report_whole(arguments, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("old")
    before = sorted(tmp_path.iterdir())

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(outputs.os, "fsync", full)
    result = command(*arguments)
    assert (result.exit_code, (tmp_path / "report.html").read_text()) == (1, "old")
    assert "No space left" in result.stderr
    assert sorted(tmp_path.iterdir()) == before


def test_config_paths_are_relative_to_the_file_and_typed_options_win(arguments, tmp_path):
    (tmp_path / "ci").mkdir()
    config = tmp_path / "ci" / "report.toml"
    lines = """
        annotations = "../table.csv"
        output = "out/r.html"
        neighbors = 4
        low-overlap = 0.5
        skip = ["maps"]
        [embeddings]
        a = "../space0.npz"
    """
    config.write_text(textwrap.dedent(lines))
    found = emmareport.build(config=config, neighbors=5, quiet=True).settings
    assert (found.k, found.low_overlap, found.skip) == (5, 0.5, ("maps",))
    assert command("--config", "ci/report.toml").stdout.endswith("Report: ci/out/r.html\n")
    for text, message in [
        ("neighbours = 4", 'Did you mean "neighbors"'),
        ('metric = "cosin"', "not one of"),
        ("seed = true", "whole number"),
        ("title = ", "not valid TOML"),
    ]:
        config.write_text(text)
        result = command("--config", config)
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_skipped_work_is_null_and_a_named_baseline_is_a_model(tmp_path):
    skip = [*QUICK, "probe"]
    results, page = build(tmp_path, {"f": CLASSES}, SPACES, SEQUENCES, skip=skip, model="kmers")
    found = results.to_dict()
    assert {name: space["role"] for name, space in found["spaces"].items()} == dict.fromkeys(
        ["kmers", "a", "b"], "model"
    )
    feature = found["features"]["f"]
    skipped = feature["verdict"]["stable"], feature["scores"]["a"]["probe"], found["aligngram"]
    assert (*skipped, found["spaces"]["a"]["maps"]) == (None,) * 4
    assert "aligngram" not in page.ids


def test_a_sum_of_spaces_gives_each_the_same_weight(tmp_path):
    a, b = SPACES["a"], SPACES["b"] * 1000
    by_hand = np.hstack([space / np.sqrt(space.var(axis=0).sum()) for space in (a, b)])
    spaces = {"a": a, "b": b, "by hand": by_hand}
    results, _ = build(tmp_path, {}, spaces, model="a+b", skip="maps")
    pair = next(pair for pair in results.pairs if pair.spaces == ("a+b", "by hand"))
    assert (pair.mean_overlap, pair.spearman) == (1, pytest.approx(1))


def test_the_sample_with_real_models_is_small_private_and_reproducible(tmp_path):
    data, report = ROOT / "sample_data", tmp_path / "report.html"
    fasta = tmp_path / "globins.fasta"
    fasta.write_text(">".join((data / fasta.name).read_text().split(">")[::4]))
    words = ["-m", "emmareport", "build", fasta, "-a", data / "globins.csv", "-o", report]
    python(*words, SOURCE_DATE_EPOCH="0", PYTHONHASHSEED="1")
    first = report.read_bytes()
    warm = python("-X", "importtime", *words, SOURCE_DATE_EPOCH="0", HF_HUB_OFFLINE="1")
    assert report.read_bytes() == first
    assert b"transformers" not in warm.stderr
    page = Page(report)
    assert {"findings", "feature-2", "pair-3", "aligngram", "samples", "methods"} <= page.ids
    assert "esm2-8m and esm2-35m · 1970-01-01" in page.text
    assert not any(str(folder) in page.html for folder in (tmp_path.parent, ROOT))


def test_lstm_and_supplied_kmer_vectors_reach_the_chapter(tmp_path, monkeypatch):
    monkeypatch.setattr(lstm, "Training", partial(lstm.Training, width=8, max_epochs=1))
    table, words = tmp_path / "words.tsv", enumerate(product(AMINO_ACIDS, repeat=2))
    table.write_text("".join(f"{a}{b}\t{i % 3}\t{i}\n" for i, (a, b) in words))
    sequences = [sequence[:20] for sequence in SEQUENCES]
    columns = {"f": CLASSES, "ss": ["HE" * 10] * 18 + ["EH" * 10] * 18}
    options = {"kmer_vectors": {"mine": table}, "feature": ["f", "ss"], "probe": "lstm"}
    results, page = build(tmp_path, columns, SPACES, sequences, skip="baselines", **options)
    assert [found.task for found in results.lstm.values()] == ["multi-class", "per-residue"]
    assert "mine" in results.aligngram.pearson
    assert "LSTM results on ss" in page.text


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    results, _ = build(folder, {"f": CLASSES}, SPACES, SEQUENCES, skip="aligngram")
    return folder, numbers(results)


@settings(max_examples=6)
@given(
    st.permutations(range(36)),
    st.integers(1, 80),
    st.sampled_from([str.upper, str.lower]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(",;\t"),
)
def test_order_wrapping_case_and_encoding_change_no_number(
    clean, order, width, case, encoding, newline, separator
):
    folder, expected = clean
    ids = [f"S{row:04}" for row in order]
    options = write_inputs(folder, {"f": CLASSES}, SPACES, SEQUENCES)
    write_inputs(folder, {}, {name: space[order] for name, space in SPACES.items()}, ids=ids)
    fasta = [f">S{row:04}\n{textwrap.fill(case(SEQUENCES[row]), width)}" for row in order[::-1]]
    table = [f"id{separator}f", *(f"S{row:04}{separator}{CLASSES[row]}" for row in order)]
    options["sequences"].write_bytes(gzip.compress(newline.join(fasta).encode(encoding)))
    options["annotations"].write_bytes(newline.join(table).encode(encoding))
    assert numbers(emmareport.build(**options, skip="aligngram", quiet=True)) == expected


@settings(max_examples=60)
@given(
    st.sampled_from(["sequences.fasta", "table.csv", "space0.npz"]),
    st.floats(0, 1),
    st.integers(0, 400),
    st.binary(max_size=40),
)
def test_arbitrary_bytes_give_a_report_or_exit_2(tmp_path_factory, name, place, cut, noise):
    folder = tmp_path_factory.mktemp("damaged")
    options = write_inputs(folder, {"f": CLASSES}, SPACES, SEQUENCES)
    data = (folder / name).read_bytes()
    start = int(place * len(data))
    (folder / name).write_bytes(data[:start] + noise + data[start + cut :])
    files = [options["sequences"], "-a", options["annotations"], "-e", f"a={folder}/space0.npz"]
    result = command(*files, *QUICK_FLAGS, "-o", options["output"])
    assert result.exit_code == (0 if options["output"].exists() else 2)


def test_results_have_the_documented_keys(tmp_path):
    options = write_inputs(tmp_path, {"f": CLASSES}, SPACES, SEQUENCES)
    found = json.loads(json.dumps(emmareport.build(**options, quiet=True).to_dict()))
    feature = found["features"]["f"]
    for part, keys in [
        (found, "schema_version n_samples settings spaces features pairs aligngram notices run"),
        (found["settings"], "k metric scale seed"),
        (found["spaces"]["a"], "role dimensions geometry"),
        (found["spaces"]["a"]["geometry"], "anisotropy effective_dimensions robin_hood_index"),
        (feature, "n_labelled classes chance scores verdict suspect_labels"),
        (feature["scores"], "a b aligngram composition kmers skipgram smith-waterman"),
        (feature["scores"]["a"], "mean half_width by_class mixing without_family probe"),
        (feature["verdict"], "informative leaders better_baselines stable text"),
        (found["pairs"][0], "spaces spearman mean_overlap n_low_overlap linear_cka drivers"),
        (found["aligngram"]["pearson"], "aligngram skipgram"),
        (found["run"], "embedded seconds"),
    ]:
        assert [key for key in keys.split() if part.get(key) is None] == []
