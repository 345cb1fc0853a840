import os

import pytest

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """No test sees the developer's own store or settings. The model cache is shared."""
    for name in [name for name in os.environ if name.startswith("HINDSIGHT_MEMORY_")]:
        if name != "HINDSIGHT_MEMORY_CACHE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HINDSIGHT_MEMORY_HOME", str(tmp_path / "home"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def open_memory(folder):
    """Opens the test's store, with the default models unless told otherwise, and closes it afterwards."""
    opened = []

    def open_(path=folder, **options):
        opened.append(Hindsight(path, **options))
        return opened[-1]

    yield open_
    for client in opened:
        client.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def quick(open_memory):
    """For tests in which meaning plays no part."""
    return open_memory(embedder=HashEmbedder(), reranker=None)
