"""The samples worth a second look: doubtful labels, and labels that could be filled in."""

from emmareport.dataset import Feature
from emmareport.messages import count, name_some
from emmareport.report.document import Block, Column, Fold, Priority, Table, Text
from emmareport.report.sections import common
from emmareport.results import Results
from emmareport.wording import percent

_ROWS = 25
_RELIABLE = 0.8  # below this score, a dissenting vote is often the model's mistake


def labels_to_check(results: Results, feature: Feature) -> list[Block]:
    result, noun = results.features[feature.name], results.noun
    heading = Text("Labels to double-check", "heading")
    if (review := result.label_review) is None:
        reason = "without evidence that the models follow this annotation, their votes mean little"
        return [] if feature.kind == "numeric" else [heading, Text(f"None are listed: {reason}.")]
    witnesses = common.names(review.voters)
    witnesses = f"most of {witnesses}" if len(review.voters) > 2 else witnesses
    witnesses = f"its neighbours in {witnesses}"
    if results.dataset.sequences:
        witnesses += ", and most of its three best sequence matches,"
    text = f"There are none. A {noun} is listed when {witnesses} point to one other class."
    if review.suspects:
        text = f"This lists {count(len(review.suspects), noun)}. For each, {witnesses} point to "
        text += "one other class."
        score = result.scores[str(result.verdict.best)].mean
        text += (
            " That is a reason to look again, not proof of a mistake."
            if score >= _RELIABLE
            else f" Even the best model scores only {percent(score)} on this annotation, so expect "
            "most of these to be the models’ mistakes and not wrong labels."
        )
    if len(review.voters) < len(common.models(results)):
        text += " Only methods that score clearly above chance have a say."
    if review.too_small:
        text += f" Too small to win a vote, so not checked: {name_some(review.too_small, 5)}."
    if not review.suspects:
        return [heading, Text(text)]
    columns = [
        *map(Column, (noun.capitalize(), "Labelled", "Neighbours say")),
        Column("Share of neighbours", "percent"),
        Column("In"),
        *[Column("Best sequence matches")] * bool(results.dataset.sequences),
    ]
    rows = [
        (
            s.id,
            s.label,
            s.suggested,
            s.vote_share,
            common.names(s.spaces),
            ", ".join(f"{id} ({label})" for id, label in s.best_matches.items()),
        )
        for s in review.suspects
    ]
    table = Table(
        f"Labels of {common.title(feature.name)} to double-check",
        "Those on which most methods agree come first."
        + " Those whose very best match backs their label come last."
        * bool(results.dataset.sequences),
        columns,
        [row[: len(columns)] for row in rows],
        page_rows=_ROWS,
    )
    return [heading, Text(text), table]


def suggestions(results: Results, feature: Feature) -> list[Block]:
    result, noun = results.features[feature.name], results.noun
    if not result.suggestions:
        return []
    sure = sum((s.accuracy or 0) >= 0.9 for s in result.suggestions)
    reliable = count(sure, "vote is", "votes are") if sure else "No vote is"
    text = (
        f"{count(len(result.suggestions), f'{noun} has', f'{noun}s have')} no label. Their "
        f"neighbours in {common.name(str(result.verdict.best))} suggest one. {reliable} as strong "
        f"as those that were right at least 90% of the time on labelled {noun}s. Such rates hold "
        f"only if the unlabelled {noun}s are like the labelled ones: one from an unlisted class "
        "still gets a suggestion."
    )
    table = Table(
        f"Suggested labels of {common.title(feature.name)}",
        f"Accuracy is how often a vote of about this strength was right on labelled {noun}s; it "
        f"is blank where fewer than ten had such a vote. For a {noun} with no labelled close "
        "relative, it is measured without close relatives.",
        [
            *map(Column, (noun.capitalize(), "Suggested")),
            Column("Share of neighbours", "percent"),
            Column("Accuracy", "percent"),
            Column("Measured on", "count"),
        ],
        [tuple(vars(suggestion).values()) for suggestion in result.suggestions],
        Priority.DETAIL,
    )
    heading = Text(f"Suggestions for unlabelled {noun}s", "heading")
    return [heading, Text(text), Fold("The suggestions", [table])]
