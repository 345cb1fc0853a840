import asyncio
import operator
import os
import random
import subprocess
import sys
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from hindsight_core import StorageError
from hindsight_core.testing import HashEmbedder
from langgraph_hindsight import HindsightSaver, recall_node, retain_node
from tests.support.disk import files_holding
from tests.support.graphs import merge

pytestmark = pytest.mark.both_back_ends

QUICK = {"embedder": HashEmbedder(), "reranker": None}
OPEN = """
import sys
from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
memory = Hindsight(sys.argv[1], embedder=HashEmbedder(), reranker=None)
"""


def noted(state):
    return {"messages": [AIMessage("Noted")]}


def chat(client, *more, **options):
    builder = StateGraph(MessagesState).add_sequence([noted, *more]).add_edge(START, "noted")
    return builder.compile(HindsightSaver(client=client, **options))


def run(thread, user=None):
    return {"configurable": {"thread_id": thread, **({"user_id": user} if user else {})}}


def said(graph, thread):
    return [message.content for message in graph.get_state(run(thread)).values.get("messages", [])]


def on_disk(folder, *words):
    return [word for word in words if files_holding(folder, word)]


@pytest.mark.parametrize("in_memory", [False, True])
async def test_the_conformance_suite_passes(open_memory, folder, in_memory):
    """Journey 10."""

    @checkpointer_test(name="HindsightSaver")
    async def saver():
        with open_memory(":memory:" if in_memory else folder / uuid4().hex, **QUICK) as client:
            yield HindsightSaver(client=client)

    report = await validate(saver)
    assert [failure for result in report.results.values() for failure in result.failures] == []
    assert report.passed_all_base() and sum(x.tests_passed for x in report.results.values()) >= 58


@pytest.mark.parametrize("sync", [True, False])
def test_a_delta_channel_graph_resumes_after_a_restart(open_memory, sync):
    """Journey 10."""

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(merge, snapshot_frequency=5)]

    prompts = []

    def model(state):
        prompts.append(state["messages"][-1].text)
        return {"messages": [AIMessage(interrupt("May I?"))]}

    def call(given):
        with open_memory(**QUICK) as client:
            client.retain("alice", "My ferret is called Zibbet", document_id="fact")
            nodes = [recall_node(client=client, min_score=0), model, retain_node(client=client)]
            builder = StateGraph(State).add_sequence(nodes).add_edge(START, "recall")
            graph, config = builder.compile(HindsightSaver(client=client)), run("t", "alice")
            result = graph.invoke(given, config) if sync else asyncio.run(graph.ainvoke(given, config))
            assert "Zibbet" not in repr(list(graph.checkpointer.list(None)))
            return [message.content for message in result["messages"]]

    for turn in "12":
        call({"messages": [{"role": "user", "content": f"Ferret {turn}?", "id": turn}]})
        assert "Zibbet" in prompts[-1]
        messages = call(Command(resume=f"Yes {turn}"))
    assert messages == ["Ferret 1?", "Yes 1", "Ferret 2?", "Yes 2"]


async def test_two_users_at_once_own_their_threads_by_context_or_configurable(quick):
    """Journey 6."""
    graph = chat(quick)
    await asyncio.gather(
        graph.ainvoke({"messages": "Hi"}, run("a"), context={"user_id": "alice@example.com"}),
        graph.ainvoke({"messages": "Hi"}, run(7, "bob")),
    )
    graph.invoke({"messages": "Hi"}, run("b"), context={"user_id": "alice@example.com"}, durability="exit")
    assert (quick.threads.list("alice@example.com"), quick.threads.list("bob")) == (["a", "b"], ["7"])
    assert quick.threads.list("alice@example.com", offset=1, limit=1) == ["b"]


def test_a_thread_is_claimed_by_each_user_who_runs_it(quick):
    graph = chat(quick)
    for user in (None, "alice", "bob"):
        graph.invoke({"messages": "Hi"}, run("t", user))
    graph.get_state(run("t", "reader"))
    assert [quick.threads.list(bank) for bank in ("alice", "bob", "reader")] == [["t"], ["t"], []]
    assert quick.banks.delete("bob") and said(graph, "t") == quick.threads.list("alice") == []
    assert not quick.banks.delete("bob")


def test_the_savers_bank_comes_first_and_the_retain_nodes_last(quick):
    chat(quick, bank_id="team").invoke({"messages": "Hi"}, run("a", "alice"))
    graph = chat(quick, recall_node(client=quick, bank_id="faq"), retain_node(client=quick, bank_id="log"))
    graph.invoke({"messages": "Hi"}, run("b", "alice"))
    graph.invoke({"messages": "Hi"}, run("c"))
    assert [quick.threads.list(x) for x in ("team", "alice", "log", "faq")] == [["a"], ["b"], ["c"], []]


def test_deleting_a_bank_leaves_no_word_of_its_threads_and_spares_others(quick, folder):
    graph = chat(quick, retain_node(client=quick))
    graph.invoke({"messages": "My quokka " * 2000}, run("wombat", "alice"))
    graph.invoke({"messages": "My numbat"}, run("b", "bob"))
    assert on_disk(folder, "quokka", "wombat") == ["quokka", "wombat"]
    assert quick.banks.delete("alice") and not quick.flush()
    assert on_disk(folder, "quokka", "wombat", "numbat") == ["numbat"]
    assert said(graph, "wombat") == [] and said(graph, "b") == ["My numbat", "Noted"]


@pytest.mark.embedded_only
def test_deleted_threads_leave_no_copy_in_pages_that_were_rebalanced(quick, folder):
    saver, dice = HindsightSaver(client=quick), random.Random(1)
    words = [f"quokka{n:02}x" for n in range(60)]
    with quick.threads.connect() as connection:
        connection.execute("PRAGMA synchronous=OFF")
    for n in range(3000):
        word = dice.choice(words)
        config = {"configurable": {"thread_id": word, "checkpoint_ns": "", "checkpoint_id": str(n)}}
        saver.put_writes(config, [("text", word * dice.randrange(1, 60))], "task")
    for word in words[:40]:
        saver.delete_thread(word)
    assert not quick.flush()
    assert files_holding(folder, *words[:40]) == [] != files_holding(folder, *words[40:])


def test_a_process_without_langgraph_deletes_a_bank_that_has_only_threads(quick, folder):
    graph = chat(quick)
    graph.invoke({"messages": "My quokka"}, run("a", "alice"))
    code = "assert memory.banks.delete('alice'); memory.flush(); assert 'langgraph' not in sys.modules"
    subprocess.run([sys.executable, "-c", OPEN + code, folder], check=True)
    quick.flush()
    assert on_disk(folder, "quokka") == said(graph, "a") == []


def test_an_in_memory_store_deletes_threads_too(open_memory):
    graph = chat(client := open_memory(":memory:", **QUICK))
    graph.invoke({"messages": "Hi"}, run("a", "alice"))
    assert client.banks.delete("alice") and not client.flush() and said(graph, "a") == []


@pytest.mark.embedded_only
def test_the_file_is_made_at_first_use_private_and_closed_with_the_client(quick, folder):
    graph = chat(quick)
    assert not (quick.banks.delete("alice") or quick.threads.delete("a") or quick.threads.list("alice"))
    assert list(folder.glob("checkpoints*")) == []
    graph.invoke({"messages": "Hi"}, run("a"))
    if os.name == "posix":
        assert {file.stat().st_mode & 0o777 for file in folder.glob("checkpoints*")} == {0o600}
    quick.close()
    assert list(folder.glob("checkpoints*-wal")) == []
    with pytest.raises(StorageError, match="closed"):
        said(graph, "a")


@pytest.mark.embedded_only
def test_a_damaged_file_is_reported_and_left_alone(quick, folder):
    (file := folder / "checkpoints.sqlite3").write_text("damaged " * 100)
    with pytest.raises(StorageError, match=r"checkpoints\.sqlite3"):
        said(chat(quick), "a")
    assert file.read_text() == "damaged " * 100


def test_a_listing_left_half_way_blocks_nobody(quick):
    class State(TypedDict):
        n: Annotated[int, operator.add]

    saver = HindsightSaver(client=quick)
    graph = StateGraph(State).add_node("add", lambda _: {"n": 1}).add_edge(START, "add").compile(saver)
    graph.invoke({"n": 0}, run("a"))
    next(listing := saver.list(None))
    assert graph.invoke({"n": 0}, run("a")) == {"n": 2} and next(listing)


def test_a_write_that_fails_claims_nothing(quick):
    config = {"configurable": {"thread_id": "a", "checkpoint_ns": "", "user_id": "alice"}}
    unsaveable = {**empty_checkpoint(), "channel_values": {"x": object()}, "channel_versions": {"x": "1"}}
    with pytest.raises(TypeError):
        HindsightSaver(client=quick).put(config, unsaveable, {}, {"x": "1"})
    assert quick.threads.list("alice") == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_and_their_parent_lose_no_checkpoint(folder):
    code = """
import os
from langgraph.checkpoint.base import empty_checkpoint
from langgraph_hindsight import HindsightSaver
saver = HindsightSaver(client=memory, bank_id="alice")
def save(thread):
    for _ in range(15):
        saver.put({"configurable": {"thread_id": thread, "checkpoint_ns": ""}}, empty_checkpoint(), {}, {})
save("before")
for name in "ab":
    if not os.fork():
        save(name)
        os._exit(0)
save("after")
assert [os.wait()[1] for _ in "ab"] == [0, 0]
assert len(list(saver.list(None))) == 60 and memory.threads.list("alice") == ["a", "after", "b", "before"]
"""
    subprocess.run([sys.executable, "-c", OPEN + code, folder], check=True)
