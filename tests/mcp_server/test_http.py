"""The real MCP client against the real server on loopback."""

import json
import re
import threading
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from hindsight_core.server import serve
from tests.chat.test_lessons import fail, lessons

KEYS = {
    "all": "",
    "alice": 'banks = ["alice"]',
    "reader": "read_only = true",
    "work": 'tags = ["work"]\nagent_id = "planner"',
}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def headers(key):
    return {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}


@pytest.fixture
def keys_file(tmp_path):
    path = tmp_path / "keys.toml"
    path.write_text("".join(f'[[keys]]\nkey = "{key}"\n{limits}\n' for key, limits in KEYS.items()))
    return path


@pytest.fixture
def url(quick, keys_file):
    with serve(quick, keys_file=keys_file) as server:
        yield server.url


@asynccontextmanager
async def connect(address, key="all", **options):
    async with (
        httpx2.AsyncClient(headers=headers(key), trust_env=False, timeout=120) as http,
        Client(streamable_http_client(address, http_client=http), **options) as client,
    ):
        yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_bank_is_written_searched_paged_and_erased(url, quick, mode):
    quick.retain("alice", "Tea with Maria in Ghent", timestamp="2020-03-01")
    async with connect(f"{url}/mcp/alice/", mode=mode) as client:
        await call(client, "retain", content="Green tea is in the left cupboard", tags=["home"])
        for narrowed in ({"tags": ["home"]}, {"after": "2021-01-01"}):
            found = await call(client, "recall", query="tea", **narrowed)
            assert "cupboard" in found and "Maria" not in found
        for narrowed in ({"entity": "Maria"}, {"before": "2021-01-01"}):
            found = await call(client, "recall", query="tea", **narrowed)
            assert "cupboard" not in found and "Maria" in found
        assert (await call(client, "recall", query="tea", limit=1)).count("(id ") == 1
        assert "cupboard" in await call(client, "reflect", query="Where is the green tea?")

        await call(client, "create_mental_model", name="Tea", source_query="Where is the green tea?")
        await call(client, "create_mental_model", name="tea", source_query="Again?", fails=True)
        assert "cupboard" in await call(client, "read_mental_model", name="Tea")

        newest = await call(client, "list_memories", limit=1)
        assert "cupboard" in newest and "offset 1" in newest
        assert "Maria" in await call(client, "list_memories", offset=1)
        await call(client, "forget", memory_id=re.search(r"\(id (\S+)\)", newest)[1])
        assert "cupboard" not in await call(client, "list_memories")


async def test_mistakes_go_back_to_the_model_and_it_cannot_leave_its_bank(url):
    async with connect(f"{url}/mcp/alice") as client:
        assert "after" in await call(client, "recall", query="x", after="soon", fails=True)
        assert "bank_id" in await call(client, "recall", query="x", bank_id="bob", fails=True)
        await call(client, "list_banks", fails=True)
        await call(client, "forget", memory_id="none", fails=True)


async def test_tools_say_whether_they_read_or_destroy(url):
    async with connect(f"{url}/mcp") as client:
        tools = (await client.list_tools()).tools
    writers = {x.name for x in tools if not x.annotations.read_only_hint}
    assert writers == {"retain", "forget", "create_mental_model", "correct", "feedback"}
    assert [x.name for x in tools if x.annotations.destructive_hint] == ["forget"]
    assert [x.name for x in tools if "bank_id" not in x.input_schema.get("required", ())] == ["list_banks"]


async def test_every_tool_refuses_a_bank_that_the_key_does_not_cover(url, quick):
    quick.retain("bob", "I collect maps")
    async with connect(f"{url}/mcp", "alice") as client:
        await call(client, "retain", bank_id="alice", content="Alice keeps bees")
        assert json.loads(await call(client, "list_banks")) == ["alice"]
        assert "bank_id" in await call(client, "recall", query="maps", fails=True)
        for tool in (await client.list_tools()).tools:
            if required := dict.fromkeys(tool.input_schema.get("required", ()), "bob"):
                assert "key" in await call(client, tool.name, fails=True, **required)


async def test_a_read_only_key_is_neither_offered_nor_allowed_a_write(url, quick):
    memory_id = quick.retain("alice", "I keep bees").memory_ids[0]
    async with connect(f"{url}/mcp/alice", "reader") as client:
        assert all(x.annotations.read_only_hint for x in (await client.list_tools()).tools)
        await call(client, "retain", content="No bees", fails=True)
        await call(client, "forget", memory_id=memory_id, fails=True)
        await call(client, "create_mental_model", name="Bees", source_query="Bees?", fails=True)
        assert "I keep bees" in await call(client, "recall", query="bees")


async def test_a_keys_scope_binds_every_tool(url, quick):
    private = {"tags": ["work"], "agent_id": "other", "visibility": "private"}
    hidden = [
        quick.retain("alice", f"The launch secret is number {number}", **labels).memory_ids[0]
        for number, labels in enumerate([{}, {"tags": ["home"]}, private])
    ]
    quick.mental_models.create("alice", "The secret", "What is the launch secret?")
    async with connect(f"{url}/mcp/alice", "work") as client:
        await call(client, "retain", content="The launch is on Friday", tags=["plan"])
        seen = [
            await call(client, "recall", query="launch"),
            await call(client, "recall", query="launch", tags=["home"]),
            await call(client, "reflect", query="launch"),
            await call(client, "list_memories"),
            await call(client, "create_mental_model", name="Launch", source_query="launch"),
            await call(client, "read_mental_model"),
        ]
        for memory_id in hidden:
            await call(client, "forget", memory_id=memory_id, fails=True)
    assert "Friday" in seen[0] and "secret" not in str(seen)
    [saved] = [x for x in quick.memories.list("alice", types=["experience"]) if "Friday" in x.text]
    assert (set(saved.tags), saved.agent_id) == ({"work", "plan"}, "planner")


@pytest.mark.parametrize(("path", "bank"), [("a%40b.c/", "a@b.c"), ("%E7%8E%8B%2Fx%2F", "王/x/")])
async def test_any_bank_id_fits_in_the_path(url, quick, path, bank):
    async with connect(f"{url}/mcp/{path}") as client:
        await call(client, "retain", content="Bees")
    assert [x.id for x in quick.banks.list()] == [bank]


def test_no_path_redirects_and_a_wrong_key_host_or_bank_is_refused(url):
    def status(path, key="alice", **more):
        return httpx2.post(url + path, json=PING, headers=headers(key) | more, trust_env=False).status_code

    assert {status(path) for path in ("/mcp", "/mcp/", "/mcp/alice", "/mcp/alice/")} == {200}
    assert status("/mcp/alice", "wrong") == 401
    assert status("/mcp/bob") == 403
    assert status("/mcp//") == 400
    assert status("/mcp/alice", Host="elsewhere.example") in (400, 403, 421)
    assert status("/mcp/alice", Origin="https://elsewhere.example") == 403


async def test_a_call_that_blocks_holds_up_no_other(url, quick):
    entered, released = threading.Event(), threading.Event()
    quick.on("retain", lambda _: (entered.set(), released.wait()))
    async with connect(f"{url}/mcp/alice") as client, anyio.create_task_group() as group:
        group.start_soon(client.call_tool, "retain", {"content": "Bees"})
        await anyio.to_thread.run_sync(entered.wait)
        try:
            assert "Bees" in await call(client, "list_memories")
        finally:
            released.set()


async def test_what_is_retained_over_mcp_reaches_all_three_frameworks_but_not_bob(memory, keys_file):
    from langchain_hindsight import HindsightRetriever as LangChainRetriever
    from llamaindex_hindsight import HindsightRetriever as LlamaIndexRetriever
    from tests.test_one_bank import QUESTION, prompt_in_langgraph

    memory.retain("bob", "I collect maps")
    with serve(memory, keys_file=keys_file) as server:
        async with connect(f"{server.url}/mcp/alice", "alice") as client:
            await call(client, "retain", content="Alice's ferret is called Zibbet")
    for user, knows in (("alice", True), ("bob", False)):
        recalled = [
            await LangChainRetriever(client=memory, bank_id=user).ainvoke(QUESTION),
            await LlamaIndexRetriever(client=memory, bank_id=user).aretrieve(QUESTION),
            prompt_in_langgraph(memory, user),
        ]
        assert ["Zibbet" in str(x) for x in recalled] == [knows] * 3


async def test_an_agent_looks_back_corrects_judges_and_previews_within_its_scope(url, quick):
    place = {"session_id": "s", "speaker": "Al"}
    quick.retain("alice", "I'm allergic to SECRET figs", tags=["home"], **place)
    (own,) = quick.retain("alice", "I'm allergic to peanuts", tags=["work"], **place).memory_ids
    other = quick.memories.list("alice")[0].id
    quick.flush()
    async with connect(f"{url}/mcp/alice", "work") as client:
        for tool, arguments in [
            ("profile", {}),
            *((x, {"memory_id": own}) for x in ("timeline", "preview_forget")),
        ]:
            shown = await call(client, tool, **arguments)
            assert "peanuts" in shown and "SECRET" not in shown
        for tool, more in [
            ("timeline", {}),
            ("preview_forget", {}),
            ("correct", {"text": "A"}),
            ("feedback", {"good": True}),
        ]:
            await call(client, tool, memory_id=other, fails=True, **more)
        await call(client, "correct", memory_id=own, text="I'm allergic to walnuts")
        await call(client, "feedback", good=False, note="Read the label first")

    found = {one.text: one.tags for one in quick.memories.list("alice", status="current")}
    assert found["I'm allergic to walnuts"] == found["Read the label first"] == ["work"]


@pytest.mark.parametrize(("key", "moves"), [("all", True), ("alice", False)])
def test_feedback_on_a_conversation_moves_only_the_lessons_that_the_key_may_write(quick, url, key, moves):
    fail(quick, "bo")
    quick.retain("alice", "Hello")
    assert lessons(quick, bank="alice", session_id="monday")
    before = quick.memories.list("team")[0].confidence

    async def give():
        async with connect(f"{url}/mcp/alice", key) as client:
            return await client.call_tool("feedback", {"good": False, "session_id": "monday"})

    assert not anyio.run(give).is_error
    assert (quick.memories.list("team")[0].confidence < before) is moves
