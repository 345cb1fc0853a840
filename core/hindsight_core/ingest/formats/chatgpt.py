"""A conversation of ChatGPT's export: a tree in `mapping`, of which the user saw one branch."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import arguments_of, branch, members, where
from hindsight_core.ingest.source import NOT_SHOWN, OTHER_BRANCH, FileRecord, Source

_UNSAID = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
# The app draws citations and cards in place of these markers.
_MARKER = re.compile(r"\ue200(\w*)\ue202?([^\ue201]*)\ue201|【\d+(?::\d+)?†[^】]*】|[\ue203\ue204\ue206]")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    """Whether the value is a conversation of ChatGPT's export."""
    if not isinstance(value, dict) or "mapping" not in value:
        return False
    nodes = members(value["mapping"]).values()
    return "current_node" in value or any("message" in members(node) for node in nodes)


def read(conversation: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    """The messages on the branch that the user saw."""
    tally = source.tally
    when = conversation.get("create_time")
    key = conversation.get("conversation_id") or conversation.get("id")
    arguments = arguments_of("chatgpt", key, conversation.get("title"), when)
    if not isinstance(conversation["mapping"], dict):
        tally.problem(line, f"{where(arguments)}, mapping is not an object")
    nodes = {name: members(node) for name, node in members(conversation["mapping"]).items()}
    if not nodes:
        return
    parents = {name: node.get("parent") for name, node in nodes.items()}
    path, above = branch(parents, _leaf(nodes, conversation.get("current_node")))
    off_path = sum(bool(nodes[name].get("message")) for name in nodes.keys() - set(path))
    if above is not None and off_path and any(parents[name] is None for name in nodes.keys() - set(path)):
        tally.problem(line, f"{where(arguments)}, the messages before {path[0]!r:.60} are cut off")
    tally.skip(OTHER_BRANCH, off_path)
    for name in path:
        if (message := nodes[name].get("message")) is None:
            continue
        role = members(members(message).get("author")).get("role")
        if not isinstance(role, str):
            tally.problem(line, f"{where(arguments)}, message {name!r:.60} has no author")
        elif role not in ("user", "assistant") or _is_hidden(message):
            tally.skip(NOT_SHOWN)
        else:
            when = message.get("create_time") or when
            text = _text(members(message.get("content")))
            text = _MARKER.sub(_shown, text) if role == "assistant" else text
            yield FileRecord(line, {"id": name, "role": role, "content": text, "timestamp": when}, arguments)


def _leaf(nodes: dict[str, dict[str, Any]], current: object) -> str:
    """The current node or, without one, the leaf that was written last."""
    if isinstance(current, str) and current in nodes:
        return current

    def written(name: str) -> float:
        time = members(nodes[name].get("message")).get("create_time")
        return time if isinstance(time, int | float) else 0

    inner = {str(node.get("parent")) for node in nodes.values()}
    return max(reversed([name for name in nodes if name not in inner] or list(nodes)), key=written)


def _is_hidden(message: dict[str, Any]) -> bool:
    """A message to any recipient but "all" is a call to a tool."""
    return bool(
        members(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or message.get("recipient") not in (None, "all")
        or members(message.get("content")).get("content_type") in _UNSAID
    )


def _text(content: dict[str, Any]) -> str:
    """A part is text, a voice transcript, or a pointer to an image or a recording."""
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content.get("text")]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str) and text.strip())


def _shown(marker: re.Match[str]) -> str:
    """An entity's marker stands for a word of the sentence: `["city", "Ghent", ...]`."""
    try:
        return str(json.loads(marker[2])[1]) if (marker[1] or "").endswith("entity") else ""
    except (ValueError, LookupError, TypeError):
        return ""
