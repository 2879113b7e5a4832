"""Two cheap signs that sequences are related: words in common, and a short ungapped match."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

from emmareport.analysis.alignment_pairs import BLOSUM62, LETTERS, encode
from emmareport.dataset import Floats, Indices, Vectors

_WORDS = ((0, 1, 2), (0, 1, 3), (0, 2, 3))  # offsets of a word's three letters
_SKETCH_DIMENSIONS = 1024
_SKETCH_LENGTH = 2**11

_SEEDS = ("1101", "11001010", "1110", "101100")  # each repeats until it has read nine letters
_SEED_LETTERS = 9
_SEED_GROUPS = ("LVIM", "C", "A", "G", "ST", "P", "FYW", "EDNQBZ", "KR", "H", "X")
_WINDOW_GROUPS = ("LVIM", "C", "AST", "G", "P", "FYW", "EDNB", "KRQHZ")  # one bit each
_WINDOW = 48
_BEFORE_SEED = 19  # where a seed starts in its window
_MIN_ALIKE = 19  # positions of a window in the same group
_REACH = 16  # how many of the following seeds, in sorted order, a seed is compared with
_BLOCK = 2**14
_MAX_MATCHES = 200  # kept per sequence
_GAP = "*"


def _letter_table(groups: Sequence[str], values: Sequence[int]) -> NDArray[np.uint8]:
    value = {letter: v for group, v in zip(groups, values, strict=True) for letter in group}
    return np.array([value.get(letter, 0) for letter in LETTERS], dtype=np.uint8)


def word_sketches(sequences: Sequence[str]) -> Vectors:
    """Each sequence's set of three-letter words, hashed into a vector. See `word_similarity`."""
    size = len(LETTERS)
    random = np.random.default_rng(0)
    n_words = len(_WORDS) * size**3
    bins = random.integers(_SKETCH_DIMENSIONS, size=n_words)
    signs = random.choice([-1.0, 1.0], size=n_words)

    # Long sequences share the common words by chance, so that direction is removed.
    letters = np.bincount(encode("".join(sequences[:: 1 + len(sequences) // 1000])), minlength=size)
    common = np.tile(np.einsum("a,b,c->abc", *[letters + 1.0] * 3).ravel(), len(_WORDS))
    background = _unit(np.bincount(bins, signs * common, _SKETCH_DIMENSIONS))

    offsets = np.array(_WORDS).T
    sketches = np.empty((len(sequences), _SKETCH_DIMENSIONS), dtype=np.float32)
    for row, sequence in enumerate(sequences):
        codes = encode(sequence + _GAP * 3).astype(np.intp)
        first, second, third = codes[offsets[..., None] + np.arange(len(sequence))]
        present = np.zeros(n_words, dtype=bool)
        present[
            ((np.arange(len(_WORDS))[:, None] * size + first) * size + second) * size + third
        ] = 1
        words = np.flatnonzero(present)
        sketch = np.bincount(bins[words], signs[words], _SKETCH_DIMENSIONS)
        sketches[row] = np.rint(_unit(sketch - sketch @ background * background) * _SKETCH_LENGTH)
    return sketches


def _unit(vector: NDArray[np.number]) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))


def word_similarity(first: Vectors, second: Vectors) -> Vectors:
    """Cosines between sketches: about 0.35 at 70% identity, and 0 ± 0.04 if unrelated.

    Sketches hold small whole numbers, so the result is exact whatever the shape of the batch.
    """
    from emmareport.linalg import inner_products

    return inner_products(first / np.float32(_SKETCH_LENGTH**2), second)


def best_first(values: Vectors | Floats, count: int) -> Indices:
    """Positions of the `count` largest values, above minus infinity; ties to the lower position."""
    if 0 < count < len(values):
        least = np.partition(values, -count)[-count]
        above = np.flatnonzero(values > least)
        chosen = np.append(above, np.flatnonzero(values == least)[: count - len(above)])
    else:
        chosen = np.arange(len(values))[:count]
    chosen = chosen[values[chosen] > -np.inf]
    return chosen[np.argsort(-values[chosen], kind="stable")]


def window_matches(sequences: Sequence[str]) -> csr_array:
    """For each sequence, the others that match it in an ungapped window, and the best score.

    All positions are sorted by the seed that starts there, and compared only with their
    neighbours in that order. Seeds thus grow longer with the input, and the work stays linear.
    """
    gap = _GAP * _WINDOW
    codes = encode(gap + gap.join(sequences) + gap)
    spans = [len(sequence) + _WINDOW for sequence in sequences]
    owners = np.repeat(np.arange(len(sequences), dtype=np.int32), spans)  # by a window's start
    owners = np.append(np.zeros(_WINDOW - _BEFORE_SEED, dtype=np.int32), owners)
    bits = _letter_table(_WINDOW_GROUPS, [1 << bit for bit in range(8)])[codes]
    bit_windows, windows = sliding_window_view(bits, _WINDOW), sliding_window_view(codes, _WINDOW)
    scores = BLOSUM62.copy()
    scores[LETTERS.index(_GAP), :] = scores[:, LETTERS.index(_GAP)] = -1

    matches = csr_array((len(sequences), len(sequences)), dtype=np.int16)
    for seed in _SEEDS:
        found = []
        for starts in _sorted_blocks(codes, seed):
            first, second = _alike(bit_windows[starts], owners[starts])
            letters = windows[starts].astype(np.uint16)
            score = scores.take(letters[first] * len(LETTERS) + letters[second]).sum(axis=1)
            owner = owners[starts].astype(np.int64)
            low, high = np.sort([owner[first], owner[second]], axis=0)
            found.append(((low * len(sequences) + high) << 10 | score)[score > 0])
        new = _best_per_pair(found, len(sequences))
        matches = _prune(matches.maximum(new).maximum(new.T))
    return matches


def _sorted_blocks(codes: NDArray[np.uint8], seed: str) -> Iterator[Indices]:
    """The start of every residue's window, in the order of the seeds, in overlapping blocks."""
    groups = _letter_table(_SEED_GROUPS, range(1, len(_SEED_GROUPS) + 1))[codes]
    offsets = [at for at, read in enumerate(seed * _SEED_LETTERS) if read == "1"][:_SEED_LETTERS]
    keys = np.flatnonzero(groups).view(np.uint64)  # 31 bits of position, then the seed above them
    for start in range(0, len(keys), _BLOCK):
        positions = keys[start : start + _BLOCK].astype(np.intp)
        word = np.zeros(len(positions), dtype=np.uint64)
        for offset in offsets:
            word = word * np.uint64(len(_SEED_GROUPS) + 1) + groups[positions + offset]
        keys[start : start + _BLOCK] |= word << np.uint64(31)
    keys.sort()
    for start in range(0, len(keys), _BLOCK):
        positions = (keys[start : start + _BLOCK + _REACH] & np.uint64(2**31 - 1)).astype(np.intp)
        yield positions - _BEFORE_SEED


def _alike(bit_windows: NDArray[np.uint8], owners: NDArray[np.int32]) -> tuple[Indices, Indices]:
    """Pairs of nearby rows, from different sequences, with enough positions in the same group."""
    packed = np.ascontiguousarray(bit_windows.view(np.uint64).T)
    passed = np.zeros((_REACH, len(owners)), dtype=bool)
    for step in range(1, _REACH + 1):
        alike = np.bitwise_count(packed[:, step:] & packed[:, :-step]).sum(axis=0, dtype=np.uint8)
        passed[step - 1, :-step] = (alike >= _MIN_ALIKE) & (owners[step:] != owners[:-step])
    hits = np.flatnonzero(passed)
    # Close relatives match everywhere, so thinning their hits loses few pairs.
    steps, first = np.divmod(hits[:: 1 + len(hits) // _BLOCK], len(owners))
    return first, first + steps + 1


def _best_per_pair(found: list[NDArray[np.int64]], n_sequences: int) -> csr_array:
    hits = np.concatenate(found)
    found.clear()
    hits.sort()
    hits = hits[np.diff(hits >> 10, append=-1) != 0]
    first, second = (part.astype(np.int32) for part in np.divmod(hits >> 10, n_sequences))
    return csr_array(((hits & 1023).astype(np.int16), (first, second)), (n_sequences, n_sequences))


def _prune(matches: csr_array) -> csr_array:
    for row in np.flatnonzero(np.diff(matches.indptr) > _MAX_MATCHES):
        scores = matches.data[matches.indptr[row] : matches.indptr[row + 1]]
        scores[np.argsort(-scores, kind="stable")[_MAX_MATCHES:]] = 0
    matches.eliminate_zeros()
    return matches
