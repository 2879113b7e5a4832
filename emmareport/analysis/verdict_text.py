"""A decision in a few plain sentences. Each claim follows from a field of the decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emmareport.analysis.jackknife import MIN_FAMILIES
from emmareport.analysis.knn_scores import SpaceScores
from emmareport.analysis.labels import Labels
from emmareport.analysis.robustness import Robustness
from emmareport.analysis.verdict import Decision
from emmareport.messages import count, join_words, shorten
from emmareport.wording import ALIGNMENT, feature_title, percent, percents, plain_name

_WEAK = 0.15  # of the way from chance to the best score possible


@dataclass(frozen=True)
class VerdictWriter:
    decision: Decision
    scores: Mapping[str, SpaceScores]
    labels: Labels
    robustness: Robustness | None
    k: int
    noun: str

    def headline(self) -> str:
        decision = self.decision
        if decision.outcome in ("one_class", "no_shared_class"):
            return "Nothing to compare"
        if decision.outcome == "too_little_data":
            return "Too little data to say"
        if decision.outcome == "no_evidence":
            subject = "any model" if len(decision.order) > 1 else _names(decision.order)
            return f"No evidence that {subject} captures it"
        if decision.outcome == "only_relatives":
            finding = "Shown only through close relatives"
        elif len(decision.order) == 1:
            finding = f"{self._best} captures it{self._weakly}"
        elif len(decision.leaders) == 1:
            finding = f"{self._best} leads{', weakly' * bool(self._weakly)}"
            finding += " with these settings" * bool(self._flips)
        else:
            finding = f"Captured{self._weakly}, with no clear winner"
        if ALIGNMENT in decision.better_baselines:
            return f"{finding}; sequence alignment does better"
        return finding + "; a simpler method does better" * bool(decision.better_baselines)

    def text(self) -> str:
        title, noun = self._title, self.noun
        match self.decision.outcome:
            case "one_class":
                return (
                    f"Every labelled {noun} has the same {title}, so there is nothing to compare."
                )
            case "no_shared_class":
                return f"No two {noun}s have the same {title}, so there is nothing to compare."
            case "too_little_data":
                sentences = self._too_little_data()
            case "no_evidence":
                sentences = [*self._no_evidence(), *self._baselines(only_better=True)]
            case _:
                sentences = [*self._ranking(), *self._relatives(), *self._order_changes()]
                sentences += self._baselines(only_better=False)
        return " ".join(sentences)

    @property
    def _title(self) -> str:
        return shorten(feature_title(self.labels.feature.name))

    @property
    def _best(self) -> str:
        return _names(self.decision.order[:1], capital=True)

    @property
    def _flips(self) -> bool:
        return bool(self.robustness and self.robustness.flips)

    @property
    def _weakly(self) -> str:
        chance, sizes = self.labels.chance.overall.value, self.labels.feature.class_sizes
        ceiling = sizes @ ((sizes - 1) / self.k).clip(max=1) / sizes.sum()
        gain = self._mean(self.decision.order[0]) - chance
        return " weakly" if gain < _WEAK * (ceiling - chance) else ""

    def _mean(self, name: str) -> float:
        return self.scores[name].plain.mean.value

    def _score_clause(self, shown: Sequence[str], others: Sequence[str] = ()) -> str:
        """'84% and 82% of a protein's 10 nearest neighbours share its class, against …'."""
        *shares, chance = percents(
            [*map(self._mean, [*shown, *others]), self.labels.chance.overall.value]
        )
        own = join_words(shares[: len(shown)])
        neighbors = f"{self.k} nearest neighbours" if self.k > 1 else "nearest neighbour"
        shared = "quartile" if self.labels.feature.kind == "numeric" else "class"
        if self.labels.feature.kind == "multi":
            clause = f"the labels of a {self.noun} and of its {neighbors} overlap by {own}"
        elif self.k == 1:
            clause = f"{own} of {self.noun}s share their nearest neighbour’s {shared}"
        else:
            clause = f"{own} of a {self.noun}’s {neighbors} share its {shared}"
        against = [
            f"{share} for {_names([name])}"
            for name, share in zip(others, shares[len(shown) :], strict=True)
        ]
        return f"{clause}, against {join_words([*against, f'{chance} by chance'])}"

    def _too_little_data(self) -> list[str]:
        n_families, labelled = len(self.labels.family_sizes), len(self.labels.rows)
        if labelled < MIN_FAMILIES:
            reason = f"only {labelled} {self.noun}s have a label"
        elif n_families < MIN_FAMILIES:
            families = count(n_families, "family", "families")
            reason = f"the labelled {self.noun}s form only {families} of close relatives"
            reason += f", and at least {MIN_FAMILIES} are needed"
        else:
            reason = "one family of close relatives takes part in every comparison"
        goal = "cannot rank the models" if len(self.decision.order) > 1 else "cannot test the model"
        best = self.decision.order[:1]
        return [
            f"There is too little data to say, so this report {goal} on {self._title}: {reason}.",
            f"In {_names(best)}, {self._score_clause(best)}, but how sure that is cannot be known.",
        ]

    def _no_evidence(self) -> list[str]:
        order = self.decision.order
        subject = "any model" if len(order) > 1 else _names(order)
        where = f"At best, in {_names(order[:1])}, " if len(order) > 1 else "In it, "
        sentences = [
            f"There is no evidence that {subject} captures {self._title}.",
            f"{where}{self._score_clause(order[:1])}.",
        ]
        leads = self.decision.over_chance or {}
        if any(lead.beyond_noise and not lead.holds for lead in leads.values()):
            return [*sentences, "That excess vanishes when every class counts equally."]
        bound = max(lead.difference + (lead.half_width or 0) for lead in leads.values())
        if bound <= 0:
            return sentences
        return [*sentences, f"The data allow at most {_points(bound)} above chance."]

    def _ranking(self) -> list[str]:
        decision, title = self.decision, self._title
        order, leaders = decision.order, decision.leaders
        captures = decision.outcome == "informative"
        if len(order) == 1:
            claim = f"{self._best} captures {title}{self._weakly}:" if captures else None
            return [f"{claim or f'In {_names(order)},'} {self._score_clause(order)}."]
        if len(leaders) == 1:
            claim = f"captures {title} best" if captures else f"scores highest on {title}"
            return [f"{self._best} {claim}: {self._score_clause(leaders, order[1:2])}."]
        behind = [name for name in order if name not in leaders]
        sentences = [
            f"{_names(leaders, capital=True)} cannot be told apart on {title}: "
            f"{self._score_clause(leaders)}."
        ]
        if decision.lead_by_class_mean:
            sentences = [
                f"{_names(leaders, capital=True)} share the lead on {title}: "
                f"{self._score_clause(leaders)}.",
                f"The large classes favour {_names(order[:1])}; when every class counts equally, "
                f"it is no longer ahead of {_names(decision.lead_by_class_mean)}.",
            ]
        if behind:
            verb = "is" if len(behind) == 1 else "are"
            sentences.append(f"{_names(behind, capital=True)} {verb} behind {_names(order[:1])}.")
        return sentences

    def _relatives(self) -> list[str]:
        decision = self.decision
        leads = decision.over_chance_without_family or {}
        chance = self.labels.chance_between_families
        if decision.outcome == "informative":
            unproven = [name for name in decision.leaders if not leads[name].holds]
            if len(unproven) < len(decision.leaders):
                return []
            proven = _names([name for name, lead in leads.items() if lead.holds])
            return [f"Beyond close relatives, there is evidence only for {proven}."]
        # Too few families can hide a real signal, so this speaks of the evidence, not the model.
        opening = "The evidence comes only through close relatives"
        if chance is None or chance.overall.value == 0:
            return [f"{opening}: no class spans two families, so nothing more can be tested."]
        best = max(leads.values(), key=lambda lead: lead.difference)
        score, level = percents([chance.overall.value + best.difference, chance.overall.value])
        return [
            f"{opening}: without them the best score is {score} against {level} by chance, "
            f"which is within the noise for {len(self.labels.family_sizes):,} families."
        ]

    def _order_changes(self) -> list[str]:
        if not self.robustness or not self.robustness.flips:
            return []
        settings: dict[str, list[str]] = {}
        for flip in self.robustness.flips:
            settings.setdefault(str(flip.overtaken_by), []).append(flip.name)
        changes = [
            f"{_names([name])} comes first with {join_words(names, 'or')}"
            for name, names in settings.items()
        ]
        verb = "reverses" if len(self.decision.order) == 2 else "changes"
        return [f"The order {verb} under other settings: {'; '.join(changes)}."]

    def _baselines(self, *, only_better: bool) -> list[str]:
        decision = self.decision
        n_models, best = len(decision.order), _names(decision.order[:1])
        if better := decision.better_baselines:
            first = ALIGNMENT if ALIGNMENT in better else better[0]
            models = best if n_models == 1 else "both" if n_models == 2 else "every model"
            share = percents([self._mean(first), self._mean(decision.order[0])])[0]
            sentence = f"{_names([first], capital=True)} does better than {models} ({share})"
            rest = [f"{_names([n])} ({percent(self._mean(n))})" for n in better if n != first]
            verb = "do" if len(rest) > 1 else "does"
            return [f"{sentence}, as {verb} {join_words(rest)}." if rest else f"{sentence}."]
        if only_better or ALIGNMENT not in self.scores:
            return []
        share = percents([self._mean(ALIGNMENT), self._mean(decision.order[0])])[0]
        if ALIGNMENT in decision.worse_baselines:
            return [f"Plain sequence alignment ({share}) does worse than {best}."]
        return [f"Plain sequence alignment ({share}) is not clearly better or worse than {best}."]


def _names(spaces: Sequence[str], *, capital: bool = False) -> str:
    return join_words(
        [shorten(plain_name(name, capital=capital and i == 0)) for i, name in enumerate(spaces)]
    )


def _points(share: float) -> str:
    return f"{max(100 * share, 0.1):.1f} percentage points"
