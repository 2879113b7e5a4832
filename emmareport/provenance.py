"""How a report was made, in a form that can be sent out: no folder, user or host."""

import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import emmareport
from emmareport.dataset import Dataset
from emmareport.messages import InputError
from emmareport.options import Options
from emmareport.results import Provenance

_LIBRARIES = ("numpy", "scipy", "torch", "transformers", "pyopal", "zarr")
_NO_EFFECT_ON_RESULTS = {
    *("output", "store", "export", "eml", "title"),
    *("device", "scheduler", "config", "quiet"),
}


def build_time() -> datetime:
    """Now, or SOURCE_DATE_EPOCH for a reproducible build."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f'SOURCE_DATE_EPOCH is "{epoch}". Set it to whole seconds.') from None


def describe(
    options: Options, dataset: Dataset, models: Sequence[str], when: datetime
) -> Provenance:
    """`models` are the names to show for -m, which may have been typed as folders."""
    versions = {"emmareport": emmareport.__version__, "Python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    shown = tuple(name for name in models if name not in options.embeddings)
    command = _command(replace(options, model=shown))
    return Provenance(command, when.date().isoformat(), versions, dataset.files)


def _command(options: Options) -> str:
    words = ["emmareport", "build"]
    for name in (option.name for option in fields(options)):
        value = getattr(options, name)
        if name in _NO_EFFECT_ON_RESULTS or value == getattr(Options(), name):
            continue
        if isinstance(value, Mapping):
            value = tuple(f"{key}={path.name}" for key, path in value.items())
        flag = [] if name == "sequences" else [f"--{name.replace('_', '-')}"]
        for item in value if isinstance(value, tuple) else [value]:
            words += [*flag, item.name if isinstance(item, Path) else str(item)]
    return shlex.join(words)
