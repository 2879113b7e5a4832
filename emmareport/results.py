"""What a build found. The fields are the keys of `results.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from emmareport.analysis.confounding import Association
from emmareport.analysis.lstm import LstmResult
from emmareport.analysis.per_feature import FeatureResult
from emmareport.analysis.per_pair import PairResult
from emmareport.analysis.per_space import SpaceResult
from emmareport.analysis.representations import AligngramResult
from emmareport.dataset import Dataset, Indices, InputFile
from emmareport.messages import Notice

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Settings:
    k: int
    k_reason: str
    metric: str
    scale: str
    seed: int
    low_overlap: float
    probe: str
    skip: tuple[str, ...]


@dataclass(frozen=True)
class Families:
    source: str
    column: str | None
    count: int
    largest: int
    of_sample: Indices = field(repr=False, compare=False)


@dataclass(frozen=True)
class Sampling:
    """How many samples each kind of analysis used."""

    all_pairs: int  # Spearman, drivers, CKA, CCA and effective dimensions
    panel: int  # distance plots, class overlays and separation
    maps: int


@dataclass(frozen=True)
class Provenance:
    command: str
    date: str
    versions: Mapping[str, str]
    files: tuple[InputFile, ...]


@dataclass(frozen=True)
class Run:
    """The only part that may differ between two builds from the same inputs and store."""

    embedded: Mapping[str, int]
    seconds: Mapping[str, float]


@dataclass(frozen=True)
class Results:
    schema_version: int
    title: str
    n_samples: int
    noun: str
    settings: Settings
    families: Families
    sampling: Sampling
    spaces: Mapping[str, SpaceResult]
    features: Mapping[str, FeatureResult]
    confounding: tuple[Association, ...]
    pairs: tuple[PairResult, ...]
    aligngram: AligngramResult | None
    lstm: Mapping[str, LstmResult | None] | None
    notices: tuple[Notice, ...]
    provenance: Provenance
    run: Run
    dataset: Dataset = field(repr=False, compare=False)
    map_rows: Indices = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The contents of `results.json`: everything but per-sample arrays and pictures."""
        plain: dict[str, Any] = _to_plain(self)
        return plain


def _to_plain(value: Any) -> Any:
    if value is None or type(value) in (int, float, str, bool):
        return value
    if is_dataclass(value):
        return {f.name: _to_plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, Mapping):
        return {key: _to_plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    return [_to_plain(item) for item in value]
