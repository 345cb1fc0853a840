"""What only a client of a server meets: the wire, and a server that is away, slow or cut off."""

import copy
import socket
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest

from hindsight_core import (
    Binding,
    InvalidInputError,
    NotFoundError,
    StorageError,
    connect,
    ingest_files,
)
from hindsight_core.errors import AccessDeniedError
from hindsight_core.testing import HashEmbedder
from langgraph_hindsight import HindsightSaver, HindsightStore
from tests.adapters.drivers import Call, LlamaChat, Middleware, Nodes, OpenAIChat, PlainBinding
from tests.support.connected import KEY
from tests.support.processes import run_python

TURN = [{"role": "user", "content": "I keep bees"}, {"role": "assistant", "content": "How many?"}]


@pytest.fixture
def remote(quick, memory_servers):
    client = memory_servers.client_of(quick)
    yield client
    client.close()


@contextmanager
def relay(url):
    """Passes requests on and lists them. Each of `faults` befalls one, after the server has had it."""
    state, ended = SimpleNamespace(verbs=[], faults=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            fault = state.faults.pop(0) if state.faults else None
            state.verbs.append(self.path.rpartition("/")[2])
            reply = http.post(url + self.path, content=body, headers=dict(self.headers))
            if fault == "silence":
                ended.wait()
            elif fault != "cut":
                self.send_response(fault or reply.status_code)
                self.end_headers()
                self.wfile.write(b"<html>" if fault else reply.content)

        def log_message(self, *_):
            pass

    with (
        httpx.Client(trust_env=False, timeout=120) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as on,
    ):
        threading.Thread(target=on.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{on.server_port}"
        yield state
        ended.set()
        on.shutdown()


@pytest.fixture
def wire(remote):
    with relay(remote._link.url) as state, connect(state.url, api_key=KEY, timeout=120) as state.client:
        yield state


@pytest.fixture
def away():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def said(store):
    return [memory.text for memory in store.memories.list("alice") if not memory.evidence]


@pytest.mark.parametrize("kind", [PlainBinding, Middleware, Nodes, LlamaChat, OpenAIChat])
def test_a_turn_is_two_requests(wire, quick, kind):
    talk = kind(wire.client, on_error="raise")
    talk.say("I keep bees", "How many?")
    wire.verbs.clear()
    talk.say("Three hives", "Good.")

    assert len(wire.verbs) == 2, wire.verbs
    assert said(quick) == ["I keep bees", "How many?", "Three hives", "Good."]


WRITES = {
    "text": lambda client: client.retain("alice", "I keep bees"),
    "batch": lambda client: client.retain_batch(
        "alice", iter([{"content": "I keep bees"}, {"content": TURN}])
    ),
    "appended text": lambda client: client.retain(
        "alice", "I keep bees", speaker="Al", document_id="d", update_mode="append"
    ),
    "appended messages": lambda client: client.retain("alice", TURN, document_id="d", update_mode="append"),
    "one appended message": lambda client: client.retain(
        "alice", TURN[0], document_id="d", update_mode="append"
    ),
    "turn": lambda client: Binding(client, on_error="raise").remember("alice", TURN, session_id="s"),
    "middleware": lambda client: Middleware(client, on_error="raise").say("I keep bees"),
    "failed call": lambda client: PlainBinding(client).say(
        "Go", calls=[Call("go", {}, "ValueError: no way")]
    ),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_whose_answer_is_lost_is_kept_once_as_in_process(wire, quick, open_memory, write):
    def contents(store):
        store.flush()
        memories = [(one.text, one.speaker, one.proof_count) for one in store.memories.list("alice")]
        return sorted(memories, key=repr), sorted(one.text for one in store.documents.list("alice"))

    local = open_memory(":memory:", embedder=HashEmbedder(), reranker=None)
    for _ in range(2):
        wire.faults += ["cut", 502, None, "cut"]
        write(wire.client)
        write(local)

    assert len(wire.verbs) >= 5
    assert contents(quick) == contents(local)


def test_a_write_with_no_id_is_not_sent_again_and_the_next_call_works(wire, quick):
    wire.faults.append("cut")
    with pytest.raises(StorageError, match="doesn't answer"):
        wire.client.directives.create("alice", "Units", "Use metres.")

    assert len(wire.client.directives.list("alice")) == 1


@pytest.mark.parametrize("kind", [PlainBinding, Middleware])
def test_the_chat_goes_on_without_a_server_and_the_log_says_what_was_not_kept(away, caplog, kind):
    with connect(away, api_key="hush", timeout=0.2) as client:
        assert "Hello" in kind(client, session_id="s7").say("Hello")
        with pytest.raises(StorageError, match="is it running"):
            kind(client, on_error="raise").say("Hello")

    assert "of conversation 's7' may be lost from bank 'alice'" in caplog.text
    assert "hush" not in caplog.text + repr(client)


def test_a_server_that_stays_away_gets_one_try_a_call_until_it_is_back(wire, quick):
    with connect(wire.url, api_key=KEY, timeout=0.3) as client:
        wire.faults += [503] * 100
        with pytest.raises(StorageError):
            client.banks.list()
        wire.verbs.clear()
        with pytest.raises(StorageError):
            client.banks.list()
        assert len(wire.verbs) == 1
        wire.faults.clear()
        assert client.banks.list() == []


def test_a_silent_server_does_not_hold_the_chat_and_still_gets_the_turn(wire, quick, caplog):
    wire.faults += ["silence"] * 9
    with connect(wire.url, api_key=KEY, timeout=0.3) as client:
        assert "I keep bees" in PlainBinding(client).say("I keep bees")

    assert "Timeout" in caplog.text
    assert wire.verbs == ["chat.before", "chat.before", "chat.after"]


def test_the_client_loads_no_model_and_no_index(remote):
    printed = run_python(
        """
        from hindsight_core import Binding, connect
        with connect(sys.argv[1], timeout=120) as client:
            binding = Binding(client, on_error="raise")
            binding.remember("alice", [{"role": "user", "content": "I keep bees"}], session_id="s")
            assert "bees" in binding.context("alice", "bees") and client.recall("alice", "bees")
        heavy = {"onnxruntime", "tokenizers", "chromadb", "kuzu", "litellm", "fastapi"}
        print(sorted(heavy & {*sys.modules}))
        """,
        remote._link.url,
        HINDSIGHT_MEMORY_API_KEY=KEY,
    )
    assert printed == "[]\n"


async def test_results_and_errors_are_those_of_the_store(remote, quick):
    (memory_id,) = (await remote.aretain("alice", "Orla keeps bees in Ghent", tags={"home"})).memory_ids
    remote.items.put(("alice",), "k", {"a": 1}, ttl=timedelta(days=1))
    assert not await remote.aflush()
    for ask in (
        lambda client: client.memories.list("alice"),
        lambda client: client.memories.timeline("alice", memory_id),
        lambda client: client.memories.preview_forget("alice", entity="Orla"),
        lambda client: client.entities.list("alice"),
        lambda client: client.entities.neighbors("alice", "Orla"),
        lambda client: client.operations.list("alice"),
        lambda client: client.banks.stats("alice"),
        lambda client: client.items.namespaces(),
        lambda client: client.items.get(("alice",), "k"),
        lambda client: client.recall("alice", "bees").to_prompt_string(),
    ):
        ours, theirs = ask(copy.deepcopy(remote)), ask(quick)
        assert (type(ours), ours) == (type(theirs), theirs)
    with pytest.raises(NotFoundError, match="no bank 'bob'"):
        remote.banks.get("bob")
    with pytest.raises(InvalidInputError, match="budget"):
        await remote.arecall("alice", "bees", budget="huge")
    with (
        connect(remote._link.url, api_key="wrong") as stranger,
        pytest.raises(AccessDeniedError, match="key"),
    ):
        stranger.recall("alice", "bees")
    with pytest.raises(StorageError, match="closed"):
        stranger.recall("alice", "bees")


def test_what_needs_the_store_itself_is_refused_by_name(wire, tmp_path):
    client = wire.client
    for attempt, cause in [
        (
            lambda: HindsightSaver(client=client).get_tuple({"configurable": {"thread_id": "t"}}),
            "checkpointer",
        ),
        (lambda: HindsightStore(client=client, bank_for=str).get(("a",), "k"), "bank_for"),
        (lambda: client.banks.backup(tmp_path / "copy"), "path on the server"),
        (lambda: client.banks.reindex(embedder="multilingual"), "embedder"),
        (lambda: client.on("retain", print), "callbacks"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            attempt()
    assert wire.verbs == []


def test_a_chat_is_ingested_once_and_a_note_is_refused_with_its_cure(remote, quick, tmp_path):
    (chat := tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "I keep bees"}\n')
    (note := tmp_path / "note.md").write_text("The hives face south.")

    assert [ingest_files(remote, "alice", chat).memories_added for _ in range(2)] == [1, 0]
    (problem,) = ingest_files(remote, "alice", note).problems
    assert "run ingest on the server's machine" in str(problem)
    assert said(quick) == ["I keep bees"]


@pytest.mark.parametrize(
    "given",
    [
        *(
            {"url": url}
            for url in (None, "localhost:8888", "http://me:hush@localhost", "http://localhost?hush")
        ),
        *({"api_key": "hush\nHost: b"}, {"timeout": 0}, {"timeout": "5"}),
    ],
)
def test_a_mistake_is_refused_at_once_without_showing_a_secret(given):
    with pytest.raises(InvalidInputError, match=next(iter(given))) as refusal:
        connect(**{"url": "http://localhost"} | given)
    assert "hush" not in str(refusal.value)
