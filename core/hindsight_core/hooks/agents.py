"""Where each coding agent keeps its settings, and how ours go in and come out. Nothing here writes."""

import json
import os
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.hooks import run, toml_table
from hindsight_core.hooks.files import FileEdit, json_like, parse_json, read_text, refusal

AGENTS = ("claude-code", "cursor", "codex", "copilot")

_CLI = "hindsight_core.cli"
# The second is for when another program has the first, as Vectorize's may.
_NAMES = ("hindsight-memory", "hindsight-memory-local")
_VECTORIZE_PLUGIN = "hindsight-memory@"
# Past the hook's own limit: Claude Code reports a hook that it had to stop.
_HOOK_TIMEOUT = 20

Settings = dict[str, Any]


@dataclass(frozen=True)
class AgentSetup:
    store: Path
    bank_id: str
    recall: bool = True
    retain: bool = True

    def server(self, **more: Any) -> Settings:
        program, *arguments = run.command(_CLI, "mcp", "--path", str(self.store), "--bank", self.bank_id)
        return {"command": program, "args": arguments, **more}

    def hook(self, event: str) -> str | None:
        actions = [run.RECALL] * (self.recall and event == run.PROMPT) + [run.RETAIN] * self.retain
        line = shlex.join(run.command(run.MODULE, str(self.store), self.bank_id, *actions))
        # Even once this Python is gone, the agent must see no failure.
        return f"{line} 2>/dev/null || true" if actions else None


def plan(agent: str, project: Path, setup: AgentSetup | None) -> list[FileEdit]:
    """The edits that leave the agent with this setup, or with None, with nothing of ours."""

    def servers(path: Path, *keys: str, **more: Any) -> FileEdit:
        entry = setup.server(type="stdio", **more) if setup else None
        return _json_edit(
            path, lambda settings: _put_server(settings, keys or _copilot_keys(settings), entry)
        )

    if agent == "claude-code":
        edits = [
            _json_edit(project / ".claude" / "settings.local.json", lambda x: _put_hooks(x, setup)),
            # Not .mcp.json: a team shares that, and these paths are one machine's.
            servers(_claude_home(".") / ".claude.json", "projects", project.as_posix(), "mcpServers"),
        ]
    elif agent == "cursor":
        edits = [servers(project / ".cursor" / "mcp.json", "mcpServers")]
    elif agent == "copilot":
        edits = [servers(project / ".github" / "mcp.json", tools=["*"])]
    else:
        edits = [_codex_edit(project / ".codex" / "config.toml", setup.server() if setup else None)]
    return [edit for edit in edits if edit.changes]


def has_vectorize_plugin(project: Path) -> bool:
    plugins: Settings = {}
    own = project / ".claude"
    for path in (
        _claude_home(".claude") / "settings.json",
        own / "settings.json",
        own / "settings.local.json",
    ):
        with suppress(OSError, ValueError, TypeError):
            plugins |= parse_json(path, read_text(path)).get("enabledPlugins", {})
    return any(name.startswith(_VECTORIZE_PLUGIN) and is_on for name, is_on in plugins.items())


def _claude_home(default: str) -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / default).expanduser()


def _copilot_keys(settings: Settings) -> tuple[str, ...]:
    """Its file may also be a bare map of servers, which adding the usual wrapper would hide."""
    is_bare = any(isinstance(x, dict) and ("command" in x or "url" in x) for x in settings.values())
    return () if is_bare and "mcpServers" not in settings else ("mcpServers",)


def _json_edit(path: Path, change: Callable[[Settings], list[str]]) -> FileEdit:
    before = read_text(path)
    settings = parse_json(path, before)
    try:
        changes = change(settings)
    except InvalidInputError as error:
        raise refusal(path, error) from None
    return FileEdit(
        path, before, json_like(before, settings) if settings or path.is_symlink() else None, changes
    )


def _codex_edit(path: Path, entry: Settings | None) -> FileEdit:
    before = read_text(path)
    text = before or ""
    try:
        settings = tomllib.loads(text)
        with _inside(deepcopy(settings), ["mcp_servers"]) as servers:
            table = ("mcp_servers", _name_among(servers) if entry else next(iter(_ours(servers)), _NAMES[0]))
        if not (changes := _put_server(settings, ["mcp_servers"], entry)):
            return FileEdit(path, before, before, [])
        text = toml_table.with_values(text, table, entry) if entry else toml_table.without_table(text, table)
    except ValueError as error:
        raise refusal(path, error) from None
    if not _means(text, settings):
        raise refusal(path, "each of mcp_servers must be a table with a [header] of its own")
    return FileEdit(path, before, text if text or path.is_symlink() else None, changes)


def _means(text: str, settings: Settings) -> bool:
    """The proof that an edit of the text changed what it was meant to, and nothing else."""
    try:
        return {"mcp_servers": {}} | tomllib.loads(text) == {"mcp_servers": {}} | settings
    except tomllib.TOMLDecodeError:
        return False


@contextmanager
def _inside(settings: Settings, keys: Sequence[str]) -> Iterator[Settings]:
    """The object under these keys, made if missing and dropped if left empty."""
    if not keys:
        yield settings
        return
    inner = settings.setdefault(keys[0], {})
    if not isinstance(inner, dict):
        raise InvalidInputError(f"{keys[0]} should hold names with values")
    with _inside(inner, keys[1:]) as innermost:
        yield innermost
    if not inner:
        del settings[keys[0]]


def _ours(servers: Settings) -> list[str]:
    """Known by what it runs, as a name proves nothing."""
    entries = {name: entry for name in _NAMES if isinstance(entry := servers.get(name), dict)}
    return [name for name, x in entries.items() if isinstance(x.get("args"), list) and _CLI in x["args"]]


def _name_among(servers: Settings) -> str:
    for name in (*_ours(servers), *(name for name in _NAMES if name not in servers)):
        return name
    raise InvalidInputError(f"other servers are named {' and '.join(_NAMES)}")


def _put_server(settings: Settings, keys: Sequence[str], entry: Settings | None) -> list[str]:
    with _inside(settings, keys) as servers:
        if entry is None:
            return [_server_line("-", name, servers.pop(name)) for name in _ours(servers)]
        name = _name_among(servers)
        old = servers.get(name, {})
        # What the user has added or narrowed since, such as env or tools, stays.
        servers[name] = new = old | {
            k: v for k, v in entry.items() if k in ("command", "args") or k not in old
        }
        return (
            [] if new == old else [_server_line(sign, name, x) for sign, x in (("-", old), ("+", new)) if x]
        )


def _server_line(sign: str, name: str, entry: Settings) -> str:
    """Only the command: the rest of a file, and an entry's env, may hold secrets."""
    return (
        f"{sign} MCP server {name}: {json.dumps([entry.get('command'), *entry['args']], ensure_ascii=False)}"
    )


def _put_hooks(settings: Settings, setup: AgentSetup | None) -> list[str]:
    changes = []
    with _inside(settings, ["hooks"]) as events:
        for event in (run.PROMPT, run.REPLY):
            groups, wanted = events.get(event, []), setup.hook(event) if setup else None
            if not isinstance(groups, list):
                raise InvalidInputError(f"hooks.{event} should be a list")
            present = [hook["command"] for group in groups for hook in _our_hooks(group)]
            if present == ([wanted] if wanted else []):
                continue
            changes += [f"- {event} hook: {line}" for line in present]
            events[event] = list(_without_our_hooks(groups))
            if wanted:
                changes.append(f"+ {event} hook: {wanted}")
                events[event] += [
                    {"hooks": [{"type": "command", "command": wanted, "timeout": _HOOK_TIMEOUT}]}
                ]
            if not events[event]:
                del events[event]
    return changes


def _our_hooks(group: object) -> list[Settings]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    listed = hooks if isinstance(hooks, list) else []
    return [x for x in listed if isinstance(x, dict) and f" -m {run.MODULE} " in str(x.get("command"))]


def _without_our_hooks(groups: list[Any]) -> Iterator[Any]:
    for group in groups:
        if not (ours := _our_hooks(group)):
            yield group
        elif others := [hook for hook in group["hooks"] if hook not in ours]:
            yield group | {"hooks": others}
