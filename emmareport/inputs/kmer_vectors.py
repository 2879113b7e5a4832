"""Ready tables of k-mer vectors, such as ProtVec."""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

from emmareport.dataset import AMINO_ACIDS, KmerTable
from emmareport.inputs import limits
from emmareport.inputs.notes import Notes
from emmareport.inputs.number_table import NumberTable
from emmareport.inputs.vector_files import Matrix
from emmareport.inputs.vectors import Source, read_vectors
from emmareport.messages import InputError, name_some

_MAX_K = 3


def read_kmer_table(path: Path, notes: Notes) -> KmerTable:
    table = NumberTable(path, notes)
    limits.check_dimensions(path, table.shape[1])
    typed = table.ids or []
    words = [word.upper() for word in typed]
    lengths = Counter(len(word) for word in words if word and not word.strip(AMINO_ACIDS))
    if not lengths or not table.shape[1]:
        raise InputError(
            f"{path}: expected a k-mer of amino acids and its numbers on each line, but found "
            f"{name_some(typed, 3) or 'only numbers'}. Give a table such as ProtVec's."
        )
    k = max(sorted(lengths), key=lengths.__getitem__)
    if k > _MAX_K:
        raise InputError(f"{path}: these are {k}-mers. Give a table with k up to {_MAX_K}.")

    source = Source.of(path, Matrix(words, table.shape, table.copy_rows), words)
    kmers = ["".join(letters) for letters in product(AMINO_ACIDS, repeat=k)]
    known = np.array([kmer in source.rows for kmer in kmers])
    vectors = np.zeros((len(kmers), table.shape[1]), dtype=np.float32)
    vectors[known] = read_vectors(source, [kmer for kmer in kmers if kmer in source.rows], notes)

    standard = set(kmers)
    others = (word for word in typed if word.upper() not in standard)
    reason = f"other than {k}-mers of the 20 standard residues"
    notes.tally("kmers_left_out", f"{path.name}: left out", others, "row", reason)
    notes.tally(
        "kmers_missing", f"{path.name} has no vector for", standard - set(words), f"{k}-mer"
    )
    return KmerTable(k, vectors, known)
