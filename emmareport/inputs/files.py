"""Opening input files: readable errors, gzip, text and checksums."""

import gzip
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import charset_normalizer

from emmareport.dataset import InputFile
from emmareport.inputs import limits
from emmareport.messages import InputError, shorten

ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_BLOCK_BYTES = 1 << 22
_FIRST_BLOCKS = 16
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# Sees a text file's bytes block by block, to refuse it before it is held in memory.
Survey = Callable[[Iterator[bytes]], None]


@contextmanager
def reading(where: object, form: str) -> Iterator[None]:
    """Blame the file for whatever a format's library raises: they have no common error type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{where}: no such file or folder. Check the path.") from None
    except PermissionError:
        raise InputError(f"{where}: permission denied. Make it readable.") from None
    except Exception as error:
        cause = shorten(" ".join(str(error).split()) or type(error).__name__, 160)
        raise InputError(
            f"{where}: cannot be read as {form} ({cause}). It may be damaged or incomplete; "
            "save or download it again."
        ) from error


def first_bytes(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    with reading(path, "a file"):
        path.stat()
        if not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path}: this is {what}. Give a file.")
        with path.open("rb") as file:
            return file.read(64)


def read_text(path: Path, survey: Survey) -> str:
    """A file's text, gzipped or not, with "\\n" for every line end."""
    zipped = first_bytes(path).startswith(_GZIP)
    with reading(path, "text"), gzip.open(path) if zipped else path.open("rb") as file:

        def blocks() -> Iterator[bytes]:
            while block := file.read(_BLOCK_BYTES):
                limits.check_text_size(path, file.tell())
                yield block

        limits.check_text_size(path, path.stat().st_size)
        # Surveying is slower than unzipping, so a long file's size is settled before the rest.
        survey(islice(blocks(), _FIRST_BLOCKS))
        if sum(map(len, blocks())):
            file.seek(0)
            survey(blocks())
        file.seek(0)
        # Sequences and IDs are not prose, so no reading is rejected for looking messy.
        readings = charset_normalizer.from_bytes(
            file.read(), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
    # What decodes as UTF-8 is UTF-8: ranking by plausibility garbles some short labels.
    best = min(readings, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    text = str(best)
    if best is None or "\0" in text:
        raise InputError(f"{path}: this is not a text file. Save it as plain text in UTF-8.")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def describe_file(path: Path) -> InputFile:
    with reading(path, "a file"), path.open("rb") as file:
        return InputFile(path.name, hashlib.file_digest(file, "sha256").hexdigest())
