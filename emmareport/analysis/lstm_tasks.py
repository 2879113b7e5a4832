"""The four kinds of task in the Align-gram paper, with the metrics of its Table 2."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from emmareport.dataset import Feature, Floats, Indices, ResidueFeature

TaskKind = Literal["binary", "multi-class", "regression", "per-residue"]


@dataclass(frozen=True, eq=False)
class Task:
    kind: TaskKind
    samples: Indices  # those with a label
    targets: list[NDArray[Any]]  # for each of them: one value or class, or a class per residue
    classes: tuple[str, ...]  # for a binary task, the positive class is the second

    @property
    def n_outputs(self) -> int:
        return 1 if self.kind in ("binary", "regression") else len(self.classes)

    def truth(self, rows: Indices) -> NDArray[Any]:
        return np.concatenate([self.targets[row] for row in rows])


def make_task(feature: Feature | ResidueFeature) -> Task:
    if isinstance(feature, ResidueFeature):
        samples = np.flatnonzero([bool(cell) for cell in feature.labels])
        cells = [cell for cell in feature.labels if cell]
        letters = {letter: code for code, letter in enumerate(sorted(set().union(*cells)))}
        targets = [np.array([letters[letter] for letter in cell]) for cell in cells]
        return Task("per-residue", samples, targets, tuple(letters))
    samples = np.flatnonzero(feature.labelled)
    if feature.values is not None:
        return Task("regression", samples, list(feature.values[samples, None]), ())
    codes, classes = feature.codes[samples, None], feature.classes
    if len(classes) != 2:
        return Task("multi-class", samples, list(codes), classes)
    # Precision and recall say most about the rarer class.
    if feature.class_sizes[0] < feature.class_sizes[1]:
        codes, classes = 1 - codes, classes[::-1]
    return Task("binary", samples, list(codes), classes)


def trivial_outputs(task: Task, training: Indices, n_rows: int) -> Floats:
    """What a predictor that never sees the sequence gives: the mean, or classes by their size."""
    seen = task.truth(training)
    if task.kind == "regression":
        return np.full((n_rows, 1), seen.mean())
    if task.kind == "binary":
        return np.full((n_rows, 1), seen.mean() - 0.5)
    sizes = np.bincount(seen, minlength=task.n_outputs).astype(np.float64)
    return np.broadcast_to(sizes, (n_rows, task.n_outputs))


def measure(task: Task, truth: NDArray[Any], outputs: Floats) -> dict[str, float | None]:
    """Outputs are values or logits, a row per target. None where the truth leaves no answer."""
    if task.kind == "regression":
        error = outputs[:, 0] - truth
        return {
            "MSE": float(np.mean(error**2)),
            "MAE": float(np.mean(np.abs(error))),
            "Spearman": _spearman(truth, outputs[:, 0]),
        }
    if task.kind == "binary":
        called = outputs[:, 0] > 0
        found, n_called, n_true = int(truth[called].sum()), int(called.sum()), int(truth.sum())
        return {
            "Precision": found / max(n_called, 1) if n_true else None,
            "Recall": found / n_true if n_true else None,
            "F1": 2 * found / (n_called + n_true) if n_true else None,
            "Accuracy": float(np.mean(called == truth)),
        }
    if task.kind == "per-residue":
        return {f"{task.n_outputs}-class accuracy": float(np.mean(outputs.argmax(1) == truth))}
    hits = np.argsort(-outputs, axis=1, kind="stable")[:, :10] == truth[:, None]
    # With n classes or fewer, any predictor has the right one among its top n.
    return {
        f"Top-{n} accuracy": float(hits[:, :n].any(axis=1).mean())
        for n in (1, 5, 10)
        if n < task.n_outputs
    }


def _spearman(truth: Floats, predicted: Floats) -> float | None:
    from scipy.stats import spearmanr

    if np.ptp(truth) == 0:
        return None
    return float(spearmanr(truth, predicted).statistic) if np.ptp(predicted) > 0 else 0.0
