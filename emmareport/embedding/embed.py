"""Language-model spaces: from the store where possible, and from the models for the rest."""

import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from emmareport.dataset import Indices, Mask, Space
from emmareport.embedding import devices, encoder, hub
from emmareport.embedding.catalog import NON_COMMERCIAL, ModelRequest
from emmareport.embedding.checkpoint import pin, resolve
from emmareport.embedding.encoder import Job
from emmareport.embedding.store import Store
from emmareport.embedding.threads import Threads
from emmareport.embedding.vectors import StoredVectors, sequence_key
from emmareport.embedding.windows import OVERLAP, WINDOW, group_by_length, windows
from emmareport.messages import Notice, count, join_words
from emmareport.options import Device
from emmareport.progress import Progress
from emmareport.workers import Workers

SECONDS_BETWEEN_SAVES = 2.0
_TASK_RESIDUES = {"cpu": 1024, "mps": 8192, "cuda": 65_536}
# About the share of a bare matrix product's rate that a whole model reaches.
_EFFICIENCY = {"cpu": 0.75, "mps": 0.4, "cuda": 0.4}


@dataclass(frozen=True, eq=False)
class Embedded:
    spaces: list[Space]  # in the order asked for
    embedded: dict[str, int]  # by space: the distinct sequences that the store did not have
    seconds: float  # without imports, downloads or loading
    notices: list[Notice]


class _Layer:
    """One layer's vectors for the distinct sequences."""

    def __init__(self, job: Job, layer: int, store: Store, keys: list[bytes]) -> None:
        checkpoint = job.checkpoint
        hub_id = job.source if isinstance(job.source, str) else None
        recipe = {
            "hub_id": hub_id,
            "revision": checkpoint.revision,
            "family": checkpoint.family,
            "layer": layer,
            "precision": job.precision,
            "tokens": asdict(checkpoint.tokens),
            "window": WINDOW,
            "overlap": OVERLAP,
            "pooling": "mean over residues, then over windows",
        }
        label = hub_id.rpartition("/")[2] if hub_id else checkpoint.family
        self._stored = StoredVectors(store, f"{label}@{layer}", recipe, checkpoint.width)
        self._keys = keys
        self.vectors = np.empty((len(keys), checkpoint.width), dtype=np.float32)
        self.missing = ~self.read()

    def read(self) -> Mask:
        return self._stored.read(self._keys, self.vectors)

    def save(self, rows: Indices) -> None:
        if len(rows := rows[self.missing[rows]]):
            self._stored.append([self._keys[row] for row in rows], self.vectors[rows])


@dataclass(frozen=True, eq=False)
class _Pass:
    """One trip through one model, for all its layers that lack something."""

    job: Job
    layers: list[_Layer]  # as job.layers
    rows: Indices


def embed_models(
    requests: Sequence[ModelRequest],
    sequences: Sequence[str],
    store: Store,
    *,
    device: Device,
    workers: Workers,
    progress: Progress,
) -> Embedded:
    """A space for each request. Sequences are non-empty and of the letters A to Z."""
    if not requests:
        return Embedded([], {}, 0.0, [])
    row_of = {sequence: row for row, sequence in enumerate(dict.fromkeys(sequences))}
    distinct = list(row_of)
    keys = [sequence_key(sequence) for sequence in distinct]
    [(_, chosen)] = workers.run(_choose_device, device, [None])

    jobs = _resolve_all(requests, store, chosen)
    layers = {
        source: {layer: _Layer(job, layer, store, keys) for layer in job.layers}
        for source, job in jobs.items()
    }
    passes = []
    download_bar = not progress.quiet and not workers.remote and sys.stderr.isatty()
    for source, job in jobs.items():
        lacking = {number: layer for number, layer in layers[source].items() if layer.missing.any()}
        if lacking:
            rows = np.flatnonzero(np.any([layer.missing for layer in lacking.values()], axis=0))
            job = replace(job, layers=tuple(lacking), download_bar=download_bar)
            passes.append(_Pass(job, list(lacking.values()), rows))
        else:
            pin(source, job.checkpoint, store)
    seconds = _run_all(passes, distinct, store, workers, progress) if passes else 0.0

    spaces, embedded = [], {}
    samples = [row_of[sequence] for sequence in sequences]
    for request in requests:
        job = jobs[request.source]
        number = request.layer_of(job.checkpoint.depth)
        layer = layers[request.source][number]
        spaces.append(Space(request.name, layer.vectors[samples], _describe(job, number)))
        embedded[request.name] = int(layer.missing.sum())
    return Embedded(spaces, embedded, seconds, _notices(requests, jobs, sequences))


def _choose_device(device: Device, _: None) -> str:
    return devices.choose_device(device)


def _resolve_all(
    requests: Sequence[ModelRequest], store: Store, device: str
) -> dict[str | Path, Job]:
    jobs: dict[str | Path, Job] = {}
    for request in requests:
        if (job := jobs.get(request.source)) is None:
            name = request.name if request.layer is None else request.name.rpartition("@")[0]
            precision = devices.choose_precision(request.listed, device)
            job = Job(name, request.source, resolve(request, store), (), device, precision)
        layers = {*job.layers, request.layer_of(job.checkpoint.depth)}
        jobs[request.source] = replace(job, layers=tuple(sorted(layers)))
    return jobs


def _run_all(
    passes: list[_Pass], sequences: list[str], store: Store, workers: Workers, progress: Progress
) -> float:
    if not workers.remote:
        workers = Threads(passes[0].job.device)
        for one in passes:
            one.job.check_memory()
    for one in passes:
        if not progress.quiet:
            progress.say(_announce(one.job, [sequences[row] for row in one.rows], workers))
    try:
        # A bad checkpoint must show before hours go into the others. The first stays loaded.
        for one in reversed(passes):
            list(workers.run(encoder.load_task, one.job, [None]))
            pin(one.job.source, one.job.checkpoint, store)
        return sum(_run(one, sequences, workers, progress) for one in passes)
    finally:
        encoder.unload()


def _run(one: _Pass, sequences: list[str], workers: Workers, progress: Progress) -> float:
    lengths = [len(sequences[row]) for row in one.rows]
    groups = [one.rows[group] for group in group_by_length(lengths, _TASK_RESIDUES[one.job.device])]
    tasks = [[sequences[row] for row in rows] for rows in groups]
    unsaved: list[Indices] = []

    def save() -> None:
        if unsaved:
            rows = np.concatenate(unsaved)
            unsaved.clear()
            for layer in one.layers:
                layer.save(rows)

    list(workers.run(encoder.load_task, one.job, [None]))
    start = saved_at = time.perf_counter()
    with progress.bar(one.job.name, sum(lengths), "residues") as advance:
        try:
            for position, vectors in workers.run(encoder.embed_task, one.job, tasks):
                for layer, block in zip(one.layers, vectors, strict=True):
                    layer.vectors[groups[position]] = block
                unsaved.append(groups[position])
                if time.perf_counter() - saved_at >= SECONDS_BETWEEN_SAVES:
                    save()
                    saved_at = time.perf_counter()
                advance(sum(map(len, tasks[position])))
        finally:
            save()
    # Where another build got there first, later builds will see its rounding; so must this one.
    for layer in one.layers:
        layer.read()
    return time.perf_counter() - start


def _announce(job: Job, sequences: list[str], workers: Workers) -> str:
    text = f"{job.name}: embedding {count(len(sequences), 'sequence')} on {job.device}"
    if not isinstance(workers, Threads):
        return f"{text} workers"
    operations = sum(
        job.checkpoint.operations(len(window), job.layers[-1])
        for sequence in sequences
        for window in windows(sequence)
    )
    rate = devices.operations_per_second(job.device, job.precision) * workers.n_devices
    if (seconds := operations / rate / _EFFICIENCY[job.device]) >= 10:
        text += f", roughly {tqdm.format_interval(seconds)}"
    if isinstance(job.source, str) and (
        size := hub.download_size(job.source, job.checkpoint.revision)
    ):
        text += f", after a download of {devices.describe_bytes(size)}"
    return text


def _describe(job: Job, layer: int) -> str:
    checkpoint = job.checkpoint
    origin = (
        f"{job.source}, revision {checkpoint.revision[:12]}"
        if isinstance(job.source, str)
        else f"the local checkpoint {job.name}, content hash {checkpoint.revision[:12]}"
    )
    return f"{origin}, layer {layer} of {checkpoint.depth} in {job.precision}, mean over residues"


def _notices(
    requests: Sequence[ModelRequest], jobs: dict[str | Path, Job], sequences: Sequence[str]
) -> list[Notice]:
    notices = []
    if n_long := sum(len(sequence) > WINDOW for sequence in sequences):
        text = (
            f"The language models read {count(n_long, 'protein')} of more than {WINDOW:,} "
            "residues in overlapping windows, whose vectors were averaged."
        )
        notices.append(Notice("windows", text))

    present = set().union(*sequences)
    models_by_letters: dict[tuple[str, ...], list[str]] = {}
    for job in jobs.values():
        if letters := tuple(sorted(job.checkpoint.tokens.read_as_x & present)):
            models_by_letters.setdefault(letters, []).append(job.name)
    for letters, names in models_by_letters.items():
        n_changed = sum(any(letter in sequence for letter in letters) for sequence in sequences)
        text = (
            f"{join_words(names)} read {join_words(letters)} as an unknown residue (X), "
            f"in {count(n_changed, 'protein')}."
        )
        notices.append(Notice("residues_as_x", text))

    listed = dict.fromkeys(request.listed for request in requests)
    if names := [model.name for model in listed if model and model.licence == NON_COMMERCIAL]:
        text = f"The weights of {join_words(names)} are licensed for non-commercial use only."
        notices.append(Notice("licence", text))
    return notices
