"""A caller with a key needn't wait for stalled ones to be timed out."""

from contextlib import ExitStack

import pytest

from tests.server.served import BANKS, served
from tests.server.test_connections import HALVES, stalled


@pytest.mark.parametrize("half", ["half a head", "half a body"])
def test_a_request_is_served_while_128_callers_with_no_key_still_stall(tmp_path, monkeypatch, half):
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_REQUEST_SECONDS", "600")
    with served(tmp_path) as server, ExitStack() as stack:
        for _ in range(128):
            stalled(stack, server, HALVES[half])
        reply = server.ask("admin", "POST", f"{BANKS}/b/memories", {"items": [{"content": "I keep bees"}]})
        assert reply.status_code == 200
