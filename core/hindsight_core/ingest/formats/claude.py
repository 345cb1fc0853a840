"""A conversation of Claude's export: a list in `chat_messages`, which parent ids may make a tree."""

import re
from collections.abc import Iterator
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import arguments_of, branch, listed, members, where
from hindsight_core.ingest.source import NOT_SHOWN, OTHER_BRANCH, FileRecord, Source, digest

_ROOT = "00000000-0000-4000-8000-000000000000"
_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_PLACEHOLDER = re.compile(r"(?:```\s*)?This block is not supported on your current device yet\.(?:\s*```)?")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    """Whether the value is a conversation of Claude's export."""
    return isinstance(value, dict) and "chat_messages" in value and "uuid" in value


def read(conversation: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    """The messages on the branch that the user saw, and the text of their attachments."""
    tally = source.tally
    when = conversation.get("created_at")
    arguments = arguments_of("claude", conversation["uuid"], conversation.get("name"), when)
    written = conversation["chat_messages"] or []
    if not isinstance(written, list):
        tally.problem(line, f"{where(arguments)}, chat_messages is not a list")
        return
    messages = {
        str(members(message).get("uuid") or f"at {position}"): members(message)
        for position, message in enumerate(written)
        if message is not None
    }
    path = _path(messages, conversation.get("current_leaf_message_uuid"))
    tally.skip(OTHER_BRANCH, len(messages) - len(path))
    for name in path:
        message = messages[name]
        if not isinstance(sender := message.get("sender"), str):
            tally.problem(line, f"{where(arguments)}, message {name!r:.60} has no sender")
        elif sender not in _ROLES:
            tally.skip(NOT_SHOWN)
        else:
            when = message.get("created_at") or when
            said = {"id": name, "role": _ROLES[sender], "content": _text(message), "timestamp": when}
            yield FileRecord(line, said, arguments)
            for title, text in _attachments(message):
                # Whoever wrote an attached file, it isn't the user speaking.
                context = " > ".join(filter(None, (arguments["context"], title))) or None
                attached = {"id": f"{name}:{digest(title, text)}", "content": text, "timestamp": when}
                yield FileRecord(line, attached, {**arguments, "context": context, "trust": "tool"})


def _path(messages: dict[str, dict[str, Any]], leaf: object) -> list[str]:
    """The branch in view or else the newest. Older exports have no parent ids, and are read in order."""
    parents = {name: message.get("parent_message_uuid") for name, message in messages.items()}
    if not any(str(parent) in messages for parent in parents.values()):
        return list(messages)
    if str(leaf) not in messages:
        inner = set(map(str, parents.values()))
        leaves = [name for name in messages if name not in inner] or list(messages)
        leaf = max(reversed(leaves), key=lambda name: str(messages[name].get("created_at") or ""))
    path, above = branch(parents, str(leaf))
    return path if above == _ROOT or (above is None and path[0] == next(iter(messages))) else list(messages)


def _text(message: dict[str, Any]) -> str:
    """The text of the message's blocks. Its `text` field includes thinking, so it is only a fallback."""
    blocks = [members(block) for block in listed(message.get("content"))]
    texts = [block.get("text") for block in blocks if block.get("type") in ("text", "voice_note")]
    if not blocks or (message["sender"] != "assistant" and not any(texts)):
        texts = [message.get("text") or message.get("content")]
    kept = (_PLACEHOLDER.sub("", text).strip() for text in texts if isinstance(text, str))
    return "\n\n".join(filter(None, kept))


def _attachments(message: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for attachment in map(members, listed(message.get("attachments"))):
        if isinstance(text := attachment.get("extracted_content"), str):
            yield str(attachment.get("file_name") or ""), text
