"""A store and an export in format 1, which every later release must open whole.

`python -m tests.promises.format_1` made the files in `format_1_files/`. They stand for what users have on
their disks, so they are never made again: a new format gets files of its own beside them.
"""

import json
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Annotated, TypedDict
from unittest import mock

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, interrupt

from hindsight_core import Hindsight
from hindsight_core.storage.tables.migrations import FORMAT_VERSION
from hindsight_core.testing import FixedClock, HashEmbedder, ScriptedLLM
from langgraph_hindsight import HindsightSaver, HindsightStore
from tests.support.extractor import ScriptedExtractor

FILES = Path(__file__).with_name("format_1_files")
STORE, EXPORT, EXPECTED = FILES / "store.zip", FILES / "alice.jsonl", FILES / "expected.json"
MODELS = {"embedder": HashEmbedder(), "reranker": None}
THREAD = {"configurable": {"thread_id": "trip", "user_id": "alice"}}
ODD = "nul \0 half \ud83d 记忆"
# Holds a passage that the LLM has yet to read.
UNFINISHED, UNREAD = "../unfinished 记忆", "Yesterday the ferry left late"

BARKING = "Zibbet barks at Bob because he carries the post"
FACTS = {
    BARKING: [
        {"text": "Bob carries the post", "quote": "he carries the post"},
        {
            "text": "Zibbet barks at Bob",
            "quote": "Zibbet barks at Bob",
            "because": "he carries the post",
            "entities": ["Zibbet", "Bob"],
            "relations": [{"subject": "Zibbet", "predicate": "barks at", "object": "Bob"}],
        },
    ],
    "I booked the night train for Alice": [{"text": "The assistant booked the night train for Alice"}],
    UNREAD: ["The ferry left late"],
}


class State(TypedDict):
    messages: Annotated[list, add_messages]
    photo: bytes


def graph_on(memory):
    """Asks for approval before each answer, so that a thread can be left in mid-run."""

    def answer(state):
        return {"messages": [AIMessage(interrupt("May I?"))], "photo": b"\x00\xff"}

    builder = StateGraph(State).add_node("answer", answer).add_edge(START, "answer")
    return builder.compile(HindsightSaver(client=memory))


def _plain(value):
    def encode(x):
        return dict(x) if hasattr(x, "model_dump") else x.isoformat()

    return json.loads(json.dumps(value, default=encode))


def bank_content(memory, bank):
    """All that a caller can see of a bank, but for its operations, which are kept only for a week."""
    memories, models = memory.memories.list(bank), memory.mental_models.list(bank)
    entities = memory.entities.list(bank)
    content = {
        "settings": memory.banks.get(bank).settings,
        "memories": memories,
        "histories": [memory.memories.history(bank, x.id) for x in memories],
        "documents": memory.documents.list(bank),
        "entities": entities,
        "neighbors": [memory.entities.neighbors(bank, x.id) for x in entities],
        "mental_models": models,
        "pages": [memory.mental_models.history(bank, x.id) for x in models],
        "directives": memory.directives.list(bank),
        "transcript": memory.transcripts.get(bank, "chat"),
        "items": [x for x in memory.items.search() if x.bank_id == bank],
    }
    return _plain(content)


def store_content(memory):
    checkpoints = [
        {
            "id": state.config["configurable"]["checkpoint_id"],
            "messages": [[x.type, x.content] for x in state.values.get("messages", ())],
            "photo": state.values.get("photo", b"").hex(),
            "next": state.next,
        }
        for state in graph_on(memory).get_state_history(THREAD)
    ]
    banks = memory.banks.list()
    content = {
        "banks": banks,
        "stats": [memory.banks.stats(bank.id) for bank in banks],
        "contents": {bank.id: bank_content(memory, bank.id) for bank in banks},
        "threads": memory.threads.list("alice"),
        "checkpoints": checkpoints,
    }
    return _plain(content)


def _answer(messages, schema):
    if "moved to?" in messages[-1]["content"]:
        evidence = ["I moved to Ghent last week"]
        return {"evidence": evidence, "known": True, "answer": "Alice has changed countries."}
    moved = "Ghent" in messages[-1]["content"]
    quote, town = ("I moved to Ghent last week", "Ghent") if moved else ("I live in Tartu", "Tartu")
    return {"evidence": [quote], "known": True, "answer": f"Alice lives in {town}."}


def _verdict(new, other):
    if "Ghent" in new and "Tartu" in other:
        return "conflicts"
    return "repeats" if "vegetarian" in new and "vegetarian" in other else None


def _fill(memory, clock):
    def said(text, **more):
        clock.advance(hours=1)
        result = memory.retain("alice", text, **{"speaker": "Alice", "session_id": "chat"} | more)
        memory.flush()
        return result.memory_ids[0]

    memory.banks.update_defaults(reflect_mission="Be brief")
    memory.banks.update("alice", review_tags=["held"], disposition={"empathy": 5})
    said("I live in Tartu", timestamp="2024-01-05T10:00+02:00", document_id="home")
    home = memory.mental_models.create("alice", "Home", "Where does Alice live?", id="home", pinned=True)
    memory.flush()
    said("I moved to Ghent last week", metadata={"floor": [2, None]}, source="phone")
    memory.mental_models.refresh("alice", home.id)
    assert memory.reflect("alice", "Where has Alice moved to?", save=True).trace.saved_id
    said("I am vegetarian")
    said("I am a vegetarian", session_id="dinner")
    said(BARKING, tags=["pets"], context="a walk", importance=0.9)
    said([{"role": "assistant", "content": "I booked the night train for Alice", "id": "m1"}], speaker=None)
    said(f"The locker code is odd. {ODD}", agent_id="concierge", visibility="private", document_id=ODD)
    said("Unchecked news", tags=["held"], trust="web")
    memory.memories.update("alice", said("Robert is 41"), text="Robert is 42")
    memory.forget("alice", memory_id=said("Old news"), mode="archive")
    memory.forget("alice", memory_id=said("Dull weather"), mode="demote")
    memory.forget("alice", memory_id=said("An erased remark about quinces"))
    memory.entities.merge("alice", "Robert", "Bob")
    memory.directives.create("alice", "Units", "Use kilometres.", priority=2)
    memory.directives.create("alice", "Tone", "Be formal.", tags=["work"], is_active=False)
    memory.transcripts.append("alice", "chat", [{"role": "user", "content": ODD}, {"content": ["a part"]}])

    store = HindsightStore(client=memory)
    store.put(("alice",), "drink", {"text": "Green tea, no sugar", "odd": ODD})
    store.put(("alice",), "counter", {"n": 1}, index=False)
    store.put(("notes", "bob"), "bike", {"text": "The bike is in the shed"})
    graph = graph_on(memory)
    graph.invoke({"messages": [HumanMessage("Book a train")]}, THREAD)
    graph.invoke(Command(resume="Booked"), THREAD)
    graph.invoke({"messages": [HumanMessage("And a hotel")]}, THREAD)
    memory.flush()
    memory.mental_models.refresh("alice", home.id)
    memory._runtime.worker.stop()
    memory.retain(UNFINISHED, UNREAD)


def make(files=FILES, version=1, fill=_fill):
    if (files / STORE.name).exists() or version != FORMAT_VERSION:
        sys.exit(f"{files.name} is what a release wrote, and must not be made again.")
    clock = FixedClock("2025-06-11T09:00+02:00")
    llm = ScriptedExtractor(FACTS, _verdict, otherwise=ScriptedLLM(_answer))
    # Jobs go by the system's time. Set back, it leaves none that is due only in some machine's future.
    now, ahead = time.time, time.time() - clock().timestamp()
    with tempfile.TemporaryDirectory() as folder, mock.patch("time.time", lambda: now() - ahead):
        with Hindsight(folder, llm=llm, database_url=False, clock=clock, **MODELS) as memory:
            fill(memory, clock)
        with Hindsight(folder, llm=False, database_url=False, clock=clock, **MODELS) as memory:
            memory.flush()
            files.mkdir(exist_ok=True)
            memory.banks.export("alice", files / EXPORT.name)
            content = json.dumps(store_content(memory), indent=1)
            (files / EXPECTED.name).write_text(content + "\n", encoding="utf-8")
        with zipfile.ZipFile(files / STORE.name, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path(folder).glob("*.sqlite3")):
                archive.write(file, file.name)


if __name__ == "__main__":
    make()
