"""The options of a build, the same for the command, the Python function and a config file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Metric = Literal["cosine", "euclidean", "manhattan"]
Scale = Literal["none", "center", "median", "zscore", "unit", "whiten"]
Probe = Literal["linear", "lstm"]
Skip = Literal["aligngram", "baselines", "robustness", "probe", "maps"]
Device = Literal["auto", "cpu", "cuda", "mps"]

DEFAULT_MODELS = ("esm2-8m", "esm2-35m")


@dataclass(frozen=True)
class Options:
    sequences: Path | None = None
    annotations: Path | None = None
    id_column: str | None = None
    feature: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    multi: tuple[str, ...] = ()
    group_by: str | None = None
    model: tuple[str, ...] = ()
    embeddings: Mapping[str, Path] = field(default_factory=dict)
    kmer_vectors: Mapping[str, Path] = field(default_factory=dict)
    neighbors: int | None = None
    metric: Metric = "cosine"
    scale: Scale = "none"
    low_overlap: float = 0.3
    probe: Probe = "linear"
    skip: tuple[Skip, ...] = ()
    output: Path = Path("report.html")
    store: Path | None = None
    export: Path | None = None
    eml: Path | None = None
    title: str | None = None
    seed: int = 0
    device: Device = "auto"
    scheduler: str | None = None
    config: Path | None = None
    quiet: bool = False

    @property
    def store_folder(self) -> Path:
        return self.store or self.output.parent / "emmareport-store"
