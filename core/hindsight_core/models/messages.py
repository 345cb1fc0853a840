"""One plain form for chat messages, and reading it from the layouts of the common APIs and frameworks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.failures import cause_of_failure
from hindsight_core.models.times import parse_time
from hindsight_core.models.values import Role, check_id

# None marks the roles whose messages are instructions, and never retained.
_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), None),
}
_TEXT_PARTS = ("text", "input_text", "output_text", None)


class ToolCall(NamedTuple):
    id: str
    name: str
    # As they were given: a dict, JSON text or plain text.
    arguments: object


@dataclass(frozen=True, kw_only=True)
class Message:
    """What a person or the assistant said, or one tool's result. Images, files and reasoning are left out."""

    # None where the message names no role.
    role: Role | None
    text: str = ""
    name: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    # The id of the user's message that began this turn, where that isn't the one before it in the list.
    reply_to: str | None = None
    # Of a tool's result: the call that it answers, if that was seen, and whether the call failed.
    call: ToolCall | None = None
    failed: bool = False
    # Plain text that a server's client sent as a message, only so as to give it an id.
    is_plain: bool = False
    # Digests of its id with its words, by which a repeat is told from an edit. The turn policy sets them.
    keys: tuple[str, ...] = ()
    # Digests under which the first release may have kept it. They are looked up, and never written.
    former_keys: tuple[str, ...] = ()


class MessageReader:
    """Reads the messages of one conversation in order, and gives each tool's result its call."""

    def __init__(self, default_role: str | None = None) -> None:
        self._default_role = default_role
        self._calls: dict[str, ToolCall] = {}

    def read(self, given: object) -> list[Message]:
        """Nothing for a system message; several where one holds tools' results. Raises ValueError."""
        if isinstance(given, Message):
            return [given]
        if not isinstance(given, Mapping):
            raise ValueError(f"a message is a dict with role and content, not {type(given).__name__}")
        if "content" not in given and "tool_calls" not in given:
            raise ValueError("a message needs the key content")
        named_role = given.get("role") or self._default_role
        role = role_of(named_role) if named_role else None
        if named_role and role is None:
            return []
        name, content = given.get("name") or given.get("speaker"), given.get("content")
        parts = _parts(_as_result(content) if role == "tool" else content)
        message = Message(
            role=role,
            text=_text_of(parts),
            name=check_id(name, "name") if name else None,
            id=None if given.get("id") in (None, "") else str(given["id"]),
            timestamp=None if given.get("timestamp") is None else parse_time(given["timestamp"]),
            reply_to=given.get("reply_to"),
            is_plain=given.get("_plain") is True,
        )
        uses = [part for part in parts if part.get("type") == "tool_use"]
        self._calls |= {call.id: call for call in map(call_of, [*_listed(given.get("tool_calls")), *uses])}
        if role == "tool":
            return [self._result(message, given.get("tool_call_id"), given)]
        return [*self._results_among(parts, message), message]

    def _results_among(self, parts: list[Mapping[str, Any]], holder: Message) -> Iterator[Message]:
        """Anthropic's API puts tools' results among the parts of a message of the user's."""
        for part in parts:
            if part.get("type") == "tool_result":
                call_id, text = part.get("tool_use_id"), _text_of(_parts(_as_result(part.get("content"))))
                own = replace(
                    holder, role="tool", text=text, name=None, id=holder.id and f"{holder.id}:{call_id}"
                )
                yield self._result(own, call_id, part)

    def _result(self, message: Message, call_id: object, given: Mapping[str, Any]) -> Message:
        failed = bool(given.get("is_error")) or given.get("status") == "error"
        failed = failed or cause_of_failure(message.text) is not None
        return replace(message, call=self._calls.pop(str(call_id), None), failed=failed)


def role_of(name: object) -> Role | None:
    """Our name for a role, or None for a system prompt's."""
    if not isinstance(name, str) or name.lower() not in _ROLES:
        raise InvalidInputError(
            f"role must be user, assistant, tool or system, not {name!r:.60}; a person's name goes in "
            "speaker, or in a message's name"
        )
    return _ROLES[name.lower()]


def call_of(call: object) -> ToolCall:
    """A tool call in any provider's or framework's layout, as a dict or an object."""
    function = field_of(call, "function", "custom") or call
    arguments = field_of(function, "arguments", "args", "input", "tool_kwargs")
    return ToolCall(
        str(field_of(call, "call_id", "tool_call_id", "id", "tool_id", "toolUseId")),
        str(field_of(function, "name", "tool_name") or "a tool"),
        "" if arguments is None else arguments,
    )


def field_of(holder: object, *names: str) -> Any:
    """The first of these keys or attributes that is set, or None."""
    values = (
        holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None) for name in names
    )
    return next((value for value in values if value is not None), None)


def _as_result(content: object) -> object:
    """A tool may return any value. What is neither text nor a message's parts is written out as JSON."""
    is_parts = all(
        isinstance(part, str) or field_of(part, "type", "block_type", "text") for part in _listed(content)
    )
    return content if is_parts else json.dumps(content, ensure_ascii=False, default=str, skipkeys=True)


def _listed(value: object) -> Sequence[Any]:
    return () if value is None else value if isinstance(value, list | tuple) else [value]


def _parts(content: object) -> list[Mapping[str, Any]]:
    listed = _listed(content)
    if not all(isinstance(part, str | Mapping) for part in listed):
        raise ValueError("a message's content must be text or a list of parts")
    return [{"text": part} if isinstance(part, str) else part for part in listed]


def _text_of(parts: list[Mapping[str, Any]]) -> str:
    texts = (part.get("text") for part in parts if part.get("type", part.get("block_type")) in _TEXT_PARTS)
    return "\n".join(text for text in texts if isinstance(text, str))
