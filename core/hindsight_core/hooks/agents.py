"""Where each coding agent keeps its settings, and how ours go in and come out. Nothing here writes."""

import json
import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.hooks import run, toml_table
from hindsight_core.hooks.dialects import DIALECTS, PROMPT, START
from hindsight_core.hooks.files import FileEdit, json_like, parse_json, read_text, refusal

AGENTS = tuple(DIALECTS)

_CLI = "hindsight_core.cli"
# The second is for when another program has the first, as Vectorize's may.
_NAMES = ("hindsight-memory", "hindsight-memory-local")
_VECTORIZE_PLUGIN = "hindsight-memory@"

Settings = dict[str, Any]


@dataclass(frozen=True)
class AgentSetup:
    store: Path
    bank_id: str
    recall: bool = True
    retain: bool = True
    # A server to use. `store` then holds only the messages that wait for it, and the key stays in the
    # environment.
    url: str | None = None

    def server(self, agent: str, **more: Any) -> Settings:
        place = ("--url", self.url) if self.url else ("--path", str(self.store))
        program, *arguments = run.command(_CLI, "mcp", *place, "--bank", self.bank_id)
        return {
            "command": program,
            "args": arguments,
            **more,
            **(DIALECTS[agent].key_by_name if self.url else {}),
        }

    def hook(self, agent: str, moment: str) -> Settings | None:
        dialect = DIALECTS[agent]
        recalls = self.recall and moment == (START if START in dialect.events else PROMPT)
        actions = [run.RECALL] * recalls + [run.RETAIN] * (self.retain and moment != START)
        options = [f"agent={agent}", f"at={moment}"] * (agent != "claude-code") + [f"url={self.url}"] * bool(
            self.url
        )
        return (
            dialect.entry(run.command(run.MODULE, str(self.store), self.bank_id, *actions, *options))
            if actions
            else None
        )


def plan(agent: str, project: Path, setup: AgentSetup | None) -> list[FileEdit]:
    """The edits that leave the agent with this setup, or with None, with nothing of ours."""

    def servers(path: Path, *keys: str, **more: Any) -> FileEdit:
        entry = setup.server(agent, type="stdio", **more) if setup else None
        return _json_edit(
            path, lambda settings: _put_server(settings, keys or _copilot_keys(settings), entry)
        )

    file = project / DIALECTS[agent].file
    if agent == "claude-code":
        edits = [
            # Not .mcp.json: a team shares that, and these paths are one machine's.
            servers(_claude_home(".") / ".claude.json", "projects", project.as_posix(), "mcpServers"),
        ]
    elif agent == "cursor":
        edits = [servers(project / ".cursor" / "mcp.json", "mcpServers")]
    elif agent == "copilot":
        edits = [servers(project / ".github" / "mcp.json", tools=["*"])]
    elif agent == "gemini":
        # Its servers and its hooks are in one file.
        entry = setup.server(agent) if setup else None
        edits = [
            _json_edit(file, lambda x: _put_hooks(x, agent, setup) + _put_server(x, ["mcpServers"], entry))
        ]
        return [edit for edit in edits if edit.changes]
    else:
        edits = [_codex_edit(project / ".codex" / "config.toml", setup.server(agent) if setup else None)]
    edits.insert(0, _json_edit(file, lambda settings: _put_hooks(settings, agent, setup)))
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
        ours = {key: settings["mcp_servers"][table[1]][key] for key in entry or ()}
        text = toml_table.with_values(text, table, ours) if entry else toml_table.without_table(text, table)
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


def _put_hooks(settings: Settings, agent: str, setup: AgentSetup | None) -> list[str]:
    changes, dialect = [], DIALECTS[agent]
    with _inside(settings, ["hooks"]) as events:
        for moment, event in dialect.events.items():
            listed, wanted = events.get(event, []), setup.hook(agent, moment) if setup else None
            if not isinstance(listed, list):
                raise InvalidInputError(f"hooks.{event} should be a list")
            groups = listed if dialect.grouped else [{"hooks": listed}]
            present = [_line_of(hook) for group in groups for hook in _our_hooks(group)]
            if present == ([_line_of(wanted)] if wanted else []):
                continue
            changes += [f"- {event} hook: {line}" for line in present]
            groups = list(_without_our_hooks(groups))
            if wanted:
                changes.append(f"+ {event} hook: {_line_of(wanted)}")
                groups.append({"hooks": [wanted]})
            events[event] = (
                groups if dialect.grouped else [hook for group in groups for hook in group["hooks"]]
            )
            if not events[event]:
                del events[event]
    if changes and not dialect.grouped:
        settings.setdefault("version", 1)
        if list(settings) == ["version"]:
            settings.clear()
    return changes


def _line_of(hook: Settings) -> str:
    return str(hook.get("command") or hook.get("bash"))


def _our_hooks(group: object) -> list[Settings]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    listed = hooks if isinstance(hooks, list) else []
    return [x for x in listed if isinstance(x, dict) and f" -m {run.MODULE} " in _line_of(x).replace("'", "")]


def _without_our_hooks(groups: list[Any]) -> Iterator[Any]:
    for group in groups:
        if not (ours := _our_hooks(group)):
            yield group
        elif others := [hook for hook in group["hooks"] if hook not in ours]:
            yield group | {"hooks": others}
