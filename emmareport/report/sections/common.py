"""Phrases and charts that several chapters use."""

from collections.abc import Iterable, Mapping, Sequence

from emmareport.messages import join_words, shorten
from emmareport.report.document import DotPlot, Range
from emmareport.report.style import PERCENT_AXIS, linear_axis, space_colour
from emmareport.results import Results
from emmareport.wording import feature_title, percent, percents, plain_name

Scores = Mapping[str, tuple[float, float | None]]  # by space: the score and its half-width


def name(space: str) -> str:
    return shorten(plain_name(space))


def capital(space: str) -> str:
    return shorten(plain_name(space, capital=True))


def names(spaces: Iterable[str]) -> str:
    return join_words([name(space) for space in spaces])


def title(feature: str) -> str:
    return shorten(feature_title(feature))


def score_title(feature: str, kind: str) -> str:
    if kind == "multi":
        return f"Overlap of {title(feature)} with neighbours"
    same = "in the same quarter of" if kind == "numeric" else "with the same"
    return f"Neighbours {same} {title(feature)}"


def models(results: Results) -> list[str]:
    return [space for space, result in results.spaces.items() if result.role == "model"]


def feature_anchor(results: Results, feature: str) -> str:
    return f"feature-{list(results.features).index(feature) + 1}"


def labels_of(results: Results, sample: int, limit: int = 3) -> str:
    """A sample's labels on the first few features."""
    return " · ".join(f.label(sample) or "–" for f in results.dataset.features[:limit])


def on_sample(results: Results, used: int, subject: str = "This is") -> str:
    """A sentence for a caption, if only some samples were used."""
    if used >= results.n_samples:
        return ""
    whole = f"{results.n_samples:,} {results.noun}s"
    return f" {subject} based on a random sample of {used:,} of the {whole}."


def ranked_dots(results: Results, scores: Scores, chance: float | None) -> DotPlot:
    order = sorted(scores, key=lambda space: -scores[space][0])
    rows = []
    for space, text in zip(order, percents([scores[space][0] for space in order]), strict=True):
        value, half = scores[space]
        rows.append(
            Range(
                capital(space),
                space_colour(results, space),
                value,
                text,
                interval=None if half is None else (value - half, value + half),
                strong=space in results.spaces and results.spaces[space].ranked,
            )
        )
    reach = max(chance or 0, *(value + (half or 0) for value, half in scores.values()))
    # With hundreds of classes, every dot would lie at the left edge.
    axis = PERCENT_AXIS if reach > 0.2 else linear_axis("", 0, 1.2 * reach or 1, as_percent=True)
    return DotPlot(rows, axis, chance)


def describe_dots(chart: DotPlot) -> str:
    """Alt text: the same numbers, in words."""
    parts: Sequence[str] = [f"{shorten(row.label, 40)} {row.text}" for row in chart.rows[:12]]
    chance = "" if chart.chance is None else f"; chance {percent(chart.chance)}"
    return f"Dot plot: {', '.join(parts)}{chance}."
