import time

import pytest

from hindsight_core.testing import HashEmbedder


@pytest.fixture
def urls(new_urls):
    return new_urls()


@pytest.fixture
def node(urls, open_memory):
    """Opens one more client of the test's store."""
    return lambda **options: open_memory(**{"embedder": HashEmbedder(), "reranker": None} | urls | options)


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait
