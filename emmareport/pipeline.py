"""The stages of a build, in order."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from emmareport import cluster
from emmareport.analysis.confounding import associations
from emmareport.analysis.lstm import LstmResult, lstm_probe
from emmareport.analysis.neighbors import choose_k
from emmareport.analysis.panel import PANEL_SAMPLES
from emmareport.analysis.per_feature import analyse_features
from emmareport.analysis.per_pair import analyse_pairs
from emmareport.analysis.per_space import analyse_spaces
from emmareport.analysis.representations import compare_representations
from emmareport.analysis.study import Study
from emmareport.dataset import Dataset, Feature, ResidueFeature
from emmareport.embedding.devices import choose_device
from emmareport.embedding.store import Store
from emmareport.inputs.destinations import check_destinations
from emmareport.inputs.features import numeric_feature
from emmareport.inputs.load import load_dataset
from emmareport.messages import InputError
from emmareport.options import Options
from emmareport.progress import Progress
from emmareport.provenance import build_time, describe
from emmareport.report.export import check_export
from emmareport.report.outputs import write_outputs
from emmareport.results import SCHEMA_VERSION, Families, Results, Run, Sampling, Settings
from emmareport.spaces import Spaces, make_spaces, plan_spaces

MAX_FEATURES = 200


@dataclass(frozen=True)
class _Clock:
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = time.perf_counter() - start


def run(options: Options) -> Results:
    progress, clock, when = Progress(options.quiet), _Clock(), build_time()
    check_destinations(options)
    store = Store(options.store_folder)
    with clock("read"):
        dataset = load_dataset(options)
    _check_options(options, dataset)
    plan = plan_spaces(options, dataset)
    if options.export:
        check_export(options.export, [*plan.ranked, *plan.joined, *plan.baselines])
    k, k_reason = choose_k(len(dataset.ids), dataset.features)
    if options.neighbors:
        k, k_reason = options.neighbors, "as requested"
    for notice in dataset.notices:
        progress.notify(notice)

    with cluster.connect(options.scheduler, options.device, progress=progress) as workers:
        with clock("spaces"):
            spaces = make_spaces(plan, dataset, store, options, workers, progress)
        for notice in spaces.embedded.notices:
            progress.notify(notice)
        study = Study(dataset, spaces.scoreboard, k, options, workers, progress)
        progress.say(f"Comparing {len(study.spaces)} spaces on {study.n:,} {study.noun}s, k = {k}")
        results = _analyse(study, spaces, store, k_reason, when, clock)
        del study  # its copies of the spaces are the largest thing in memory

    with clock("report"):
        write_outputs(results, spaces.scoreboard, spaces.tables, options, when, progress)
    return results


def _check_options(options: Options, dataset: Dataset) -> None:
    n = len(dataset.ids)
    if options.neighbors and options.neighbors >= n:
        raise InputError(
            f"-k {options.neighbors}: there are only {n} samples. Give {n - 1} or fewer."
        )
    if len(dataset.features) + len(dataset.residue_features) > MAX_FEATURES:
        raise InputError(f"There are more features than the limit of {MAX_FEATURES}. Use fewer.")
    if options.probe == "lstm" and (skipped := {"probe", "aligngram"} & set(options.skip)):
        raise InputError(f"--probe lstm and --skip {min(skipped)} conflict. Remove one of them.")


def _analyse(
    study: Study, spaces: Spaces, store: Store, k_reason: str, when: datetime, clock: _Clock
) -> Results:
    dataset, options = study.dataset, study.options
    with clock("neighbours"):
        _ = study.searches
    with clock("families"):
        family_sizes = np.bincount(study.families)
    study_notices = list(study.notices())
    for notice in study_notices:
        study.progress.notify(notice)
    with clock("features"):
        features = analyse_features(study)
    with clock("geometry and maps"):
        space_results = analyse_spaces(study)
    with clock("pairs"):
        pairs = analyse_pairs(study, _length(dataset))
    aligngram = lstm = None
    if spaces.representations:
        tables = {space.name: spaces.tables[space.name] for space in spaces.representations}
        probes = {(f, s): score.probe for f, r in features.items() for s, score in r.scores.items()}
        with clock("aligngram"):
            aligngram = compare_representations(
                study, tables, spaces.representations, probes, store
            )
    if options.probe == "lstm":
        with clock("lstm"):
            lstm = _lstm(study, spaces)
    clock.seconds["embed"] = spaces.embedded.seconds
    return Results(
        schema_version=SCHEMA_VERSION,
        title=options.title or f"How models see {study.n:,} {study.noun}s",
        n_samples=study.n,
        noun=study.noun,
        settings=Settings(
            study.k,
            k_reason,
            options.metric,
            options.scale,
            options.seed,
            options.low_overlap,
            options.probe,
            options.skip,
        ),
        families=Families(
            study.family_source,
            options.group_by,
            len(family_sizes),
            int(family_sizes.max()),
            study.families,
        ),
        sampling=Sampling(
            len(study.all_pairs_rows), min(study.n, PANEL_SAMPLES), len(study.map_rows)
        ),
        spaces=space_results,
        features=features,
        confounding=associations(dataset.features),
        pairs=pairs,
        aligngram=aligngram,
        lstm=lstm,
        notices=(*dataset.notices, *spaces.embedded.notices, *study_notices),
        provenance=describe(options, dataset, study.ranked, when),
        run=Run(spaces.embedded.embedded, clock.seconds),
        dataset=dataset,
        map_rows=study.map_rows,
    )


def _length(dataset: Dataset) -> Feature | None:
    if not dataset.sequences or any(f.name == "sequence length" for f in dataset.features):
        return None
    return numeric_feature("sequence length", np.array([*map(len, dataset.sequences)], float))


def _lstm(study: Study, spaces: Spaces) -> dict[str, LstmResult | None]:
    dataset, options = study.dataset, study.options
    features: list[Feature | ResidueFeature] = [*dataset.features, *dataset.residue_features]
    return {
        feature.name: lstm_probe(
            feature,
            dataset.sequences or (),
            {space.name: spaces.tables[space.name] for space in spaces.representations},
            study.families,
            device=choose_device(options.device),
            seed=options.seed,
            progress=study.progress,
        )
        for feature in features
    }
