"""Do two spaces give a sample the same neighbours?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Feature, Floats, Mask


@dataclass(frozen=True)
class ClassShare:
    """A class's share of the labelled samples in a group, and of all labelled samples."""

    feature: str
    name: str
    count: int
    share: float
    overall_share: float


def neighbor_overlap(first: NeighborTable, second: NeighborTable) -> Floats:
    """Per sample, the share of its neighbours that both spaces have."""
    both = np.sort(np.hstack([first, second]), axis=1)
    overlap: Floats = (both[:, 1:] == both[:, :-1]).sum(axis=1) / first.shape[1]
    return overlap


def make_up(group: Mask, features: Sequence[Feature]) -> tuple[ClassShare, ...]:
    shares = []
    for feature in features:
        n_in_group, n_labelled = (group & feature.labelled).sum(), feature.labelled.sum()
        if n_in_group:
            counts = group @ feature.members
            shares += [
                ClassShare(feature.name, name, int(count), count / n_in_group, size / n_labelled)
                for name, count, size in zip(
                    feature.classes, counts, feature.class_sizes, strict=True
                )
            ]
    return tuple(shares)
