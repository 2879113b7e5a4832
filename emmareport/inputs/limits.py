"""The largest inputs that a build accepts."""

from emmareport.messages import InputError

MIN_SAMPLES = 3
MAX_SAMPLES = 1_000_000
MAX_RESIDUES = 100_000
MAX_DIMENSIONS = 65_536
MAX_TEXT_BYTES = 4_000_000_000


def check_samples(where: object, number: int) -> None:
    if number > MAX_SAMPLES:
        raise InputError(f"{where}: more than the limit of {MAX_SAMPLES:,} samples. Use a subset.")


def check_residues(where: object, number: int) -> None:
    if number > MAX_RESIDUES:
        raise InputError(
            f"{where}: longer than the limit of {MAX_RESIDUES:,} residues. Remove or split it."
        )


def check_dimensions(where: object, number: int) -> None:
    if number > MAX_DIMENSIONS:
        raise InputError(
            f"{where}: more than the limit of {MAX_DIMENSIONS:,} dimensions. Give one vector per "
            "sample, reduced by PCA if need be."
        )


def check_text_size(where: object, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{where}: more than the limit of {MAX_TEXT_BYTES / 1e9:g} GB of text. Use a subset; "
            "for vectors, use .npy, HDF5 or Zarr."
        )
