"""The hooks as Claude Code runs them: the installed line, in a shell, with JSON on standard input."""

import io
import json
import sqlite3
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from hindsight_core.hooks.outbox import Outbox

PROMPT, REPLY = "UserPromptSubmit", "Stop"
# On a busy machine the hook would give up, and that is tested apart.
PATIENT = "from hindsight_core.hooks import run; run._HOOK_SECONDS = {}\n"


@pytest.fixture
def hooks(project):
    def read():
        settings = json.loads((project / ".claude" / "settings.local.json").read_text())
        return {event: groups[0]["hooks"][0]["command"] for event, groups in settings["hooks"].items()}

    return read


@pytest.fixture
def fire(hooks):
    def fire_(event, **fields):
        given = json.dumps({"hook_event_name": event, "session_id": "s1", **fields})
        done = subprocess.run(hooks()[event], shell=True, input=given, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return fire_


def run_module(*arguments, given="", before=""):
    """Without the shell's `|| true`, so that the hook's own status shows."""
    code = f"{before}import runpy; runpy.run_module('hindsight_core.hooks', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], input=given, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def prompt(text):
    return json.dumps({"hook_event_name": PROMPT, "session_id": "s2", "prompt": text})


def wait_for_delivery(folder):
    outbox = Outbox(folder)
    while outbox.waiting():
        assert not (outbox.folder / "log").exists(), (outbox.folder / "log").read_text()
        time.sleep(0.1)
    with FileLock(outbox.folder / "lock"):
        pass


def test_a_turn_passes_a_locked_store_and_is_recalled_in_the_next_session(install, fire, folder, memory):
    memory.retain("shop", "The logo is green")
    install("claude-code", "--bank", "shop", "--no-recall")
    [ledger] = [x for x in folder.iterdir() if x.is_file() and x.read_bytes().startswith(b"SQLite")]
    other = sqlite3.connect(ledger)
    other.execute("BEGIN IMMEDIATE")
    assert fire(PROMPT, prompt="We deploy the shop with Kamal, never with Capistrano") == ""
    assert fire(REPLY, last_assistant_message="Understood.") == ""
    assert len(Outbox(folder).waiting()) == 2
    other.close()
    wait_for_delivery(folder)
    assert [x.role for x in memory.memories.list("shop", session_id="s1")][:2] == ["user", "assistant"]

    asked = prompt("How do we deploy the shop?")
    output = json.loads(run_module(folder, "shop", "recall", given=asked, before=PATIENT.format(200)))
    assert output["hookSpecificOutput"]["hookEventName"] == PROMPT
    assert "Kamal" in output["hookSpecificOutput"]["additionalContext"]
    assert Outbox(folder).waiting() == []


def test_nothing_is_retained_twice_and_nothing_recalled_at_all(quick, folder):
    quick.retain("other", "The logo is green")
    block = quick.recall("other", "logo").to_prompt_string()
    outbox = Outbox(folder)
    for _ in range(2):
        for text in ("We use pnpm", f"{block}\nWe use pnpm", block):
            outbox.add("shop", "s1", "user", text)
        (outbox.folder / "0-damaged.json").write_text("{")
        outbox.deliver(quick)
    assert [x.text for x in quick.memories.list("shop", types=["world", "experience"])] == ["We use pnpm"]
    assert outbox.waiting() == []


def test_a_recall_that_never_ends_is_given_up_and_the_prompt_is_kept(quick, folder):
    quick.retain("shop", "The logo is green")
    stuck = (
        PATIENT.format(3)
        + "import threading; run.Binding.context = lambda *_, **__: threading.Event().wait()\n"
    )
    stuck += "run._Hook.start_delivery = lambda _: print('loading goes on', flush=True)\n"
    output = run_module(folder, "shop", "recall", "retain", given=prompt("Which colour?"), before=stuck)
    assert output == "loading goes on\n"
    assert len(Outbox(folder).waiting()) == 1


def test_a_message_waits_while_the_model_is_missing(folder):
    Outbox(folder).add("shop", "s1", "user", "We use pnpm")
    missing = "from hindsight_core.providers.local import cache; cache._load = lambda _: 1 / 0\n"
    run_module(folder, "shop", "deliver", before=missing)
    assert len(Outbox(folder).waiting()) == 1
    assert "failed" in (folder / "hooks" / "log").read_text()


@pytest.mark.parametrize(
    "given", [b"", b"\xff{", b"[]", prompt(3).encode(), prompt("<task-notification>done").encode()]
)
def test_bad_input_is_ignored(folder, monkeypatch, capsys, caplog, given):
    from hindsight_core.hooks.run import run

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
    monkeypatch.setattr("hindsight_core.hooks.run._log_to", lambda _: None)
    run([str(folder), "shop", "recall", "retain"])
    assert (capsys.readouterr().out, caplog.text, Outbox(folder).waiting()) == ("", "", [])


def test_a_broken_command_line_is_no_failure():
    assert run_module() == ""


def test_a_python_that_is_gone_is_no_failure(install, fire, monkeypatch, home):
    monkeypatch.setattr(sys, "executable", str(home / "old venv" / "python"))
    install("claude-code")
    assert fire(PROMPT, prompt="Hello") == ""


def test_each_half_can_be_switched_off(install, hooks, project):
    install("claude-code")
    assert " recall retain " in hooks()[PROMPT]
    install("claude-code", "--no-retain")
    assert list(hooks()) == [PROMPT] and " retain " not in hooks()[PROMPT]
    install("claude-code", "--no-retain", "--no-recall")
    assert not (project / ".claude").exists()
