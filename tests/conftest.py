from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The reference data. Tests that use it are marked `reference`."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.fail(f"The reference tests need {folder / 'data'}")
    return folder
