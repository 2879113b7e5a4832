from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import metrics

from emmareport.analysis.lstm import lstm_probe, split_by_family
from emmareport.analysis.lstm_network import Inputs, Network, Training, predict, train_and_predict
from emmareport.analysis.lstm_tasks import Task, make_task, measure
from emmareport.dataset import AMINO_ACIDS, Feature, KmerTable, ResidueFeature
from emmareport.kmers.tables import complete_table
from emmareport.kmers.words import all_kmers
from emmareport.progress import SILENT, Progress

N = 240
ONEHOT = complete_table(1, np.eye(20, dtype=np.float32))
QUICK = Training(width=16, rate=0.01, max_epochs=14, patience_steps=0)
HEADLINES = {
    "binary": "Accuracy",
    "multi-class": "Top-1 accuracy",
    "regression": "Spearman",
    "per-residue": "2-class accuracy",
}


def planted(kind, shuffled=False):
    """Sequences with one motif each. The motifs differ only in the order of their residues."""
    random = np.random.default_rng(0)
    codes = np.arange(N) % (2 if kind == "binary" else 3)
    sequences, cells = [], []
    for code in codes:
        before, after = ("".join(random.choice(list("ADEG"), random.integers(4))) for _ in "ab")
        sequences.append(before + ["WWCCHH", "HHWWCC", "CCHHWW"][code] + after)
        cells.append("-" * len(before) + "M" * 6 + "-" * len(after))
    if shuffled:
        codes = random.permutation(codes)
        cells = ["".join(random.choice(list("M-"), len(cell))) for cell in cells]
    if kind == "per-residue":
        return ResidueFeature("motif", tuple(cells)), sequences
    values = 1000 + 50.0 * codes if kind == "regression" else None
    return Feature.from_codes("motif", tuple("abc"[: codes.max() + 1]), codes, values), sequences


def probe(feature, sequences, families=None, training=QUICK, progress=SILENT):
    families = np.arange(len(sequences)) if families is None else families
    options = {"device": "cpu", "seed": 0, "progress": progress, "training": training}
    return lstm_probe(feature, sequences, {"onehot": ONEHOT}, families, **options)


@pytest.mark.parametrize("kind", HEADLINES)
def test_learns_a_planted_motif(kind):
    result = probe(*planted(kind))
    scores = result.tables["onehot"]
    assert result.task == kind
    assert scores[HEADLINES[kind]].mean > 0.9
    assert result.trivial[HEADLINES[kind]].mean < 0.7
    if kind == "regression":
        assert result.trivial["MSE"].mean == pytest.approx(50**2 * 2 / 3, rel=0.05)
        assert scores["MSE"].mean < 0.1 * result.trivial["MSE"].mean


@pytest.mark.parametrize(
    ("kind", "chance"),
    [("binary", 1 / 2), ("multi-class", 1 / 3), ("regression", 0), ("per-residue", 1 / 2)],
)
def test_scores_at_chance_on_shuffled_labels(kind, chance):
    score = probe(*planted(kind, shuffled=True)).tables["onehot"][HEADLINES[kind]]
    three_standard_errors = 3 * (1 if kind == "regression" else 0.5) / np.sqrt(N)
    assert score.mean == pytest.approx(chance, abs=three_standard_errors)


def test_results_repeat_ignore_unlabelled_samples_and_come_with_an_estimate(capsys):
    sequences = planted("binary")[1][:30]
    codes = np.where(np.arange(30) < 20, np.arange(30) % 3 > 0, -1)
    brief, state = Training(width=4, max_epochs=2), torch.get_rng_state()
    first, second = (
        probe(
            Feature.from_codes("f", ("a", "b"), codes[:n]), sequences[:n], None, brief, Progress()
        )
        for n in (30, 20)
    )
    assert first == second
    assert (first.n_samples, first.positive_class) == (20, "a")
    assert capsys.readouterr().err.count("training 5 networks will take") == 2
    assert torch.equal(state, torch.get_rng_state())


def test_training_stops_early_and_keeps_the_best_epoch():
    feature, sequences = planted("binary")
    task = make_task(feature)
    split = split_by_family(task, np.arange(N), seed=0)[0]
    for row in split[1]:  # so that learning makes the held-out loss worse
        task.targets[row] = 1 - task.targets[row]

    def train(training):
        epochs = []
        options = {"device": "cpu", "seed": 0, "after_epoch": epochs.append}
        outputs = train_and_predict(Inputs.of(ONEHOT, sequences), task, split, training, **options)
        return len(epochs), outputs.tolist()

    _, after_one_epoch = train(replace(QUICK, max_epochs=1))
    assert train(QUICK) == (1 + QUICK.patience_epochs, after_one_epoch)


def test_features_that_cannot_be_probed():
    feature, sequences = planted("binary")
    assert probe(feature, sequences, np.arange(N) % 4) is None
    assert probe(Feature.from_codes("same", ("a",), np.zeros(N, dtype=int)), sequences) is None
    assert probe(ResidueFeature("blank", (None,) * N), sequences) is None
    multi = Feature("tags", "multi", ("a", "b"), csr_array(np.ones((N, 2))))
    assert probe(multi, sequences).task == "not applicable"


@given(st.lists(st.integers(1, 30), min_size=5, max_size=20), st.integers(0, 9))
def test_no_family_is_in_two_parts_and_each_sample_is_tested_once(sizes, seed):
    families = np.repeat(np.arange(len(sizes)) * 3, sizes)
    task = make_task(Feature.from_codes("f", ("a", "b"), np.arange(len(families)) % 2))
    splits = split_by_family(task, families, seed)
    assert sorted(np.concatenate([split[2] for split in splits])) == list(range(len(families)))
    for split in splits:
        counts = [len(set(families[rows])) for rows in split]
        assert min(counts) > 0
        assert sum(counts) == len(sizes)


@pytest.mark.parametrize("kind", ["binary", "per-residue"])
def test_the_papers_network_gives_the_same_outputs_with_and_without_padding(kind):
    sequences = [AMINO_ACIDS * 3, "M", "WXYAC"]
    inputs = Inputs.of(ONEHOT, sequences)
    network = Network(inputs, Task(kind, np.arange(3), [], ("a", "b")), Training().width)
    assert (network.lstm.num_layers, network.lstm.hidden_size) == (3, 256)
    alone = [predict(network, inputs, np.array([row])) for row in range(3)]
    together = predict(network, inputs, np.arange(3))
    assert len(together) == (3 if kind == "binary" else 66)
    torch.testing.assert_close(together, torch.cat(alone))


def test_each_residue_stands_for_the_kmer_centred_on_it():
    kmers = all_kmers(3)
    vectors = np.random.default_rng(0).random((8000, 2), np.float32)
    inputs = Inputs.of(KmerTable(3, vectors, np.array(kmers) != "DEF"), ["ACDEF", "W", "KLMXN"])
    seen = [
        [kmers[token - 1] if inputs.vectors[token].any() else "" for token in tokens]
        for tokens in inputs.tokens
    ]
    assert seen == [["", "ACD", "CDE", "", ""], [""], ["", "KLM", "", "", ""]]


def test_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, outputs = random.integers(10, size=200), random.normal(size=(200, 10))

    def ours(kind, truth):
        return list(
            measure(Task(kind, np.arange(200), [], (*"abcdefghij",)), truth, outputs).values()
        )

    pair = truth < 3, outputs[:, 0] > 0
    binary = metrics.precision_recall_fscore_support(*pair, average="binary")[:3]
    assert ours("binary", pair[0]) == pytest.approx([*binary, metrics.accuracy_score(*pair)])
    top = [metrics.top_k_accuracy_score(truth, outputs, k=k) for k in (1, 5)]
    assert ours("multi-class", truth) == pytest.approx(top)
    assert ours("per-residue", truth) == pytest.approx(top[:1])
    pair = random.normal(size=200), outputs[:, 0]
    errors = metrics.mean_squared_error(*pair), metrics.mean_absolute_error(*pair)
    ranks = np.argsort(np.argsort(pair))
    assert ours("regression", pair[0]) == pytest.approx([*errors, np.corrcoef(ranks)[0, 1]])
