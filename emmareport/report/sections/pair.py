"""A chapter per pair of models: where they agree, and the samples behind their differences."""

from collections.abc import Sequence

import numpy as np

from emmareport.analysis.overlap import ClassShare
from emmareport.analysis.per_pair import Disputed, PairResult
from emmareport.dataset import Indices
from emmareport.messages import count, name_some, shorten
from emmareport.report.document import (
    Block,
    Column,
    DotPlot,
    Figure,
    Fold,
    Plot,
    Priority,
    Range,
    Raster,
    Section,
    Table,
    Text,
)
from emmareport.report.sections import common
from emmareport.report.style import ACCENT, INK, PERCENT_AXIS, linear_axis, shade
from emmareport.results import Results
from emmareport.wording import decimal, percent

_MOST_CHAPTERS = 21
_MAKE_UP_ROWS = 8
_LEVELS = 12
_NOTABLE_SHARE = 0.1  # of the disagreement, for the samples behind it to be named in the findings


def _unranked(results: Results, pair: PairResult) -> int:
    return sum(not results.spaces[space].ranked for space in pair.spaces)


def in_chapter_order(results: Results) -> list[PairResult]:
    """Pairs of ranked models first, and those that agree least before the others."""
    return sorted(results.pairs, key=lambda pair: (_unranked(results, pair), pair.mean_overlap))


def has_pair_chapter(results: Results, pair: PairResult) -> bool:
    return any(pair is other for other in in_chapter_order(results)[:_MOST_CHAPTERS])


def pair_anchor(results: Results, pair: PairResult) -> str:
    return f"pair-{[other.spaces for other in results.pairs].index(pair.spaces) + 1}"


def disagreement(results: Results, pair: PairResult) -> tuple[str, str]:
    """A headline and a few sentences."""
    noun, k = results.noun, results.settings.k
    both = f"{common.capital(pair.spaces[0])} and {common.name(pair.spaces[1])}"
    if pair.spearman is None:
        return (
            f"{both} cannot be compared",
            f"In at least one of them all {noun}s are equally far apart, so it has no neighbours.",
        )
    if pair.mean_overlap == 1:
        return f"{both} choose the same neighbours", f"They agree on every {noun}’s nearest {k}."
    text = (
        f"On average they agree on {percent(pair.mean_overlap)} of a {noun}’s "
        f"{count(k, 'nearest neighbour')}, against {percent(pair.chance_overlap)} by chance. "
        f"For {count(pair.n_low_overlap, noun)} they agree on less than "
        f"{percent(results.settings.low_overlap)}."
    )
    top = pair.n_outstanding_drivers
    if sum(pair.driver_shares[:top]) >= _NOTABLE_SHARE:
        text += (
            f" On a separate measure, the distances to all other {noun}s, they differ most on "
            f"{name_some(pair.drivers[:top], 5)}, "
            f"{'which accounts' if top == 1 else 'which together account'} for "
            f"{percent(sum(pair.driver_shares[:top]))} of that disagreement."
        )
    elif pair.drivers:
        text += f" Their disagreement is spread over many {noun}s."
    extent = "most" if pair.mean_overlap > 0.6 else "some" if pair.mean_overlap > 0.2 else "few"
    return f"{both} agree on {extent} neighbours", text


def pair_chapter(results: Results, pair: PairResult) -> Section:
    headline, text = disagreement(results, pair)
    priority = Priority.EXTRA if _unranked(results, pair) else Priority.DETAIL
    blocks: list[Block] = [Text(text)]
    if pair.spearman is not None:
        blocks += [*_distances(results, pair, priority), *_neighborhoods(results, pair, priority)]
    return Section(
        pair_anchor(results, pair),
        f"{common.capital(pair.spaces[0])} against {common.name(pair.spaces[1])}",
        f"{headline}.",
        blocks,
        has_pair_chapter(results, pair),
    )


def _distances(results: Results, pair: PairResult, priority: Priority) -> list[Block]:
    noun = results.noun
    text = (
        f"The two rank the distances between {noun}s with a correlation of "
        f"{decimal(pair.spearman)}, where 1 is the same order and 0 is no relation."
    )
    if (pair.mantel_p or 1) >= 0.05:
        text += " That is not clearly above what shuffled data give."
    if pair.overlays and pair.overlays[0].deviation > 1.5 * pair.overall_deviation:
        top = pair.overlays[0]
        text += f" They differ most within {shorten(top.name)} ({common.title(top.feature)})."
    x, y = (
        linear_axis(f"distance in {common.name(space)}", *extent)
        for space, extent in zip(pair.spaces, pair.extents, strict=True)
    )
    plots = [Plot("All pairs", x, y, picture=_density(pair.density, None))]
    plots += [
        Plot(
            o.name,
            x,
            y,
            picture=_density(pair.density, o.density),
            subtitle=common.title(o.feature),
        )
        for o in pair.overlays[:2]
    ]
    figure = Figure(
        f"Distances in {common.names(pair.spaces)}",
        f"Each point is a pair of {noun}s, and darker means more pairs. A narrow rising band is "
        "agreement; a stray cloud is a group that the models see differently."
        + " Orange marks the pairs within the classes that stray most." * bool(pair.overlays)
        + common.on_sample(results, results.sampling.panel),
        "Density plot of one model’s distances against the other’s:",
        plots,
        priority=priority,
    )
    blocks: list[Block] = [Text("Near and far", "heading"), Text(text), figure]
    if pair.drivers:
        row_of = {id: row for row, id in enumerate(results.dataset.ids)}
        labelled = bool(results.features)
        drivers = Table(
            f"The {noun}s that {common.names(pair.spaces)} place most differently",
            "Each one’s share of the total disagreement over distances. An average share is "
            f"{100 / results.sampling.all_pairs:.2g}%."
            + common.on_sample(results, results.sampling.all_pairs),
            [
                Column(noun.capitalize()),
                Column("Share", "fine percent"),
                *[Column("Labels")] * labelled,
            ],
            [
                (id, share, *[common.labels_of(results, row_of[id])] * labelled)
                for id, share in zip(pair.drivers, pair.driver_shares, strict=True)
            ],
            priority,
        )
        summary = f"The {noun}s behind the differences"
        blocks.append(drivers if pair.n_outstanding_drivers else Fold(summary, [drivers]))
    return blocks


def _density(counts: Indices, highlighted: Indices | None) -> Raster:
    levels = np.ceil(np.log1p(counts) / np.log1p(counts.max()) * _LEVELS - 1e-9).astype(np.uint8)
    strength = 1.0 if highlighted is None else 0.25
    palette = ["#ffffff", *map(shade, strength * np.linspace(0.35, 1, _LEVELS)), ACCENT]
    if highlighted is not None:
        levels[highlighted > 0] = _LEVELS + 1
    return Raster(np.ascontiguousarray(levels.T[::-1]), palette)


def _neighborhoods(results: Results, pair: PairResult, priority: Priority) -> list[Block]:
    noun, low = results.noun, results.settings.low_overlap
    text = (
        f"For {count(pair.n_low_overlap, noun)} the two share under {percent(low)} of the "
        f"neighbours; for {pair.n_high_overlap:,}, over {percent(1 - low)}."
    )
    excess = _by_excess(pair.low_overlap_make_up)
    if excess and excess[0].count >= 5 and excess[0].share >= 1.5 * excess[0].overall_share:
        top = excess[0]
        text += (
            f" Of the first group, {percent(top.share)} have {common.title(top.feature)} "
            f"{shorten(top.name)}, against {percent(top.overall_share)} overall. That is a hint, "
            "not a tested finding."
        )
    blocks: list[Block] = [Text("Neighbourhoods", "heading"), Text(text)]
    detail: list[Block] = []
    for which, shares in ("least", pair.low_overlap_make_up), ("most", pair.high_overlap_make_up):
        if shares:
            detail += _make_up(results, pair, which, shares, priority)
    if detail:
        blocks.append(Fold(f"Which kinds of {noun} they agree on least and most", detail))
    if pair.least_similar:
        table = _disputed(results, pair, pair.least_similar, priority)
        blocks.append(
            Fold(f"The {noun}s they agree on least, with both lists of neighbours", [table])
        )
    return blocks


def _by_excess(shares: Sequence[ClassShare]) -> list[ClassShare]:
    return sorted(shares, key=lambda share: share.overall_share - share.share)


def _make_up(
    results: Results, pair: PairResult, which: str, shares: Sequence[ClassShare], priority: Priority
) -> list[Block]:
    title = f"The {results.noun}s that {common.names(pair.spaces)} agree on {which}"
    shown = sorted(shares, key=lambda s: -abs(s.share - s.overall_share))[:_MAKE_UP_ROWS]
    rows = [
        Range(
            f"{common.title(s.feature)}: {s.name}",
            ACCENT if s.share > s.overall_share else INK,
            s.share,
            percent(s.share),
            interval=(min(s.share, s.overall_share), max(s.share, s.overall_share)),
            mark=s.overall_share,
        )
        for s in _by_excess(shown)
    ]
    chart = DotPlot(rows, PERCENT_AXIS)
    caption = (
        "The dot is a class’s share of this group, and the bar its share overall; orange is more "
        "than overall. These are the classes that differ most. Small groups differ by chance."
    )
    columns = [
        *map(Column, ("Annotation", "Class")),
        Column("Count", "count"),
        Column("Share of group", "percent"),
        Column("Share overall", "percent"),
    ]
    return [
        Figure(title, caption, common.describe_dots(chart), chart, priority=priority),
        Table(title, "", columns, [tuple(vars(s).values()) for s in shares], Priority.EXPORT_ONLY),
    ]


def _disputed(
    results: Results, pair: PairResult, samples: Sequence[Disputed], priority: Priority
) -> Table:
    row_of = {id: row for row, id in enumerate(results.dataset.ids)}

    def described(id: str, *notes: str) -> str:
        details = "; ".join(filter(None, (common.labels_of(results, row_of[id], 2), *notes)))
        return f"{id} ({details})" if details else id

    rows = []
    for sample in samples:
        lists = zip(*(sample.neighbors[space] for space in pair.spaces), strict=True)
        for place, neighbors in enumerate(lists):
            own = "" if place else described(sample.id, f"{percent(sample.overlap)} shared")
            cells = [
                described(
                    n.id,
                    "" if n.identity is None else f"{percent(n.identity)} identical",
                    "in both" * n.in_both,
                )
                for n in neighbors
            ]
            rows.append((own, *cells))
    return Table(
        f"The least similar neighbourhoods in {common.names(pair.spaces)}",
        f"The nearest few neighbours of each {results.noun} in each model, closest first."
        + " The list with the higher sequence identity is usually the more plausible."
        * bool(results.dataset.sequences),
        [Column(results.noun.capitalize()), *(Column(f"In {common.name(s)}") for s in pair.spaces)],
        rows,
        priority,
    )
