"""Everything that the report says about one feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from emmareport.analysis.correlation import Spread, pearson, signed_rank, spearman
from emmareport.analysis.knn_scores import SpaceScores, closest_other_classes, score_space
from emmareport.analysis.label_review import LabelReview, Suggestion, review_labels, suggest_labels
from emmareport.analysis.labels import Labels
from emmareport.analysis.panel import Separation, separation
from emmareport.analysis.probe import ProbeResult, linear_probe
from emmareport.analysis.robustness import Robustness, Sweep, judge, sweep_models
from emmareport.analysis.study import Study
from emmareport.analysis.verdict import Comparison, Lead, Outcome, decide, leads_over_chance
from emmareport.analysis.verdict_text import VerdictWriter
from emmareport.dataset import Feature, Floats
from emmareport.wording import feature_title

SCORE_BANDS = (0.2, 0.4, 0.6, 0.8)

_DENSE_MIXING_CLASSES = 50


@dataclass(frozen=True)
class ProbeCheck:
    """The supervised check, and how well the neighbour scores predicted it."""

    result: ProbeResult
    n_classes: int  # with both a recall and a neighbour score
    spearman: float | None
    pearson: float | None
    n_confusions: int  # classes with both a commonest mistake and a closest class
    n_confusions_predicted: int


@dataclass(frozen=True)
class Score:
    mean: float
    half_width: float | None
    class_mean: float
    by_class: Mapping[str, float]
    spread: Spread
    histogram: tuple[float, ...]  # the share of samples in each band of scores
    mixing: Mapping[str, Mapping[str, int]]
    closest_class: Mapping[str, str]
    without_family: float | None
    without_family_half_width: float | None
    separation: Separation | None
    probe: float | None
    probe_check: ProbeCheck | None
    per_sample: Floats = field(repr=False, compare=False)  # NaN where unlabelled


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    informative: bool
    leaders: tuple[str, ...]
    better_baselines: tuple[str, ...]
    stable: bool | None
    headline: str
    text: str
    best: str | None = None
    over_chance: Mapping[str, Lead] | None = None
    over_chance_without_family: Mapping[str, Lead] | None = None
    comparisons_without_family: tuple[Comparison, ...] = ()


@dataclass(frozen=True)
class PairedTest:
    """A comparison of two spaces, with the paper's test beside ours. Only ours decides."""

    comparison: Comparison
    wilcoxon_p: float | None
    rank_biserial: float | None


@dataclass(frozen=True)
class FeatureResult:
    kind: str
    n_labelled: int
    classes: Mapping[str, int]
    verdict: Verdict
    k: int = 0  # below the report's k only where there are too few labelled samples
    n_families: int = 0
    chance: float | None = None
    chance_without_family: float | None = None
    chance_by_class: Mapping[str, float] = field(default_factory=dict)
    ceilings: Mapping[str, float] = field(default_factory=dict)
    scores: Mapping[str, Score] = field(default_factory=dict)
    tests: tuple[PairedTest, ...] = ()
    robustness: Robustness | None = None
    suspect_labels: tuple[str, ...] = ()
    label_review: LabelReview | None = None
    suggestions: tuple[Suggestion, ...] = ()


def analyse_features(study: Study) -> dict[str, FeatureResult]:
    sweeps = {} if "robustness" in study.options.skip else sweep_models(study)
    results = {}
    with study.progress.bar("Scoring", len(study.dataset.features), "features") as advance:
        for feature in study.dataset.features:
            labels = study.labels.get(feature.name)
            results[feature.name] = (
                _analyse(study, labels, sweeps.get(feature.name))
                if labels
                else _barely_labelled(study, feature)
            )
            advance(1)
    return results


def _barely_labelled(study: Study, feature: Feature) -> FeatureResult:
    title = feature_title(feature.name)
    text = f"There is too little data to say: fewer than two {study.noun}s have a {title}."
    verdict = Verdict(
        "too_little_data", False, tuple(study.ranked), (), None, "Too little data to say", text
    )
    sizes = dict(zip(feature.classes, feature.class_sizes.tolist(), strict=True))
    return FeatureResult(feature.kind, int(feature.labelled.sum()), sizes, verdict)


def _analyse(study: Study, labels: Labels, sweeps: Mapping[str, Sweep] | None) -> FeatureResult:
    feature, ids = labels.feature, study.dataset.ids
    k = min(study.k, len(labels.rows) - 1)
    scores = {name: score_space(search, labels, k) for name, search in study.searches.items()}
    decision = decide(scores, study.ranked, labels)
    best = decision.order[0]
    robustness = judge(sweeps, best, len(labels.rows)) if sweeps else None
    shortlisted = bool(study.aligner and not study.aligner.exhaustive)
    writer = VerdictWriter(decision, scores, labels, robustness, k, study.noun, shortlisted)
    verdict = Verdict(
        decision.outcome,
        decision.outcome == "informative",
        decision.leaders,
        decision.better_baselines,
        not robustness.flips if robustness else None,
        writer.headline(),
        writer.text(),
        best,
        decision.over_chance,
        decision.over_chance_without_family,
        decision.comparisons_without_family,
    )

    # Votes mean nothing where the spaces do not follow the labels, and quartiles are not labels.
    review: LabelReview | None = None
    suggestions: tuple[Suggestion, ...] = ()
    if decision.outcome in ("informative", "only_relatives") and feature.kind != "numeric":
        models = {space.name: scores[space.name].plain for space in study.models}
        leads = leads_over_chance(models, labels.chance)
        leads |= decision.over_chance or {}  # for ranked models, the verdict's own test
        if votes := {name: models[name].votes for name in models if leads[name].holds}:
            review = review_labels(votes, labels, k, ids, study.aligner)
            suggestions = suggest_labels(study.searches[best], scores[best], labels, ids)

    tests = []
    for comparison in decision.comparisons:
        higher, lower = scores[comparison.higher].plain, scores[comparison.lower].plain
        wilcoxon_p, effect = signed_rank(higher.per_sample - lower.per_sample) or (None, None)
        tests.append(PairedTest(comparison, wilcoxon_p, effect))
    between = labels.chance_between_families
    return FeatureResult(
        kind=feature.kind,
        n_labelled=len(labels.rows),
        classes=dict(zip(feature.classes, feature.class_sizes.tolist(), strict=True)),
        verdict=verdict,
        k=k,
        n_families=len(labels.family_sizes),
        chance=labels.chance.overall.value,
        chance_without_family=between.overall.value if between else None,
        chance_by_class=_by_class(feature, labels.chance.by_class),
        ceilings=_by_class(feature, ((feature.class_sizes - 1) / k).clip(max=1)),
        scores={name: _summarise(study, name, score, labels) for name, score in scores.items()},
        tests=tuple(tests),
        robustness=robustness,
        suspect_labels=tuple(suspect.id for suspect in review.suspects) if review else (),
        label_review=review,
        suggestions=suggestions,
    )


def _summarise(study: Study, name: str, scores: SpaceScores, labels: Labels) -> Score:
    feature, plain, strangers = labels.feature, scores.plain, scores.without_family
    by_class = _by_class(feature, plain.by_class)
    closest = {
        feature.classes[own]: feature.classes[other]
        for own, other in sorted(closest_other_classes(plain.mixing).items())
    }
    space = next((space for space in study.spaces if space.name == name), None)
    probe = None
    if space and "probe" not in study.options.skip:
        probe = linear_probe(space.vectors, feature, study.families, seed=study.options.seed)
    per_sample = np.full(study.n, np.nan)
    per_sample[labels.rows] = plain.per_sample
    bands = np.searchsorted(SCORE_BANDS, plain.per_sample.round(6), side="right")
    histogram = np.bincount(bands, minlength=len(SCORE_BANDS) + 1) / len(bands)
    return Score(
        mean=plain.mean.value,
        half_width=plain.mean.half_width,
        class_mean=plain.class_mean,
        by_class=by_class,
        spread=Spread.of(plain.per_sample),
        histogram=tuple(histogram.tolist()),
        mixing=_mixing(feature, plain.mixing),
        closest_class=closest,
        without_family=strangers.mean.value if strangers else None,
        without_family_half_width=strangers.mean.half_width if strangers else None,
        separation=separation(study.panels[name], feature) if name in study.panels else None,
        probe=probe.score if probe else None,
        probe_check=_check_probe(probe, by_class, closest) if probe else None,
        per_sample=per_sample,
    )


def _check_probe(
    probe: ProbeResult, by_class: Mapping[str, float], closest: Mapping[str, str]
) -> ProbeCheck:
    tested = [name for name in probe.recall if name not in probe.untestable]
    recall, alignment = [probe.recall[name] for name in tested], [by_class[n] for n in tested]
    confused = [name for name in tested if name in probe.confused_with and name in closest]
    return ProbeCheck(
        probe,
        len(tested),
        spearman(alignment, recall),
        pearson(alignment, recall),
        len(confused),
        sum(probe.confused_with[name] == closest[name] for name in confused),
    )


def _by_class(feature: Feature, values: Floats) -> dict[str, float]:
    return dict(zip(feature.classes, values.tolist(), strict=True))


def _mixing(feature: Feature, counts: csr_array) -> dict[str, dict[str, int]]:
    """With many classes, the zeros are left out."""
    names = feature.classes
    zeros = dict.fromkeys(names, 0) if len(names) <= _DENSE_MIXING_CLASSES else {}
    mixing = {name: dict(zeros) for name in names}
    counts.sort_indices()
    entries = counts.tocoo()
    for row, column, links in zip(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
    ):
        mixing[names[row]][names[column]] = int(links)
    return mixing
