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
_MOSTLY_KEPT = 2 / 3  # of the lead over chance, once relatives are set aside


@dataclass(frozen=True)
class VerdictWriter:
    decision: Decision
    scores: Mapping[str, SpaceScores]
    labels: Labels
    robustness: Robustness | None
    k: int
    noun: str
    shortlisted: bool = False  # whether alignment skipped unpromising pairs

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
            finding = "Seen in close relatives, unproven beyond them"
        elif not self._leaders_capture_it:
            finding = f"Beyond close relatives, shown only for {_names(self._proven)}"
        elif len(decision.order) == 1:
            finding = f"{self._best} captures it{self._weakly}"
        elif len(decision.leaders) == 1:
            finding = f"{self._best} leads{', weakly' * bool(self._weakly)}"
            finding += " with these settings" * bool(self._flips)
            finding += ", but only with close relatives" * bool(self._ahead_without_relatives)
        else:
            finding = f"Captured{self._weakly}, with no clear winner"
        if ALIGNMENT in self._lasting_baselines:
            return f"{finding}; sequence alignment does better"
        return finding + "; a simpler method does better" * bool(self._lasting_baselines)

    def text(self) -> str:
        title, noun = self._title, self.noun
        match self.decision.outcome:
            case "one_class":
                return (
                    f"Every labelled {noun} has the same {title}, so there is nothing to compare."
                )
            case "no_shared_class":
                return f"No two {noun}s have the same {title}, so there is nothing to compare."
            case "too_little_data" if self.decision.over_chance:
                sentences = [*self._no_room(), *self._baselines(only_better=True)]
            case "too_little_data":
                sentences = self._too_little_data()
            case "no_evidence":
                sentences = [*self._no_evidence(), *self._baselines(only_better=True)]
            case _:
                sentences = [*self._ranking(), *self._failing(), *self._relatives()]
                sentences += [*self._order_changes(), *self._baselines(only_better=False)]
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
    def _proven(self) -> list[str]:
        """The models whose lead over chance holds without relatives."""
        leads = self.decision.over_chance_without_family or {}
        return [name for name, lead in leads.items() if lead.holds]

    @property
    def _leaders_capture_it(self) -> bool:
        return any(name in self._proven for name in self.decision.leaders)

    @property
    def _ahead_without_relatives(self) -> list[str]:
        comparisons, best = self.decision.comparisons_without_family, self.decision.order[0]
        return [c.higher for c in comparisons if c.lower == best and c.lead.holds]

    @property
    def _lasting_baselines(self) -> list[str]:
        """The better baselines that also score above every model without relatives."""
        means = {n: (s.without_family or s.plain).mean.value for n, s in self.scores.items()}
        bar = max(means[name] for name in self.decision.order)
        return [name for name in self.decision.better_baselines if means[name] > bar]

    @property
    def _masked(self) -> bool:
        """Whether the signal shows only once relatives are set aside."""
        return not any(lead.holds for lead in (self.decision.over_chance or {}).values())

    @property
    def _weakly(self) -> str:
        leads = self.decision.over_chance
        leads = self.decision.over_chance_without_family if self._masked else leads
        gain = max(lead.difference for lead in (leads or {}).values())
        room = self.labels.best_possible(self.k) - self.labels.chance.overall.value
        return " weakly" if gain < _WEAK * room else ""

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

    def _no_room(self) -> list[str]:
        order = self.decision.order
        subject = "any model" if len(order) > 1 else _names(order)
        perfect = percent(self.labels.best_possible(self.k), 1)
        sentences = [
            f"There is too little data to say whether {subject} captures {self._title}.",
            f"In {_names(order[:1])}, {self._score_clause(order[:1])}.",
            f"Neither chance nor the best possible score, {perfect}, can be ruled out.",
        ]
        if self.k >= self.labels.feature.class_sizes.max():
            sentences.append("A report with fewer neighbours (-k) may show more.")
        return sentences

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
        bound = max(lead.upper_bound for lead in leads.values())
        if bound <= 0:
            return sentences
        return [*sentences, f"The data allow at most {_points(bound)} above chance."]

    def _ranking(self) -> list[str]:
        decision, title = self.decision, self._title
        order, leaders = decision.order, decision.leaders
        captures = self._leaders_capture_it and not self._masked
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

    def _failing(self) -> list[str]:
        leads = self.decision.over_chance or {}
        failing = [n for n, lead in leads.items() if not lead.holds and n not in self._proven]
        if not failing:
            return []
        return [f"There is no evidence that {_names(failing, last='or')} captures it."]

    def _relatives(self) -> list[str]:
        decision, between = self.decision, self.labels.chance_between_families
        leads, chance = (
            decision.over_chance_without_family or {},
            between.overall.value if between else 0,
        )

        def reached(names: Sequence[str]) -> str:
            *shares, level = percents([*(chance + leads[n].difference for n in names), chance])
            return f"{join_words(shares)}, against {level} by chance"

        top = max(leads, key=lambda name: leads[name].difference)
        if decision.outcome == "only_relatives":
            # Too few families can hide a real signal, so this speaks of the evidence.
            opening = "The evidence comes only through close relatives"
            if chance == 0:
                return [f"{opening}: no class spans two families, so nothing more can be tested."]
            sentences = [f"{opening}: without them the best score is {reached([top])}."]
            if leads[top].difference < _WEAK * (1 - chance):
                return sentences
            groups = f"{len(self.labels.family_sizes):,} groups of relatives"
            return [*sentences, f"That may be real, but these {groups} cannot confirm it."]

        proven = f"{_names(self._proven)}: {reached(self._proven)}"
        if self._masked:
            return [
                f"Close relatives hide the signal. Without them, there is evidence for {proven}."
            ]
        if not self._leaders_capture_it:
            return [f"Without close relatives, there is evidence only for {proven}."]
        best, sentences = decision.order[0], []
        plain_gain = self._mean(best) - self.labels.chance.overall.value
        if leads[top].difference < _MOSTLY_KEPT * plain_gain:
            sentences.append(f"Without close relatives the best score falls to {reached([top])}.")
        if ahead := self._ahead_without_relatives:
            verb = "is" if len(ahead) == 1 else "are"
            opening = "On that measure" if sentences else "Without close relatives"
            sentences.append(f"{opening}, {_names(ahead)} {verb} ahead of {_names([best])}.")
        return sentences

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

        def scored(name: str, *, capital: bool = False) -> str:
            share = percents([self._mean(name), self._mean(decision.order[0])])[0]
            how = ", on a shortlist of likely matches" * (name == ALIGNMENT and self.shortlisted)
            return f"{_names([name], capital=capital)} ({share}{how})"

        if better := decision.better_baselines:
            first, *rest = sorted(better, key=lambda name: name != ALIGNMENT)
            models = best if n_models == 1 else "both" if n_models == 2 else "every model"
            sentence = f"{scored(first, capital=True)} does better than {models}"
            if rest:
                verb = "do" if len(rest) > 1 else "does"
                sentence += f", as {verb} {join_words([*map(scored, rest)])}"
            caveat = ", but not once close relatives are set aside" * (not self._lasting_baselines)
            return [f"{sentence}{caveat}."]
        if only_better:
            return []
        sentences = []
        level = [
            name for name in self.scores if name not in (*decision.order, *decision.worse_baselines)
        ]
        if ALIGNMENT in decision.worse_baselines:
            sentences.append(f"{scored(ALIGNMENT, capital=True)} does worse than {best}.")
        if level:
            rival = ALIGNMENT if ALIGNMENT in level else max(level, key=self._mean)
            sentences.append(
                f"{scored(rival, capital=True)} is not clearly better or worse than {best}."
            )
        return sentences


def _names(spaces: Sequence[str], *, capital: bool = False, last: str = "and") -> str:
    names = [plain_name(name, capital=capital and i == 0) for i, name in enumerate(spaces)]
    return join_words([shorten(name) for name in names], last)


def _points(share: float) -> str:
    return f"{max(100 * share, 0.1):.1f} percentage points"
