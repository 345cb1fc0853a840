import io
import sqlite3
import sys
from contextlib import closing

import pytest

from hindsight_core import Hindsight
from tests.support.disk import files_holding

KEY = "sk-" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc"


@pytest.fixture
def home(run, tmp_path):
    run("retain", "a", "I live in Tartu", "--speaker", "Alice", "--timestamp", "2024-03-04")
    run("retain", "a", "I moved to Zwijnaarde", "--speaker", "Alice", "--document-id", "move")
    return tmp_path / "home"


def test_a_bank_travels_by_file_pipe_and_backup(run, home, monkeypatch):
    count = run("export", "a", "a.jsonl", "--json").json["memories"]
    assert run("import", "a.jsonl").status == 2
    assert run("import", "a.jsonl", "--bank", "b", "--json").json["memories"] == count
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(run("export", "a", "-").out.encode())))
    assert run("import", "-", "--bank", "c").out.startswith("Imported c")
    assert run("backup", "copy").status == 0
    assert [bank["id"] for bank in run("banks", "--path", "copy", "--json").json] == ["a", "b", "c"]


def test_forget_has_finished_erasing_when_it_exits(run, home):
    assert run("forget", "a").status == 2
    assert run("forget", "a", "--entity", "Nobody").out == "Nothing matched.\n"
    assert run("forget", "a", "--entity", "Tartu", "--mode", "demote").out == "Demoted 1 memory.\n"
    assert run("forget", "a", "--document-id", "move", "--json").json["forgotten"] == 1
    assert files_holding(home, "Zwijnaard") == []


def test_recall_marks_the_outdated_and_reflect_cites(run, home):
    lines = run("recall", "a", "Where does Alice live?", "--budget", "low").out.splitlines()
    assert [("Tartu" in line, "(outdated since " in line) for line in lines] == [(False, False), (True, True)]
    briefing = run("reflect", "a", "Where does Alice live?").out
    assert "Zwijnaarde" in briefing
    cited = run("reflect", "a", "Where does Alice live?", "--json").json["based_on"]
    assert {briefing.count(x["id"]) for x in cited} == {1}
    assert run("reflect", "a", "Where does Alice live?", "--json").json["generated"] is False


def test_retain_and_ingest_say_what_they_redacted(run, tmp_path):
    (tmp_path / "notes.txt").write_text(f"Use {KEY} for it")
    for outcome in (run("retain", "a", f"Use {KEY} for it"), run("ingest", "a", "notes.txt")):
        assert "Redacted before storing: api key (1)" in outcome.err


def test_doctor_needs_no_store_model_or_key(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM", "openai/gpt-5-mini")
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM_API_KEY", KEY)
    status, out, err = run("doctor", "--repair")
    assert (status, "not cached" in out, "gpt-5-mini" in out, KEY in out + err) == (0, True, True, False)
    assert list(tmp_path.iterdir()) == []


def test_doctor_finds_and_repairs(run, home):
    facts = run("doctor", "--json").json
    assert (facts["ok"], facts["format_version"], facts["embedder"]["cached"]) == (True, 2, True)
    with closing(sqlite3.connect(home / "ledger.sqlite3")) as ledger, ledger:
        ledger.execute("DELETE FROM mentions")
    status, out, _ = run("doctor", "a")
    assert (status, "fault: wrong lookups (2)" in out) == (1, True)
    status, out, _ = run("doctor", "--repair")
    assert (status, "repaired: wrong lookups (2)" in out) == (0, True)


def test_doctor_leaves_a_damaged_ledger_untouched(run, home):
    ledger = home / "ledger.sqlite3"
    whole = ledger.read_bytes()
    for damaged in (whole[:16384] + b"\xff" * 16384 + whole[32768:], b"no database" * 100, b""):
        ledger.write_bytes(damaged)
        status, out, _ = run("doctor", "--repair")
        assert (status, "backup" in out, ledger.read_bytes() == damaged) == (1, True, True)


def test_a_written_answer_is_followed_by_its_citations(run, home, monkeypatch):
    reflect, written = Hindsight.reflect, {"text": "In Belgium.", "generated": True}
    monkeypatch.setattr(Hindsight, "reflect", lambda *a, **k: reflect(*a, **k).model_copy(update=written))
    answer, citations = run("reflect", "a", "Where does Alice live?").out.split("Based on:")
    assert (answer.strip(), "Zwijnaarde" in citations) == ("In Belgium.", True)


def test_forget_with_no_selector_names_the_flags(run, home):
    assert "--memory-id" in run("forget", "a").err


def test_forget_says_when_checkpoints_may_keep_the_words(run, home):
    assert run("forget", "a", "--document-id", "move").err == ""
    with Hindsight(home) as memory:
        memory.threads.claim("a", "monday")
    status, _, err = run("forget", "a", "--entity", "Tartu")
    assert (status, "checkpoints of 1 LangGraph thread" in err) == (0, True)


def test_a_dash_is_not_retained_in_place_of_a_pipe(run):
    status, _, err = run("retain", "a", "-")
    assert (status, "ingest" in err, run("banks", "--json").json) == (2, True, [])


def test_a_bank_is_shown_without_what_is_unknown(run, home):
    assert "None" not in run("banks", "show", "a").out
