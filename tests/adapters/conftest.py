"""A test that takes `chat` runs once for each driver that has what its `needs` mark names."""

import functools

import pytest

from hindsight_core.testing import FixedClock, HashEmbedder
from tests.adapters.drivers import DRIVERS, Hook


def pytest_generate_tests(metafunc):
    if "driver" in metafunc.fixturenames:
        needs = [name for mark in metafunc.definition.iter_markers("needs") for name in mark.args]
        able = [driver for driver in DRIVERS if all(getattr(driver, name) for name in needs)]
        metafunc.parametrize("driver", able, ids=lambda driver: driver.__name__)


@pytest.fixture
def clock():
    return FixedClock("2026-03-10T09:00Z")


@pytest.fixture
def client(driver, open_memory, clock):
    if driver is Hook:  # it opens the folder itself, so the embedder must be one that it can load
        return open_memory(reranker=None)
    return open_memory(":memory:", embedder=HashEmbedder(), reranker=None, clock=clock)


@pytest.fixture
def chat(driver, client):
    """Starts a new conversation."""
    return functools.partial(driver, client)


@pytest.fixture
def stored(client):
    """What was retained, without what was derived from it."""
    return lambda bank_id="alice": [memory for memory in client.memories.list(bank_id) if not memory.evidence]
