"""The spaces that are made from k-mers, by name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from emmareport.dataset import KmerTable, Space
from emmareport.kmers.pooling import frequencies, pool_thirds, signed_buckets
from emmareport.kmers.scores import substitution_matrix
from emmareport.kmers.settings import parse_settings
from emmareport.kmers.tables import (
    SKIPGRAM_RESIDUES,
    aligngram_table,
    complete_table,
    skipgram_table,
)
from emmareport.progress import Progress

if TYPE_CHECKING:
    from emmareport.embedding.store import Store

KMER_SPACES = ("composition", "kmers", "aligngram", "skipgram", "onehot", "blosum62")

_FOLD_ABOVE_SAMPLES = 20_000
_BUCKETS = 2048


def canonical_name(name: str) -> str | None:
    """The one spelling of a k-mer space's name; None for any other name."""
    if settings := parse_settings(name):
        return settings.name
    plain = name.strip().lower()
    return plain if plain in KMER_SPACES else None


def kmer_table(
    name: str, sequences: Sequence[str], store: "Store", *, seed: int, progress: Progress
) -> KmerTable | None:
    """The table behind a canonical name; None for the spaces that only count."""
    if settings := parse_settings(name):
        return aligngram_table(settings, store, progress)
    match name:
        case "skipgram":
            return skipgram_table(sequences, store, seed, progress)
        case "onehot":
            return complete_table(1, np.eye(20, dtype=np.float32))
        case "blosum62":
            return complete_table(1, substitution_matrix("BLOSUM62"))
        case "composition" | "kmers":
            return None
    raise KeyError(name)


def kmer_space(
    name: str, sequences: Sequence[str], table: KmerTable | None, *, seed: int = 0
) -> Space:
    """A table, under any name, is pooled by thirds. With no table, the name says what to count."""
    if table is not None:
        source = f"{_describe(name, sequences, table)}, averaged over each third of the sequence"
        return Space(name, pool_thirds(sequences, table), source)
    k, source = {"composition": (1, "amino-acid frequencies"), "kmers": (3, "3-mer frequencies")}[
        name
    ]
    buckets = None
    if 20**k > _BUCKETS and len(sequences) > _FOLD_ABOVE_SAMPLES:
        buckets = signed_buckets(20**k, _BUCKETS, seed)
        source += f", folded into {_BUCKETS:,} seeded signed buckets to save memory"
    return Space(name, frequencies(sequences, k, buckets), source)


def _describe(name: str, sequences: Sequence[str], table: KmerTable) -> str:
    vectors = f"{table.vectors.shape[1]}-dimensional {table.k}-mer vectors"
    if settings := parse_settings(name):
        return f"Align-gram's {vectors} ({settings.scoring})"
    match name:
        case "skipgram":
            corpus = "these sequences"
            if sum(map(len, set(sequences))) > SKIPGRAM_RESIDUES:
                corpus = f"a seeded sample of {corpus} (about {SKIPGRAM_RESIDUES:,} residues)"
            return f"Skip-gram's {vectors}, trained on {corpus}"
        case "onehot":
            return "one-hot residues"
        case "blosum62":
            return "each residue's row of BLOSUM62"
    return f"a supplied table of {vectors}"
