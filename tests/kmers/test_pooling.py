import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emmareport.dataset import AMINO_ACIDS, KmerTable
from emmareport.kmers import pooling
from emmareport.kmers.words import all_kmers

proteins = st.lists(st.text("ACWYXU", min_size=1, max_size=25), min_size=1, max_size=8)
ROWS = {k: {kmer: row for row, kmer in enumerate(all_kmers(k))} for k in (1, 2, 3)}


def rows_of(sequence, k):
    words = (sequence[start : start + k] for start in range(len(sequence)))
    return [ROWS[k][word] for word in words if word in ROWS[k]]


@given(proteins, st.integers(1, 3), st.sampled_from([7, 1000]))
def test_thirds_equal_a_plain_loop(sequences, k, block):
    random = np.random.default_rng(k)
    table = KmerTable(k, random.random((20**k, 2), np.float32), random.random(20**k) < 0.8)
    with patch.object(pooling, "_RESIDUES_PER_BLOCK", block):
        pooled = pooling.pool_thirds(sequences, table)
    for sequence, ours in zip(sequences, pooled, strict=True):
        vectors = table.vectors[[row for row in rows_of(sequence, k) if table.known[row]]]
        parts = np.array_split(vectors, 3) if len(vectors) >= 3 else [vectors] * 3
        expected = [part.mean(axis=0) if len(part) else [0, 0] for part in parts]
        np.testing.assert_allclose(ours, np.ravel(expected), atol=1e-6)


@given(proteins, st.integers(1, 3))
def test_frequencies_equal_a_plain_count(sequences, k):
    for sequence, ours in zip(sequences, pooling.frequencies(sequences, k), strict=True):
        rows = rows_of(sequence, k)
        expected = np.bincount(rows, minlength=20**k) / max(len(rows), 1)
        np.testing.assert_allclose(ours, expected, atol=1e-7)


def test_buckets_keep_inner_products():
    random = np.random.default_rng(0)
    sequences = ["".join(random.choice(list(AMINO_ACIDS), 600)) for _ in range(10)]
    sequences += [sequence[:300] + sequences[0][300:] for sequence in sequences]
    full = pooling.frequencies(sequences, 3)
    folded = pooling.frequencies(sequences, 3, pooling.signed_buckets(8000, 2048, seed=0))
    error = (folded @ folded.T - full @ full.T) / (full[0] @ full[0])
    assert np.abs(error).max() < 0.1
    assert error.mean() == pytest.approx(0, abs=0.02)


def test_memory_does_not_grow_with_the_residues():
    table = KmerTable(3, np.ones((8000, 2), np.float32), np.ones(8000, dtype=bool))
    sequences = [AMINO_ACIDS * 25] * 10_000
    tracemalloc.start()
    pooled = pooling.pool_thirds(sequences, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(pooled, 1)
    assert peak < 30e6  # one index for each residue would take 40 MB
