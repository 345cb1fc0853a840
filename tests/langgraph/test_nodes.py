import asyncio
import operator
import pickle
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import BaseModel

from hindsight_core import InvalidInputError
from langgraph_hindsight import recall_node, retain_node
from tests.langchain.chat_models import count_recalls

FACT, QUESTION = "My ferret is called Zibbet", "What is my ferret called?"


@dataclass
class Data:
    messages: Annotated[list, add_messages]


class Model(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


class WithKey(MessagesState):
    memories: Annotated[str, UntrackedValue]


def chat(client, schema=MessagesState, model=None, saver=None, **options):
    prompts = []

    def answer(state):
        messages = state["messages"] if isinstance(state, dict) else state.messages
        prompts.append("\n".join(message.text for message in messages))
        return {"messages": [AIMessage("Noted")]}

    recall = recall_node(client=client, min_score=0, on_error="raise", **options)
    retain = retain_node(client=client, on_error="raise")
    builder = StateGraph(schema).add_sequence(
        [("recall", recall), ("model", model or answer), ("retain", retain)]
    )
    return builder.add_edge(START, "recall").compile(checkpointer=saver), prompts


def run(user="alice", thread="t"):
    return {"configurable": {"user_id": user, "thread_id": thread}}


def ask(text=QUESTION):
    return {"messages": [HumanMessage(text)]}


def texts(client, bank="alice"):
    return sorted(memory.text for memory in client.memories.list(bank))


def saved(saver):
    return repr((saver.storage, saver.writes, saver.blobs))


@pytest.fixture
def known(quick):
    quick.retain("alice", FACT)
    return quick


@pytest.mark.parametrize("schema", [MessagesState, Data, Model, Appending])
@pytest.mark.parametrize("sync", [True, False])
def test_the_model_reads_memories_that_no_checkpoint_or_bank_gets(known, schema, sync):
    graph, prompts = chat(known, schema, saver=(saver := InMemorySaver()))
    result = graph.invoke(ask(), run()) if sync else asyncio.run(graph.ainvoke(ask(), run()))
    assert FACT in prompts[0] and prompts[0].endswith(QUESTION)
    assert [(type(x), x.content) for x in result["messages"]] == [
        (HumanMessage, QUESTION),
        (AIMessage, "Noted"),
    ]
    assert QUESTION in saved(saver) and "Zibbet" not in saved(saver) and "arrier" not in saved(saver)
    assert texts(known) == sorted([FACT, QUESTION, "Noted"])


def test_memories_are_in_no_message_stream_or_pickle_or_dump(known):
    graph, prompts = chat(known)
    assert [x.content for x, _ in graph.stream(ask(), run(), stream_mode="messages")] == ["Noted"]
    assert FACT in prompts[0]
    (message,) = recall_node(client=known, min_score=0).invoke(ask(), run())["messages"]
    assert FACT in message.content and FACT in message.model_copy(deep=True).text
    assert b"Zibbet" not in pickle.dumps(message)
    assert "Zibbet" not in Model(messages=[message]).model_dump_json()


def test_a_subgraph_reads_memories_and_saves_none(known):
    seen = []
    inner = StateGraph(MessagesState).add_edge(START, "answer")
    inner.add_node(
        "answer", lambda state: seen.append(state["messages"][-1].text) or {"messages": AIMessage("Hi")}
    )
    graph, _ = chat(known, model=inner.compile(), saver=(saver := InMemorySaver()))
    graph.invoke(ask(), run())
    assert FACT in seen[0] and "Zibbet" not in saved(saver)


def test_an_output_key_gets_the_memories_and_must_be_declared_untracked(known):
    class Tracked(MessagesState):
        memories: str

    seen, saver = [], InMemorySaver()
    graph, _ = chat(known, WithKey, seen.append, saver, output_key="memories")
    graph.invoke(ask(), run())
    assert FACT in seen[0]["memories"] and seen[0]["messages"][0].content == QUESTION
    assert "Zibbet" not in saved(saver)
    for schema in (MessagesState, Tracked):
        with pytest.raises(InvalidInputError, match="UntrackedValue"):
            chat(known, schema, saver=InMemorySaver(), output_key="memories")[0].invoke(ask(), run())


async def test_two_users_at_once_are_isolated(quick):
    """Journey 6."""
    graph, prompts = chat(quick)
    await asyncio.gather(
        graph.ainvoke(ask(FACT), context={"user_id": "alice@example.com"}),
        graph.ainvoke(ask("My ferret bites"), run("bob")),
    )
    await graph.ainvoke(ask(), run("bob"))
    assert "bites" in prompts[-1] and "Zibbet" not in prompts[-1]
    assert texts(quick, "alice@example.com") == [FACT, "Noted"]


def test_a_resume_needs_the_id_retains_once_and_reports_lost_memories(known, caplog):
    """Journeys 6 and 7."""
    graph, _ = chat(known, model=lambda _: {"messages": AIMessage(interrupt("?"))}, saver=InMemorySaver())
    thread = {"configurable": {"thread_id": "t"}}
    graph.invoke(ask(), thread, context={"user_id": "alice"})
    with pytest.raises(InvalidInputError, match="user_id"):
        graph.invoke(Command(resume="Yes"), thread)
    graph.invoke(None, run())
    assert texts(known) == sorted([FACT, QUESTION, "Yes"])
    assert "no recalled memories" in caplog.text


def test_a_retry_and_a_replay_leave_one_copy(quick):
    """Journey 7."""
    retain, attempts = retain_node(client=quick), []

    def flaky(state, config):
        attempts.append(retain.invoke(state, config))
        if len(attempts) == 1:
            raise ConnectionError

    builder = StateGraph(MessagesState).add_node("model", lambda _: {"messages": AIMessage("Noted")})
    builder.add_node("retain", flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    graph = builder.add_edge(START, "model").add_edge("model", "retain").compile(InMemorySaver())
    graph.invoke({"messages": [{"role": "user", "content": FACT}]}, run())
    for snapshot in list(graph.get_state_history(run())):
        graph.invoke(None, {"configurable": {**snapshot.config["configurable"], "user_id": "alice"}})
    assert texts(quick) == [FACT, "Noted"]


def test_resent_history_leaves_one_copy_and_a_real_repeat_two(quick):
    """Journey 7."""
    graph, _ = chat(quick)
    history = []
    for text in (FACT, "Thanks", "Thanks"):
        history.append({"role": "user", "content": text})
        graph.invoke({"messages": history}, run())
        history.append({"role": "assistant", "content": "Noted"})
    assert texts(quick) == [FACT, "Noted", "Noted", "Noted", "Thanks", "Thanks"]


def test_a_tool_loop_recalls_once_and_retains_the_call_with_its_result(known, monkeypatch):
    recalls, seen = count_recalls(known, monkeypatch), []

    def model(state):
        seen.append(state["messages"][0].text)
        calls = [{"id": "1", "name": "vet", "args": {"day": 3}}] if len(seen) == 1 else []
        return {"messages": AIMessage("" if calls else "Done", tool_calls=calls)}

    builder = StateGraph(MessagesState).add_edge(START, "recall")
    builder.add_sequence([recall_node(client=known, min_score=0), model, retain_node(client=known)])
    builder.add_node("tools", lambda _: {"messages": ToolMessage("booked", tool_call_id="1")})
    builder.add_conditional_edges("retain", lambda _: "tools" if len(seen) == 1 else "__end__")
    builder.add_edge("tools", "recall").compile().invoke(ask(), run())
    assert len(recalls) == 1 and [text.count(FACT) for text in seen] == [1, 1]
    assert texts(known) == ["Done", 'I called vet({"day": 3}). Result: booked', FACT, QUESTION]


def test_what_the_prompt_shows_is_not_recalled_until_it_is_far_back(quick):
    graph, prompts = chat(quick, saver=InMemorySaver())
    for text in (FACT, QUESTION):
        graph.invoke(ask(text), run())
    assert prompts[-1].count(FACT) == 1
    graph.update_state(run(), {"messages": [AIMessage(f"Line {n}") for n in range(20)]})
    graph.invoke(ask(), run())
    assert prompts[-1].count(FACT) == 2
