"""Align-gram's settings, and the model names that spell them."""

import difflib
import re
from dataclasses import asdict, dataclass

from scoring_matrices.lib import ScoringMatrix

from emmareport.messages import InputError, join_words, shorten

_EXAMPLE = "aligngram:k=2,dim=20,matrix=PAM250,open=10,extend=1"
_LIMITS = {"k": (1, 3), "dim": (1, 1024), "open": (0, 100), "extend": (0, 100)}
_NOT_FOR_PROTEINS = {"3DI", "EDNAFULL", "NUC.4.4"}


@dataclass(frozen=True)
class Settings:
    """The defaults are those of Ibtehaz et al. (2020)."""

    k: int = 3
    dim: int = 100
    matrix: str = "BLOSUM62"
    open: float = 11.0  # the cost of a gap's first position
    extend: float = 1.0  # and of each further one

    @property
    def name(self) -> str:
        """The model name, with only the settings that differ from the defaults."""
        defaults = asdict(Settings())
        changed = [
            f"{key}={str(value).removesuffix('.0')}"
            for key, value in asdict(self).items()
            if value != defaults[key]
        ]
        return f"aligngram:{','.join(changed)}" if changed else "aligngram"

    @property
    def scoring(self) -> str:
        return f"{self.matrix}, gap costs {self.open:g} and {self.extend:g}"


def parse_settings(name: str) -> Settings | None:
    """The settings in an Align-gram name; None for any other name."""
    head, _, tail = name.partition(":")
    if head.strip().lower() != "aligngram":
        return None
    where = f'Model "{shorten(name)}"'
    given: dict[str, str] = {}
    for item in filter(str.strip, tail.split(",")):
        key, _, value = (part.strip() for part in item.lower().partition("="))
        if key in given:
            raise InputError(f"{where} sets {key} twice. Keep one of them.")
        if key not in asdict(Settings()):
            raise InputError(
                f'{where}: "{shorten(key)}" is not a setting. '
                f"Use {join_words(list(asdict(Settings())), 'or')}, as in {_EXAMPLE}."
            )
        given[key] = value

    def number(key: str) -> float:
        default = getattr(Settings, key)
        text, whole = given.get(key, str(default)), isinstance(default, int)
        low, high = _LIMITS[key]
        if not re.fullmatch(r"\d+" if whole else r"\d*\.?\d+", text) or not (
            low <= float(text) <= high
        ):
            kind = "whole number" if whole else "number"
            raise InputError(
                f"{where}: {key} must be a {kind} from {low} to {high}, as in {_EXAMPLE}."
            )
        return round(float(text), 3)

    matrix = given.get("matrix", Settings.matrix).upper()
    matrices = sorted(ScoringMatrix.BUILTIN_MATRICES - _NOT_FOR_PROTEINS)  # type: ignore[attr-defined]
    if matrix not in matrices:
        nearest = difflib.get_close_matches(matrix, matrices) or ["BLOSUM62", "PAM250"]
        raise InputError(
            f'{where}: "{shorten(matrix)}" is not a known protein substitution matrix. '
            f"Try {join_words(nearest, 'or')}."
        )
    return Settings(int(number("k")), int(number("dim")), matrix, number("open"), number("extend"))
