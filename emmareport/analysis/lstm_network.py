"""The baseline network of the Align-gram paper (section 3.3.3), and its training."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from emmareport.analysis.lstm_tasks import Task
from emmareport.dataset import Floats, Indices, KmerTable
from emmareport.kmers.words import read_kmers

_BATCH_SEQUENCES = 32
_BATCH_RESIDUES = 16_384
_INPUT_LENGTH = 5.0


@dataclass(frozen=True)
class Training:
    """The width is the paper's. It does not say how it trained, so the rest is ours."""

    width: int = 256
    rate: float = 1e-3
    max_epochs: int = 100
    # Training stops when the held-out loss has not improved for both of these.
    patience_epochs: int = 5
    patience_steps: int = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """The per-residue form of a table: each residue stands for the k-mer centred on it."""

    vectors: torch.Tensor  # (20**k + 1, dimensions); row 0 is zeros, for no known k-mer
    tokens: list[torch.Tensor]  # per sequence: a row of `vectors` for each residue

    @classmethod
    def of(cls, table: KmerTable, sequences: Sequence[str]) -> "Inputs":
        vectors = np.zeros((len(table.known) + 1, table.vectors.shape[1]), dtype=np.float32)
        if table.known.any():
            # Tables differ in offset and scale, which should not decide which one learns best.
            known = table.vectors[table.known].astype(np.float64)
            known -= known.mean(axis=0)
            length = np.linalg.norm(known) / math.sqrt(len(known))
            vectors[1:][table.known] = known * _INPUT_LENGTH / (length or 1)
        kmers, offsets = read_kmers(sequences, table.k)
        # Each sequence ends in k - 1 blanks, so the roll moves no k-mer into the next one.
        tokens = torch.from_numpy(np.roll(kmers, (table.k - 1) // 2) + 1)
        return cls(torch.from_numpy(vectors), list(tokens.split(np.diff(offsets).tolist())))


class Network(nn.Module):
    """Three LSTM layers, then dense layers of 128 and 64 with dropout."""

    def __init__(self, inputs: Inputs, task: Task, width: int) -> None:
        super().__init__()
        self.per_residue = task.kind == "per-residue"
        self.table = nn.Embedding.from_pretrained(inputs.vectors)
        self.lstm = nn.LSTM(inputs.vectors.shape[1], width, num_layers=3, batch_first=True)
        self.dense = nn.Sequential(
            *(nn.Linear(width, 128), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.2)),
            nn.Linear(64, task.n_outputs),
        )
        # The starting weights are those of Keras, which the paper's authors used.
        for name, weight in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(weight)
            elif weight.requires_grad:
                (nn.init.orthogonal_ if "hh" in name else nn.init.xavier_uniform_)(weight)
            if "bias_ih" in name:
                nn.init.ones_(weight[width : 2 * width])  # the forget gates

    def forward(self, sequences: list[torch.Tensor]) -> torch.Tensor:
        """A row for each sequence, or for each residue.

        Padding comes after a sequence and its states are never read, so it changes nothing.
        """
        device = self.table.weight.device
        tokens = nn.utils.rnn.pad_sequence(sequences, batch_first=True).to(device)
        states = self.lstm(self.table(tokens))[0]
        position = torch.arange(tokens.shape[1], device=device)
        last = torch.tensor([[len(sequence) - 1] for sequence in sequences], device=device)
        outputs: torch.Tensor = self.dense(
            states[position <= last if self.per_residue else position == last]
        )
        return outputs


def train_and_predict(
    inputs: Inputs,
    task: Task,
    split: tuple[Indices, Indices, Indices],
    training: Training,
    *,
    device: str,
    seed: int,
    after_epoch: Callable[[float], object],  # given the epochs without progress that stop it
) -> Floats:
    """Fit on the first rows, stop by the second, and give the outputs for the third."""
    fitting, stopping, testing = split
    centre, spread = 0.0, 1.0
    if task.kind == "regression":
        centre, spread = task.truth(fitting).mean(), task.truth(fitting).std() or 1.0

    def loss(outputs: torch.Tensor, rows: Indices) -> torch.Tensor:
        if task.n_outputs > 1:
            return functional.cross_entropy(outputs, torch.tensor(task.truth(rows), device=device))
        truth = outputs.new_tensor((task.truth(rows)[:, None] - centre) / spread)
        if task.kind == "regression":
            return functional.mse_loss(outputs, truth)
        return functional.binary_cross_entropy_with_logits(outputs, truth)

    random = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        network = Network(inputs, task, training.width).to(device)
        optimiser = torch.optim.Adam(network.parameters(), lr=training.rate)
        best_loss, best_weights, stale_epochs = math.inf, network.state_dict(), 0
        for _ in range(training.max_epochs):
            network.train()
            batches = _batches(inputs, fitting, random)
            for batch in random.permutation(len(batches)):
                rows = batches[batch]
                optimiser.zero_grad()
                loss(network([inputs.tokens[row] for row in rows]), rows).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
            held_out_loss = loss(predict(network, inputs, stopping), stopping).item()
            patience = max(training.patience_epochs, training.patience_steps / len(batches))
            after_epoch(patience)
            stale_epochs += 1
            if held_out_loss < best_loss:
                best_loss, stale_epochs = held_out_loss, 0
                best_weights = copy.deepcopy(network.state_dict())
            if stale_epochs >= patience:
                break
    network.load_state_dict(best_weights)
    return predict(network, inputs, testing).cpu().numpy().astype(np.float64) * spread + centre


@torch.no_grad()
def predict(network: Network, inputs: Inputs, rows: Indices) -> torch.Tensor:
    """The outputs for these sequences, in their order."""
    network.eval()
    outputs: dict[int, torch.Tensor] = {}
    for batch in _batches(inputs, rows):
        sequences = [inputs.tokens[row] for row in batch]
        sizes = [len(sequence) if network.per_residue else 1 for sequence in sequences]
        outputs.update(zip(batch, network(sequences).split(sizes), strict=True))
    return torch.cat([outputs[row] for row in rows])


def _batches(
    inputs: Inputs, rows: Indices, random: np.random.Generator | None = None
) -> list[Indices]:
    """Sequences of similar length go together, so that little work is spent on padding."""
    lengths = np.array([len(inputs.tokens[row]) for row in rows])
    order = np.argsort(lengths * (random.uniform(0.8, 1.2, len(rows)) if random else 1))
    starts, longest = [0], 0
    for position, length in enumerate(lengths[order]):
        size, longest = position - starts[-1] + 1, max(longest, length)
        if size > _BATCH_SEQUENCES or (size > 1 and size * longest > _BATCH_RESIDUES):
            starts.append(position)
            longest = length
    return np.split(rows[order], starts[1:])
