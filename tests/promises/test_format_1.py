"""What release 0.1 stored opens whole. If one of these fails, mend the code or add a migration."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from langgraph.types import Command

from hindsight_core.cli.app import main
from hindsight_core.testing import FixedClock
from langgraph_hindsight import HindsightStore
from tests.promises import format_1
from tests.promises.format_1 import MODELS, THREAD, UNFINISHED, bank_content, graph_on, store_content
from tests.support.extractor import ScriptedExtractor


@pytest.fixture
def expected():
    return json.loads(format_1.EXPECTED.read_text(encoding="utf-8"))


@pytest.fixture
def old_folder(folder):
    with zipfile.ZipFile(format_1.STORE) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def old(old_folder, open_memory):
    return open_memory(**MODELS)


def known_part(found, expected):
    """Leaves out the fields that later releases have added to records and settings."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: known_part(value, expected[key]) for key, value in found.items() if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [known_part(*pair) for pair in zip(found, expected, strict=True)]
    return found


def assert_holds(found, expected):
    assert known_part(found, expected) == expected


def assert_recalls(memory):
    def texts(query, **options):
        return [x.text for x in memory.recall("alice", query, **options)]

    assert any("Ghent" in text for text in texts("Where does Alice live?", limit=3))
    assert "Zibbet barks" in texts("Who does Zibbet bark at?")[0]
    assert not any("Ghent" in text for text in texts("Where does Alice live?", as_of="2024-06-01"))
    assert "locker" in texts("locker code", agent_id="concierge")[0]
    assert not any("locker" in text or "news" in text for text in texts("locker code news"))
    assert HindsightStore(client=memory).search(("alice",), query="green tea")[0].key == "drink"


def assert_takes_writes(memory):
    assert memory.retain("alice", "I moved to Porto", speaker="Alice").memory_ids
    replayed = [{"role": "assistant", "content": "Said again", "id": "m1"}]
    (booking,) = {x.document_id for x in memory.memories.list("alice") if x.text.startswith("I booked")}
    assert not memory.retain("alice", replayed, document_id=booking, update_mode="append").operation_id
    memory.flush()
    beliefs = memory.memories.list("alice", types=["observation"])
    assert [x.status for x in beliefs if "Porto" in x.text] == ["current"]
    assert "superseded" in [x.status for x in beliefs if "Ghent" in x.text]
    assert memory.forget("alice", document_id="home")
    assert not any("Tartu" in x.text for x in memory.memories.list("alice"))
    assert not any("Tartu" in x.content for x in memory.mental_models.history("alice", "home"))
    assert memory.banks.health("alice").ok


def assert_resumes(memory):
    state = graph_on(memory).invoke(Command(resume="Done"), THREAD)
    assert [x.content for x in state["messages"]] == ["Book a train", "Booked", "And a hotel", "Done"]
    assert memory.banks.delete("alice")
    assert list(graph_on(memory).get_state_history(THREAD)) == []


def test_the_files_hold_something_of_every_kind(expected):
    alice = expected["contents"]["alice"]
    assert all(alice.values()) and expected["checkpoints"] and expected["threads"]
    kinds = {(x["type"], x["status"]) for x in alice["memories"] if x["evidence"]}
    assert kinds >= {(x, "current") for x in ("world", "experience", "observation")}
    assert ("observation", "superseded") in kinds
    assert {x["status"] for x in alice["memories"]} == {"current", "superseded", "archived", "pending"}
    assert [x["generated"] for x in alice["pages"][0]] == [True, True, False]


@pytest.mark.parametrize("clock", [None, FixedClock("2125-01-01")], ids=["today", "in a century"])
def test_the_store_opens_whole(old_folder, open_memory, expected, clock):
    memory = open_memory(clock=clock, **MODELS)
    memory.flush()
    assert_holds(store_content(memory), expected)
    assert all(memory.banks.health(bank.id).ok for bank in memory.banks.list())
    assert_recalls(memory)


def test_the_store_takes_new_writes(old):
    assert_takes_writes(old)
    assert old.banks.create("new").settings["reflect_mission"] == "Be brief"


def test_the_interrupted_graph_resumes(old):
    assert_resumes(old)


def test_unfinished_work_is_taken_up(old_folder, open_memory):
    memory = open_memory(llm=ScriptedExtractor(format_1.FACTS), **MODELS)
    assert not memory.flush()
    assert "The ferry left late" in [x.text for x in memory.memories.list(UNFINISHED)]


@pytest.mark.both_back_ends
def test_the_export_imports_whole(quick, expected):
    assert quick.banks.import_(format_1.EXPORT).id == "alice"
    assert_holds(bank_content(quick, "alice"), expected["contents"]["alice"])
    assert_recalls(quick)
    assert_takes_writes(quick)


def test_the_store_migrates_to_postgresql(old_folder, new_urls, open_memory, expected):
    urls = new_urls()
    flags = ["--database-url", urls["database_url"], "--chroma-url", urls["chroma_url"]]
    assert main(["migrate", "--path", str(old_folder), *flags]) == 0
    with open_memory(**MODELS, **urls) as memory:
        memory.flush()
        assert_holds(store_content(memory), expected)
        assert_recalls(memory)
        assert_takes_writes(memory)
        assert_resumes(memory)


def columns_in(folder):
    """By name and not by place, since a migration can add a column only at the end."""
    query = """
        SELECT t.name, c.name, c.type, c."notnull", c.pk FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
    """
    found = set()
    for file in folder.glob("*.sqlite3"):
        with closing(sqlite3.connect(file)) as connection:
            found |= {(file.name, *row) for row in connection.execute(query)}
    # LangGraph makes and migrates its own tables, which differ between its versions.
    return {row for row in found if row[0] != "checkpoints.sqlite3" or row[1].startswith("hindsight_")}


def test_a_change_to_the_tables_comes_with_a_migration(old_folder, open_memory, tmp_path):
    for path in (old_folder, tmp_path / "new"):
        with open_memory(path, **MODELS) as memory:
            memory.retain("bob", "Plums")
            graph_on(memory).invoke({"messages": []}, {"configurable": {"thread_id": "t", "user_id": "bob"}})
    assert columns_in(old_folder) == columns_in(tmp_path / "new") != set()


def test_the_files_are_not_made_again():
    with pytest.raises(SystemExit, match="must not be made again"):
        format_1.make()
