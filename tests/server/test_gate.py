import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hindsight_core import Hindsight, HindsightError
from hindsight_core.cli.app import main
from hindsight_core.server import running, serve
from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.server.served import BANKS, served

RECALL = f"{BANKS}/b/memories/recall"


@pytest.fixture(scope="module")
def http():
    with (
        pytest.MonkeyPatch.context() as patch,
        Hindsight(":memory:", embedder=HashEmbedder(), reranker=None, llm=False) as memory,
    ):
        patch.setenv("HINDSIGHT_MEMORY_MAX_BODY_BYTES", "1000")
        patch.delenv("HINDSIGHT_MEMORY_API_KEY", raising=False)
        with (
            serve(memory, allowed_hosts=["memory.example"]) as server,
            httpx.Client(base_url=server.url, trust_env=False) as opened,
        ):
            yield opened


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Memory.example"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Origin": "https://memory.example"}, 200),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(http, headers, status):
    assert http.get(BANKS, headers=headers).status_code == status


@pytest.mark.parametrize("path", [RECALL, "/mcp"])
def test_a_long_body_is_refused_whether_or_not_it_declares_its_length(http, path):
    assert http.post(path, json={"query": "x" * 1000}).status_code == 413
    assert http.post(path, content=iter([b"x" * 600, b"x" * 600])).status_code == 413


def test_a_short_chunked_body_is_read(http):
    reply = http.post(
        RECALL, content=iter([b'{"query"', b': "x"}']), headers={"Content-Type": "application/json"}
    )
    assert reply.json() == {"results": []}


@pytest.mark.parametrize("body", [b"{", b"\xff", b"[" * 999, b'{"query": 1}', b'{"query": "", "\\ud800": 1}'])
def test_a_bad_body_gets_one_line(http, body):
    reply = http.post(RECALL, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code in (400, 422) and isinstance(reply.json()["detail"], str)


def test_waiting_reflects_are_capped_and_leave_quick_calls_alone(tmp_path, monkeypatch):
    arrived, release = threading.Semaphore(0), threading.Event()

    def stall(messages, schema):
        if "stall here" in str(messages):
            arrived.release()
            release.wait(60)
        return "{}"

    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_WAITING_REQUESTS", "2")
    with served(tmp_path, llm=ScriptedLLM(stall)) as server, ThreadPoolExecutor() as pool:
        server.memory.retain("b", "Ida draws a map")
        reflect = (
            "admin",
            "POST",
            f"{BANKS}/b/reflect",
            {"query": "Ida draws a map", "context": "stall here"},
        )
        try:
            waiting = [pool.submit(server.ask, *reflect) for _ in range(2)]
            assert all(arrived.acquire(timeout=30) for _ in waiting)
            refused = server.ask(*reflect)
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert server.ask("admin", "POST", RECALL, {"query": "map"}).json()["results"]
            assert server.ask(
                "admin", "POST", f"{BANKS}/b/memories", {"items": [{"content": "Hi"}]}
            ).is_success
        finally:
            release.set()
        assert 429 not in [each.result().status_code for each in waiting]
        assert server.ask(*reflect).status_code != 429


def test_it_does_not_listen_beyond_loopback_without_a_key(tmp_path, capsys):
    assert main(["--path", str(tmp_path / "new"), "serve", "--host", "0.0.0.0", "--port", "0"]) == 2
    assert "HINDSIGHT_MEMORY_API_KEY" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_port_in_use_is_one_clear_error(http, quick):
    with pytest.raises(HindsightError, match="choose another port"), serve(quick, port=http.base_url.port):
        pass


def test_a_missing_extra_names_the_install_command(quick, monkeypatch):
    monkeypatch.setattr(running, "find_spec", lambda module: None)
    with (
        pytest.raises(HindsightError, match=r'pip install "\.\[server\]".*pip install .*"fastapi'),
        serve(quick),
    ):
        pass


def test_the_command_serves_until_it_is_told_to_stop(tmp_path):
    command = [
        sys.executable,
        "-m",
        "hindsight_core.cli",
        "--path",
        tmp_path,
        "--json",
        "serve",
        "--port",
        "0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            lines = iter(process.stdout.readline, b"")
            text = next(lines)
            while not text.rstrip().endswith(b"}"):
                text += next(lines)
            assert httpx.get(json.loads(text)["url"] + "/health", trust_env=False).is_success
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
