"""Writing the outputs. The report comes last, so a failed build leaves the old one whole."""

import os
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from emmareport.dataset import KmerTable, Space
from emmareport.messages import BuildError
from emmareport.options import Options
from emmareport.progress import Progress
from emmareport.report.compose import compose
from emmareport.report.export import write_export
from emmareport.report.page import render_page
from emmareport.report.summary import draft_email
from emmareport.results import Results


def write_outputs(
    results: Results,
    spaces: Sequence[Space],
    tables: Mapping[str, KmerTable],
    options: Options,
    when: datetime,
    progress: Progress,
) -> None:
    document = compose(results)
    page = render_page(document)
    target = options.output
    try:
        if options.export:
            target = options.export
            write_export(target, results, document, spaces, tables, when, progress)
        if options.eml:
            target = options.eml
            write_atomically(target, draft_email(results, page, options.output.name, when))
        target = options.output
        write_atomically(target, page)
    except OSError as error:
        raise BuildError(
            f"{target}: could not be written ({error.strerror or error}). Any earlier report is "
            "unchanged, and the vectors are in the store."
        ) from error


def write_atomically(path: Path, data: bytes) -> None:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".emmareport-", dir=path.parent) as folder:
        draft = Path(folder) / "draft"
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)  # a private report stays private
        draft.replace(path)
