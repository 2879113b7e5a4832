"""Sequences to mean vectors, for every family. These functions run wherever the workers are."""

import gc
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from emmareport.dataset import Vectors
from emmareport.embedding import cpu, devices, hub
from emmareport.embedding.catalog import FAMILIES
from emmareport.embedding.checkpoint import Checkpoint
from emmareport.embedding.loading import load_model, stop_at
from emmareport.embedding.windows import group_by_length, windows
from emmareport.messages import BuildError

# Residues in a batch. On a CPU, batches that stay in the cache are the fastest.
BATCH_RESIDUES = {"cpu": 1024, "mps": 4096, "cuda": 16_384}


@dataclass(frozen=True)
class Job:
    """All that a worker needs to load a model and use it."""

    name: str
    source: str | Path
    checkpoint: Checkpoint
    layers: tuple[int, ...]  # ascending
    device: str
    precision: devices.Precision
    download_bar: bool = False

    def check_memory(self) -> None:
        parameters = self.checkpoint.depth * self.checkpoint.layer_parameters
        n_bytes = parameters * getattr(torch, self.precision).itemsize
        devices.check_memory(self.name, n_bytes, self.device)

    def folder(self) -> Path:
        revision = self.checkpoint.revision
        if isinstance(self.source, str):
            return hub.fetch_weights(self.source, revision, bar=self.download_bar)
        if hub.folder_revision(self.source) != revision:
            raise BuildError(
                f"{self.source}: this folder has changed since the build began, or a worker has "
                "no identical copy at the same path."
            )
        return self.source


class Encoder:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._budget = BATCH_RESIDUES[job.device]
        # Threads share a CPU model, but take turns on a GPU to keep within its memory.
        self._turn = nullcontext() if job.device == "cpu" else threading.Lock()
        architecture = FAMILIES[job.checkpoint.family].architecture
        try:
            model = load_model(job.folder(), architecture, job.precision, job.name)
            stop_at(model, architecture, job.layers[-1])
            if job.device == "cpu" and job.precision == "float32":
                cpu.speed_up(model)
            self._model = model.to(job.device)
        except (RuntimeError, MemoryError) as error:
            if devices.is_out_of_memory(error):
                raise self._too_large() from error
            raise

    def embed(self, sequences: Sequence[str]) -> Vectors:
        """(n_layers, n_sequences, width): each sequence's mean over its windows' means."""
        cut = [windows(sequence) for sequence in sequences]
        with self._turn:
            means = self._embed_windows([window for parts in cut for window in parts])
        counts = np.array([len(parts) for parts in cut])
        totals = np.add.reduceat(means, counts.cumsum() - counts, axis=1, dtype=np.float64)
        vectors: Vectors = (totals / counts[:, None]).astype(np.float32)
        if not np.isfinite(vectors).all():
            remedy = (
                "Use --device cpu, which computes in float32."
                if self.job.precision == "float16"
                else "Its weights may be damaged."
            )
            raise BuildError(f"{self.job.name} gave a vector that is not finite. {remedy}")
        return vectors

    def _embed_windows(self, parts: list[str]) -> Vectors:
        means = np.empty((len(self.job.layers), len(parts), self.job.checkpoint.width), np.float32)
        left = set(range(len(parts)))
        while left:
            todo = sorted(left)
            for group in group_by_length([len(parts[i]) for i in todo], self._budget):
                batch = [todo[i] for i in group]
                try:
                    means[:, batch] = self._forward([parts[i] for i in batch])
                except (RuntimeError, MemoryError) as error:
                    if not devices.is_out_of_memory(error):
                        raise
                    if len(batch) == 1:
                        raise self._too_large() from error
                    self._budget = len(batch) // 2 * len(parts[batch[0]])
                    break
                left.difference_update(batch)
            if left:  # out here, the exception no longer holds the failed batch's tensors
                devices.release_memory(self.job.device)
        return means

    @torch.inference_mode()
    def _forward(self, parts: list[str]) -> Vectors:
        tokens, layers = self.job.checkpoint.tokens, self.job.layers
        rows = [torch.tensor(tokens.encode(part)) for part in parts]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=tokens.padding)
        ids = ids.to(self.job.device)
        output = self._model(
            input_ids=ids,
            attention_mask=(ids != tokens.padding).long(),
            output_hidden_states=len(layers) > 1,
        )
        states = [*(output.hidden_states[layer] for layer in layers[:-1]), output.last_hidden_state]
        first = len(tokens.before)
        means = [
            state[row, first : first + len(part)].mean(dim=0, dtype=torch.float32)
            for state in states
            for row, part in enumerate(parts)
        ]
        return torch.stack(means).view(len(layers), len(parts), -1).cpu().numpy()

    def _too_large(self) -> BuildError:
        return BuildError(
            f"{self.job.name} ran out of memory on the {self.job.device} device, even with one "
            "protein at a time. Choose a smaller model, or another --device."
        )


_loaded: dict[int, Encoder] = {}  # one model, by the number of the GPU that holds this copy
_loading = threading.RLock()


def encoder_for(job: Job) -> Encoder:
    """This process's copy of the model, which takes the place of any other model."""
    slot = torch.cuda.current_device() if job.device == "cuda" else 0
    with _loading:
        if any(encoder.job != job for encoder in _loaded.values()):
            unload()
        if slot not in _loaded:
            job.check_memory()
            _loaded[slot] = Encoder(job)
        return _loaded[slot]


def unload() -> None:
    with _loading:
        used = {encoder.job.device for encoder in _loaded.values()}
        _loaded.clear()
        for device in used:
            gc.collect()
            devices.release_memory(device)


def load_task(job: Job, _: None) -> None:
    encoder_for(job)


def embed_task(job: Job, sequences: Sequence[str]) -> Vectors:
    return encoder_for(job).embed(sequences)
