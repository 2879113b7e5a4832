"""A feature class by class: which are captured, and which are mixed up."""

from collections.abc import Mapping, Sequence

from emmareport.analysis.per_feature import FeatureResult
from emmareport.dataset import Feature
from emmareport.messages import count, shorten
from emmareport.report.document import Block, Cell, Column, Fold, Priority, Table, Text
from emmareport.report.sections import common
from emmareport.report.style import largest_classes
from emmareport.results import Results
from emmareport.wording import ALIGNMENT, percent, percents

_CLASSES_SHOWN = 14
_SHORT_LABEL = 6  # longer ones are numbered in a matrix's column heads


def by_class(results: Results, feature: Feature) -> list[Block]:
    result = results.features[feature.name]
    best = str(result.verdict.best)
    scores = result.scores[best].by_class
    # Small classes cannot reach 100%, so they are not called best or worst.
    full = [name for name, ceiling in result.ceilings.items() if ceiling == 1]
    text = ""
    if len(full) >= 2:
        top, bottom = max(full, key=scores.__getitem__), min(full, key=scores.__getitem__)
        text = (
            f"In {common.name(best)}, {'the larger classes’ ' * (len(full) < len(scores))}scores "
            f"run from {percent(scores[top])} for {shorten(top)} "
            f"({percent(result.chance_by_class[top])} by chance) down to {percent(scores[bottom])} "
            f"for {shorten(bottom)} ({percent(result.chance_by_class[bottom])} by chance). "
        )
        if scores[top] == scores[bottom]:
            text = f"In {common.name(best)}, every large class scores {percent(scores[top])}. "
    if small := len(result.classes) - len(full):
        text += (
            f"{count(small, 'class is', 'classes are')} too small to fill "
            f"{count(result.k, 'neighbour')}, so cannot reach 100%; the table gives the ceiling."
        )
    main = [s for s in result.scores if results.spaces[s].ranked or s == ALIGNMENT]
    shown = [feature.classes[code] for code in largest_classes(feature, _CLASSES_SHOWN)]
    blocks: list[Block] = [
        Text("Class by class", "heading"),
        Text(text.strip() or "There is only one class."),
        _class_table(results, feature, shown, main, Priority.MAIN),
    ]
    if len(shown) < len(feature.classes) or len(main) < len(result.scores):
        whole = _class_table(results, feature, feature.classes, [*result.scores], Priority.EXTRA)
        blocks.append(Fold("Every class and every method", [whole]))
    return blocks


def _class_table(
    results: Results,
    feature: Feature,
    classes: Sequence[str],
    spaces: Sequence[str],
    priority: Priority,
) -> Table:
    result = results.features[feature.name]
    columns = [
        Column("Class"),
        Column("Size", "count"),
        Column("Chance", "percent"),
        *(Column(common.capital(space), "percent", shaded=True) for space in spaces),
        Column("Ceiling", "percent"),
    ]
    rows: list[tuple[Cell, ...]] = [
        (
            name,
            result.classes[name],
            result.chance_by_class[name],
            *(result.scores[space].by_class[name] for space in spaces),
            result.ceilings[name],
        )
        for name in classes
    ]
    width = len(columns) - all(result.ceilings[name] == 1 for name in classes)
    caption = "The share of neighbours in the same class; darker is better."
    if len(classes) < len(feature.classes):
        caption += f" These are the {len(classes)} largest of {len(feature.classes):,} classes."
    title = f"Scores by class of {common.title(feature.name)}"
    return Table(title, caption, columns[:width], [row[:width] for row in rows], priority)


def mixing(results: Results, feature: Feature) -> list[Block]:
    result = results.features[feature.name]
    best = str(result.verdict.best)
    blocks: list[Block] = [
        Text("Which classes are mixed up?", "heading"),
        Text(_clearest_mixing(results, result, best)),
        _matrix(results, feature, best, Priority.MAIN),
    ]
    others = [space for space in common.models(results) if space != best]
    if others:
        matrices = [_matrix(results, feature, space, Priority.EXTRA) for space in others]
        blocks.append(Fold("Mixing in the other models", matrices))
    counts = [
        (space, own, other, links)
        for space, found in result.scores.items()
        for own, row in found.mixing.items()
        for other, links in row.items()
        if links
    ]
    columns = [*map(Column, ("Space", "Class", "Neighbour’s class")), Column("Count", "count")]
    title = f"Mixing counts for {common.title(feature.name)}"
    return [*blocks, Table(title, "Zeros are left out.", columns, counts, Priority.EXPORT_ONLY)]


def _clearest_mixing(results: Results, result: FeatureResult, space: str) -> str:
    """The largest excess over chance: a large class is near everything anyway."""
    # A small class must borrow neighbours, so it is not blamed for doing so.
    large = [name for name, ceiling in result.ceilings.items() if ceiling == 1]
    chance = {name: size / (result.n_labelled - 1) for name, size in result.classes.items()}
    shares = {
        (own, other): links / (result.classes[own] * result.k)
        for own in large or result.classes
        for other, links in result.scores[space].mixing[own].items()
        if other != own and links / (result.classes[own] * result.k) > chance[other]
    }
    opening = f"In {common.name(space)},"
    if 0 < len(large) < len(result.classes):
        opening += f" among the classes large enough to fill {count(result.k, 'neighbour')},"
    if not shares:
        return f"{opening} no class has more neighbours from another than chance would give."
    own, other = max(shares, key=lambda pair: shares[pair] - chance[pair[1]])
    share, level = percents([shares[own, other], chance[other]])
    return (
        f"{opening} the clearest mixing is of {shorten(own)} with {shorten(other)}: {share} of the "
        f"neighbours of {shorten(own)} are {shorten(other)}, against {level} by chance."
    )


def _matrix(results: Results, feature: Feature, space: str, priority: Priority) -> Table:
    result = results.features[feature.name]
    score = result.scores[space]
    shown = [feature.classes[code] for code in largest_classes(feature, _CLASSES_SHOWN)]
    numbered = max(map(len, shown)) > _SHORT_LABEL and len(shown) > 4
    folded = len(shown) < len(feature.classes)

    def shares(counts: Mapping[str, int]) -> list[Cell]:
        links = [counts.get(name, 0) for name in shown]
        total = sum(counts.values())
        return [part / total for part in [*links, *[total - sum(links)] * folded]]

    heads = [str(i) if numbered else name for i, name in enumerate(shown, 1)] + ["other"] * folded
    return Table(
        f"Mixing of {common.title(feature.name)} in {common.name(space)}",
        f"Each row shows which classes the neighbours of that class’s {results.noun}s belong to. "
        "Colour off the diagonal is mixing."
        + " Columns are numbered as the rows." * numbered
        + f" Only the {len(shown)} largest classes have a row." * folded,
        [
            Column("Class"),
            *(Column(head, "percent", shaded=True) for head in heads),
            Column("Closest other class"),
        ],
        [
            (
                f"{i}. {name}" if numbered else name,
                *shares(score.mixing[name]),
                score.closest_class.get(name),
            )
            for i, name in enumerate(shown, 1)
        ],
        priority,
    )
