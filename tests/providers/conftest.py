import os
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from hindsight_core.providers.llm import pause
from hindsight_core.runtime import worker
from hindsight_core.testing import HashEmbedder
from tests.support.llm_server import LLMServer


@pytest.fixture
def serve(monkeypatch, back_end, folder):
    """Starts a server. Reaching for any address but the test's own is stopped, and fails the test."""
    allowed, strays, look_up = set(), [], socket.getaddrinfo

    for url in map(urlsplit, back_end(folder).values()):
        allowed.update({(url.hostname, url.port), (url.hostname, str(url.port))})

    def guarded(host, port, *rest, **options):
        if (host, port) not in allowed:
            strays.append((host, port))
            raise OSError("not the test's server")
        return look_up(host, port, *rest, **options)

    def start(*script, **options):
        server = stack.enter_context(LLMServer(*script, **options))
        allowed.add(("127.0.0.1", server.port))
        return server

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_AUTH_TOKEN"))]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:
        yield start
    assert strays == []


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(worker, "_back_off", lambda failures: 0.005)
    monkeypatch.setattr(pause, "_LONGEST_BACK_OFF", 0.005)


@pytest.fixture
def open_with(open_memory, short_waits):
    """Opens the test's store with this LLM, and without the models that play no part."""
    return lambda llm, **options: open_memory(
        **{"llm": llm, "embedder": HashEmbedder(), "reranker": None} | options
    )
