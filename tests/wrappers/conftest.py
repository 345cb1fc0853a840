import pytest

from tests.wrappers.api_server import APIServer
from tests.wrappers.clients import wrapped


@pytest.fixture
def server():
    with APIServer() as running:
        yield running
        running.shutdown()


@pytest.fixture
def stored(quick):
    def texts():
        # `flush` would also build the indexes, which takes far longer than these tests do.
        quick._runtime.deferred.wait()
        return [x.text for x in quick.memories.list("alice", types=["world", "experience"])]

    return texts


@pytest.fixture
def connect(server, quick):
    return lambda api, **options: wrapped(
        api, server, **{"bank_id": "alice", "memory": quick, "min_score": 0, **options}
    )
