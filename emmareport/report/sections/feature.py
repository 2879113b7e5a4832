"""A chapter per feature: the evidence behind its verdict."""

from emmareport.report.document import Block, Section
from emmareport.report.sections import common
from emmareport.report.sections.feature_checks import robustness, supervised_check
from emmareport.report.sections.feature_classes import by_class, mixing
from emmareport.report.sections.feature_labels import labels_to_check, suggestions
from emmareport.report.sections.feature_scores import scores
from emmareport.report.sections.maps import maps
from emmareport.results import Results

_MOST_CHAPTERS = 40


def has_chapter(results: Results, name: str) -> bool:
    return list(results.features).index(name) < _MOST_CHAPTERS


def feature_chapter(results: Results, name: str) -> Section:
    result = results.features[name]
    feature = next(feature for feature in results.dataset.features if feature.name == name)
    blocks: list[Block] = []
    lead = result.verdict.text
    if result.scores and result.verdict.outcome not in ("one_class", "no_shared_class"):
        lead = f"{result.verdict.headline}."
        for part in (scores, by_class, mixing, robustness, supervised_check, maps):
            blocks += part(results, feature)
        blocks += [*labels_to_check(results, feature), *suggestions(results, feature)]
    return Section(
        common.feature_anchor(results, name),
        f"Annotation: {common.title(name)}",
        lead,
        blocks,
        has_chapter(results, name),
    )
