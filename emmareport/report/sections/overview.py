"""How all the models relate, with the numbers of every pair."""

from emmareport.report.document import Block, Column, Fold, Priority, Section, Table, Text
from emmareport.report.sections import common
from emmareport.report.sections.pair import has_pair_chapter
from emmareport.results import Results
from emmareport.wording import percent


def overview(results: Results) -> Section:
    pairs, models, noun = results.pairs, common.models(results), results.noun
    ordered = sorted(pairs, key=lambda pair: pair.mean_overlap)
    least, most = ordered[0], ordered[-1]
    lead = f"{common.capital(most.spaces[0])} and {common.name(most.spaces[1])} "
    if most.mean_overlap > least.mean_overlap:
        lead += (
            f"are most alike, with {percent(most.mean_overlap)} of neighbours in common. "
            f"{common.capital(least.spaces[0])} and {common.name(least.spaces[1])} are least "
            f"alike, with {percent(least.mean_overlap)}."
        )
    else:
        lead += f"have {percent(most.mean_overlap)} of neighbours in common"
        lead += ", as does every other pair." if len(pairs) > 1 else "."
    overlap = {frozenset(pair.spaces): pair.mean_overlap for pair in pairs}
    matrix = Table(
        "Neighbours in common",
        f"The share of a {noun}’s nearest neighbours that two models both choose, on average. "
        f"Chance is {percent(most.chance_overlap)}. Agreement does not show that either is right.",
        [Column("Model"), *(Column(common.capital(m), "percent", shaded=True) for m in models)],
        [(common.capital(a), *(overlap.get(frozenset((a, b))) for b in models)) for a in models],
    )
    numbers = Table(
        "Every pair of models",
        "Spearman correlates all pairwise distances, and the Mantel test asks whether that is "
        "above chance (199 shuffles of up to 300 samples, so 0.005 is the least possible). CKA and "
        "CCA compare the vectors themselves. For all three, 1 is full agreement."
        + common.on_sample(results, results.sampling.all_pairs),
        [
            Column("Pair"),
            Column("Neighbours in common", "percent"),
            Column(f"Below {percent(results.settings.low_overlap)}", "count"),
            Column("Spearman", "decimal"),
            Column("Mantel p", "p"),
            Column("Linear CKA", "decimal"),
            Column("Mean CCA", "decimal"),
        ],
        [
            (
                common.names(p.spaces),
                *(p.mean_overlap, p.n_low_overlap, p.spearman),
                *(p.mantel_p, p.linear_cka, p.canonical_correlation),
            )
            for p in pairs
        ],
        Priority.ALWAYS,
        page_rows=len(pairs),
    )
    blocks: list[Block] = [matrix, Fold("The numbers for every pair", [numbers])]
    if left_out := sum(not has_pair_chapter(results, pair) for pair in pairs):
        text = (
            f"To keep this file small, {left_out} of the {len(pairs)} pairs have no chapter. Their "
            "numbers are above, and the export (--export) has their figures."
        )
        blocks.append(Text(text, "note"))
    return Section("spaces", "How the models relate", lead, blocks)
