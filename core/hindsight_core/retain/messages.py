"""From `content`, text or chat messages in any common layout, to the turns worth keeping."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.block import without_blocks
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.times import parse_time
from hindsight_core.models.values import Role, Trust, check_id, mend

_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), None),
}
_TRUST: dict[Role, Trust] = {"user": "user", "assistant": "agent", "tool": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text", None)
_INLINE_FILE = re.compile(r"data:[\w.+/-]{1,80};base64,[A-Za-z0-9+/=]+")
_ARGUMENT_CHARS = 400
FAILED = "It failed"


@dataclass(frozen=True, kw_only=True)
class Turn:
    text: str
    role: Role
    trust: Trust
    speaker: str | None
    timestamp: datetime | None
    message_id: str | None = None
    is_message: bool = False
    is_tool_use: bool = False


def turns_of(item: RetainItem) -> list[Turn]:
    content = [item.content] if isinstance(item.content, Mapping) else item.content
    if isinstance(content, str):
        _check_size([content])
        if not content.strip():
            raise InvalidInputError("content is empty; pass the text to remember")
        role = _role(item.role or "user")
        turns = [_turn(item, content, role, item.speaker or (item.role and role))] if role else []
    elif isinstance(content, Sequence) and not isinstance(content, bytes | bytearray):
        if not content:
            raise InvalidInputError("content is an empty list; pass at least one message")
        turns = list(_conversation(item, content))
        _check_size([turn.text for turn in turns])
    else:
        raise InvalidInputError(f"content must be text or a list of messages, not {type(content).__name__}")
    cleaned = (replace(turn, text=without_blocks(mend(turn.text))) for turn in turns)
    return [turn for turn in cleaned if turn.text.strip()]


def _check_size(texts: list[str]) -> None:
    bound = limit("DOCUMENT_BYTES")
    bound.check(sum(map(len, texts)), "content: its size in bytes")
    bound.check(sum(len(text.encode("utf-8", "replace")) for text in texts), "content: its size in bytes")


def _role(name: object) -> Role | None:
    if not isinstance(name, str) or name.lower() not in _ROLES:
        raise InvalidInputError(
            f"role must be user, assistant, tool or system, not {name!r:.60}; a person's name goes in "
            "speaker, or in a message's name"
        )
    return _ROLES[name.lower()]


def _turn(item: RetainItem, text: str, role: Role, speaker: str | None) -> Turn:
    return Turn(
        text=text,
        role=role,
        trust=item.trust or _TRUST[role],
        speaker=speaker and mend(speaker),
        timestamp=item.timestamp,
    )


def _conversation(item: RetainItem, messages: Sequence[Any]) -> Iterator[Turn]:
    calls: dict[object, str] = {}
    for position, message in enumerate(messages):
        try:
            yield from _turns_in(item, message, calls)
        except ValueError as error:
            raise InvalidInputError(f"content[{position}]: {error}") from None


def _turns_in(item: RetainItem, message: object, calls: dict[object, str]) -> Iterator[Turn]:
    """A tool call waits in `calls` for its result, and the two become one turn of the agent's."""
    if not isinstance(message, Mapping):
        raise ValueError(f"a message is a dict with role and content, not {type(message).__name__}")
    if "content" not in message and "tool_calls" not in message:
        raise ValueError("a message needs the key content")
    if (role := _role(message.get("role") or item.role or "user")) is None:
        return
    name = message.get("name") or message.get("speaker")
    own = item.speaker if role == _role(item.role or "user") else None
    # As with plain text, nobody is the speaker unless a name or a role says so.
    by_role = role if message.get("role") or item.role else None
    speaker = check_id(name, "name") if name else own or by_role
    turn = replace(
        _turn(item, "", role, speaker),
        timestamp=item.timestamp if message.get("timestamp") is None else parse_time(message["timestamp"]),
        message_id=None if message.get("id") in (None, "") else str(message["id"]),
        is_message=speaker is not None,
    )
    parts = _parts(message.get("content"))
    for call in [*_parts(message.get("tool_calls")), *(x for x in parts if x.get("type") == "tool_use")]:
        calls[str(call.get("id"))] = _describe(call)
    results = [(x.get("tool_use_id"), x) for x in parts if x.get("type") == "tool_result"]
    if role == "tool":
        results.append((message.get("tool_call_id"), message))
    for call_id, result in results:
        yield _outcome(item, turn, calls.pop(str(call_id), None), call_id, result)
    if role != "tool":
        yield replace(turn, text=_text_of(parts))


def _outcome(
    item: RetainItem, turn: Turn, call: str | None, call_id: object, result: Mapping[str, Any]
) -> Turn:
    text = _text_of(_parts(result.get("content")))
    own_id = turn.message_id if turn.role == "tool" else turn.message_id and f"{turn.message_id}:{call_id}"
    turn = replace(turn, trust=item.trust or "tool", message_id=own_id)
    if call is None:
        return replace(turn, text=text, role="tool", speaker=turn.speaker if turn.role == "tool" else "tool")
    verdict = FAILED if result.get("is_error") or result.get("status") == "error" else "Result"
    return replace(
        turn,
        text=f"I called {call}. {verdict}: {text}",
        role="assistant",
        speaker="assistant",
        is_tool_use=True,
    )


def _parts(content: object) -> list[Mapping[str, Any]]:
    if content is None:
        return []
    listed: Sequence[Any] = content if isinstance(content, list | tuple) else [content]
    if not all(isinstance(part, str | Mapping) for part in listed):
        raise ValueError("a message's content must be text or a list of parts")
    return [{"text": part} if isinstance(part, str) else part for part in listed]


def _text_of(parts: list[Mapping[str, Any]]) -> str:
    """Images, audio, files and the model's reasoning are left out."""
    texts = (part.get("text") for part in parts if part.get("type", part.get("block_type")) in _TEXT_PARTS)
    return _INLINE_FILE.sub("[file]", "\n".join(text for text in texts if isinstance(text, str)))


def _describe(call: Mapping[str, Any]) -> str:
    function = call["function"] if isinstance(call.get("function"), Mapping) else call
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), "")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    text = _INLINE_FILE.sub("[file]", text)
    return f"{function.get('name', 'a tool')}({text[:_ARGUMENT_CHARS]}{'…' * (len(text) > _ARGUMENT_CHARS)})"
