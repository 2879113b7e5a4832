"""`--export`: the folder's files, and replacing an earlier export without touching others'."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import zarr

from emmareport.dataset import KmerTable, Space
from emmareport.inputs.destinations import EXPORT_FILES, EXPORT_FOLDERS, MANIFEST
from emmareport.kmers.tables import table_as_tsv
from emmareport.messages import InputError
from emmareport.progress import Progress
from emmareport.report.document import Document
from emmareport.report.spreadsheets import write_samples, write_workbook
from emmareport.report.summary import summary_as_markdown
from emmareport.results import Results

_CHUNK_VALUES = 2**20


def check_export(folder: Path, space_names: Iterable[str]) -> None:
    """Refuse, before the work, to overwrite a file that no export of ours wrote."""
    stores = [f"spaces/{stem}.zarr/zarr.json" for stem in _file_stems(space_names).values()]
    _refuse_foreign(folder, [*EXPORT_FILES, *stores], _ours(folder))


def write_export(
    folder: Path,
    results: Results,
    document: Document,
    spaces: Sequence[Space],
    tables: Mapping[str, KmerTable],
    when: datetime,
    progress: Progress,
) -> None:
    from emmareport.report.manuscript import write_figures  # matplotlib is slow to import

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".emmareport-", dir=folder) as name:
        stage = Path(name)
        (stage / "results.json").write_text(
            json.dumps(results.to_dict(), indent=1, allow_nan=False)
        )
        (stage / "summary.md").write_text(summary_as_markdown(results), encoding="utf-8")
        write_samples(results, stage / "samples.csv")
        write_workbook(document, stage / "tables.xlsx", when)
        write_figures(document, stage / "figures", progress)
        stems = _file_stems([*(space.name for space in spaces), *tables])
        for space in spaces:
            _write_space(space, results.dataset.ids, stage / "spaces" / f"{stems[space.name]}.zarr")
        (stage / "kmer_tables").mkdir()
        for name, table in tables.items():
            if name.startswith(("aligngram", "skipgram")):
                (stage / "kmer_tables" / f"{stems[name]}.tsv").write_text(table_as_tsv(table))
        _replace(folder, stage)


def _write_space(space: Space, ids: Sequence[str], path: Path) -> None:
    width = space.vectors.shape[1]
    group = zarr.create_group(path, attributes={"name": space.name, "source": space.source})
    group.create_array("ids", shape=(len(ids),), dtype=str)[:] = list(ids)
    chunks = (min(len(ids), max(1, _CHUNK_VALUES // width)), width)
    # With NaN as the fill, a chunk of zeros is written too, and a lost chunk cannot pass as zeros.
    group.create_array("embeddings", data=space.vectors, chunks=chunks, fill_value=float("nan"))


def _file_stems(names: Iterable[str]) -> dict[str, str]:
    """Names that are safe and distinct on any disk."""
    stems: dict[str, str] = {}
    for name in dict.fromkeys(names):
        stem = re.sub(r"^\.|[^\w.+@=,() -]", "_", name)[:60]
        while stem.casefold() in {taken.casefold() for taken in stems.values()}:
            stem += "_"
        stems[name] = stem
    return stems


def _ours(folder: Path) -> set[str]:
    """The files that earlier exports wrote. An entry can never point outside our names."""
    try:
        listed = [Path(name) for name in json.loads((folder / MANIFEST).read_text())]
    except FileNotFoundError:
        return set()
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{folder / MANIFEST}: this list of exported files is damaged. Give --export "
            "a new folder."
        ) from None
    return {
        path.as_posix()
        for path in listed
        if path.parts and path.parts[0] in EXPORT_FILES + EXPORT_FOLDERS and ".." not in path.parts
    }


def _refuse_foreign(folder: Path, names: Iterable[str], ours: set[str]) -> None:
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name}: the export would overwrite this file, which no earlier export "
                "wrote. Move it, or give --export another folder."
            )


def _replace(folder: Path, stage: Path) -> None:
    new = {path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()}
    old = _ours(folder)
    _refuse_foreign(folder, sorted(new), old)

    def record(names: set[str]) -> None:
        (stage / MANIFEST).write_text(json.dumps(sorted(names), indent=0))
        (stage / MANIFEST).replace(folder / MANIFEST)

    record(old | new)  # so that an interrupted export leaves nothing unlisted
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # stops at the first folder that is not empty
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for name in sorted(new):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(folder / name)
    record(new)
