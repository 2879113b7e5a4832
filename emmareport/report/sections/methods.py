"""The glossary, and methods fit to paste into a manuscript."""

from emmareport.messages import join_words, shorten
from emmareport.report.document import Block, Column, Definitions, Fold, Section, Table, Text
from emmareport.report.sections import common
from emmareport.report.sections.data import family_rule
from emmareport.results import Results
from emmareport.wording import ALIGNMENT

_LONGEST_TEXT = 20_000
_SCALES = {
    "none": "",
    "center": " after centring",
    "median": " after subtracting each dimension’s median",
    "zscore": " after z-scoring each dimension",
    "unit": " after scaling to unit length",
    "whiten": " after whitening with shrinkage",
}


def glossary(results: Results) -> Section:
    noun = results.noun
    entries = [
        (
            "Model, vector, space",
            f"A model turns each {noun} into a list of numbers, its vector or embedding. Together "
            f"the vectors form a space, in which {noun}s that the model finds similar lie close.",
        ),
        ("Neighbours", f"The {noun}s closest to a given one; {results.settings.k} in this report."),
        ("Annotation, class", "A column of your table, and one of the values in it."),
        (
            "Score",
            f"The share of a {noun}’s neighbours that are in its class. Papers call it the KNN "
            "feature alignment score.",
        ),
        ("Chance", "The score if neighbours were picked at random. Large classes make it high."),
        (
            "Family, close relatives",
            f"{noun.capitalize()}s so alike that they count as one piece of evidence. Here, "
            f"families were {family_rule(results)}.",
        ),
        (
            "95% range",
            "How far a score could move if other, similar families had been collected.",
        ),
        (
            "Cannot be told apart",
            "The difference is within the noise. That does not prove the models equal; more "
            "families might separate them.",
        ),
        (
            "Supervised check",
            "A simple predictor, trained on the vectors of some families and tested on others.",
        ),
    ]
    if results.dataset.sequences:
        entries.append(
            (
                "Simple methods (baselines)",
                "Ways to find similar proteins without a language model: aligning sequences, as "
                "BLAST does; counting amino acids or tripeptides; or averaging vectors for "
                "tripeptides (Align-gram and Skip-gram).",
            )
        )
    return Section("glossary", "Glossary", "", [Definitions(entries)])


def methods_chapter(results: Results) -> Section:
    provenance = results.provenance
    versions = ", ".join(f"{name} {number}" for name, number in provenance.versions.items())
    blocks: list[Block] = [
        Text(shorten(_paragraph(results), _LONGEST_TEXT)),
        Text("References", "heading"),
        *(Text(reference, "note") for reference in _references(results)),
        Text("To repeat this report", "heading"),
        Text(shorten(provenance.command, _LONGEST_TEXT), "code"),
        Text(f"{versions}.", "note"),
        Fold(
            "Input checksums",
            [
                Table(
                    "Input files",
                    "",
                    [Column("File"), Column("SHA-256")],
                    [(file.name, file.sha256) for file in provenance.files],
                )
            ],
        ),
    ]
    return Section("methods", "Methods", "", blocks)


def _paragraph(results: Results) -> str:
    settings, noun, sampling = results.settings, results.noun, results.sampling
    models = [f"{common.name(n)} ({s.source})" for n, s in results.spaces.items() if s.ranked]
    baselines = [space.source for space in results.spaces.values() if not space.ranked]
    metric = settings.metric if settings.metric == "cosine" else settings.metric.capitalize()
    sentences = [
        f"We represented {results.n_samples:,} {noun}s by {join_words(models)}.",
        f"The spaces were analysed with emmareport {results.provenance.versions['emmareport']}, "
        "following Rissom et al.",
        f"Baselines were: {'; '.join(baselines)}." * bool(baselines),
        f"Exact nearest neighbours (k = {settings.k}, {shorten(settings.k_reason, 200)}) were "
        f"found by {metric} distance{_SCALES[settings.scale]}.",
    ]
    if results.features:
        sentences += [
            f"Each annotation was scored as the mean share of a labelled {noun}’s labelled "
            "neighbours in its class (quartiles for measurements, the Jaccard index for several "
            "labels).",
            f"Families ({results.families.count:,}) were {family_rule(results)}.",
            "Intervals (95%) and two-sided tests came from a delete-one-family jackknife that "
            "removes every neighbour link touching the family, with Holm’s adjustment within each "
            "annotation. A lead also had to keep its sign in the mean of class means.",
            "An annotation counted as captured only if the score with neighbours from other "
            "families exceeded its chance level.",
            "The supervised check was a regularised linear model in five folds that kept families "
            "whole." * ("probe" not in settings.skip),
        ]
    if results.pairs:
        sentences.append(
            "Spaces were compared by neighbourhood overlap, Spearman’s correlation of all pairwise "
            "distances with a Mantel test, linear CKA, and canonical correlation of up to 20 "
            "principal components."
        )
    samples = [
        f"{what} used {used:,}"
        for what, used, done in (
            ("all-pairs statistics", sampling.all_pairs, True),
            ("maps", sampling.maps, "maps" not in settings.skip),
            ("distance plots and class separation", sampling.panel, True),
        )
        if done and used < results.n_samples
    ]
    sentences.append(f"By seeded sampling of the {noun}s, {join_words(samples)}." * bool(samples))
    return " ".join(filter(None, [*sentences, f"The random seed was {settings.seed}."]))


def _references(results: Results) -> list[str]:
    references = [
        "Rissom PF, Yanez Sarmiento P, Safer J, Coley CW, Renard BY, Heyne HO, Iqbal S. Decoding "
        "protein language models: insights from embedding space analysis."
    ]
    if results.aligngram:
        references += [
            "Ibtehaz N, Sourav SMSH, Bayzid MS, Rahman MS (2020). Align-gram: rethinking the "
            "Skip-gram model for protein sequence analysis.",
            "Venkatarajan MS, Braun W (2001). New quantitative descriptors of amino acids based on "
            "multidimensional scaling of a large number of physical-chemical properties. "
            "Molecular Modeling Annual 7:445–453.",
        ]
    if any("facebook/esm2" in space.source for space in results.spaces.values()):
        references.append(
            "Lin Z et al. (2023). Evolutionary-scale prediction of atomic-level protein structure "
            "with a language model. Science 379:1123–1130."
        )
    if ALIGNMENT in results.spaces:
        references.append(
            "Smith TF, Waterman MS (1981). Identification of common molecular subsequences. "
            "Journal of Molecular Biology 147:195–197."
        )
    return references
