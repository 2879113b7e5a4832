"""The Align-gram paper's comparison of representations, on the user's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emmareport.analysis.kmer_tables import AminoAcidMap, TableFit, compare_tables
from emmareport.analysis.knn_scores import SpaceScores, score_space
from emmareport.analysis.probe import linear_probe
from emmareport.analysis.study import Study
from emmareport.analysis.verdict import Outcome, decide
from emmareport.dataset import KmerTable, Space
from emmareport.embedding.store import Store


@dataclass(frozen=True)
class RepresentationScore:
    mean: float
    half_width: float | None
    probe: float | None


@dataclass(frozen=True)
class SideBySide:
    scores: Mapping[str, RepresentationScore]
    outcome: Outcome
    leaders: tuple[str, ...]


@dataclass(frozen=True)
class AligngramResult:
    pearson: Mapping[str, float | None]
    tables: Mapping[str, TableFit]
    amino_acids: AminoAcidMap
    features: Mapping[str, SideBySide]


def compare_representations(
    study: Study,
    tables: Mapping[str, KmerTable],
    spaces: Sequence[Space],
    probes: Mapping[tuple[str, str], float | None],
    store: Store,
) -> AligngramResult:
    """`probes` holds the supervised checks already made, by feature and space."""
    chapter = compare_tables(tables, store)
    scores: dict[str, dict[str, SpaceScores]] = {feature: {} for feature in study.labels}
    probes = dict(probes)
    for space in spaces if study.labels else ():
        search = study.searches.get(space.name) or study.search(space.name, study.prepare(space))
        for name, labels in study.labels.items():
            k = min(study.k, len(labels.rows) - 1)
            scores[name][space.name] = score_space(search, labels, k)
            if (name, space.name) not in probes and "probe" not in study.options.skip:
                seed = study.options.seed
                probe = linear_probe(space.vectors, labels.feature, study.families, seed=seed)
                probes[name, space.name] = probe.score if probe else None
    features = {}
    for name, by_space in scores.items():
        decision = decide(by_space, list(by_space), study.labels[name])
        summaries = {
            space: RepresentationScore(
                score.plain.mean.value, score.plain.mean.half_width, probes.get((name, space))
            )
            for space, score in by_space.items()
        }
        features[name] = SideBySide(summaries, decision.outcome, decision.leaders)
    pearson = {name: fit.pearson for name, fit in chapter.tables.items()}
    return AligngramResult(pearson, chapter.tables, chapter.amino_acids, features)
