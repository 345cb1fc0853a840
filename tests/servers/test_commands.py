"""The command line on the servers: `migrate`, `worker` and `doctor`."""

import json
import os
import subprocess
import sys
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from hindsight_core.cli.app import main
from langgraph_hindsight import HindsightSaver
from tests.support.exports import exported
from tests.support.graphs import merge
from tests.support.servers import run_sql

ODD = "nul \x00, half \ud83d, 中文"
THREAD = {"configurable": {"thread_id": "t", "user_id": "alice"}}


class State(TypedDict):
    messages: Annotated[list, DeltaChannel(merge, snapshot_frequency=3)]
    photo: bytes
    note: str


def graph_on(memory):
    def model(state):
        return {"messages": [AIMessage(interrupt("May I?"))], "photo": b"\x00\xff", "note": "plain"}

    builder = StateGraph(State).add_node(model).add_edge(START, "model")
    return builder.compile(HindsightSaver(client=memory))


@pytest.fixture
def old(quick):
    quick.banks.update_defaults(reflect_mission="Be brief")
    for bank in ("alice", ODD):
        quick.retain(bank, "I live in Tartu", speaker="Alice", timestamp="2024-01-01")
        quick.retain(bank, f"I moved to Ghent. {ODD}", speaker="Alice", document_id=ODD)
        quick.flush()
        quick.mental_models.create(bank, "Home", "Where does Alice live?")
        quick.directives.create(bank, "Units", "Use kilometres.")
        quick.transcripts.append(bank, "s", [{"content": ODD}])
    quick.items.put(("alice", "Zoo"), "k", {"text": "I drink tea"})
    graph = graph_on(quick)
    for turn in "123":
        graph.invoke({"messages": [HumanMessage(f"Ferret {turn}?", id=turn)]}, THREAD)
        if turn != "3":
            graph.invoke(Command(resume=f"Yes {turn}"), THREAD)
    quick.flush()
    return quick


@pytest.fixture
def migrate(urls, folder, capsys):
    def run(**changed):
        flags = [x for name, url in (urls | changed).items() for x in (f"--{name.replace('_', '-')}", url)]
        return main(["migrate", "--path", str(folder), "--json", *flags]), *capsys.readouterr()

    return run


def test_a_store_moves_whole_and_goes_on(old, migrate, node, chroma, urls):
    status, out, err = migrate()
    assert status == 0, err
    history = list(graph_on(old).get_state_history(THREAD))
    assert json.loads(out)["checkpoints"] == len(history) > 5
    assert len(chroma.contents(urls["chroma_url"])) == len(old.banks.list())
    new = node()
    assert [exported(new, x) for x in ("alice", ODD)] == [exported(old, x) for x in ("alice", ODD)]
    assert list(graph_on(new).get_state_history(THREAD)) == history
    said = [x.content for x in graph_on(new).invoke(Command(resume="Yes 3"), THREAD)["messages"]]
    assert said == ["Ferret 1?", "Yes 1", "Ferret 2?", "Yes 2", "Ferret 3?", "Yes 3"]
    for bank in ("alice", "fresh"):
        new.retain(bank, "Pears")
        assert new.recall(bank, "Pears")[0].text == "Pears"
    assert new.banks.get("fresh").settings["reflect_mission"] == "Be brief"
    assert new.banks.delete("alice") and list(graph_on(new).get_state_history(THREAD)) == []

    status, _, err = migrate()
    assert status == 2 and "already holds a store" in err


class Anything(TypedDict):
    value: object


@pytest.mark.parametrize("value", ["nul \x00", float("nan"), float("-inf"), 1e20, -0.0])
def test_state_that_jsonb_would_refuse_or_alter_is_moved_and_kept(quick, migrate, node, value):
    builder = StateGraph(Anything).add_node("idle", lambda state: {}).add_edge(START, "idle")
    moved, fresh = ({"configurable": {"thread_id": number}} for number in (1, 2))
    builder.compile(HindsightSaver(client=quick)).invoke({"value": value}, moved)
    status, _, err = migrate()
    assert status == 0, err
    saver = HindsightSaver(client=node())
    builder.compile(saver).invoke({"value": value}, fresh)
    for thread in (moved, fresh):
        assert repr(saver.get(thread)["channel_values"]["value"]) == repr(value)
        assert len(list(saver.list(thread))) == 3


def test_an_unfinished_erasure_in_the_target_is_not_dropped(quick, migrate, node):
    earlier = node()
    earlier.retain("b", "Plums")
    earlier.flush()
    earlier._runtime.worker.stop()
    earlier.banks.delete("b")
    status, _, err = migrate()
    assert status == 2 and "erasure" in err
    assert not node().flush()
    assert migrate()[0] == 0


def test_a_copy_that_differs_is_not_kept(old, migrate, node, urls):
    node().close()
    spoil = """
        CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.text = 1; RETURN NEW; END';
        CREATE TRIGGER spoil BEFORE INSERT ON memories FOR EACH ROW EXECUTE FUNCTION spoil()
    """
    run_sql(urls["database_url"], spoil)
    status, _, err = migrate()
    assert status == 2 and "memories differs" in err
    assert run_sql(urls["database_url"], "SELECT count(*) FROM banks") == [(0,)]


def test_nothing_is_copied_if_chroma_cannot_be_used(old, migrate, chroma, node):
    status, _, err = migrate(chroma_url=f"{chroma.url}?database=absent")
    assert status == 2 and "tenant and database" in err
    assert node().banks.list() == []


@pytest.fixture
def environment(urls, monkeypatch):
    for name, url in urls.items():
        monkeypatch.setenv(f"HINDSIGHT_MEMORY_{name.upper()}", url)


def test_a_worker_runs_what_another_node_left(environment, node, urls, chroma, eventually):
    memory = node()
    memory._runtime.worker.stop()
    memory.retain("b", "I live in Tartu", speaker="Alice")
    command = [sys.executable, "-m", "hindsight_core.cli", "worker"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as worker:
        try:
            eventually(lambda: memory.memories.list("b", types=["observation"]))
            eventually(lambda: any(chroma.contents(urls["chroma_url"]).values()))
        finally:
            worker.terminate()
        assert worker.stderr.read().startswith("Running the jobs of PostgreSQL at 127.0.0.1")
    assert os.name != "posix" or worker.returncode == 0


def test_doctor_checks_both_servers(environment, node, chroma, monkeypatch, capsys):
    memory = node()
    memory.retain("b", "Plums")
    memory.flush()
    assert main(["doctor", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["store"].startswith("PostgreSQL at") and facts["banks"][0]["findings"] == []
    monkeypatch.setenv("HINDSIGHT_MEMORY_CHROMA_URL", f"{chroma.url}?database=absent")
    assert main(["doctor"]) == 1
    assert "Chroma at 127.0.0.1" in capsys.readouterr().out


def test_a_path_that_the_environment_overrules_is_pointed_out(environment, folder, capsys):
    assert main(["banks", "--path", str(folder)]) == 0
    assert f"not {folder}" in capsys.readouterr().err
