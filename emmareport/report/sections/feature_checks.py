"""Two checks on a feature's verdict: other settings, and a supervised model."""

from collections.abc import Mapping, Sequence

from emmareport.analysis.probe import MAX_SYSTEM
from emmareport.analysis.robustness import Robustness
from emmareport.dataset import Feature
from emmareport.messages import count, join_words, name_some
from emmareport.report.document import (
    Axis,
    Block,
    Column,
    Dot,
    Figure,
    Fold,
    Line,
    Plot,
    Priority,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.style import GREY, PERCENT_AXIS, ClassColours, linear_axis, space_colour
from emmareport.results import Results
from emmareport.wording import decimal, percent

_MIN_CLASSES_TO_CORRELATE = 4
_MOST_DOTS = 200


def robustness(results: Results, feature: Feature) -> list[Block]:
    result = results.features[feature.name]
    found, best = result.robustness, str(result.verdict.best)
    if found is None:
        return []
    models = list(found.by_k)
    sampled = found.n_queries < result.n_labelled
    tried = [setting.scores[best] for setting in found.settings]
    if len(models) == 1:
        text = f"{common.capital(best)} scores from {percent(min(tried))} to {percent(max(tried))}."
    elif found.flips:
        changes = join_words([setting.name for setting in found.flips], "or")
        tied = all(setting.overtaken_by in result.verdict.leaders for setting in found.flips)
        text = "Only the order of models that are level anyway:" if tied else "Yes:"
        text += f" {common.name(best)} no longer scores highest with {changes}."
    else:
        text = f"No model {'clearly ' * sampled}overtakes {common.name(best)} in any setting tried."
    sample = (
        f" All settings score the same random sample of {found.n_queries:,} {results.noun}s, "
        "against all the others."
    ) * sampled
    table = Table(
        f"Scores on {common.title(feature.name)} under other settings",
        "The first row has the report’s own settings, and each other row changes one thing. "
        f"Where samples are drawn, a model must lead by more than the draw explains.{sample}",
        [
            Column("With"),
            *(Column(common.capital(model), "fine percent") for model in models),
            *[Column("Overtaken by")] * bool(found.flips),
        ],
        [
            (s.name, *s.scores.values(), *[s.overtaken_by] * bool(found.flips))
            for s in found.settings
        ],
    )
    curves = _curves(results, found, result.chance or 0, sample)
    return [
        Text("Do the settings change the answer?", "heading"),
        Text(text),
        table,
        Fold("Scores over a wider range of neighbours, and with wrong labels", [curves]),
    ]


def _curves(results: Results, found: Robustness, chance: float, sample: str) -> Figure:
    def plot(
        title: str, x: Axis, places: Sequence[float], scores: Mapping[str, Sequence[float]]
    ) -> Plot:
        lines = [
            Line(list(zip(places, values, strict=True)), space_colour(results, model))
            for model, values in scores.items()
        ]
        guide = Line([(x.low, chance), (x.high, chance)], GREY, guide=True)
        return Plot(title, x, Axis("score", 0, 1, PERCENT_AXIS.ticks), [guide, *lines])

    steps = range(len(found.k_values))
    ticks = [(float(step), str(k)) for step, k in enumerate(found.k_values)]
    k_axis = Axis("neighbours", 0, max(len(steps) - 1, 1), ticks)
    noise_axis = linear_axis("labels shuffled", 0, 1, as_percent=True)
    return Figure(
        "Scores by number of neighbours and by label noise",
        "The dashed line is chance. Lines that cross mean that the order of models changes. "
        f"Shuffling changes the order by accident, so it does not count in the verdict.{sample}",
        "Line chart of each model’s score.",
        [
            plot("More neighbours", k_axis, steps, found.by_k),
            plot("More wrong labels", noise_axis, found.noise_shares, found.by_noise),
        ],
        [(common.capital(model), space_colour(results, model)) for model in found.by_k],
        Priority.DETAIL,
    )


def supervised_check(results: Results, feature: Feature) -> list[Block]:
    if "probe" in results.settings.skip:
        return []
    result = results.features[feature.name]
    heading = Text("Does a trained predictor agree?", "heading")
    checks = {
        space: check
        for space in common.models(results)
        if (check := result.scores[space].probe_check)
    }
    if not checks:
        text = (
            "There are too few families in each class to train a predictor and test it on others."
        )
        return [heading, Text(text)]
    ranked = [space for space in checks if results.spaces[space].ranked] or list(checks)
    ranked.sort(key=lambda space: -checks[space].result.score)
    first = checks[ranked[0]].result
    numeric = feature.kind == "numeric"
    show = decimal if numeric else percent
    reached = [f"{show(checks[s].result.score)} with {common.name(s)}" for s in ranked[:6]]
    measure = (
        "Its correlation with the true values" if numeric else "Its average accuracy per class"
    )
    text = (
        f"A simple predictor was trained on some families and tested on others. {measure} is "
        f"{join_words(reached)}; chance is {show(first.chance)}. No margin of error was computed "
        "for these figures, so do not lean on small differences."
    )
    if first.untestable:
        text += f" It could not be tested on {name_some(first.untestable, 5)}: too few families."
    if first.sampled:
        text += f" It used a random sample of {count(first.n_samples, results.noun)}."
    if reduced := [
        n for n, s in result.scores.items() if s.probe_check and s.probe_check.result.reduced
    ]:
        text += f" For {common.names(reduced)}, vectors were folded to {MAX_SYSTEM:,} dimensions."
    blocks: list[Block] = [heading, Text(text)]
    if not numeric:
        blocks.append(
            Fold("How well the neighbour scores predicted it", _agreement(results, feature))
        )
    return blocks


def _agreement(results: Results, feature: Feature) -> list[Block]:
    result, colours = results.features[feature.name], ClassColours.of(feature)
    plots, rows = [], []
    for space in common.models(results):
        score = result.scores[space]
        if (check := score.probe_check) is None:
            continue
        tested = [code for code, name in enumerate(feature.classes) if name in check.result.recall]
        tested = sorted(tested, key=lambda code: feature.class_sizes[code])[-_MOST_DOTS:]
        dots = [
            Dot(score.by_class[name], check.result.recall[name], colours.colour(code))
            for code, name in ((code, feature.classes[code]) for code in tested)
        ]
        x, y = (Axis(t, 0, 1, PERCENT_AXIS.ticks) for t in ("neighbour score", "predicted right"))
        plots.append(Plot(common.capital(space), x, y, dots=dots))
        rows.append(
            (
                common.capital(space),
                check.n_classes,
                check.spearman if check.n_classes >= _MIN_CLASSES_TO_CORRELATE else None,
                f"{check.n_confusions_predicted} of {check.n_confusions}",
            )
        )
    return [
        Table(
            "Neighbour scores against the supervised check",
            "The correlation is Spearman’s, over classes, and needs four of them. The last column "
            "counts the classes whose commonest wrong prediction is their closest class.",
            [
                Column("Model"),
                Column("Classes", "count"),
                Column("Correlation", "decimal"),
                Column("Mistakes foreseen"),
            ],
            rows,
            Priority.DETAIL,
        ),
        Figure(
            "Each class’s neighbour score and its share predicted right",
            f"Each dot is a class (at most the {_MOST_DOTS} largest). Dots that rise from left to "
            "right mean that the neighbours foresee what can be predicted. A dot at the bottom "
            "right is a class found only through relatives.",
            "Scatter plot with a dot per class.",
            plots,
            [entry for entry in colours.legend if entry[1] != colours.palette[-1]],
            Priority.DETAIL,
        ),
    ]
