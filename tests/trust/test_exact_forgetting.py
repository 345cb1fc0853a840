"""Everything that was asked for goes, and nothing else."""

import json
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from hindsight_core import InvalidInputError
from hindsight_core.maintenance.transfer.format import MemoryLine
from hindsight_core.storage.tables import jobs, migrations, schema, texts
from hindsight_core.testing import FixedClock, HashEmbedder
from tests.support.disk import files_holding
from tests.support.exports import exported

pytestmark = pytest.mark.both_back_ends

MODELS = {"embedder": HashEmbedder(), "reranker": None}
OTHERS = {"The hall seats ninety", "The band arrives by train", "The cake is lemon"}


def recalled(memory):
    found = memory.recall("b", "hall band cake flowers", types=["world"])
    return {x.text for x in found if x.source != "system_summary"}


def said(memory):
    return [x.text for x in memory.memories.list("b", types=["world"])]


class TestUnderASummary:
    @pytest.fixture
    def clock(self):
        return FixedClock("2025-03-10")

    @pytest.fixture
    def memory(self, open_memory, clock):
        memory = open_memory(clock=clock, **MODELS)
        flowers = {"timestamp": "2025-03-01", "expires_at": "2025-03-20", "document_id": "flowers"}
        memory.retain("b", "We buy flowers from Zibbet", **flowers)
        memory.retain_batch("b", [{"content": text, "timestamp": "2025-03-05"} for text in sorted(OTHERS)])
        memory.summarize("b", archive=True)
        assert recalled(memory) == set()
        return memory

    @pytest.mark.parametrize(
        "selector", [{"entity": "Zibbet"}, {"before": "2025-03-02"}, {"document_id": "flowers"}, None]
    )
    def test_one_goes_and_its_neighbours_come_back(self, memory, clock, folder, selector):
        if selector:
            memory.forget("b", **selector)
            assert recalled(memory) == OTHERS
        else:
            clock.advance(days=11)
        assert not memory.flush()
        assert (recalled(memory), files_holding(folder, "zibbet")) == (OTHERS, [])

    @pytest.mark.embedded_only
    def test_one_is_archived_and_stays_hidden_while_its_neighbours_come_back(self, memory):
        memory.forget("b", document_id="flowers", mode="archive")
        memory.flush()
        assert recalled(memory) == OTHERS
        assert "Zibbet" not in memory.recall("b", "flowers from Zibbet").to_prompt_string()

    @pytest.mark.embedded_only
    @pytest.mark.parametrize("mode", ["erase", "archive"])
    def test_the_summary_goes_and_all_come_back(self, memory, mode):
        [summary] = [x for x in memory.memories.list("b") if x.source == "system_summary"]
        memory.forget("b", memory_id=summary.id, mode=mode)
        assert recalled(memory) == {*OTHERS, "We buy flowers from Zibbet"}

    @pytest.mark.embedded_only
    def test_those_that_the_first_release_left_hidden_come_back(self, memory, open_memory, clock, folder):
        memory.forget("b", document_id="flowers", mode="archive")
        memory.flush()
        memory.summarize("b", archive=True)
        memory.close()
        with closing(sqlite3.connect(folder / "ledger.sqlite3")) as ledger:
            ledger.executescript(f"""
                DELETE FROM links WHERE memory IN (SELECT id FROM memories WHERE form = 'summary');
                DELETE FROM memories WHERE form = 'summary';
                {"".join(f"DROP TABLE {table.name};" for table in migrations.NEW_TABLES)}
                UPDATE store SET value = '1' WHERE key = 'format_version';
            """)
        memory = open_memory(clock=clock, **MODELS)
        assert not memory.flush()
        assert recalled(memory) == OTHERS


def test_a_name_goes_from_every_place_and_what_only_carried_it_stays(quick, folder):
    name = "José Zibbet"
    [corrected] = quick.retain("b", f"The van belongs to {name}").memory_ids
    quick.memories.update("b", corrected, text="The van belongs to the firm")
    quick.retain("b", "The lease ends in May", document_id="lease", metadata={"by": [name], name: 1})
    quick.retain("b", "The roof leaks", source=f"mail from {name}")
    quick.retain("b", "The rent is due", context=f"a call with {name}")
    for number, note in enumerate((name, f"Dear\n{name}")):
        call = {"id": f"c{number}", "function": {"name": "send", "arguments": json.dumps({"to": note})}}
        answer = {"role": "tool", "tool_call_id": call["id"], "content": json.dumps({"sent": note})}
        quick.retain("b", [{"role": "assistant", "content": "", "tool_calls": [call]}, answer])
    quick.mental_models.create("b", f"All about {name}", f"Who is {name}?")
    quick.directives.create("b", "tone", f"Be kind to {name}")
    quick.banks.update("b", reflect_mission=f"Help {name}")
    quick.transcripts.append("b", "s", [{"content": f"Hello {name}"}])
    quick.feedback("b", good=False, query="the rent", note=f"Ask {name} before paying")
    quick.flush()

    assert quick.memories.preview_forget("b", entity=name).blanked["memories"] >= 3
    quick.forget("b", entity=name)
    assert not quick.flush()
    assert b"zibbet" not in exported(quick, "b").lower()
    assert files_holding(folder, "zibbet", "josé", "jos\\u00e9") == []
    assert said(quick) == ["The van belongs to the firm", "The lease ends in May", "The roof leaks"]
    assert quick.mental_models.list("b")[0].name == "All about [erased]"


@pytest.mark.embedded_only
@pytest.mark.parametrize("name", ["Archive", "Name", "AI", "Text", "World"])
def test_a_name_that_is_also_one_of_our_own_words_breaks_no_record(quick, name):
    quick.banks.create("b", name="Shop", forget_requests="archive")
    quick.retain("b", "The shop opens at nine")
    quick.transcripts.append("b", "s", [{"type": "ai", "data": {"text": "Hello"}}])
    model = quick.mental_models.create("b", "Hours", "When does the shop open?")
    before = quick.banks.get("b").settings, quick.transcripts.get("b", "s"), model.based_on
    quick.forget("b", entity=name)
    model = quick.mental_models.get("b", model.id)
    assert (quick.banks.get("b").settings, quick.transcripts.get("b", "s"), model.based_on) == before


@pytest.mark.embedded_only
def test_every_column_that_can_hold_any_text_is_listed_once():
    """A new column must be put in one of the lists of `texts.py`, so that erasure and redaction reach it."""
    kinds = (texts.PLAIN, texts.IN_JSON, texts.DERIVED, texts.LABELS, texts.NO_WORDS)
    listed = [(table, column) for kind in kinds for table, columns in kind.items() for column in columns]
    columns = [column for table in schema.tables.sorted_tables for column in table.c]
    holding_text = [
        (column.table.name, column.name)
        for column in columns
        if isinstance(column.type, schema.AnyText)
        or (column.type.python_type is str and column.name not in texts.OUR_OWN)
    ]
    assert sorted(listed) == sorted(holding_text)


class TestPreview:
    def test_it_offers_a_persons_other_names_and_the_next_turn_and_changes_nothing(self, quick):
        chat = ["I met Ana Ruiz today", "She has asthma", "The bus was late"]
        quick.retain("b", [{"role": "user", "content": text} for text in chat], session_id="s")
        for text in ("Lunch with Ana is at noon", "Write to ana.ruiz@example.org", "I like bananas"):
            quick.retain("b", text)
        quick.flush()
        before = quick.memories.list("b")
        preview = quick.memories.preview_forget("b", entity="Ana Ruiz")
        assert {x.text: (x.reason, x.is_sure) for x in preview if x.type == "world"} == {
            "I met Ana Ruiz today": ("chosen", True),
            "She has asthma": ("follows a mention", False),
            "Lunch with Ana is at noon": ("another name", False),
            "Write to ana.ruiz@example.org": ("another name", False),
        }
        assert quick.memories.list("b") == before

    def test_what_it_is_sure_of_is_what_then_goes(self, quick):
        quick.retain("b", "I live in Tartu", document_id="home")
        quick.retain("b", "I like tea")
        quick.summarize("b")
        quick.flush()
        before = {x.id for x in quick.memories.list("b")}
        preview = quick.memories.preview_forget("b", document_id="home")
        quick.forget("b", document_id="home")
        assert {x.id for x in preview} == before - {x.id for x in quick.memories.list("b")}
        assert sorted(x.reason for x in preview) == ["chosen", "derived", "derived"]

    @pytest.mark.embedded_only
    def test_it_needs_a_selector_and_makes_no_bank(self, quick):
        with pytest.raises(InvalidInputError, match="say what to forget"):
            quick.memories.preview_forget("b")
        assert (quick.memories.preview_forget("b", entity="Ana"), quick.banks.list()) == ([], [])


def test_a_conversation_goes_with_its_transcript_and_another_stays(quick, folder):
    for session, pet in (("one", "quokka"), ("two", "wombat")):
        quick.retain("b", f"I keep a {pet}", session_id=session)
        quick.transcripts.append("b", session, [{"content": pet}])
    quick.flush()
    assert quick.forget("b", session_id="one", tags=["other"]) == 0
    assert quick.forget("b", session_id="one") == 1
    quick.flush()
    assert (said(quick), files_holding(folder, "quokka")) == (["I keep a wombat"], [])
    assert quick.transcripts.get("b", "two") == [{"content": "wombat"}]


def test_deleting_a_bank_says_which_items_are_left_and_how_to_delete_them(quick, caplog, folder):
    quick.retain("ann", "I like tea")
    quick.items.put(("memories", "ann"), "pet", {"note": "a quokka"})
    quick.banks.delete("ann")
    assert "('memories', 'ann')" in caplog.text
    assert "items.delete" in caplog.text
    for item in quick.items.search(("memories", "ann")):
        quick.items.delete(item.namespace, item.key)
    quick.flush()
    assert files_holding(folder, "quokka") == []


@pytest.mark.parametrize("while_closed", [False, True])
def test_jobs_run_after_the_machines_clock_is_set_back(open_memory, folder, monkeypatch, while_closed):
    memory, hours = open_memory(**MODELS), [0]
    machine = SimpleNamespace(time=lambda: time.time() + 3600 * hours[0], monotonic=time.monotonic)
    monkeypatch.setattr(jobs, "time", machine)
    memory.retain("b", "I keep a quokka", document_id="pet")
    memory.flush()
    with monkeypatch.context() as busy:
        busy.setattr(jobs.JobQueue, "_first_due", lambda *_, **__: None)
        memory.retain("b", "I live in Tartu")
        memory.forget("b", document_id="pet")
        if while_closed:
            memory.close()
        hours[0] = -1
    memory = open_memory(**MODELS) if while_closed else memory
    assert not memory.flush(30)
    assert [x.text for x in memory.memories.list("b", types=["observation"])] == ["I live in Tartu"]
    assert files_holding(folder, "quokka") == []


def test_a_name_in_a_tools_arguments_goes_whatever_its_key(quick):
    call = {"id": "c1", "args": {"id": "Maria Lopez", "status": "waiting for Maria Lopez"}}
    quick.transcripts.append("b", "s", [{"type": "ai", "data": {"tool_calls": [call]}}])
    quick.forget("b", entity="Maria Lopez")
    assert "Lopez" not in json.dumps(quick.transcripts.get("b", "s"))


def test_an_export_has_every_field_of_a_memory_that_holds_a_users_words():
    listed = {*texts.PLAIN["memories"], *texts.IN_JSON["memories"], *texts.LABELS["memories"]}
    renamed = {"lead": "text_before", "names": "entities"}
    assert {renamed.get(name, name) for name in listed} <= MemoryLine.model_fields.keys()
