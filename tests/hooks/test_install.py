import json
import os
import subprocess
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from hindsight_core.cli.app import main

FILES = {
    "claude-code": ".claude/settings.local.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
    "copilot": ".github/mcp.json",
}
THEIRS = {
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "python hindsight-memory/retain.py"}]}]},
    "enabledPlugins": {"hindsight-memory@hindsight": True},
    "mcpServers": {"hindsight-memory": {"command": "theirs", "env": {"TOKEN": "sésame"}}},
}
TOML = '''# Mine
notes = """
[mcp_servers.hindsight-memory-local]
"""

[mcp_servers."hindsight-memory"]  # Vectorize's
args = [
  ["sésame"],
]
'''


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def tree(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


@pytest.mark.parametrize("agent", FILES)
def test_a_dry_run_and_a_second_run_change_nothing_and_undo_leaves_no_trace(install, home, agent):
    before = tree(home)
    planned = install(agent, "--dry-run", seed=True)["files"]
    assert tree(home) == before
    assert install(agent)["files"] == planned != []
    installed = tree(home)
    assert install(agent)["files"] == []
    assert tree(home) == installed
    install(agent, "--undo")
    assert tree(home) == before
    assert install(agent, "--undo")["files"] == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("agent", FILES)
def test_what_was_there_stays_and_comes_back_byte_for_byte(install, home, project, agent, line_end):
    text = TOML if agent == "codex" else json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    path = put(project / FILES[agent], text.replace("\n", line_end))
    put(home / ".claude.json", json.dumps({"projects": {project.as_posix(): THEIRS}}, indent=2))
    before = tree(home)
    report = install(agent)
    assert "sésame" not in str(report)
    assert ("Vectorize" in report["stderr"]) == (agent == "claude-code")
    if agent == "codex":
        assert path.read_bytes().startswith(before[path])
        assert len(tomllib.loads(path.read_text("utf-8"))["mcp_servers"]) == 2
    else:
        now = json.loads(path.read_bytes())
        assert now["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
        assert now["mcpServers"]["hindsight-memory"] == THEIRS["mcpServers"]["hindsight-memory"]
    install(agent, "--undo")
    assert path.read_bytes() == before[path]
    assert json.loads((home / ".claude.json").read_bytes()) == json.loads(before[home / ".claude.json"])


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude-code", "../.claude.json", "{"),
        ("claude-code", FILES["claude-code"], '{"hooks": {"Stop": 3}}'),
        ("cursor", FILES["cursor"], "// a comment\n{}"),
        ("cursor", FILES["cursor"], '{"a": 1, "a": 2}'),
        ("copilot", FILES["copilot"], '{"mcpServers": []}'),
        ("copilot", FILES["copilot"], "[]"),
        ("codex", FILES["codex"], "model ="),
        ("codex", FILES["codex"], 'mcp_servers = { a = { command = "a" } }'),
    ],
)
def test_a_file_that_cannot_be_edited_safely_stops_everything(home, project, capsys, agent, file, text):
    path = put(project / file, text)
    before = tree(home)
    assert main(["install", agent]) == 2
    assert path.name in capsys.readouterr().err
    assert tree(home) == before


def test_a_new_bank_keeps_what_the_user_added_to_our_toml_table(install, project):
    install("codex")
    path = project / FILES["codex"]
    added = 'enabled = false\n\n[mcp_servers.hindsight-memory.env]\nA = "1"\n'
    put(path, path.read_text() + added + "\n# Next\n[other]\nb = 2\n")
    install("codex", "--bank", '王 "😀"')
    entry = tomllib.loads(path.read_text("utf-8"))["mcp_servers"]["hindsight-memory"]
    assert (entry["args"][-1], entry["enabled"], entry["env"]) == ('王 "😀"', False, {"A": "1"})
    install("codex", "--undo")
    assert path.read_text() == "\n# Next\n[other]\nb = 2\n"


def test_copilots_bare_map_of_servers_stays_bare(install, project):
    path = put(project / FILES["copilot"], '{"docs": {"command": "docs"}}')
    install("copilot")
    assert list(json.loads(path.read_text())) == ["docs", "hindsight-memory"]


def test_a_link_and_its_permissions_survive(install, home, project):
    target = put(home / "dotfiles.json", "{}")
    target.chmod(0o640)
    (project / ".cursor").mkdir()
    (project / FILES["cursor"]).symlink_to(target)
    install("cursor")
    assert "hindsight-memory" in target.read_text() and target.stat().st_mode & 0o777 == 0o640


def test_agents_share_a_projects_bank_unless_told_and_projects_never_do(install, home, project, monkeypatch):
    shared = install("cursor")["bank_id"]
    for place, is_same in ((project / "src", True), (home / "elsewhere" / project.name, False)):
        place.mkdir(parents=True)
        monkeypatch.chdir(place)
        assert (install("codex")["bank_id"] == shared) == is_same
    monkeypatch.chdir(project)
    assert install("codex", "--per-agent")["bank_id"] == f"codex:{shared}"


def test_the_changes_are_shown(capsys):
    assert main(["install", "claude-code", "--dry-run"]) == 0
    shown = capsys.readouterr().out
    assert all(x in shown for x in ("Would change", "+ UserPromptSubmit hook", "+ Stop hook", "+ MCP server"))


@pytest.mark.parametrize(
    "arguments", [["vim"], ["cursor", "--bank", "a", "--per-agent"], ["cursor", "--path", ":memory:"]]
)
def test_a_mistake_is_refused(arguments):
    assert main(["install", *arguments]) == 2


async def test_the_installed_server_starts_whatever_the_project_holds(install, home, project, quick):
    quick.retain("shop", "We use pnpm")
    put(project / "typer.py", "raise SystemExit(1)")
    install("claude-code", "--bank", "shop")
    settings = json.loads((home / ".claude.json").read_text())
    entry = settings["projects"][project.as_posix()]["mcpServers"]["hindsight-memory"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=dict(os.environ))
    async with Client(server) as client:
        assert "pnpm" in (await client.call_tool("list_memories")).content[0].text


def test_the_bank_is_seeded_from_git_once(install, open_memory):
    git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Move from npm to pnpm"], check=True)
    first, second = install("cursor", seed=True), install("codex", seed=True)
    assert (first["memories_added"], second["memories_added"]) == (1, 0)
    assert "pnpm" in open_memory().memories.list(first["bank_id"])[0].text


def test_a_history_that_cannot_be_read_does_not_stop_the_install(install):
    report = install("cursor", seed=True)
    assert report["files"] and "not retained" in report["stderr"]
