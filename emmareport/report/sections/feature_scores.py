"""A feature's scores: with and without relatives, their spread, and the tests behind them."""

from itertools import pairwise

from emmareport.analysis.per_feature import SCORE_BANDS, FeatureResult
from emmareport.dataset import Feature
from emmareport.messages import count, join_words
from emmareport.report.document import (
    Block,
    Column,
    DotPlot,
    Figure,
    Fold,
    Priority,
    Range,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.style import GREY, linear_axis, space_colour
from emmareport.results import Results
from emmareport.wording import decimal, percent, percents


def scores(results: Results, feature: Feature) -> list[Block]:
    result, noun = results.features[feature.name], results.noun
    classes = count(len(result.classes), "class", "classes")
    if feature.kind == "numeric":
        classes = (
            f"{count(len(result.classes), 'range')} of values, as near to quarters as possible"
        )
    text = f"{count(result.n_labelled, noun)} have a label, in {classes}."
    if result.k < results.settings.k:
        text += f" With so few, each has only {count(result.k, 'neighbour')} here."
    return [
        Text(text),
        scoreboard(results, feature.name),
        *_without_relatives(results, feature, result),
        Fold("How scores vary from one " + noun + " to the next", [_distribution(results, result)]),
        *_separation(results, result),
        *([Fold("The statistical tests", _tests(result))] if result.verdict.over_chance else []),
    ]


def scoreboard(results: Results, name: str) -> Table:
    result = results.features[name]
    rows = [
        (common.capital(space), s.mean, s.half_width, s.class_mean, s.without_family, s.probe)
        for space, s in sorted(result.scores.items(), key=lambda entry: -entry[1].mean)
    ]
    probe = next((s.probe_check.result for s in result.scores.values() if s.probe_check), None)
    class_chance = sum(result.chance_by_class.values()) / len(result.classes)
    chance = (result.chance, None, class_chance, result.chance_without_family)
    columns = [
        Column("Method"),
        Column("Score", "percent"),
        Column("± points", "points"),
        Column("Classes weighted equally", "percent"),
        Column("Without relatives", "percent"),
        Column("Supervised check", "decimal" if result.kind == "numeric" else "percent"),
    ]
    width = len(columns) - (probe is None)
    neighbors = f"a {results.noun}’s {count(result.k, 'nearest neighbour')}"
    meaning = {
        "categorical": f"the share of {neighbors} with its label",
        "numeric": f"the share of {neighbors} in its quarter of the values",
        "multi": f"how far the labels of {neighbors} overlap with its own (the Jaccard index)",
    }
    return Table(
        f"Scores on {common.title(name)}",
        f"The score is {meaning[result.kind]}, averaged over {results.noun}s, give or take "
        "its 95% range.",
        columns[:width],
        [row[:width] for row in [*rows, ("Chance", *chance, probe.chance if probe else None)]],
    )


def _without_relatives(results: Results, feature: Feature, result: FeatureResult) -> list[Block]:
    found = {
        space: (score.without_family, score.without_family_half_width)
        for space, score in result.scores.items()
        if score.without_family is not None
    }
    if not found or result.n_families == result.n_labelled or result.chance_without_family is None:
        return []
    best = result.verdict.best or next(iter(found))
    before, after, chance = percents(
        [result.scores[best].mean, found[best][0], result.chance_without_family]
    )
    text = (
        f"The labelled {results.noun}s form {result.n_families:,} families of close relatives. "
        f"When neighbours must come from other families, {common.name(best)} goes from {before} "
        f"to {after}, against {chance} by chance."
    )
    leads = result.verdict.over_chance_without_family or {}
    if proven := [space for space, lead in leads.items() if lead.holds]:
        text += f" For {common.names(proven)}, what remains is above chance by more than the noise."
    elif leads:
        text += " What remains is not clearly above chance for any model."
    if compared := result.verdict.comparisons_without_family:
        gaps = [
            f"{common.name(c.higher)} is ahead of {common.name(c.lower)}"
            for c in compared
            if c.lead.holds
        ]
        text += (
            f" On this measure, {join_words(gaps[:3])}{', among others' * (len(gaps) > 3)}."
            if gaps
            else " On this measure, no model is clearly ahead of another."
        )
    chart = common.ranked_dots(results, found, result.chance_without_family)
    return [
        Text("Is it more than family resemblance?", "heading"),
        Text(text),
        Figure(
            f"{common.score_title(feature.name, feature.kind)}, without close relatives",
            f"This is the better guide to a {results.noun} from a new family. Lines show the 95% "
            "range of each score. Chance rises and falls with the same families, so the tests "
            "below decide, not whether a line crosses it.",
            common.describe_dots(chart),
            chart,
        ),
    ]


def _distribution(results: Results, result: FeatureResult) -> Table:
    bands = [f"{100 * low:.0f}–{percent(high)}" for low, high in pairwise((0, *SCORE_BANDS, 1))]
    return Table(
        "Distribution of scores",
        f"Each row splits the {results.noun}s by the share of their neighbours that have their "
        "label. A band includes its lower end. Weight on the right is good.",
        [Column("Method"), *(Column(band, "percent", shaded=True) for band in bands)],
        [(common.capital(space), *score.histogram) for space, score in result.scores.items()],
        Priority.DETAIL,
    )


def _separation(results: Results, result: FeatureResult) -> list[Block]:
    found = {space: s.separation for space, s in result.scores.items() if s.separation}
    if not found:
        return []
    rows = []
    for space, separation in found.items():
        unit = separation.between.median or separation.between.high or 1
        for kind, spread, colour, text in (
            (
                "same class",
                separation.within,
                space_colour(results, space),
                decimal(separation.auc),
            ),
            ("different classes", separation.between, GREY, ""),
        ):
            rows.append(
                Range(
                    f"{common.capital(space)}, {kind}",
                    colour,
                    spread.median / unit,
                    text,
                    interval=(spread.low / unit, spread.high / unit),
                    box=(spread.lower_quartile / unit, spread.upper_quartile / unit),
                )
            )
    longest = max(row.interval[1] for row in rows if row.interval)
    best = max(found, key=lambda space: (results.spaces[space].ranked, found[space].auc))
    figure = Figure(
        "Distances within and between classes",
        "Distances are relative to the typical one between classes. Dots are medians, boxes the "
        "middle half and lines the middle 90%. The number is the area under the ROC curve: 0.5 is "
        f"chance and 1 is perfect separation.{common.on_sample(results, results.sampling.panel)}",
        "Box plots of distances within and between classes, for each model.",
        DotPlot(rows, linear_axis("relative distance", 0, longest)),
        priority=Priority.DETAIL,
    )
    text = (
        f"In {common.name(best)}, a pair from the same class is closer than a pair from different "
        f"classes {percent(found[best].auc)} of the time; chance is 50%."
    )
    return [Fold("Distances within and between classes", [Text(text), figure])]


def _tests(result: FeatureResult) -> list[Block]:
    lead_columns = [
        Column("Lead, points", "points"),
        Column("± points", "points"),
        Column("Adjusted p", "p"),
        Column("Lead with classes weighted equally", "points"),
    ]
    method = (
        "p-values come from leaving out one family at a time, and are adjusted by Holm’s method"
    )
    against_chance = Table(
        "Models against chance",
        f"A lead counts if p is below 0.05 and both leads are positive. The {method}.",
        [Column("Model"), *lead_columns],
        [
            (common.capital(space) + how, *vars(lead).values())
            for how, leads in (
                ("", result.verdict.over_chance),
                (", without relatives", result.verdict.over_chance_without_family),
            )
            for space, lead in (leads or {}).items()
            if not how or result.n_families < result.n_labelled
        ],
        Priority.DETAIL,
    )
    if not result.tests:
        return [against_chance]
    rows = [(t.comparison, "", t.wilcoxon_p, t.rank_biserial) for t in result.tests]
    rows += [
        (c, ", without relatives", None, None) for c in result.verdict.comparisons_without_family
    ]
    between = Table(
        "Methods against each other",
        "Read as the table above. The last two columns are the EmmaEmb paper’s test. It treats "
        "samples as independent, so it finds too many winners, and it decides nothing here.",
        [
            Column("Comparison"),
            *lead_columns,
            Column("Wilcoxon p", "p"),
            Column("Rank-biserial r", "decimal"),
        ],
        [
            (
                f"{common.capital(comparison.higher)} over {common.name(comparison.lower)}{how}",
                *vars(comparison.lead).values(),
                *wilcoxon,
            )
            for comparison, how, *wilcoxon in rows
        ],
        Priority.DETAIL,
    )
    return [against_chance, between]
