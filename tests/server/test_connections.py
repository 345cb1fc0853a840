"""Callers who stall are timed out, and keep nobody else waiting."""

import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from hindsight_core.server import connections
from tests.server.served import BANKS, served

HEAD = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n"
HALVES = {
    "nothing": "",
    "half a head": HEAD.format(f"{BANKS}/b/memories"),
    "half a body": HEAD.format(f"{BANKS}/b/memories") + "\r\n{",
    "half a body for a public route": HEAD.format("/health") + "\r\n{",
    "a request and then nothing": "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "a request and half the next": "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /hea",
}


def stalled(stack, server, sent):
    address = urlsplit(server.url)
    connection = stack.enter_context(socket.create_connection((address.hostname, address.port), timeout=30))
    connection.sendall(sent.encode())
    return connection


def until_closed(connection):
    return b"".join(iter(lambda: connection.recv(4096), b""))


def test_stalled_callers_with_no_key_are_timed_out_while_one_with_a_key_is_served(tmp_path, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_REQUEST_SECONDS", "1")
    monkeypatch.setattr(connections, "IDLE_SECONDS", 1)
    with served(tmp_path) as server, ExitStack() as stack:
        waiting = [stalled(stack, server, sent) for sent in [*HALVES.values()] * 32]
        assert server.ask("admin", "GET", BANKS).status_code == 200
        answers = {until_closed(connection)[9:12] for connection in waiting}
    assert answers <= {b"", b"200", b"401", b"413"}


def test_a_body_that_stalls_gets_408_and_frees_its_place(tmp_path, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_REQUEST_SECONDS", "1")
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_WAITING_REQUESTS", "1")
    with served(tmp_path) as server, ExitStack() as stack:
        sent = HEAD.format(f"{BANKS}/b/memories") + "Authorization: Bearer admin\r\n\r\n{"
        assert until_closed(stalled(stack, server, sent)).startswith(b"HTTP/1.1 408")
        assert server.ask("admin", "GET", BANKS).status_code == 200


@pytest.mark.parametrize("half", ["half a head", "half a body", "a request and then nothing"])
def test_beyond_so_many_waiting_connections_the_oldest_is_closed(tmp_path, monkeypatch, half):
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_REQUEST_SECONDS", "600")
    monkeypatch.setattr(connections, "_MOST_WAITING", 4)
    with served(tmp_path) as server, ExitStack() as stack:
        oldest = stalled(stack, server, HALVES[half])
        for _ in range(12):
            assert server.ask("admin", "GET", BANKS).status_code == 200
            stalled(stack, server, HALVES[half])
        assert until_closed(oldest)[9:12] in (b"", b"200", b"401")
