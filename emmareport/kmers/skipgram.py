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
_STEPS_PER_EPOCH = 100
_RATE = 0.02
# Words are read in passages, whose words share their noise words, so that all the inner products
# are matrix products. Sharing them among a whole step's passages gives clearly worse vectors.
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
            noise = random.choice(len(vocabulary), (len(batch), _NOISE_WORDS), p=noise_shares)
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
    """Of the negative-sampling loss. Words, sentences and noise have a row for each passage."""
    length = words.shape[1]
    distance = (torch.arange(length)[:, None] - torch.arange(length)).abs()
    # The chance that a window of random width, as word2vec draws it, holds both words.
    in_window = ((_WINDOW + 1 - distance) / _WINDOW).clamp(min=0).fill_diagonal_(0)
    pairs = in_window * (sentences[:, :, None] == sentences[:, None, :])

    others = torch.cat([words, noise], dim=1)
    centre, context = torch.embedding(centres, words), torch.embedding(contexts, others)
    error = (centre @ context.mT).sigmoid_()
    error[..., :length].sub_(1).mul_(pairs)
    error[..., length:].mul_(pairs.sum(2, keepdim=True) * (_NEGATIVES / noise.shape[1]))

    at_centres, at_contexts = torch.zeros_like(centres), torch.zeros_like(contexts)
    at_centres.index_add_(0, words.flatten(), (error @ context).flatten(0, 1))
    at_contexts.index_add_(0, others.flatten(), (error.mT @ centre).flatten(0, 1))
    return at_centres, at_contexts
