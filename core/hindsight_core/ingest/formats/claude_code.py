"""A transcript of Claude Code: a line for each message, among lines of its own book-keeping."""

import re
from collections.abc import Iterator
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import members
from hindsight_core.ingest.source import NOT_SHOWN, FileRecord, Source

_OWN_KEYS = ("parentUuid", "leafUuid", "isSidechain", "isSnapshotUpdate")
# A subagent's prompt, a summary of the conversation and a command's output all come in the user's role.
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_ROLES = ("user", "assistant", "human", "ai")
_COMMAND = re.compile(r"\s*(?:<(?:command-|local-command-|bash-|ide_|user-memory-)|\[Request interrupted)")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        return False
    if value["type"] == "summary" and "summary" in value:
        return True
    has_no_words = not value.keys() & {"text", "message"} and value["type"] not in _ROLES
    is_message = "uuid" in value and "role" in members(value.get("message"))
    is_kept = value["type"] == "queue-operation" or (has_no_words and "content" not in value)
    return any(key in value for key in _OWN_KEYS) or ("sessionId" in value and (is_message or is_kept))


def read(entry: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    queued = members(entry.get("attachment"))
    if queued.get("type") == "queued_command" and queued.get("commandMode") in (None, "prompt"):
        # What the user types while a tool runs is kept as an attachment.
        entry = entry | {"type": "user", "message": {"content": queued.get("prompt")}}
    if entry["type"] not in ("user", "assistant") or any(map(entry.get, _NOT_TYPED)):
        source.tally.skip(NOT_SHOWN)
        return
    content = members(entry.get("message")).get("content")
    parts = (
        [members(part) for part in content]
        if isinstance(content, list)
        else [{"type": "text", "text": content}]
    )
    arguments = {"session_id": str(entry.get("sessionId") or source.document_id), "source": "claude-code"}

    def record(role: str, content: object) -> FileRecord:
        said = {"role": role, "content": content, "timestamp": entry.get("timestamp")}
        return FileRecord(line, said, arguments, str(entry.get("uuid")))

    for part in parts:
        if part.get("type") == "tool_use":
            source.carried[str(part.get("id"))] = part
        elif part.get("type") == "tool_result" and (
            call := source.carried.pop(str(part.get("tool_use_id")), None)
        ):
            # Calls may run side by side, so each is given again just before its result.
            yield from (record("assistant", [call]), record("user", [part]))
    texts = (part.get("text") for part in parts if part.get("type") == "text")
    if text := "\n".join(text for text in texts if isinstance(text, str) and not _COMMAND.match(text)):
        yield record(entry["type"], text)
