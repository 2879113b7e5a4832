"""The first screen: a verdict per feature, where the models disagree, and what was left out."""

from emmareport.analysis.per_feature import FeatureResult
from emmareport.messages import count, shorten
from emmareport.report.document import (
    Block,
    Column,
    Figure,
    Finding,
    Fold,
    Priority,
    Section,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.sections.feature import has_chapter
from emmareport.report.sections.pair import disagreement, has_pair_chapter, pair_anchor
from emmareport.results import Results

_CARDS_ON_A_SCREEN = 2
_NOTICES_UNFOLDED = 4
_LONGEST_NOTICE = 3000


def findings(results: Results) -> Section:
    blocks: list[Block] = []
    if len(results.features) > _CARDS_ON_A_SCREEN:
        rows = [(common.title(name), f.verdict.headline) for name, f in results.features.items()]
        columns = [Column("Annotation"), Column("Finding")]
        blocks.append(Table("At a glance", "", columns, rows, Priority.ALWAYS))
    for position, (name, feature) in enumerate(results.features.items()):
        blocks.append(
            Finding(
                common.title(name),
                feature.verdict.headline,
                feature.verdict.text,
                common.feature_anchor(results, name) if has_chapter(results, name) else None,
                _scoreboard(results, name, feature, explain=position == 0),
            )
        )
    blocks += other_findings(results)
    notices = [Text(shorten(notice.text, _LONGEST_NOTICE), "note") for notice in results.notices]
    if notices:
        blocks += [Text("What was left out or changed", "heading"), *notices[:_NOTICES_UNFOLDED]]
    if more := notices[_NOTICES_UNFOLDED:]:
        blocks.append(Fold(count(len(more), "more notice"), more))
    return Section("findings", "Findings", _lead(results), blocks)


def other_findings(results: Results) -> list[Finding]:
    """What there is to say besides the verdicts."""
    found = []
    ranked = [p for p in results.pairs if all(results.spaces[s].ranked for s in p.spaces)]
    if pairs := ranked or results.pairs:
        pair = min(pairs, key=lambda pair: pair.mean_overlap)
        headline, text = disagreement(results, pair)
        if len(pairs) > 1:
            text = f"Of the {len(pairs)} pairs of models, this one agrees least. {text}"
        anchor = pair_anchor(results, pair) if has_pair_chapter(results, pair) else "spaces"
        subject = "Where the models disagree" if ranked else "Against a simple method"
        found.append(Finding(subject, headline, text, anchor))
    elif not results.features:
        [model] = common.models(results)
        text = (
            f"With one model and no annotations there is nothing to compare, so this report "
            f"describes how {common.name(model)} arranges the {results.noun}s. Add a table of "
            "annotations to learn what it captures, or a second model to see where they differ."
        )
        found.append(Finding("One model", "A description only", text, "geometry"))
    return found


def _lead(results: Results) -> str:
    noun = results.noun
    lead = f"A model places each {noun} near others that it finds similar."
    if not results.features:
        return f"{lead} No annotations were scored, so this report cannot say which model is best."
    lead += f" It captures an annotation if a {noun}’s nearest neighbours share its label."
    if results.families.source == "identical vectors":
        lead += (
            " With no sequences to check, samples were assumed to be unrelated unless identical;"
            " if many are related, these findings are less sure than they look."
        )
    return lead


def _scoreboard(
    results: Results, name: str, feature: FeatureResult, *, explain: bool
) -> Figure | None:
    if not feature.scores or feature.verdict.outcome in ("one_class", "no_shared_class"):
        return None
    scores = {space: (score.mean, score.half_width) for space, score in feature.scores.items()}
    chart = common.ranked_dots(results, scores, feature.chance)
    caption = "Further right is better."
    if any(row.interval for row in chart.rows):
        caption += " Lines show the 95% range of each score; a short one hides behind its dot."
        if explain and len(scores) > 1:
            caption += (
                f" Methods are compared on the same {results.noun}s, so a lead can be real where"
                " lines overlap."
            )
    if explain and not all(row.strong for row in chart.rows):
        caption += " Models are in bold; the rest are simple methods, for comparison."
        if by_words := [s for s in ("aligngram", "skipgram") if s in scores]:
            verb = "describes" if len(by_words) == 1 else "describe"
            caption += f" {common.names(by_words)} {verb} a protein by its tripeptides."
    return Figure(
        common.score_title(name, feature.kind),
        caption,
        common.describe_dots(chart),
        chart,
        priority=Priority.ALWAYS,
    )
