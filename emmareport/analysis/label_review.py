"""Labels that the neighbours contradict, and labels that they suggest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from emmareport.analysis.knn_scores import SpaceScores
from emmareport.analysis.labels import Labels
from emmareport.analysis.neighbors import Search
from emmareport.dataset import Floats, Indices, Mask

_BEST_MATCHES = 3
_VOTE_BANDS = (0.0, 0.5, 0.7, 0.9)  # lower edges
_MIN_TO_MEASURE = 10


@dataclass(frozen=True)
class Suspect:
    id: str
    label: str
    suggested: str
    vote_share: float  # for the suggested class, averaged over the spaces that outvote the label
    spaces: tuple[str, ...]
    best_matches: Mapping[str, str]  # their labels, by ID

    @property
    def backed_by_best_match(self) -> bool:
        return next(iter(self.best_matches.values()), None) == self.label


@dataclass(frozen=True)
class LabelReview:
    suspects: tuple[Suspect, ...]  # strongest case first
    too_small: tuple[str, ...]  # classes that could not win a vote, so were not checked
    voters: tuple[str, ...]


@dataclass(frozen=True)
class Suggestion:
    id: str
    suggested: str
    vote_share: float
    accuracy: float | None  # of such votes on labelled samples; None if there were too few
    measured_on: int


def review_labels(
    votes: Mapping[str, csr_array],
    labels: Labels,
    k: int,
    ids: Sequence[str],
    alignment: Search | None,
) -> LabelReview:
    """Samples for which most spaces, and the best sequence matches, back one other class."""
    feature = labels.feature
    members = feature.members[labels.rows]
    can_win = feature.class_sizes - 1 > k / 2
    checked = members @ can_win > 0
    objections: dict[tuple[int, int], dict[str, float]] = {}
    for space, table in votes.items():
        winner, share = _winners(table, k)
        own_share = _winners(csr_array(members.multiply(table)), k)[1]
        for row in np.flatnonzero(checked & (share > 0.5) & (own_share < 0.5)).tolist():
            objections.setdefault((row, winner[row]), {})[space] = float(share[row])
    cases = sorted(case for case, spaces in objections.items() if len(spaces) > len(votes) / 2)
    samples = labels.rows[[row for row, _ in cases]]
    matches = np.empty((len(cases), 0), dtype=np.int32)
    agreed = np.ones(len(cases), dtype=bool)
    if alignment is not None and cases:
        matches = alignment.nearest(samples, min(_BEST_MATCHES, k), allowed=feature.labelled)
        backing = labels.votes(matches)[np.arange(len(cases)), [winner for _, winner in cases]]
        agreed = backing > matches.shape[1] / 2
    suspects = [
        Suspect(
            ids[sample],
            feature.label(sample),
            feature.classes[case[1]],
            float(np.mean(list(objections[case].values()))),
            tuple(objections[case]),
            {ids[match]: feature.label(match) for match in found if match >= 0},
        )
        for case, sample, found, backed in zip(cases, samples, matches, agreed, strict=True)
        if backed
    ]
    suspects.sort(key=lambda s: (s.backed_by_best_match, -len(s.spaces), -s.vote_share))
    too_small = tuple(name for name, ok in zip(feature.classes, can_win, strict=True) if not ok)
    return LabelReview(tuple(suspects), too_small, tuple(votes))


def suggest_labels(
    search: Search, scores: SpaceScores, labels: Labels, ids: Sequence[str]
) -> tuple[Suggestion, ...]:
    """The commonest class among each unlabelled sample's labelled neighbours, surest first.

    For a sample with no labelled relative, accuracy is measured on votes without relatives.
    """
    feature, k = labels.feature, scores.k
    unlabelled = np.flatnonzero(~feature.labelled)
    if not len(unlabelled):
        return ()
    related = np.isin(labels.all_families, labels.all_families[labels.rows])
    tried: Counter[tuple[bool, int]] = Counter()
    hits: Counter[tuple[bool, int]] = Counter()
    for with_relatives, links in (True, scores.plain), (False, scores.without_family):
        if links:
            winner, share = _winners(links.votes, k)
            bands = _band(share)
            tried.update((with_relatives, band) for band in bands.tolist())
            hits.update((with_relatives, b) for b in bands[_is_member(labels, winner)].tolist())
    votes = labels.votes(search.nearest(unlabelled, k, allowed=feature.labelled))
    winner, share = _winners(votes, k)
    kinds = zip(related[unlabelled].tolist(), _band(share).tolist(), strict=True)
    suggestions = [
        Suggestion(
            ids[sample],
            feature.classes[code],
            float(vote),
            hits[kind] / tried[kind] if tried[kind] >= _MIN_TO_MEASURE else None,
            tried[kind],
        )
        for sample, code, vote, kind in zip(unlabelled.tolist(), winner, share, kinds, strict=True)
    ]
    return tuple(sorted(suggestions, key=lambda suggestion: -suggestion.vote_share))


def _winners(votes: csr_array, k: int) -> tuple[Indices, Floats]:
    """Each row's class with most votes (the first, among equals) and its share of k."""
    n_rows, n_classes = votes.shape
    entries = votes.tocoo()
    keys = np.zeros(n_rows, dtype=np.intp)
    earliness = n_classes - 1 - entries.col
    np.maximum.at(keys, entries.row, entries.data.astype(np.intp) * n_classes + earliness)
    return n_classes - 1 - keys % n_classes, (keys // n_classes) / k


def _is_member(labels: Labels, classes: Indices) -> Mask:
    return np.asarray(labels.feature.members[labels.rows, classes] > 0)


def _band(shares: Floats) -> Indices:
    return np.searchsorted(_VOTE_BANDS, shares, side="right")
