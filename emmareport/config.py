"""Options as typed, passed or written in a TOML file, checked and merged into `Options`."""

import operator
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from emmareport.messages import InputError, join_words, shorten
from emmareport.options import Device, Metric, Options, Probe, Scale, Skip

_CHOICES = {"metric": Metric, "scale": Scale, "probe": Probe, "device": Device, "skip": Skip}
_PATHS = {"sequences", "annotations", "output", "store", "export", "eml", "config"}
_LISTS = {"feature", "numeric", "categorical", "multi", "model", "skip"}
_NAMED_PATHS = {"embeddings", "kmer_vectors"}
_WHOLE_NUMBERS = {"neighbors": range(1, 1001), "seed": range(2**32)}
_KEYS = [option.name for option in fields(Options)]


def resolve_options(given: Mapping[str, Any]) -> Options:
    """What is given here replaces the same option in the config file. None is not given."""
    values = _check_all(given, Path(), "", _KEYS)
    if config := values.get("config"):
        keys = [key for key in _KEYS if key != "config"]
        values = _check_all(_read(config), config.parent, f"{config}: ", keys) | values
    return Options(**values)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check --config.") from None
    except ValueError as error:
        raise InputError(f"{path}: this is not valid TOML in UTF-8 ({error}).") from None


def _check_all(
    given: Mapping[str, Any], folder: Path, where: str, keys: list[str]
) -> dict[str, Any]:
    values = {}
    for spelling, value in given.items():
        key = spelling.replace("-", "_")
        if key not in keys:
            near = get_close_matches(key, keys, n=1)
            remedy = f'Did you mean "{near[0]}"?' if near else f"Use {join_words(keys, 'or')}."
            raise InputError(f'{where}"{shorten(spelling)}" is not an option. {remedy}')
        if key in values:
            raise InputError(f'{where}"{spelling}" is given twice. Remove one.')
        if value is not None:
            try:
                values[key] = _check(key, value, folder)
            except (TypeError, ValueError) as error:
                raise InputError(f"{where}--{key.replace('_', '-')}: {error}.") from None
    return values


def _check(key: str, value: Any, folder: Path) -> Any:
    if key in _PATHS:
        return _path(value, folder)
    if key in _NAMED_PATHS:
        return _named_paths(value, folder)
    if key in _LISTS:
        items = (_text(key, item) for item in _listed(value))
        return tuple(dict.fromkeys(_model(i, folder) if key == "model" else i for i in items))
    if key in _WHOLE_NUMBERS:
        allowed = _WHOLE_NUMBERS[key]
        if isinstance(value, bool) or not hasattr(value, "__index__") or int(value) not in allowed:
            raise ValueError(f"give a whole number from {allowed[0]} to {allowed[-1]:,}")
        return operator.index(value)
    if key == "low_overlap":
        if not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ValueError("give a share from 0 to 1, such as 0.3")
        return float(value)
    if key == "quiet":
        if not isinstance(value, bool):
            raise TypeError("give true or false")
        return value
    return _text(key, value)


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"give text, not {shorten(repr(value))}")
    text = str(os.fspath(value))
    if key in _CHOICES and text not in (choices := get_args(_CHOICES[key])):
        raise ValueError(f'"{shorten(text)}" is not one of {join_words(choices, "or")}')
    return text


def _path(value: Any, folder: Path) -> Path:
    text = _text("path", value)
    if not text or "\0" in text:
        raise ValueError("give a path")
    return folder / os.path.expanduser(text)  # noqa: PTH111 (this one leaves "~nobody" alone)


def _named_paths(value: Any, folder: Path) -> dict[str, Path]:
    if isinstance(value, Mapping):
        entries = [(_text("name", name), path) for name, path in value.items()]
    else:
        entries = [_text("entry", item).partition("=")[::2] for item in _listed(value)]
    paths = {}
    for name, path in entries:
        if not name.strip() or not path:
            raise ValueError("give NAME=PATH, such as ProtT5=prott5.h5")
        if name.strip() in paths:
            raise ValueError(f'the name "{shorten(name)}" is used twice; rename one')
        paths[name.strip()] = _path(path, folder)
    return paths


def _model(name: str, folder: Path) -> str:
    """A model folder that a config file names is relative to that file."""
    if folder == Path():
        return name

    def is_model(part: str) -> bool:
        return any(os.path.isfile(folder / p / "config.json") for p in (part, part.split("@")[0]))  # noqa: PTH113

    parts = [name] if is_model(name) else name.split("+")
    return "+".join(str(folder / part) if is_model(part) else part for part in parts)
