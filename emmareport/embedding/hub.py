"""A checkpoint's files: from the Hugging Face Hub, or in a folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from emmareport.messages import BuildError, InputError

_DESCRIPTION = [
    "config.json",
    "vocab.txt",
    "spiece.model",
    "tokenizer.json",
    "tokenizer_config.json",
    "added_tokens.json",
]
# In the order that transformers prefers them. Many repositories hold both; one is enough.
_WEIGHTS = ["model*.safetensors*", "pytorch_model*.bin*"]


def folder_revision(folder: Path) -> str:
    """A hash of the files that can change a vector."""
    patterns = [*_DESCRIPTION, "*.safetensors*", "pytorch_model*", "adapter_*"]
    digest = hashlib.sha256()
    try:
        for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    return digest.hexdigest()


def fetch_description(hub_id: str) -> Path:
    """The folder with the newest config and vocabulary. Its name is the revision."""
    return _fetch(hub_id, None, _DESCRIPTION, bar=False)


def fetch_weights(hub_id: str, revision: str, *, bar: bool) -> Path:
    folder = _fetch(hub_id, revision, ["config.json"], bar=False)
    for pattern in _weight_patterns(folder):
        _fetch(hub_id, revision, [pattern], bar=bar and not any(folder.glob(pattern)))
        if any(folder.glob(pattern)):
            return folder
    raise InputError(f"{hub_id}: this repository has no weights that transformers can load.")


def download_size(hub_id: str, revision: str) -> int:
    """The bytes of weights that are not in the cache yet; 0 if the Hub does not say."""
    from huggingface_hub import snapshot_download

    # The download itself reports any failure.
    with suppress(Exception), _no_bars():
        folder = _fetch(hub_id, revision, ["config.json"], bar=False)
        if (folder / "model.safetensors").exists() or (folder / "pytorch_model.bin").exists():
            return 0
        for pattern in _weight_patterns(folder):
            files = snapshot_download(
                hub_id, revision=revision, allow_patterns=pattern, dry_run=True
            )
            if files:
                return sum(file.file_size or 0 for file in files if file.will_download)
    return 0


def _weight_patterns(folder: Path) -> list[str]:
    """The format that is cached already comes first."""
    return sorted(_WEIGHTS, key=lambda pattern: not any(folder.glob(pattern)))


def _fetch(hub_id: str, revision: str | None, patterns: list[str], *, bar: bool) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        with nullcontext() if bar else _no_bars():
            return Path(snapshot_download(hub_id, revision=revision, allow_patterns=patterns))
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{hub_id}: there is no such folder here, and no such open model on the Hugging Face "
            "Hub. Check the name; for a private or gated model, set HF_TOKEN."
        ) from error
    except Exception as error:  # the HTTP client's errors share no base class with the Hub's
        # The Hub's client words a refusal as a connection error; the cause has the truth.
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise BuildError(
            f"{hub_id}: the download failed ({reason}). Check the network and the free disk "
            "space, or download the model elsewhere and give its folder to -m."
        ) from error


@contextmanager
def _no_bars() -> Iterator[None]:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with disable_progress_bars():
        yield
