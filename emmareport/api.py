"""`emmareport.build`. Nothing heavy is imported until it is called."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypedDict, Unpack

from emmareport.config import resolve_options
from emmareport.options import Device, Metric, Probe, Scale, Skip

if TYPE_CHECKING:
    from emmareport.results import Results

AnyPath = str | PathLike[str]
Names = str | Sequence[str]
NamedPaths = Mapping[str, AnyPath] | Names


class BuildOptions(TypedDict, total=False):
    annotations: AnyPath | None
    id_column: str | None
    feature: Names
    numeric: Names
    categorical: Names
    multi: Names
    group_by: str | None
    model: AnyPath | Sequence[AnyPath]
    embeddings: NamedPaths
    kmer_vectors: NamedPaths
    neighbors: int | None
    metric: Metric
    scale: Scale
    low_overlap: float
    probe: Probe
    skip: Skip | Sequence[Skip]
    output: AnyPath
    store: AnyPath | None
    export: AnyPath | None
    eml: AnyPath | None
    title: str | None
    seed: int
    device: Device
    scheduler: str | None
    config: AnyPath | None
    quiet: bool


def build(sequences: AnyPath | None = None, **options: Unpack[BuildOptions]) -> "Results":
    """Write the report and return its results.

    The options are the command's long options, with `_` for `-`. A repeatable one takes a value
    or a list, and `embeddings` and `kmer_vectors` also take a dictionary of name to path.
    Raises `InputError` for bad input, and `BuildError` for a failure such as a full disk.
    """
    resolved = resolve_options({"sequences": sequences, **options})
    from emmareport.pipeline import run

    return run(resolved)
