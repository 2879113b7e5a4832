"""Time Align-gram's training against 120 epochs of the same network from a random start.

Run as `python -m benchmarks.aligngram [--full]`.
"""

import argparse
import time

import torch

from emmareport.analysis.kmer_tables import fit_to_scores
from emmareport.dataset import Vectors
from emmareport.kmers.aligngram import train_aligngram
from emmareport.kmers.scores import score_matrix
from emmareport.kmers.settings import Settings
from emmareport.kmers.tables import complete_table

EPOCHS = 120
TIMED_EPOCHS = 4


def from_random_start(epochs: int) -> tuple[float, Vectors]:
    """Plain PyTorch, with our batch size. Gives the seconds per epoch, and the vectors."""
    scores = torch.from_numpy(score_matrix(Settings()))
    torch.manual_seed(0)
    first, second = torch.nn.Embedding(8000, 100), torch.nn.Linear(100, 8000)
    torch.nn.init.xavier_uniform_(first.weight)
    bias = torch.zeros(100, requires_grad=True)
    optimiser = torch.optim.Adam([first.weight, bias, *second.parameters()])
    ends = []
    for _ in range(epochs):
        for rows in torch.randperm(8000).split(256):
            optimiser.zero_grad()
            predicted = second((first(rows) + bias).sigmoid())
            torch.nn.functional.mse_loss(predicted, scores[rows]).backward()
            optimiser.step()
        ends.append(time.perf_counter())
    # The first epoch is not timed, since it includes warming up.
    return (ends[-1] - ends[0]) / (epochs - 1), first.weight.detach().numpy()


def pearson(vectors: Vectors) -> str:
    return f"Pearson {fit_to_scores(complete_table(3, vectors), Settings()).pearson:.3f}"


def run(full: bool = False) -> list[tuple[str, str]]:
    start = time.perf_counter()
    vectors = train_aligngram(Settings())
    ours = time.perf_counter() - start
    per_epoch, theirs = from_random_start(EPOCHS if full else 1 + TIMED_EPOCHS)
    note = pearson(theirs) if full else f"extrapolated from {TIMED_EPOCHS} epochs"
    return [
        ("Align-gram, score matrix included", f"{ours:.1f} s ({pearson(vectors)})"),
        (f"{EPOCHS} epochs from a random start", f"{EPOCHS * per_epoch:.0f} s ({note})"),
        ("Align-gram's speed-up", f"{EPOCHS * per_epoch / ours:.0f} times"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help=f"run all {EPOCHS} epochs")
    for measure, result in run(parser.parse_args().full):
        print(f"{measure}: {result}")
