"""Sequences as k-mer numbers, which are the rows of a k-mer table."""

import itertools
from collections.abc import Sequence

import numpy as np

from emmareport.dataset import AMINO_ACIDS, Indices

_RESIDUE_NUMBERS = np.array([AMINO_ACIDS.find(chr(byte)) for byte in range(256)], dtype=np.intp)


def all_kmers(k: int) -> list[str]:
    return ["".join(letters) for letters in itertools.product(AMINO_ACIDS, repeat=k)]


def read_kmers(sequences: Sequence[str], k: int) -> tuple[Indices, Indices]:
    """The k-mer that starts at each residue, and the offsets at which the sequences start and end.

    A k-mer is -1 where it holds a non-standard residue or runs past the end of its sequence.
    """
    text = "".join(sequences) + "X" * k
    residues = _RESIDUE_NUMBERS[np.frombuffer(text.encode("ascii"), dtype=np.uint8)]
    offsets = np.cumsum([0, *map(len, sequences)], dtype=np.intp)
    kmers = residues[:-k].copy()
    broken = kmers < 0
    # Only a k-mer's first residue may be the first of a sequence.
    continuing = residues.copy()
    continuing[offsets] = -1
    for shift in range(1, k):
        following = continuing[shift : shift - k]
        kmers *= 20
        kmers += following
        broken |= following < 0
    kmers[broken] = -1
    return kmers, offsets
