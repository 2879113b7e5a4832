"""The input as the report saw it, and a row for every sample."""

from collections.abc import Sequence

import numpy as np

from emmareport.messages import count, join_words
from emmareport.report.document import Block, Cell, Column, Fold, Priority, Section, Table, Text
from emmareport.report.sections import common
from emmareport.report.sections.pair import in_chapter_order
from emmareport.results import Results

_SAMPLE_ROWS = 5000
_FEATURE_COLUMNS = 8


def family_rule(results: Results) -> str:
    match results.families.source:
        case "column":
            return f"taken from the column {common.title(str(results.families.column))}"
        case "sequences":
            return "found by clustering the sequences at 70% identity"
    return "taken to be samples with identical vectors; all others were assumed unrelated"


def data_chapter(results: Results) -> Section:
    dataset, noun, families = results.dataset, results.noun, results.families
    lead = (
        f"The {results.n_samples:,} {noun}s form {count(families.count, 'family', 'families')} of "
        f"close relatives; the largest has {families.largest:,}."
    )
    if families.largest == 1:
        lead = f"The {results.n_samples:,} {noun}s are treated as unrelated."
    text = (
        f"Families were {family_rule(results)}. Relatives are not independent evidence, so the "
        "number of families sets how sure a finding can be."
    )
    if dataset.sequences:
        lengths = np.array([*map(len, dataset.sequences)])
        text += (
            f" Sequences have {lengths.min():,} to {lengths.max():,} residues (median "
            f"{np.median(lengths):,.0f})."
        )
        if copies := results.n_samples - len(set(dataset.sequences)):
            text += f" {count(copies, 'protein repeats', 'proteins repeat')} another’s sequence."
    blocks: list[Block] = [Text(text)]
    if results.features:
        kinds = {"categorical": "classes", "numeric": "measurement", "multi": "several labels"}
        blocks.append(
            Table(
                "The annotations",
                "Each annotation’s chapter lists its classes.",
                [
                    *map(Column, ("Annotation", "Kind")),
                    *(Column(t, "count") for t in ("Labelled", "Classes", "Smallest", "Largest")),
                ],
                [
                    (
                        *(common.title(name), kinds[f.kind], f.n_labelled, len(f.classes)),
                        *(min(f.classes.values(), default=0), max(f.classes.values(), default=0)),
                    )
                    for name, f in results.features.items()
                ],
            )
        )
    return Section("data", "Your data", lead, [*blocks, *_confounding(results)])


def _confounding(results: Results) -> list[Block]:
    if not results.confounding:
        return []
    text = "No two annotations are strongly tied to each other."
    if tied := [found for found in results.confounding if found.confounded]:
        pairs = [" with ".join(map(common.title, found.features)) for found in tied[:5]]
        pairs += [count(len(tied) - 5, "more pair")] * (len(tied) > 5)
        text = (
            f"Some annotations go largely together: {join_words(pairs)}. A model that captures one "
            "will seem to capture the other, so their findings are not separate evidence."
        )
    table = Table(
        "How strongly annotations go together",
        "Cramér’s V is 0 for unrelated annotations and 1 where one gives away the other. The "
        "corrected value allows for small classes; 0.5 or more counts as strong.",
        [Column("Annotations"), *(Column(t, "decimal", True) for t in ("Cramér’s V", "Corrected"))],
        [
            (" and ".join(map(common.title, found.features)), found.cramers_v, found.corrected_v)
            for found in results.confounding
        ],
        Priority.DETAIL,
    )
    heading = Text("Do annotations overlap?", "heading")
    return [heading, Text(text), Fold("Every pair of annotations", [table])]


def samples_chapter(results: Results) -> Section:
    dataset, noun = results.dataset, results.noun
    columns: list[tuple[Column, Sequence[Cell]]] = [(Column(noun.capitalize()), dataset.ids)]
    if dataset.sequences:
        columns.append((Column("Length", "count"), [*map(len, dataset.sequences)]))
    if results.families.largest > 1:
        columns.append((Column("Family", "count"), (results.families.of_sample + 1).tolist()))
    for feature in dataset.features[:_FEATURE_COLUMNS]:
        result = results.features[feature.name]
        columns.append((Column(common.title(feature.name)), feature.labels))
        if best := result.verdict.best:
            scores = result.scores[best].per_sample
            cells = np.where(np.isnan(scores), np.array(None), scores).tolist()
            columns.append((Column(f"Score in {common.name(best)}", "percent"), cells))
    for pair in in_chapter_order(results)[:1]:
        title = f"Neighbours shared by {common.names(pair.spaces)}"
        columns.append((Column(title, "percent"), pair.overlap.tolist()))

    named = {id for feature in results.features.values() for id in feature.suspect_labels}
    named |= {id for pair in results.pairs for id in pair.drivers[: pair.n_outstanding_drivers]}
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    rows.sort(key=lambda row: row[0] not in named)
    caption = f"A score is the share of that {noun}’s neighbours with its label." * bool(
        results.features
    )
    caption += " Those that this report singles out come first." * bool(named)
    table = Table(
        f"Every {noun}",
        caption.strip(),
        [column for column, _ in columns],
        rows,
        Priority.DETAIL,
        _SAMPLE_ROWS,
    )
    lead = f"Use your browser’s search to find a {noun} by name."
    return Section("samples", f"{noun.capitalize()}s", lead, [table])
