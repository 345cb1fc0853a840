"""Each agent's installed hooks, given the payloads that its documentation shows. No agent is run."""

import io
import json
import shlex
import sys
import tomllib

import pytest

from hindsight_core.hooks import run
from hindsight_core.hooks.dialects import DIALECTS
from hindsight_core.hooks.outbox import Outbox
from hindsight_core.server import serve

KEY = "never-written-down"
DECISION = "We decided to deploy the shop with Kamal"
QUESTION = "How do we deploy the shop?"


def like_claude(prompt_event, reply_event, reply_key):
    def turn(session, prompt, reply):
        yield prompt_event, {"session_id": session, "hook_event_name": prompt_event, "prompt": prompt}
        yield reply_event, {"session_id": session, "hook_event_name": reply_event, reply_key: reply}

    return turn


def cursor(session, prompt, reply):
    yield "sessionStart", {"conversation_id": session, "session_id": session, "composer_mode": "agent"}
    yield "beforeSubmitPrompt", {"conversation_id": session, "prompt": prompt, "attachments": []}
    yield "afterAgentResponse", {"conversation_id": session, "text": reply}


def copilot(session, prompt, reply):
    yield "sessionStart", {"sessionId": session, "source": "new"}
    yield "userPromptSubmitted", {"sessionId": session, "prompt": prompt}
    yield "agentStop", {"sessionId": session, "transcriptPath": "events.jsonl", "stopReason": "end_turn"}


# Each agent's file, the events of a session's first turn, and where in an answer it looks for context.
NESTED = ("hookSpecificOutput", "additionalContext")
CLAUDES = like_claude("UserPromptSubmit", "Stop", "last_assistant_message")
AGENTS = {
    "claude-code": (".claude/settings.local.json", CLAUDES, NESTED),
    "codex": (".codex/hooks.json", CLAUDES, NESTED),
    "gemini": (".gemini/settings.json", like_claude("BeforeAgent", "AfterAgent", "prompt_response"), NESTED),
    "cursor": (".cursor/hooks.json", cursor, ("additional_context",)),
    "copilot": (".github/hooks/hindsight-memory.json", copilot, ("additionalContext",)),
}


@pytest.fixture
def turn(project, monkeypatch, capsys):
    """Runs a turn's hooks in this process, and returns the context that the agent got before its answer."""
    monkeypatch.setattr(run, "_log_to", lambda _: None)
    monkeypatch.setattr(run, "_HOOK_SECONDS", 200)
    monkeypatch.setattr(run.subprocess, "Popen", lambda command, **_: run.run(command[4:]))

    def turn_(agent, session, prompt, reply="Understood."):
        file, events, keys = AGENTS[agent]
        hooks, answers = json.loads((project / file).read_text())["hooks"], []
        for event, payload in events(session, prompt, reply):
            (hook,) = hooks[event][0].get("hooks", hooks[event])
            words = shlex.split(hook.get("command") or hook["bash"])
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
            run.run(words[4 : words.index("2>/dev/null")])
            answers.append(json.loads(capsys.readouterr().out or "{}"))
        found = answers[0]
        for key in keys:
            found = found.get(key, {})
        return found or ""

    return turn_


@pytest.fixture
def served(open_memory, tmp_path, monkeypatch):
    memory = open_memory(tmp_path / "served", reranker=None)
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", KEY)
    with serve(memory) as server:
        yield memory, server.url


@pytest.mark.parametrize("place", ["folder", "url"])
def test_a_decision_told_to_one_agent_is_in_the_next_prompt_of_every_other(
    install, turn, request, caplog, place
):
    assert AGENTS.keys() == DIALECTS.keys()
    where = ["--url", request.getfixturevalue("served")[1]] if place == "url" else []
    for agent in AGENTS:
        install(agent, *where)
    turn("copilot", "first", DECISION)
    turn("cursor", "second", "We chose Postgres for the shop's orders")

    for agent in AGENTS:
        assert "Kamal" in turn(agent, agent, QUESTION), agent
    assert "Postgres" in turn("codex", "last", "Which database holds the shop's orders?")
    assert caplog.text == ""


def test_each_agents_turn_is_kept_but_copilot_does_not_tell_its_reply(install, turn, served):
    memory, url = served
    for agent in AGENTS:
        install(agent, "--url", url, "--bank", agent)
        turn(agent, "s", "Run the tests", "All pass.")

        said = [one.text for one in memory.memories.list(agent, session_id="s") if not one.evidence]
        assert said == ["Run the tests", "All pass."][: 1 if agent == "copilot" else 2]


@pytest.mark.both_back_ends
def test_a_hook_recalls_from_the_store_that_the_environment_names(install, turn, open_memory, monkeypatch):
    monkeypatch.delenv("HINDSIGHT_MEMORY_CHROMA_URL", raising=False)
    install("claude-code", "--bank", "shop")
    turn("claude-code", "first", DECISION)

    assert "Kamal" in turn("claude-code", "second", QUESTION)


def test_messages_wait_for_the_right_key_and_never_go_to_another_projects_server(
    install, turn, served, folder, monkeypatch, caplog
):
    memory, url = served
    Outbox(folder).add("private", "s", "user", "This stays on the laptop")
    install("claude-code", "--url", url, "--bank", "shop", "--no-recall")
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", "wrong")
    turn("claude-code", "first", DECISION)
    assert "key" in caplog.text and memory.banks.list() == []

    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", KEY)
    turn("claude-code", "first", "Thanks")
    assert [bank.id for bank in memory.banks.list()] == ["shop"]
    assert memory.memories.list("shop")[0].text == DECISION
    assert len(Outbox(folder).waiting()) == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_the_key_is_named_to_the_agent_and_never_written(install, home, monkeypatch, agent):
    def written():
        return "".join(path.read_text() for path in home.rglob("*") if path.is_file())

    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", KEY)
    report = install(agent, "--url", "http://localhost:8888", "--api-key", KEY)

    assert KEY not in written() + str(report) and "url=http://localhost:8888" in written()
    # Claude Code hands its MCP servers the whole environment.
    assert ("HINDSIGHT_MEMORY_API_KEY" in written()) == (agent != "claude-code")
    install(agent, "--undo")
    assert written() == ""


def test_the_variables_that_a_user_lets_through_to_codex_stay(install, project):
    install("codex", "--url", "http://localhost:1")
    path = project / ".codex" / "config.toml"
    path.write_text(path.read_text().replace('env_vars = ["', 'env_vars = ["MINE", "'))
    install("codex", "--url", "http://localhost:2")

    entry = tomllib.loads(path.read_text())["mcp_servers"]["hindsight-memory"]
    assert entry["env_vars"] == ["MINE", "HINDSIGHT_MEMORY_API_KEY"] and "http://localhost:2" in entry["args"]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_users_own_hooks_stay_beside_ours(install, project, agent):
    file, events, _ = AGENTS[agent]
    theirs = {"type": "command", "command": "./audit.sh"}
    theirs = theirs if agent in ("cursor", "copilot") else {"hooks": [theirs]}
    settings = {"version": 1, "theme": "dark", "hooks": {event: [theirs] for event, _ in events("", "", "")}}
    (path := project / file).parent.mkdir(parents=True)
    path.write_text(before := json.dumps(settings, indent=2))

    install(agent)
    assert all(
        len(hooks) == 2 and hooks[0] == theirs for hooks in json.loads(path.read_text())["hooks"].values()
    )
    install(agent, "--undo")
    assert path.read_text() == before


def test_on_windows_each_argument_is_quoted_for_powershell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = DIALECTS["gemini"].entry([r"C:\Program Files\python.exe", "it's $x", "O\u2019Neil"])["command"]

    assert line == "& 'C:\\Program Files\\python.exe' 'it''s $x' 'O\u2019\u2019Neil' 2>$null; exit 0"
