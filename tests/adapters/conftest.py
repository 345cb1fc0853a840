"""A test that takes `chat` runs once for each driver that has what its `needs` mark names."""

import functools

import pytest

from hindsight_core.testing import FixedClock, HashEmbedder
from tests.adapters.drivers import DRIVERS, Hook
from tests.support.connected import KEY


def pytest_generate_tests(metafunc):
    if "driver" in metafunc.fixturenames:
        needs = [name for mark in metafunc.definition.iter_markers("needs") for name in mark.args]
        able = [driver for driver in DRIVERS if all(getattr(driver, name) for name in needs)]
        metafunc.parametrize("driver", able, ids=lambda driver: driver.__name__)


@pytest.fixture
def clock():
    return FixedClock("2026-03-10T09:00Z")


@pytest.fixture
def client(driver, open_memory, clock, folder, is_connected, monkeypatch):
    monkeypatch.setattr(Hook, "folder", folder)
    if (
        driver is Hook and not is_connected
    ):  # it opens the folder itself, so it must be able to load the model
        return open_memory(reranker=None)
    client = open_memory(":memory:", embedder=HashEmbedder(), reranker=None, clock=clock)
    if is_connected:
        monkeypatch.setattr(Hook, "url", client._link.url)
        monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", KEY)
    return client


@pytest.fixture
def chat(driver, client):
    """Starts a new conversation."""
    return functools.partial(driver, client)


@pytest.fixture
def stored(client):
    """What was retained, without what was derived from it."""
    return lambda bank_id="alice": [memory for memory in client.memories.list(bank_id) if not memory.evidence]
