"""What the scores of one feature allow us to conclude."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from emmareport.analysis.jackknife import ALPHA, MIN_FAMILIES, NEGLIGIBLE, holm
from emmareport.analysis.knn_scores import LinkScores, SpaceScores
from emmareport.analysis.labels import Chance, Labels

Outcome = Literal[
    "one_class",
    "no_shared_class",
    "too_little_data",
    "no_evidence",
    "only_relatives",
    "informative",
]


@dataclass(frozen=True)
class Lead:
    """How far one score is above another score, or above chance."""

    difference: float
    half_width: float | None
    p_adjusted: float
    class_mean_difference: float

    @property
    def upper_bound(self) -> float:
        return self.difference + (self.half_width or 0)

    @property
    def beyond_noise(self) -> bool:
        return self.difference > 0 and self.p_adjusted < ALPHA

    @property
    def holds(self) -> bool:
        """Beyond noise, and still there when every class counts equally."""
        return self.beyond_noise and self.class_mean_difference > NEGLIGIBLE


@dataclass(frozen=True)
class Comparison:
    higher: str
    lower: str
    lead: Lead


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    order: tuple[str, ...]  # the ranked models, highest score first
    leaders: tuple[str, ...]
    lead_by_class_mean: tuple[str, ...] = ()  # leaders only because small classes favour them
    better_baselines: tuple[str, ...] = ()
    worse_baselines: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    over_chance: Mapping[str, Lead] | None = None
    over_chance_without_family: Mapping[str, Lead] | None = None
    comparisons_without_family: tuple[Comparison, ...] = ()  # of the ranked models


def decide(scores: Mapping[str, SpaceScores], ranked: Sequence[str], labels: Labels) -> Decision:
    """Rank the `ranked` spaces; the other spaces in `scores` are baselines."""
    plain = {name: score.plain for name, score in scores.items()}

    def by_score(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=lambda name: (-round(plain[name].mean.value, 12), name)))

    order = by_score(ranked)
    best = order[0]
    if labels.chance.overall.value > 1 - NEGLIGIBLE:
        return Decision("one_class", order, order)
    if labels.chance.overall.value < NEGLIGIBLE:
        return Decision("no_shared_class", order, order)
    if len(labels.family_sizes) < MIN_FAMILIES or any(
        plain[name].mean.half_width is None for name in order
    ):
        return Decision("too_little_data", order, order)

    # The best is picked after seeing the scores, so every pair counts as a test.
    among_models = _compare(plain, list(combinations(order, 2)))
    baselines = by_score([name for name in scores if name not in ranked])
    against_best = _compare(plain, [by_score([name, best]) for name in baselines])
    behind = {c.lower: c.lead for c in among_models if c.higher == best}
    strangers = {name: scores[name].without_family or plain[name] for name in order}
    over_chance = leads_over_chance({name: plain[name] for name in order}, labels.chance)
    without_family = leads_over_chance(strangers, labels.chance_between_families or labels.chance)

    has_relatives = len(labels.family_sizes) < len(labels.rows)
    among_strangers = sorted(order, key=lambda name: -strangers[name].mean.value)

    outcome: Outcome = "no_evidence"
    if any(lead.holds for lead in without_family.values()):
        outcome = "informative"
    elif has_relatives and any(lead.holds for lead in over_chance.values()):
        outcome = "only_relatives"
    else:
        room = labels.best_possible(scores[best].k) - labels.chance.overall.value
        if max(lead.upper_bound for lead in over_chance.values()) > room - NEGLIGIBLE and not any(
            lead.beyond_noise for lead in over_chance.values()
        ):
            outcome = "too_little_data"  # even a perfect model cannot be ruled out
    return Decision(
        outcome,
        order,
        leaders=(best, *(name for name, lead in behind.items() if not lead.holds)),
        lead_by_class_mean=tuple(n for n, ld in behind.items() if ld.beyond_noise and not ld.holds),
        better_baselines=tuple(c.higher for c in against_best if c.lower == best and c.lead.holds),
        worse_baselines=tuple(c.lower for c in against_best if c.higher == best and c.lead.holds),
        comparisons=(*among_models, *against_best),
        over_chance=over_chance,
        over_chance_without_family=without_family,
        comparisons_without_family=tuple(
            _compare(strangers, list(combinations(among_strangers, 2))) if has_relatives else ()
        ),
    )


def _compare(scores: Mapping[str, LinkScores], pairs: Sequence[Sequence[str]]) -> list[Comparison]:
    differences = {(a, b): scores[a].mean - scores[b].mean for a, b in pairs}
    adjusted = holm({pair: difference.p_value for pair, difference in differences.items()})
    return [
        Comparison(
            a,
            b,
            Lead(
                difference.value,
                difference.half_width,
                adjusted[a, b],
                scores[a].class_mean - scores[b].class_mean,
            ),
        )
        for (a, b), difference in differences.items()
    ]


def leads_over_chance(scores: Mapping[str, LinkScores], chance: Chance) -> dict[str, Lead]:
    # Chance moves with each replicate too. Held fixed, it would hide rare classes.
    gains = {name: score.mean - chance.overall for name, score in scores.items()}
    adjusted = holm({name: gain.p_value for name, gain in gains.items()})
    class_chance = float(np.mean(chance.by_class))
    return {
        name: Lead(
            gain.value, gain.half_width, adjusted[name], scores[name].class_mean - class_chance
        )
        for name, gain in gains.items()
    }
