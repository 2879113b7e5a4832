"""What the inputs become: samples sorted by ID, their annotations, and their spaces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from emmareport.messages import Notice

Vectors = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Feature:
    """An annotation column. Every class has at least one member."""

    name: str
    kind: Literal["categorical", "numeric", "multi"]
    classes: tuple[str, ...]  # sorted by name; for a number, its quartiles from low to high
    members: csr_array  # (n_samples, n_classes) of float64 ones; an empty row is unlabelled
    values: Floats | None = None  # (n_samples,) for a number, NaN where missing

    @classmethod
    def from_codes(
        cls, name: str, classes: tuple[str, ...], codes: Indices, values: Floats | None = None
    ) -> "Feature":
        """A feature with at most one class per sample; code -1 is unlabelled."""
        rows = np.flatnonzero(codes >= 0)
        members = csr_array(
            (np.ones(len(rows)), (rows, codes[rows])), shape=(len(codes), len(classes))
        )
        return cls(name, "categorical" if values is None else "numeric", classes, members, values)

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(np.diff(self.members.indptr) > 0)

    @cached_property
    def codes(self) -> Indices:
        """Each sample's class (its first, if it has several), or -1."""
        codes = np.full(len(self.labelled), -1, dtype=np.intp)
        codes[self.labelled] = self.members.indices[self.members.indptr[:-1][self.labelled]]
        return codes

    @cached_property
    def class_sizes(self) -> Indices:
        return np.bincount(self.members.indices, minlength=len(self.classes))

    def label(self, sample: int) -> str:
        """A sample's class or classes as text; empty if it has none."""
        start, stop = self.members.indptr[sample : sample + 2]
        return "; ".join(self.classes[code] for code in self.members.indices[start:stop])

    @cached_property
    def labels(self) -> list[str]:
        return [self.label(sample) for sample in range(len(self.labelled))]


@dataclass(frozen=True)
class ResidueFeature:
    """One letter per residue, such as secondary structure. Only the LSTM probe reads it."""

    name: str
    labels: tuple[str | None, ...]  # per sample: as long as its sequence, or None


@dataclass(frozen=True)
class InputFile:
    name: str  # without its folder
    sha256: str


@dataclass(frozen=True, eq=False)
class KmerTable:
    """A vector for each k-mer of the 20 standard residues.

    Rows follow `itertools.product(AMINO_ACIDS, repeat=k)`.
    """

    k: int
    vectors: Vectors  # (20**k, dimensions)
    known: Mask  # (20**k,); false where the table has no vector for the k-mer


AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The samples that are present in every input. Every array follows `ids`."""

    ids: tuple[str, ...]  # sorted
    sequences: tuple[str, ...] | None = None  # non-empty, of the letters A to Z only
    features: tuple[Feature, ...] = ()
    residue_features: tuple[ResidueFeature, ...] = ()
    groups: Indices | None = None  # --group-by as 0..G-1; -1 for a blank cell
    vectors: Mapping[str, Vectors] = field(default_factory=dict)  # from -e, in the order given
    kmer_tables: Mapping[str, KmerTable] = field(default_factory=dict)  # from --kmer-vectors
    notices: tuple[Notice, ...] = ()
    files: tuple[InputFile, ...] = ()


@dataclass(frozen=True, eq=False)
class Space:
    """One vector per sample."""

    name: str
    vectors: Vectors  # (n_samples, dimensions), finite
    source: str  # a phrase for the methods paragraph, with no folder in it
    role: Literal["model", "baseline"] = "model"  # models get maps and a chapter per pair
    ranked: bool = True  # false for what joined by itself: the verdict treats it as a baseline
