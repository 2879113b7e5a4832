"""Calls of `embed_models`, in this process or in one that comes to harm."""

import itertools
import os
import resource
import signal
from pathlib import Path

import numpy as np

from emmareport.dataset import AMINO_ACIDS
from emmareport.embedding import embed as embedding
from emmareport.embedding.catalog import parse_model
from emmareport.embedding.store import Store
from emmareport.embedding.vectors import StoredVectors
from emmareport.messages import BuildError
from emmareport.progress import SILENT
from emmareport.workers import LOCAL


def embed(models, sequences, store, *, workers=LOCAL, progress=SILENT):
    names = models if isinstance(models, list) else [models]
    requests = [parse_model(str(name)) for name in names]
    return embedding.embed_models(
        requests, sequences, Store(store), device="cpu", workers=workers, progress=progress
    )


def proteins(lengths, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(AMINO_ACIDS), length)) for length in lengths]


def _save_often(after_each):
    embedding.SECONDS_BETWEEN_SAVES = 0
    append = StoredVectors.append

    def reporting(self, keys, vectors):
        append(self, keys, vectors)
        after_each(len(keys))

    StoredVectors.append = reporting


def embed_until_killed(model, sequences, store, saved, method, call):
    """Die just before the given call of a `Path` method, having counted the rows saved."""
    original, calls = getattr(Path, method), itertools.count(1)

    def deadly(path, *args, **options):
        if path.is_relative_to(store) and next(calls) == call:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(path, *args, **options)

    def note(n_rows):
        saved.value += n_rows

    setattr(Path, method, deadly)
    _save_often(note)
    embed(model, sequences, store)


def embed_until_disk_is_full(model, sequences, store, saved, message):
    """After 100 rows, the system cuts every write short."""

    def note(n_rows):
        saved.value += n_rows
        if saved.value >= 100:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    _save_often(note)
    try:
        embed(model, sequences, store)
    except BuildError as error:
        message.put(str(error))


def embed_in_step(model, sequences, store, barrier, results):
    """Wait for the other build after the first save, so that their writes interleave."""
    saves = itertools.count()
    _save_often(lambda _: next(saves) or barrier.wait(120))
    results.put((sequences, embed(model, sequences, store).spaces[0].vectors))
