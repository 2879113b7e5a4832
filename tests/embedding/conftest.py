import functools

import pytest

from tests.embedding.checkpoints import make


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A family's tiny checkpoint, made once. Tests must leave its folder as it is."""
    root = tmp_path_factory.mktemp("checkpoints")
    return functools.cache(lambda kind: make(kind, root / f"tiny-{kind}"))
