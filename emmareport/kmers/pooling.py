"""One vector per protein, from its k-mers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array

from emmareport.dataset import Indices, KmerTable, Mask, Vectors
from emmareport.kmers.words import read_kmers

_RESIDUES_PER_BLOCK = 1 << 18
_SEQUENCES_PER_BLOCK = 1024


def pool_thirds(sequences: Sequence[str], table: KmerTable) -> Vectors:
    """(n, 3 × dimensions): the mean vectors of the first, middle and last third of the k-mers.

    K-mers that the table lacks are skipped. With fewer than three left, each part is their mean.
    """
    vectors = table.vectors.astype(np.float64)
    pooled = np.empty((len(sequences), 3, vectors.shape[1]), dtype=np.float32)
    for rows, kmers, counts in _blocks(sequences, table.k, table.known):
        sizes: Indices = (counts[:, None] + np.array([2, 1, 0])) // 3
        short = counts < 3
        sizes[short] = counts[short, None] * [1, 0, 0]
        means = (_shares(kmers, sizes.ravel(), table.k) @ vectors).reshape(len(counts), 3, -1)
        means[short] = means[short, :1]
        pooled[rows] = means
    return pooled.reshape(len(sequences), 3 * vectors.shape[1])


def frequencies(sequences: Sequence[str], k: int, columns: csr_array | None = None) -> Vectors:
    """(n, 20**k): each k-mer's share of a sequence's k-mers; times `columns`, if given."""
    if columns is None:
        columns = eye_array(20**k, format="csr")
    shares = np.empty((len(sequences), columns.shape[1]), dtype=np.float32)
    for rows, kmers, counts in _blocks(sequences, k, np.ones(20**k, dtype=bool)):
        (_shares(kmers, counts, k) @ columns).astype(np.float32).toarray(out=shares[rows])
    return shares


def signed_buckets(n_kmers: int, n_buckets: int, seed: int) -> csr_array:
    """Sends each k-mer to one bucket with a random sign, which keeps inner products on average."""
    random = np.random.default_rng(seed)
    buckets = random.permutation(n_kmers) % n_buckets
    signs = random.choice([-1.0, 1.0], n_kmers)
    return csr_array((signs, buckets, np.arange(n_kmers + 1)), shape=(n_kmers, n_buckets))


def _blocks(
    sequences: Sequence[str], k: int, known: Mask
) -> Iterator[tuple[slice, Indices, Indices]]:
    """A few sequences at a time: their rows, their known k-mers, and how many each one has."""
    block = np.cumsum([len(sequence) for sequence in sequences]) // _RESIDUES_PER_BLOCK
    block += np.arange(len(sequences)) // _SEQUENCES_PER_BLOCK
    starts = np.flatnonzero(np.diff(block, prepend=-1)).tolist()
    for start, stop in itertools.pairwise([*starts, len(sequences)]):
        kmers, offsets = read_kmers(sequences[start:stop], k)
        kept = np.flatnonzero((kmers >= 0) & known[kmers])
        yield slice(start, stop), kmers[kept], np.diff(np.searchsorted(kept, offsets))


def _shares(kmers: Indices, sizes: Indices, k: int) -> csr_array:
    """A row for each run of k-mers, whose product with a table is the run's mean vector."""
    weights = np.repeat(1 / np.maximum(sizes, 1), sizes)
    return csr_array((weights, kmers, np.append(0, np.cumsum(sizes))), shape=(len(sizes), 20**k))
