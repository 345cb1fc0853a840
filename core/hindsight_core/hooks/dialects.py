"""How each coding agent's hooks are set up, what they are told, and how they may answer."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.config import KEY_VARIABLE

# When a hook runs. An agent that takes no context with a prompt takes it when a session starts.
PROMPT, REPLY, START = "prompt", "reply", "start"
_SECONDS = 20


@dataclass(frozen=True)
class Dialect:
    # In the project.
    file: str
    # The agent's name for each moment.
    events: Mapping[str, str]
    # The key under which a session's first context is returned, where a prompt can't get any.
    context_key: str | None = None
    # Whether hooks are listed in groups, as Claude Code has them.
    grouped: bool = True
    # Past the hook's own limit, since an agent reports a hook that it had to stop.
    timeout: Mapping[str, int] = field(default_factory=lambda: {"timeout": _SECONDS})
    # On Windows: PowerShell, or Git's bash.
    windows_shell: str = "powershell"
    # What an MCP server's entry needs for the agent to hand it the key from the environment.
    key_by_name: Mapping[str, Any] = field(default_factory=dict)

    def entry(self, command: Sequence[str]) -> dict[str, Any]:
        """One hook. Even once this Python is gone, the agent must see no failure."""
        lines = {
            "bash": f"{shlex.join(command)} 2>/dev/null || true",
            "powershell": f"& {' '.join(map(_for_powershell, command))} 2>$null; exit 0",
        }
        if "timeoutSec" in self.timeout:
            return {
                "type": "command",
                "bash": lines["bash"],
                "powershell": lines["powershell"],
                **self.timeout,
            }
        line = lines[self.windows_shell if sys.platform == "win32" else "bash"]
        return {"type": "command", "command": line, **self.timeout}

    def answer(self, moment: str, block: str) -> dict[str, Any] | None:
        """What to print. Some agents expect JSON even where there is nothing to say."""
        if self.context_key:
            return {self.context_key: block} if block else {"continue": True} if moment == PROMPT else {}
        return (
            {"hookSpecificOutput": {"hookEventName": self.events[moment], "additionalContext": block}}
            if block
            else None
        )


def _for_powershell(argument: str) -> str:
    """PowerShell takes the curly single quotes for quotes too."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", argument) + "'"


_LIKE_CLAUDE = {PROMPT: "UserPromptSubmit", REPLY: "Stop"}
_EXPANDED = {"env": {KEY_VARIABLE: f"${{{KEY_VARIABLE}}}"}}
DIALECTS = {
    "claude-code": Dialect(".claude/settings.local.json", _LIKE_CLAUDE, windows_shell="bash"),
    "cursor": Dialect(
        ".cursor/hooks.json",
        {START: "sessionStart", PROMPT: "beforeSubmitPrompt", REPLY: "afterAgentResponse"},
        "additional_context",
        grouped=False,
        key_by_name={"env": {KEY_VARIABLE: f"${{env:{KEY_VARIABLE}}}"}},
    ),
    "codex": Dialect(".codex/hooks.json", _LIKE_CLAUDE, key_by_name={"env_vars": [KEY_VARIABLE]}),
    "copilot": Dialect(
        ".github/hooks/hindsight-memory.json",
        {START: "sessionStart", PROMPT: "userPromptSubmitted", REPLY: "agentStop"},
        "additionalContext",
        grouped=False,
        timeout={"timeoutSec": _SECONDS},
        key_by_name=_EXPANDED,
    ),
    "gemini": Dialect(
        ".gemini/settings.json",
        {PROMPT: "BeforeAgent", REPLY: "AfterAgent"},
        timeout={"timeout": 1000 * _SECONDS},
        key_by_name=_EXPANDED,
    ),
}
# Where the agents put these in what a hook is told.
SESSION_KEYS = ("session_id", "conversation_id", "sessionId")
REPLY_KEYS = ("last_assistant_message", "prompt_response", "text")
