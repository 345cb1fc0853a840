import os
import subprocess
import sys

import pytest

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

COMMAND = [sys.executable, "-m", "hindsight_core.cli"]


def test_what_is_retained_is_recalled_with_date_and_speaker(run):
    run("retain", "a", "I moved to Ghent", "--speaker", "Alice", "--timestamp", "2024-03-04")
    run("retain", "a", "The cat is asleep")
    recalled = run("recall", "a", "Where did Alice move?")
    assert recalled.out.splitlines()[0].endswith("2024-03-04  Alice: I moved to Ghent")
    assert run("banks", "show", "a", "--json").json["pending_operations"] == 0


def test_the_trace_says_what_found_each_result(run):
    run("retain", "a", "I moved to Ghent")
    assert "found by: " in run("recall", "a", "Ghent", "--trace", "--budget", "low").out
    assert run("recall", "a", "Ghent", "--trace", "--budget", "low", "--json").json["trace"]["results"]


def test_path_and_json_work_on_either_side(run, folder):
    assert run("--path", folder, "retain", "a", "Hello", "--json").json["memory_ids"]
    assert run("--json", "banks", "--path", folder).json[0]["id"] == "a"
    assert run("banks", "--json", "show", "a", "--path", folder).json["memories"] == 1
    assert run("banks", "--json").json == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["nonsense"],
        ["recall", "a"],
        ["recall", "a", "q", "--limit", "many"],
        ["recall", "a", "q", "--budget", "huge"],
        ["retain", "a", " "],
        ["retain", "a", "x", "--timestamp", "03/04/2024"],
        ["ingest", "a", "missing.txt"],
        ["ingest", "a", "."],
        ["banks", "show", "nobody"],
        ["reindex", "nobody"],
        ["export", "nobody", "out.jsonl"],
        ["import", "missing.jsonl"],
        ["backup", "copy"],
        ["doctor", "nobody"],
        ["forget", "nobody", "--entity", "Ana"],
        ["reflect", "a", "q", "--budget", "huge"],
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, arguments):
    status, out, err = run(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)


def test_recall_on_an_unknown_bank_says_so_and_makes_no_store(run, folder):
    status, out, err = run("recall", "nobody", "q", "--path", folder)
    assert (status, out) == (0, "")
    assert "no bank 'nobody'" in err
    assert not folder.exists()


def test_stored_text_stays_text(run):
    run("retain", "a", "[bold]x[/oops] :smile: \x1b[2J\nnext", "--speaker", "[red]")
    (line,) = run("recall", "a", "x", "--budget", "low").out.splitlines()
    assert line.endswith(r"[red]: [bold]x[/oops] :smile: \x1b[2J next")


def test_deleting_a_bank_needs_a_yes(run):
    run("retain", "a", "Hello")
    assert run("banks", "delete", "a").status == 2
    assert run("banks", "delete", "a", "--yes").status == 0
    assert run("banks", "--json").json == []


def test_reindex_cures_the_mismatch_that_names_it(run, folder):
    with Hindsight(folder, embedder=HashEmbedder()) as memory:
        memory.retain("a", "I moved to Ghent")
    assert "reindex --embedder" in run("recall", "a", "Ghent", "--path", folder).err
    assert run("reindex", "--embedder", "intfloat/e5-small-v2", "--path", folder).status == 0
    assert "Ghent" in run("recall", "a", "Ghent", "--budget", "low", "--path", folder).out


def test_the_demo_finds_its_answers_and_leaves_the_users_store_alone(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM", "nobody/nothing")
    shown = run("demo", "--json").json
    assert "Peanuts" in shown["block"].partition("</hindsight_profile>")[0]
    for recalled, answer in zip(shown["recalls"], ["Peanuts", "race", "Aquarium"], strict=True):
        assert any(answer in result["text"] for result in recalled["results"])
    assert [x["event"] for x in shown["belief_history"]] == ["formed", "strengthened", "superseded", "formed"]
    assert "Ghent" in shown["mental_model"]["content"]
    assert not (tmp_path / "home").exists()
    assert os.environ["HINDSIGHT_MEMORY_LLM"] == "nobody/nothing"


def test_the_demo_tells_its_whole_story_on_stdout(run):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    assert out.index("Tartu") < out.index("as after a restart") < out.index("By meaning")


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Hindsight, "retain", interrupt)
    status, _, err = run("retain", "a", "Hello")
    assert (status, err.strip()) == (130, "")


def test_an_ascii_terminal_and_a_closed_pipe_are_quiet(run):
    run("retain", "小林", "Hello")
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "banks"], env=ascii_only, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    reading, writing = os.pipe()
    os.close(reading)
    for flags in ([], ["--json"]):
        assert (
            subprocess.run([*COMMAND, "banks", *flags], stdout=writing, stderr=subprocess.PIPE).stderr == b""
        )
    os.close(writing)


def test_version(run):
    assert run("--version").out.startswith("hindsight-memory 0.")
