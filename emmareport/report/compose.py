"""The order of the report."""

from emmareport.messages import count
from emmareport.report.document import Document
from emmareport.report.sections import common
from emmareport.report.sections.aligngram import aligngram_chapter
from emmareport.report.sections.data import data_chapter, samples_chapter
from emmareport.report.sections.feature import feature_chapter
from emmareport.report.sections.findings import findings
from emmareport.report.sections.geometry import geometry_chapter
from emmareport.report.sections.methods import glossary, methods_chapter
from emmareport.report.sections.overview import overview
from emmareport.report.sections.pair import in_chapter_order, pair_chapter
from emmareport.results import Results

_MODELS_NAMED = 4


def compose(results: Results) -> Document:
    sections = [findings(results), *(feature_chapter(results, name) for name in results.features)]
    if results.pairs:
        sections.append(overview(results))
        sections += [pair_chapter(results, pair) for pair in in_chapter_order(results)]
    if results.aligngram:
        sections.append(aligngram_chapter(results, results.aligngram))
    for chapter in geometry_chapter, data_chapter, samples_chapter, glossary, methods_chapter:
        sections.append(chapter(results))
    ranked = [name for name, space in results.spaces.items() if space.ranked]
    models = common.names(ranked) if len(ranked) <= _MODELS_NAMED else count(len(ranked), "model")
    subtitle = f"{count(results.n_samples, results.noun)} · {models} · {results.provenance.date}"
    return Document(results.title, subtitle, sections)
