"""What the supervised check predicts: classes, labels or a number, each from a ridge fit."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emmareport.analysis.probe_ridge import RidgeFit
from emmareport.dataset import Floats, Indices, Mask

Predictions = NDArray[Any]  # a row per sample


class Task(ABC):
    chance: float

    @abstractmethod
    def targets(self, training: Mask) -> Floats:
        """What the ridge model is to fit, for the training samples."""

    @abstractmethod
    def decide(self, fit: RidgeFit, targets: Floats) -> list[Predictions]:
        """The held-out predictions of each decision rule. Tuning picks among the rules."""

    @abstractmethod
    def score(self, predicted: Predictions, rows: Indices) -> float: ...

    def recall(self, predicted: Predictions) -> list[float]:
        return []

    def confusions(self, predicted: Predictions) -> dict[int, int]:
        return {}


class Classes(Task):
    """Linear discriminant analysis with a shrunken covariance and equal priors."""

    def __init__(self, codes: Indices) -> None:
        self.codes = codes
        self.n_classes = int(codes.max(initial=0)) + 1
        self.chance = 1 / self.n_classes

    def targets(self, training: Mask) -> Floats:
        members = self.codes[training, None] == np.arange(self.n_classes)
        return np.asarray(members / np.sqrt(np.maximum(members.sum(axis=0), 1)))

    def decide(self, fit: RidgeFit, targets: Floats) -> list[Predictions]:
        # Ridge inverts the total scatter; Woodbury's identity turns that into the within-class one.
        within = np.linalg.inv(np.eye(self.n_classes) * (1 + 1e-5) - fit.explained)
        weight = targets.max(axis=0)  # 1 / sqrt(class size), or 0 for a class not trained on
        products = fit.predicted @ within * weight  # of samples with class means, once whitened
        squared_norms = np.einsum("ij,ji->i", fit.explained, within) * weight**2
        # In many dimensions noise lengthens a small class's mean, so that it is seldom the nearest.
        # The angle to the mean does not suffer from that.
        nearness = products - squared_norms / 2
        cosines = products / np.sqrt(np.maximum(squared_norms, 1e-30))
        return [np.where(weight > 0, rule, -np.inf).argmax(axis=1) for rule in (nearness, cosines)]

    def score(self, predicted: Predictions, rows: Indices) -> float:
        codes = self.codes[rows]
        sizes = np.bincount(codes)
        return float(np.mean(np.bincount(codes, predicted == codes)[sizes > 0] / sizes[sizes > 0]))

    def recall(self, predicted: Predictions) -> list[float]:
        return list(
            (np.bincount(self.codes, predicted == self.codes) / np.bincount(self.codes)).tolist()
        )

    def confusions(self, predicted: Predictions) -> dict[int, int]:
        wrong = predicted != self.codes
        return {
            int(code): int(np.bincount(predicted[wrong & (self.codes == code)]).argmax())
            for code in np.unique(self.codes[wrong])
        }


class Labels(Task):
    """The same discriminant for each label against its absence."""

    chance = 0.5

    def __init__(self, members: Mask) -> None:
        self.members = members

    def targets(self, training: Mask) -> Floats:
        return self.members[training].astype(np.float64)

    def decide(self, fit: RidgeFit, targets: Floats) -> list[Predictions]:
        # With two classes it cuts the ridge line halfway between the classes' mean fitted values.
        present = targets.sum(axis=0)
        absent = len(targets) - present
        halfway = (1 / np.maximum(present, 1) - 1 / np.maximum(absent, 1)) / 2
        # Overfitting pushes that point towards the rarer side, so it is also tried drawn back.
        cut = fit.explained.diagonal() * halfway
        return [fit.predicted > cut * share for share in (1, 0.5, 0.2)]

    def score(self, predicted: Predictions, rows: Indices) -> float:
        members = self.members[rows]
        sizes = np.stack([members.sum(axis=0), (~members).sum(axis=0)])
        right = np.stack([(predicted & members).sum(axis=0), (~predicted & ~members).sum(axis=0)])
        return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))

    def recall(self, predicted: Predictions) -> list[float]:
        return list(((predicted & self.members).sum(axis=0) / self.members.sum(axis=0)).tolist())


class Number(Task):
    """Regression on ranks.

    Predictions leave out the training mean. It is low exactly where the held-out values are high,
    and would give a useless space a negative score.
    """

    chance = 0.0

    def __init__(self, values: Floats) -> None:
        self.values = values

    def targets(self, training: Mask) -> Floats:
        return _centred_ranks(self.values[training])[:, None] / int(training.sum())

    def decide(self, fit: RidgeFit, targets: Floats) -> list[Predictions]:
        return [fit.predicted[:, 0]]

    def score(self, predicted: Predictions, rows: Indices) -> float:
        first, second = _centred_ranks(predicted), _centred_ranks(self.values[rows])
        return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))


def _centred_ranks(values: Floats) -> Floats:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - counts / 2 - len(values) / 2)[position]
