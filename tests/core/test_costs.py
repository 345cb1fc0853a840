"""An operation costs about the same in a bank ten times the size, counted in steps of SQLite's machine."""

import asyncio
import random
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from hindsight_core.observations import extending, pipeline
from hindsight_core.storage.sqlite import connections
from hindsight_core.storage.tables import expiries
from hindsight_core.testing import HashEmbedder
from langchain_hindsight import HindsightMemory
from tests.server.served import BANKS, served

SIZES, RUNS = (30, 300), 3
START = datetime(2026, 3, 1, tzinfo=UTC)
SAID_AGAIN = "I live in Ghent."


class Steps:
    def __init__(self):
        self._ticks = count()

    def watch(self, connection):
        connection.set_progress_handler(lambda: next(self._ticks) < 0, 1)
        return connection

    def of(self, operation):
        """The least of a few runs, since the worker's polling adds steps to some."""
        taken = []
        for _ in range(RUNS):
            before = next(self._ticks)
            operation()
            taken.append(next(self._ticks) - before)
        return min(taken)


@pytest.fixture
def assert_flat(monkeypatch):
    """Takes a function that makes a bank of a given size and returns the operation to be counted."""
    steps, connect = Steps(), connections._open
    monkeypatch.setattr(connections, "_open", lambda *given: steps.watch(connect(*given)))

    def check(prepare):
        small, large = (steps.of(prepare(size)) for size in SIZES)
        assert 20 < large <= 1.5 * small

    return check


@pytest.fixture
def bank_of(open_memory, tmp_path):
    """A store of its own for each size. The one before is closed, so that only one worker runs."""
    opened = []

    def make(items, clock=None, **settings):
        for memory in opened:
            memory.close()
        folder = tmp_path / str(len(opened))
        opened.append(memory := open_memory(folder, embedder=HashEmbedder(16), reranker=None, clock=clock))
        memory.banks.create("b", **settings)
        memory.retain_batch("b", items)
        memory.flush()
        return memory

    return make


def notes(size, **shared):
    return [{"content": f"Crate {n} went to dock {n % 7}", **shared} for n in range(size)]


def chat(size):
    return [{"role": ("user", "assistant")[n % 2], "content": f"Crate {n}?"} for n in range(size)]


def flushed(memory, operation):
    return lambda: (operation(), memory.flush())


def test_retaining_a_note(assert_flat, bank_of):
    def prepare(size):
        memory, numbers = bank_of(notes(size)), count()
        return flushed(memory, lambda: memory.retain("b", f"Pallet {next(numbers)} is wet"))

    assert_flat(prepare)


def test_one_memory_expiring(assert_flat, bank_of, monkeypatch):
    monkeypatch.setattr(expiries, "_ONE_IN", 4)

    def prepare(size):
        now = [START]
        brief = [{"content": f"Code {n}", "expires_at": START + timedelta(days=n + 1)} for n in range(RUNS)]
        memory = bank_of(notes(size) + brief, clock=lambda: now[-1])
        memory.recall("b", "crate")

        def expire_one():
            now.append(now[-1] + timedelta(days=1, seconds=1))
            memory.flush()
            with memory._ingest.read("b") as reader:
                assert len(reader.entries(brief_ids)) == RUNS + 1 - len(now)

        brief_ids = [found.id for found in memory.memories.list("b", offset=size, limit=RUNS)]
        return expire_one

    assert_flat(prepare)


def test_flushing_with_nothing_to_do_when_summaries_are_timed(assert_flat, bank_of):
    assert_flat(lambda size: bank_of(notes(size), summarize_hours=24).flush)


def test_appending_with_a_key_that_is_scoped_to_a_tag(assert_flat, tmp_path):
    def prepare(size):
        servers.close()
        (folder := tmp_path / str(size)).mkdir()
        server, numbers = servers.enter_context(served(folder)), count()
        server.memory.retain("b", chat(size), document_id="chat", tags=["user:ida"])
        server.memory.flush()

        def append():
            item = {"content": f"Pallet {next(numbers)}", "document_id": "chat", "update_mode": "append"}
            server.ask("ida", "POST", f"{BANKS}/b/memories", {"items": [item]}).raise_for_status()

        return flushed(server.memory, append)

    with ExitStack() as servers:
        assert_flat(prepare)


def test_a_chain_memory_that_is_made_for_each_request(assert_flat, bank_of):
    def prepare(size):
        memory, numbers = bank_of([]), count()
        HindsightMemory(client=memory, bank_id="b")._binding.remember("b", chat(size), session_id="s")
        memory.flush()

        def request():
            chain_memory = HindsightMemory(client=memory, bank_id="b", session_id="s", types=["observation"])
            assert "Human:" in chain_memory.load_memory_variables({"input": "Any pallets?"})["history"]
            chain_memory.save_context({"input": f"Pallet {next(numbers)}?"}, {"output": "Wet."})

        return flushed(memory, request)

    assert_flat(prepare)


def test_forgetting_one_memory_of_a_conversation(assert_flat, bank_of):
    """The call alone. Clearing the files, which follows in the background, does read the bank."""

    def prepare(size):
        memory = bank_of([{"content": chat(size), "document_id": "chat", "session_id": "s"}])
        ids = [found.id for found in memory.memories.list("b", offset=size // 2, limit=RUNS)]
        memory._runtime.worker.stop()
        return lambda: memory.forget("b", memory_id=ids.pop())

    assert_flat(prepare)


def repeats(size, text):
    times = (START + timedelta(minutes=n) for n in range(size))
    return [{"content": text, "role": "user", "timestamp": at, "session_id": str(at)} for at in times]


@pytest.mark.parametrize("text", [SAID_AGAIN, "The kettle boiled over again."])
def test_saying_what_was_said_many_times(assert_flat, bank_of, text):
    def prepare(size):
        memory = bank_of(repeats(size, text))
        return flushed(memory, lambda: memory.retain("b", text, role="user", session_id="now"))

    assert_flat(prepare)


@pytest.mark.parametrize("text", [SAID_AGAIN, "Is the kettle on?"])
def test_finding_what_was_said_many_times(assert_flat, bank_of, text):
    """A recall that has room for more looks past the repeats, and so reads more of them."""

    def prepare(size):
        memory = bank_of(repeats(size, text))
        assert len(memory.recall("b", text)) == 1
        return lambda: memory.recall("b", text, limit=1)

    assert_flat(prepare)


@pytest.mark.parametrize("seed", range(3))
def test_adding_to_beliefs_gives_what_replaying_them_gives(quick, monkeypatch, seed):
    chance, taken = random.Random(seed), []
    texts = [SAID_AGAIN] * 6 + ["I like tea."] * 3 + ["I like figs.", "I live in Oslo.", "I don't like tea."]
    batches = [repeats(20, SAID_AGAIN) + repeats(20, "I like tea.")]
    for day in range(1, 15):
        said = START + timedelta(days=chance.choice([day] * 9 + [0]), hours=1)
        shared = {"role": "user", "timestamp": said, "trust": chance.choice(["user"] * 5 + ["web"])}
        batches.append([{"content": text, **shared} for text in chance.sample(texts, chance.randint(1, 2))])

    def short_cut(*given):
        taken.append(extending.extended(*given))
        return taken[-1]

    def outcome(bank_id, way):
        monkeypatch.setattr(pipeline, "extended", way)
        for batch in batches:
            quick.retain_batch(bank_id, batch)
            quick.flush()
        assert quick.banks.health(bank_id).ok
        held = quick.memories.list(bank_id)
        place = {found.id: at for at, found in enumerate(x for x in held if x.type == "world")}
        unlike = {"id", "bank_id", "document_id", "superseded_by", "evidence"}
        return sorted(f"{x.model_dump(exclude=unlike)} {[place[one.id] for one in x.evidence]}" for x in held)

    assert outcome("added", short_cut) == outcome("replayed", lambda *_: None)
    assert any(taken)


def test_summarizing_every_few_with_a_tag_for_each_ticket(assert_flat, bank_of):
    def prepare(size):
        tickets = [note | {"tags": [f"ticket:{n}"]} for n, note in enumerate(notes(size))]
        memory, numbers = bank_of(tickets, summarize_every=2), count()

        def complete_a_ticket():
            tags = [f"ticket:{next(numbers)}"]
            memory.retain("b", f"It came back, says {tags[0]}", tags=tags)
            memory.flush()
            summarised.append(memory)

        return complete_a_ticket

    summarised = []
    assert_flat(prepare)
    assert sum(found.source == "system_summary" for found in summarised[-1].memories.list("b")) == RUNS


async def test_a_recall_does_not_wait_behind_retains_that_wait_for_the_lock(quick, folder):
    quick.retain("b", "Orla keeps bees")
    quick.flush()
    with closing(sqlite3.connect(folder / "ledger.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = [asyncio.create_task(quick.aretain("b", f"Hive {n}")) for n in range(16)]
        await asyncio.sleep(0)
        found = await asyncio.wait_for(quick.arecall("b", "bees"), 30)
        assert found[0].text == "Orla keeps bees" and not any(task.done() for task in waiting)
    await asyncio.gather(*waiting)
