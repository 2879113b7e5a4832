"""The k-mer tables: fixed ones, trained ones through the store, and their text form."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import KmerTable, Vectors
from emmareport.kmers.settings import Settings
from emmareport.kmers.words import all_kmers
from emmareport.progress import SILENT, Progress

if TYPE_CHECKING:
    from emmareport.embedding.store import Store

SKIPGRAM_RESIDUES = 400_000
# Raise this when a change to the training changes the vectors, so that stores retrain.
_TRAINING_VERSION = 2


def complete_table(k: int, vectors: Vectors) -> KmerTable:
    return KmerTable(k, vectors, np.ones(20**k, dtype=bool))


def aligngram_table(settings: Settings, store: "Store", progress: Progress = SILENT) -> KmerTable:
    def train() -> dict[str, NDArray[Any]]:
        from emmareport.kmers.aligngram import train_aligngram

        progress.say(f"Training {settings.name}")
        return {"vectors": train_aligngram(settings)}

    recipe = {"version": _TRAINING_VERSION, **asdict(settings)}
    return complete_table(settings.k, store.cached("aligngram", recipe, train)["vectors"])


def skipgram_table(
    sequences: Sequence[str], store: "Store", seed: int, progress: Progress
) -> KmerTable:
    corpus = skipgram_corpus(sequences, seed)

    def train() -> dict[str, NDArray[Any]]:
        from emmareport.kmers.skipgram import train_skipgram

        progress.say("Training skipgram")
        table = train_skipgram(corpus, seed)
        return {"vectors": table.vectors, "known": table.known}

    digest = hashlib.sha256(" ".join(corpus).encode()).hexdigest()
    recipe = {"version": _TRAINING_VERSION, "seed": seed, "sequences": digest}
    arrays = store.cached("skipgram", recipe, train)
    return KmerTable(3, arrays["vectors"], arrays["known"])


def skipgram_corpus(sequences: Sequence[str], seed: int) -> list[str]:
    """Distinct sequences in a seeded order, as many as make up the residue budget."""
    distinct = sorted(set(sequences))
    shuffled = [distinct[i] for i in np.random.default_rng(seed).permutation(len(distinct))]
    ends = np.cumsum([len(sequence) for sequence in shuffled])
    return shuffled[: np.searchsorted(ends, SKIPGRAM_RESIDUES) + 1]


def table_as_tsv(table: KmerTable) -> str:
    """A header, then a row per known k-mer. Nine digits restore a float32 exactly."""
    width = table.vectors.shape[1]
    lines = ["\t".join(["kmer", *(f"d{column + 1}" for column in range(width))])]
    kmers, numbers = all_kmers(table.k), "\t%.9g" * width
    for row in np.flatnonzero(table.known):
        lines.append(kmers[row] + numbers % tuple(table.vectors[row].tolist()))
    return "\n".join(lines) + "\n"
