import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid, mse_loss

from emmareport.kmers import aligngram, skipgram
from emmareport.kmers.adam import Adam
from emmareport.kmers.scores import score_matrix
from emmareport.kmers.settings import Settings
from emmareport.kmers.words import all_kmers


def normal(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) for shape in shapes]


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit @ unit.T


def test_adam_equals_pytorchs():
    ours, *gradients = normal(*[(4, 3)] * 9)
    theirs = ours.clone()
    optimiser, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    for gradient in gradients:
        theirs.grad = gradient * 1e-7  # small enough for epsilon to matter
        reference.step()
        optimiser.step([gradient * 1e-7], 0.1)
    torch.testing.assert_close(ours, theirs)


def test_aligngram_gradients_equal_autograd():
    *weights, targets = normal((9, 4), (4,), (9, 4), (9,), (3, 9))
    rows = torch.tensor([7, 0, 2])
    ours = aligngram.gradients(aligngram.Network(*weights), rows, targets)
    first, first_bias, second, second_bias = (weight.requires_grad_() for weight in weights)
    outputs = (torch.eye(9)[rows] @ first + first_bias).sigmoid() @ second.T + second_bias
    torch.testing.assert_close(
        tuple(ours), torch.autograd.grad(mse_loss(outputs, targets), weights)
    )


def test_aligngram_follows_the_scores_over_all_pairs():
    vectors = aligngram.train_aligngram(Settings())
    assert vectors.shape == (8000, 100)
    x, y = cosines(vectors), score_matrix(Settings())
    x -= x.mean(dtype=np.float64)
    y -= y.mean(dtype=np.float64)
    xy, xx, yy = (np.vecdot(a, b).sum(dtype=np.float64) for a, b in [(x, y), (x, x), (y, y)])
    assert xy / np.sqrt(xx * yy) >= 0.96


def test_warm_start_is_the_truncated_svd_and_fitting_lowers_its_error():
    scores = score_matrix(Settings(k=2))
    generator, targets = torch.Generator().manual_seed(0), torch.from_numpy(scores)
    network = aligngram.warm_start(targets, 38, generator)
    centring = np.eye(400) - 1 / 400
    directions, sizes, _ = np.linalg.svd(centring @ scores @ centring)
    expected = directions[:, :38] * np.sqrt(sizes[:38]) / 2
    np.testing.assert_allclose(
        network.vectors @ network.vectors.T, expected @ expected.T, atol=0.01
    )

    def error():
        hidden = (network.vectors + network.hidden_bias).sigmoid()
        return mse_loss(hidden @ network.output.T + network.output_bias, targets)

    before = error()
    aligngram.fit(network, targets, generator, epochs=10, rate=1e-4)
    assert error() < before < 0.01 * scores.var()


@pytest.mark.parametrize(("k", "dim"), [(1, 1), (1, 100), (2, 20), (2, 500)])
def test_any_size_trains_the_same_way_twice(k, dim):
    first, second = (aligngram.train_aligngram(Settings(k, dim)) for _ in range(2))
    assert first.shape == (20**k, dim)
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_skipgram_gradients_equal_autograd_of_the_loss_pair_by_pair():
    weights = normal((6, 3), (6, 3))
    words = torch.randint(6, (1, 34), generator=torch.Generator().manual_seed(0))
    sentences, noise = (torch.arange(34)[None] >= 29).long(), torch.tensor([1, 4, 4])
    ours = skipgram.gradients(*weights, words, sentences, noise[None])
    centres, contexts = (weight.double().requires_grad_() for weight in weights)
    loss = 0
    for i, j in np.ndindex(34, 34):
        if 0 < abs(i - j) <= 25 and sentences[0, i] == sentences[0, j]:
            centre = centres[words[0, i]]
            fit = logsigmoid(centre @ contexts[words[0, j]])
            fit += 5 * logsigmoid(-contexts[noise] @ centre).mean()
            loss -= fit * (26 - abs(i - j)) / 25
    expected = torch.autograd.grad(loss, [centres, contexts])
    torch.testing.assert_close(ours, expected, check_dtype=False, rtol=1e-4, atol=1e-3)


def test_skipgram_brings_together_kmers_that_share_contexts():
    random = np.random.default_rng(0)
    alphabets = ["ACD", "KLM"]
    sequences = ["".join(random.choice(list(letters), 90)) for letters in alphabets * 20]
    table = skipgram.train_skipgram(sequences, seed=0)
    group = np.array([kmer[0] in "ACD" for kmer in all_kmers(3)])[table.known]
    similarity, same = cosines(table.vectors[table.known]), group[:, None] == group
    assert len(group) == 54
    assert similarity[same].min() > similarity[~same].max()


@pytest.mark.parametrize(
    ("sequences", "expected"),
    [
        (["ACDEFG", "WWW"], ["ACD", "EFG"]),
        (["ACDXEFGHI"], ["ACD", "GHI"]),
        (["AC", "XXXXXXXXX"], []),
    ],
)
def test_skipgram_knows_only_kmers_that_had_a_context(sequences, expected):
    table = skipgram.train_skipgram(sequences, seed=0)
    assert np.array(all_kmers(3))[table.known].tolist() == expected
    np.testing.assert_array_equal(table.vectors.any(axis=1), table.known)
