"""The Align-gram paper's questions, asked of the user's proteins."""

from collections.abc import Mapping

import numpy as np

from emmareport.analysis.kmer_tables import AminoAcidMap, TableFit
from emmareport.analysis.lstm import LstmResult
from emmareport.analysis.representations import AligngramResult, SideBySide
from emmareport.dataset import Floats
from emmareport.messages import join_words, shorten
from emmareport.report.document import (
    Block,
    Box,
    Column,
    Dot,
    Figure,
    Fold,
    Plot,
    Priority,
    Section,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.style import INK, linear_axis, space_colour
from emmareport.results import Results
from emmareport.wording import decimal, percent

_LETTER_SIZE = 0.055  # as a share of the plot
# The usual chemical groups, to show whether the map keeps them together.
_GROUPS = {
    "aliphatic": ("ILMV", "#117733"),
    "aromatic": ("FWY", "#882255"),
    "acidic": ("DE", "#d55e00"),
    "basic": ("HKR", "#0072b2"),
    "polar": ("NQST", "#aa4499"),
    "other": ("ACGP", INK),
}


def aligngram_chapter(results: Results, chapter: AligngramResult) -> Section:
    fits = [
        f"{decimal(r)} for {common.name(table)}"
        for table, r in sorted(chapter.pearson.items(), key=lambda fit: -(fit[1] or 0))
        if r is not None
    ]
    lead = (
        "Align-gram gives each tripeptide, or three-letter word, a vector, so that words that "
        "align well lie close. Between single words, closeness follows alignment with a "
        f"correlation of {join_words(fits)}, where 1 is perfect."
    )
    blocks: list[Block] = [
        Text("Do similar words get similar vectors?", "heading"),
        _fit(results, chapter.tables),
        *_follows_alignment(results),
        *_side_by_side(results, chapter.features),
        *(b for name, found in (results.lstm or {}).items() for b in _lstm(name, found)),
        *_amino_acids(chapter.amino_acids),
    ]
    return Section("aligngram", "Align-gram and sequence alignment", lead, blocks)


def _follows_alignment(results: Results) -> list[Block]:
    found = {n: s.follows_alignment for n, s in results.spaces.items() if s.follows_alignment}
    overall = {
        name: follows.all_pairs
        for name, follows in found.items()
        if results.spaces[name].ranked and follows.all_pairs is not None
    }
    if not overall:
        return []
    order = sorted(overall, key=overall.__getitem__)
    text = f"Between whole proteins, closeness in {common.name(order[-1])} follows the alignment "
    text += f"score with a correlation of {decimal(overall[order[-1]])}"
    if len(order) > 1:
        text += f", and in {common.name(order[0])} with {decimal(overall[order[0]])}"
        text += "; the other models in the findings lie between" * (len(order) > 2)
    text += (
        ". The further from 1, the more a model departs from alignment. Whether that helps is for "
        "the scores on your annotations to show."
    )
    table = Table(
        "How closely each method follows the alignment of whole proteins",
        "Spearman’s correlation between closeness and Smith-Waterman score, over "
        f"{next(iter(found.values())).n_pairs:,} sampled pairs: half are best matches and half "
        "are random. Between unrelated proteins the score mostly reflects length, so the last "
        "column can be negative.",
        [
            Column("Method"),
            *(Column(t, "decimal", shaded=True) for t in ("All", "Best matches", "Random pairs")),
        ],
        [(common.capital(n), f.all_pairs, f.close_pairs, f.random_pairs) for n, f in found.items()],
    )
    return [Text("What do the models add to alignment?", "heading"), Text(text), table]


def _side_by_side(results: Results, features: Mapping[str, SideBySide]) -> list[Block]:
    tested = {
        n: f for n, f in features.items() if f.outcome not in ("one_class", "no_shared_class")
    }
    if not tested:
        return []
    spaces = list(next(iter(tested.values())).scores)

    def conclusion(found: SideBySide) -> str:
        if found.outcome in ("too_little_data", "no_evidence"):
            return found.outcome.replace("_", " ")
        if len(found.leaders) == len(spaces):
            return "cannot be told apart"
        return f"{common.names(found.leaders)} {'leads' if len(found.leaders) == 1 else 'lead'}"

    wins = sum(conclusion(found) == "Align-gram leads" for found in tested.values())
    best = f"clearly the best of these {len(spaces)} encodings"
    outcome = f"is {best} on {wins} of {len(tested)}" if wins else f"is not {best} on any"
    columns = [Column("Annotation"), *(Column(common.capital(s), "percent", True) for s in spaces)]
    blocks: list[Block] = [
        Text("Ways to encode a sequence, side by side", "heading"),
        Text(
            f"Align-gram {outcome} annotation{'s' * (wins > 0 and len(tested) > 1)}. Each encoding "
            "is averaged over the first, middle and last third of a sequence."
        ),
        Table(
            "Neighbour scores of the encodings",
            "The share of neighbours with the same label, tested as in the findings.",
            [columns[0], Column("Conclusion"), Column("Chance", "percent"), *columns[1:]],
            [
                (
                    common.title(name),
                    conclusion(found),
                    results.features[name].chance,
                    *(score.mean for score in found.scores.values()),
                )
                for name, found in tested.items()
            ],
        ),
    ]
    if any(score.probe is not None for f in tested.values() for score in f.scores.values()):
        probes = Table(
            "The supervised check on the encodings",
            "Average accuracy per class on unseen families, or Spearman’s correlation for a "
            "measurement.",
            [columns[0], *(Column(column.title, "decimal", True) for column in columns[1:])],
            [(common.title(n), *(s.probe for s in f.scores.values())) for n, f in tested.items()],
            Priority.DETAIL,
        )
        blocks.append(Fold("The supervised check", [probes]))
    return blocks


def _lstm(feature: str, found: LstmResult | None) -> list[Block]:
    heading = Text(f"The paper’s network on {common.title(feature)}", "heading")
    if found is None:
        return [heading, Text("There are too few families or labels to train and test it.")]
    if not found.tables:
        return [heading, Text("It predicts one label at a time, so it does not apply here.")]
    metrics = list(found.trivial)
    show = decimal if found.task == "regression" else percent
    digits = 3 if found.task == "regression" else 1
    rows = [
        (
            name,
            *(
                f"{show(scores[m].mean, digits)} ± {show(scores[m].sd, digits)}"
                if m in scores
                else None
                for m in metrics
            ),
        )
        for name, scores in [
            *((common.capital(table), scores) for table, scores in found.tables.items()),
            ("Guessing without the sequence", found.trivial),
        ]
    ]
    caption = (
        f"An LSTM network on a {found.task} task with {found.n_samples:,} proteins: the mean and "
        "standard deviation over five folds that keep families whole. Differences smaller than "
        "the deviations mean little."
    )
    if found.task == "per-residue":
        caption += " A 3-mer also sees the next residue, which a single letter does not."
    if found.positive_class:
        caption += f" The positive class is {shorten(found.positive_class)}."
    columns = [Column("Encoding"), *map(Column, metrics)]
    return [heading, Table(f"LSTM results on {common.title(feature)}", caption, columns, rows)]


def _fit(results: Results, tables: Mapping[str, TableFit]) -> Figure:
    plots = []
    for name, fit in tables.items():
        scores = [box.score for box in fit.boxes] or [0]
        colour = space_colour(results, name)
        subtitle = f"r = {decimal(fit.pearson)}"
        if fit.n_known < 20**fit.k:
            subtitle += f", on {fit.n_known:,} of {20**fit.k:,} words"
        plots.append(
            Plot(
                common.capital(name),
                linear_axis("alignment score", min(scores) - 1, max(scores) + 1),
                linear_axis("similarity of vectors (cosine)", -1, 1),
                boxes=[
                    Box(
                        b.score,
                        (b.low, b.lower_quartile, b.median, b.upper_quartile, b.high),
                        colour,
                    )
                    for b in fit.boxes
                ],
                subtitle=subtitle,
            )
        )
    return Figure(
        "Similarity of word vectors against alignment score",
        "Each box holds the middle half of the pairs of words with that score. A steady rise means "
        "that the vectors follow alignment, which Align-gram is trained to do."
        + " Skip-gram was trained on these sequences alone; it is not ProtVec."
        * ("skipgram" in tables),
        "Box plots of cosine similarity for each alignment score:",
        plots,
    )


def _spread_out(places: Floats) -> Floats:
    """Push letters in the unit square apart until each can be read."""
    for _ in range(50):
        offsets = places[:, None] - places
        gaps = np.linalg.norm(offsets, axis=2, keepdims=True).clip(min=1e-9)
        places = places + (offsets / gaps * (_LETTER_SIZE - gaps).clip(min=0)).sum(axis=1) / 4
    return places


def _amino_acids(found: AminoAcidMap) -> list[Block]:
    colours = {letter: colour for letters, colour in _GROUPS.values() for letter in letters}
    places = np.array(found.coordinates)
    low, high = places.min(axis=0), places.max(axis=0)
    x, y = (
        linear_axis(f"dimension {i + 1}", low[i] - pad, high[i] + pad)
        for i, pad in enumerate(0.06 * (high - low))
    )
    places = low + _spread_out((places - low) / (high - low)) * (high - low)
    dots = [Dot(a, b, colours[c], c) for c, (a, b) in zip(found.letters, places, strict=True)]
    how = "only loosely" if (found.pearson or 0) < 0.5 else "closely"
    grouped = [found.letters.index(letter) for letter in colours]
    return [
        Text("Does it learn chemistry?", "heading"),
        Text(
            "Trained on single amino acids in two dimensions, Align-gram places them at distances "
            f"that follow five physical and chemical descriptors {how}: the correlation is "
            f"{decimal(found.pearson)}. This does not depend on your data."
        ),
        Figure(
            "Align-gram’s map of the amino acids",
            "Letters that lie close align with similar partners. Overlapping ones are moved apart.",
            "Scatter plot of the twenty amino acids, coloured by chemical group:",
            [Plot("Amino acids", x, y, dots=dots)],
            [(group, colour) for group, (_, colour) in _GROUPS.items()],
            Priority.DETAIL,
        ),
        Fold(
            "The map beside the five descriptors",
            [
                Table(
                    "Map positions and descriptors",
                    "E1 to E5 summarise 237 properties (Venkatarajan and Braun 2001). Blue is "
                    "positive and orange negative.",
                    [
                        Column("Amino acid"),
                        *(Column(f"Dimension {i}", "decimal") for i in (1, 2)),
                        *(Column(f"E{i}", "decimal", shaded=True) for i in range(1, 6)),
                    ],
                    [
                        (found.letters[i], *found.coordinates[i], *found.descriptors[i])
                        for i in grouped
                    ],
                    Priority.DETAIL,
                )
            ],
        ),
    ]
