"""The LSTM probe: the Align-gram paper's Table 2, cross-validated on the user's proteins."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from tqdm import tqdm

from emmareport.analysis.lstm_network import Inputs, Training, train_and_predict
from emmareport.analysis.lstm_tasks import Task, TaskKind, make_task, measure, trivial_outputs
from emmareport.analysis.probe import family_folds
from emmareport.dataset import Feature, Indices, KmerTable, ResidueFeature
from emmareport.embedding.devices import choose_device
from emmareport.messages import count
from emmareport.progress import Progress

N_FOLDS = 5
_STOPPING_PARTS = 8  # one of which is held out of each training set, to stop by


@dataclass(frozen=True)
class Score:
    """Over the folds. Accuracies and the like are shares, from 0 to 1."""

    mean: float
    sd: float  # the sample standard deviation


@dataclass(frozen=True)
class LstmResult:
    """Each dictionary of scores has the same metrics, in the paper's order."""

    task: TaskKind | Literal["not applicable"]  # the last, with no scores, for a --multi column
    n_samples: int  # with a label
    tables: dict[str, dict[str, Score]]
    trivial: dict[str, Score]  # always the commonest classes, or the mean, of the training set
    positive_class: str | None = None  # of a binary task: the rarer one


def lstm_probe(
    feature: Feature | ResidueFeature,
    sequences: Sequence[str],
    tables: Mapping[str, KmerTable],
    families: Indices,
    *,
    device: str,
    seed: int,
    progress: Progress,
    training: Training | None = None,
) -> LstmResult | None:
    """None when the labelled samples have fewer than five families, or only one label."""
    if isinstance(feature, Feature) and feature.kind == "multi":
        return LstmResult("not applicable", int(feature.labelled.sum()), {}, {})
    training = training or Training()
    device = choose_device("auto") if device == "auto" else device
    task = make_task(feature)
    families = families[task.samples]
    if len(np.unique(families)) < N_FOLDS or np.ptp(np.concatenate(task.targets)) == 0:
        return None
    splits = split_by_family(task, families, seed)
    truths = [task.truth(testing) for *_, testing in splits]
    labelled = [sequences[sample] for sample in task.samples]

    label, n_networks = f"LSTM on {feature.name}", len(tables) * N_FOLDS
    scores = {}
    with progress.bar(label, n_networks, "networks") as advance:
        estimate = _time_estimate(label, n_networks, training, progress)
        for name, table in tables.items():
            inputs, folds = Inputs.of(table, labelled), []
            for fold, (split, truth) in enumerate(zip(splits, truths, strict=True)):
                outputs = train_and_predict(
                    inputs,
                    task,
                    split,
                    training,
                    device=device,
                    seed=seed + fold,
                    after_epoch=estimate,
                )
                folds.append(measure(task, truth, outputs))
                advance(1)
            scores[name] = _summarise(folds)
    trivial = [
        measure(task, truth, trivial_outputs(task, np.append(fitting, stopping), len(truth)))
        for (fitting, stopping, _), truth in zip(splits, truths, strict=True)
    ]
    positive = task.classes[1] if task.kind == "binary" else None
    return LstmResult(task.kind, len(task.samples), scores, _summarise(trivial), positive)


def split_by_family(
    task: Task, families: Indices, seed: int
) -> list[tuple[Indices, Indices, Indices]]:
    """For each fold: the rows to fit on, to stop by and to test on. No family is in two."""
    classes = np.zeros_like(families)
    if task.kind in ("binary", "multi-class"):
        classes = np.concatenate(task.targets)
    folds = family_folds(families, classes, n_folds=N_FOLDS, seed=seed)
    splits = []
    for fold in range(N_FOLDS):
        rest = np.flatnonzero(folds != fold)
        parts = family_folds(families[rest], classes[rest], n_folds=_STOPPING_PARTS, seed=seed)
        # One large family makes its part large, so take the part nearest to the size intended.
        names, sizes = np.unique(parts, return_counts=True)
        held_out = parts == names[np.argmin(np.abs(sizes - len(rest) / _STOPPING_PARTS))]
        splits.append((rest[~held_out], rest[held_out], np.flatnonzero(folds == fold)))
    return splits


def _summarise(folds: list[dict[str, float | None]]) -> dict[str, Score]:
    """A metric is left out unless at least two folds define it."""
    defined = {
        metric: [value for fold in folds if (value := fold[metric]) is not None]
        for metric in folds[0]
    }
    return {
        metric: Score(float(np.mean(values)), float(np.std(values, ddof=1)))
        for metric, values in defined.items()
        if len(values) > 1
    }


def _time_estimate(
    label: str, n_networks: int, training: Training, progress: Progress
) -> Callable[[float], None]:
    """Call it after each epoch. It speaks after the second, as the first includes setting up."""
    ends: list[float] = []

    def after_epoch(patience: float) -> None:
        ends.append(time.monotonic())
        if len(ends) == 2:
            fewest = min(patience + 1, training.max_epochs)
            low, high = (
                tqdm.format_interval((ends[1] - ends[0]) * n_networks * epochs)
                for epochs in (fewest, training.max_epochs)
            )
            progress.say(
                f"{label}: training {count(n_networks, 'network')} will take from about {low} "
                f"to {high}, depending on when they stop improving"
            )

    return after_epoch
