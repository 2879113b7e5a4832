"""Which spaces a build has, in what role, and making them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import isdir

import numpy as np

from emmareport.dataset import Dataset, KmerTable, Space
from emmareport.embedding.catalog import ModelRequest, parse_model
from emmareport.embedding.embed import Embedded, embed_models
from emmareport.embedding.store import Store
from emmareport.kmers.spaces import KMER_SPACES, canonical_name, kmer_space, kmer_table
from emmareport.messages import InputError, join_words, shorten
from emmareport.options import DEFAULT_MODELS, Options
from emmareport.progress import Progress
from emmareport.wording import ALIGNMENT
from emmareport.workers import Workers

MAX_MODELS = 40

_BASELINES = ("composition", "kmers", "skipgram")
_REPRESENTATIONS = ("onehot", "blosum62", "skipgram", "aligngram")


@dataclass
class Plan:
    ranked: dict[str, list[str]] = field(default_factory=dict)  # each with its parts, for A+B
    language_models: dict[str, ModelRequest] = field(default_factory=dict)
    joined: list[str] = field(default_factory=list)  # models that nobody asked for
    baselines: list[str] = field(default_factory=list)
    representations: list[str] = field(default_factory=list)  # for the Align-gram chapter


@dataclass(frozen=True, eq=False)
class Spaces:
    scoreboard: list[Space]
    representations: list[Space]
    tables: Mapping[str, KmerTable]
    embedded: Embedded


def plan_spaces(options: Options, dataset: Dataset) -> Plan:
    """Check every name, before any model loads."""
    if not dataset.sequences:
        _refuse_what_needs_sequences(options)
    plan = Plan()
    for typed in options.model or (() if options.embeddings else DEFAULT_MODELS):
        whole = typed in options.embeddings or isdir(typed) or isdir(typed.rpartition("@")[0])  # noqa: PTH112
        parts = [
            _plan_part(p.strip(), plan, options) for p in ([typed] if whole else typed.split("+"))
        ]
        plan.ranked["+".join(parts)] = parts
    for name in options.embeddings:
        if len(plan.ranked.setdefault(name, [name])) > 1 or name in plan.language_models:
            raise InputError(f"-e {shorten(name)}: -m has the same name. Rename the -e vectors.")
    if len(plan.ranked) > MAX_MODELS:
        raise InputError(f"{len(plan.ranked)} models is over the limit of {MAX_MODELS}. Use fewer.")
    reserved = {ALIGNMENT, *(KMER_SPACES if dataset.sequences else ())}
    if name := min(reserved & {*options.embeddings, *options.kmer_vectors}, default=""):
        raise InputError(
            f'"{name}" is the name of a space that a build makes from sequences. '
            f'Call your vectors something else, such as "my-{name}".'
        )
    if not dataset.sequences:
        return plan

    for name in options.kmer_vectors:
        if name in options.embeddings or name in plan.language_models or canonical_name(name):
            raise InputError(f"--kmer-vectors {shorten(name)}: another space has this name.")
    baselines = [*(() if "baselines" in options.skip else _BASELINES), *options.kmer_vectors]
    plan.baselines = [name for name in baselines if name not in plan.ranked]
    if "aligngram" not in options.skip:
        plan.joined = [name for name in ["aligngram"] if name not in plan.ranked]
        present = [*plan.ranked, *plan.joined, *plan.baselines]
        plan.representations = [n for n in _REPRESENTATIONS if n != "skipgram" or n in present]
        plan.representations += [
            name
            for name in present
            if name in options.kmer_vectors
            or (name.startswith("aligngram:") and len(plan.ranked[name]) == 1)
        ]
    return plan


def make_spaces(
    plan: Plan,
    dataset: Dataset,
    store: Store,
    options: Options,
    workers: Workers,
    progress: Progress,
) -> Spaces:
    sequences = dataset.sequences or ()
    requests = list(plan.language_models.values())
    embedded = embed_models(
        requests, sequences, store, device=options.device, workers=workers, progress=progress
    )
    made = {space.name: space for space in embedded.spaces}
    for name, vectors in dataset.vectors.items():
        made[name] = Space(name, vectors, f"precomputed, from {options.embeddings[name].name}")
    tables = dict(dataset.kmer_tables)

    def make(name: str) -> Space:
        if name not in made:
            table = tables.get(name) or kmer_table(
                name, sequences, store, seed=options.seed, progress=progress
            )
            made[name] = kmer_space(name, sequences, table, seed=options.seed)
            if table:
                tables[name] = table
        return made[name]

    scoreboard = [
        *(concatenate([make(part) for part in parts]) for parts in plan.ranked.values()),
        *(replace(make(name), ranked=False) for name in plan.joined),
        *(replace(make(name), ranked=False, role="baseline") for name in plan.baselines),
    ]
    return Spaces(scoreboard, [make(name) for name in plan.representations], tables, embedded)


def concatenate(parts: Sequence[Space]) -> Space:
    """A+B: side by side, each scaled to a total variance of one."""
    if len(parts) == 1:
        return parts[0]
    spreads = [np.sqrt(part.vectors.var(axis=0, dtype=np.float64).sum()) for part in parts]
    scaled = [p.vectors / np.float32(spread or 1) for p, spread in zip(parts, spreads, strict=True)]
    sources = join_words([f"{part.name} ({part.source})" for part in parts])
    source = f"{sources}, each scaled to equal total variance and concatenated"
    return Space("+".join(part.name for part in parts), np.hstack(scaled), source)


def _plan_part(typed: str, plan: Plan, options: Options) -> str:
    supplied = [*options.embeddings, *options.kmer_vectors]
    if typed in supplied:
        return typed
    if typed.lower() == ALIGNMENT:
        raise InputError(f"-m {typed}: this baseline has no vectors, so it cannot be a model.")
    if name := canonical_name(typed):
        return name
    request = parse_model(typed, other_names=[*KMER_SPACES, *supplied])
    if plan.language_models.setdefault(request.name, request) != request or (
        canonical_name(request.name) or request.name == ALIGNMENT
    ):
        raise InputError(
            f'-m {typed}: another space is also called "{request.name}". Rename the folder.'
        )
    return request.name


def _refuse_what_needs_sequences(options: Options) -> None:
    needs = [
        *(f"-m {m}" for m in options.model if not set(m.split("+")) <= set(options.embeddings)),
        *(f"--kmer-vectors {name}" for name in options.kmer_vectors),
        *["--probe lstm"] * (options.probe == "lstm"),
    ]
    if needs:
        raise InputError(
            f"{shorten(needs[0])} needs sequences. Give a FASTA file, or a table with a "
            '"sequence" column.'
        )
