"""Skip-gram with negative sampling (Mikolov et al. 2013), on the 3-mers of the user's sequences."""

from collections.abc import Sequence

import numpy as np
import torch

from emmareport.dataset import Indices, KmerTable
from emmareport.kmers.adam import Adam
from emmareport.kmers.words import read_kmers

_DIMENSIONS = 100
_WINDOW = 25
_NEGATIVES = 5
_EPOCHS = 5
_STEPS_PER_EPOCH = 40
_RATE = 0.02
# Words are read in passages, and a step's words share their noise words, so that all the
# inner products are a few matrix products.
_PASSAGE = 64
_NOISE_WORDS = 64


def train_skipgram(sequences: Sequence[str], seed: int) -> KmerTable:
    """The table knows the 3-mers that occur with at least one other in their context."""
    kmers, sentences = _read_sentences(sequences)
    table = KmerTable(3, np.zeros((8000, _DIMENSIONS), np.float32), np.zeros(8000, dtype=bool))
    if len(kmers) == 0:
        return table
    vocabulary, words, counts = np.unique(kmers, return_inverse=True, return_counts=True)
    noise_shares = counts**0.75 / np.sum(counts**0.75)

    random = np.random.default_rng(seed)
    start = (random.random((len(vocabulary), _DIMENSIONS), np.float32) - 0.5) / _DIMENSIONS
    centres, contexts = torch.from_numpy(start), torch.zeros(start.shape)
    optimiser = Adam([centres, contexts])
    # The filling of the last passage is one-word sentences, which teach nothing.
    filling = -len(words) % _PASSAGE
    text = np.stack([np.pad(words, (0, filling)), np.append(sentences, -1 - np.arange(filling))])
    for epoch in range(_EPOCHS):
        passages = np.roll(text, random.integers(_PASSAGE), axis=1).reshape(2, -1, _PASSAGE)
        order = random.permutation(passages.shape[1])
        batches = np.array_split(order, min(_STEPS_PER_EPOCH, len(order)))
        for step, batch in enumerate(batches):
            noise = random.choice(len(vocabulary), _NOISE_WORDS, p=noise_shares)
            batch_words, batch_sentences = torch.from_numpy(passages[:, batch])
            optimiser.step(
                gradients(centres, contexts, batch_words, batch_sentences, torch.from_numpy(noise)),
                _RATE * (1 - (epoch + step / len(batches)) / _EPOCHS),
            )
    table.vectors[vocabulary] = centres.numpy()
    table.known[vocabulary] = True
    return table


def _read_sentences(sequences: Sequence[str]) -> tuple[Indices, Indices]:
    """The three non-overlapping readings of each sequence, as 3-mers and their reading's number."""
    kmers, offsets = read_kmers(sequences, 3)
    sentences = 3 * np.repeat(np.arange(len(sequences)), np.diff(offsets))
    sentences += np.arange(len(kmers)) % 3
    kmers, sentences = kmers[kmers >= 0], sentences[kmers >= 0]
    order = np.argsort(sentences, kind="stable")
    order = order[np.bincount(sentences)[sentences[order]] > 1]
    return kmers[order], sentences[order]


def gradients(
    centres: torch.Tensor,
    contexts: torch.Tensor,
    words: torch.Tensor,
    sentences: torch.Tensor,
    noise: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of the negative-sampling loss, summed over passages of shape (n_passages, length)."""
    position = torch.arange(words.shape[1])
    distance = (position[:, None] - position).abs()
    # The chance that a window of random width, as word2vec draws it, holds both words.
    in_window = ((_WINDOW + 1 - distance) / _WINDOW).clamp(min=0).fill_diagonal_(0)
    pairs = in_window * (sentences[:, :, None] == sentences[:, None, :])
    noise_weight = pairs.sum(2, keepdim=True) * (_NEGATIVES / len(noise))

    centre, context = torch.embedding(centres, words), torch.embedding(contexts, words)
    pull = (centre @ context.mT).sigmoid_().sub_(1).mul_(pairs)
    push = (centre @ contexts[noise].T).sigmoid_().mul_(noise_weight)
    at_centre = (pull @ context).add_(push @ contexts[noise])

    at_centres, at_contexts = torch.zeros_like(centres), torch.zeros_like(contexts)
    at_centres.index_add_(0, words.flatten(), at_centre.flatten(0, 1))
    at_contexts.index_add_(0, words.flatten(), (pull.mT @ centre).flatten(0, 1))
    at_contexts.index_add_(0, noise, push.flatten(0, 1).T @ centre.flatten(0, 1))
    return at_centres, at_contexts
