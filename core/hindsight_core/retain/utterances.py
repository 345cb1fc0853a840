"""From `content`, which is text or chat messages, to what each speaker said."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.block import without_blocks
from hindsight_core.models.entry import Entry
from hindsight_core.models.messages import Message, MessageReader, ToolCall, role_of
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.values import Role, Trust, mend
from hindsight_core.text.redaction import Redactor
from hindsight_core.text.spoken import spoken

_TRUST: dict[Role, Trust] = {"user": "user", "assistant": "agent", "tool": "tool"}
_ARGUMENT_CHARS = 400
FAILED = "It failed"


@dataclass(frozen=True, kw_only=True)
class Utterance:
    """One speaker's text, to be split into passages. A tool call with its result counts as one."""

    text: str
    role: Role
    trust: Trust
    speaker: str | None
    timestamp: datetime | None
    # None for plain text.
    message: Message | None = None


def utterances_of(item: RetainItem, redactor: Redactor) -> list[Utterance]:
    """In order, less system prompts, blank messages and our own prompt blocks."""
    content = [item.content] if isinstance(item.content, Mapping) else item.content
    if isinstance(content, str):
        _check_size([content])
        if not content.strip():
            raise InvalidInputError("content is empty; pass the text to remember")
        role = role_of(item.role or "user")
        found = [_said(item, content, role, item.speaker or (item.role and role))] if role else []
    elif isinstance(content, Sequence) and not isinstance(content, bytes | bytearray):
        if not content:
            raise InvalidInputError("content is an empty list; pass at least one message")
        found = list(_conversation(item, content, redactor))
        _check_size([utterance.text for utterance in found])
    else:
        raise InvalidInputError(f"content must be text or a list of messages, not {type(content).__name__}")
    cleaned = (replace(utterance, text=without_blocks(mend(utterance.text))) for utterance in found)
    return [utterance for utterance in cleaned if utterance.text.strip()]


def _check_size(texts: list[str]) -> None:
    bound = limit("DOCUMENT_BYTES")
    bound.check(sum(map(len, texts)), "content: its size in bytes")
    bound.check(sum(len(text.encode("utf-8", "replace")) for text in texts), "content: its size in bytes")


def _said(item: RetainItem, text: str, role: Role, speaker: str | None) -> Utterance:
    trust = item.trust or _TRUST[role]
    return Utterance(
        text=spoken(text, role),
        role=role,
        trust=trust,
        speaker=speaker and mend(speaker),
        timestamp=item.timestamp,
    )


def _conversation(item: RetainItem, messages: Sequence[Any], redactor: Redactor) -> Iterator[Utterance]:
    reader = MessageReader(item.role)
    for position, given in enumerate(messages):
        try:
            yield from (_from_message(item, message, redactor) for message in reader.read(given))
        except ValueError as error:
            raise InvalidInputError(f"content[{position}]: {error}") from None


def _from_message(item: RetainItem, message: Message, redactor: Redactor) -> Utterance:
    role = message.role or "user"
    # As with plain text, nobody is the speaker unless a name or a role says so.
    speaker = message.name or (item.speaker if role == role_of(item.role or "user") else None) or message.role
    said = _said(item, message.text, role, speaker)
    said = replace(said, timestamp=message.timestamp or item.timestamp, message=message)
    if message.call is None:
        return said
    text = (
        f"I called {_describe(message.call, redactor)}. {FAILED if message.failed else 'Result'}: {said.text}"
    )
    return replace(said, text=text, role="assistant", speaker="assistant")


def tool_called_in(passage: Entry) -> str | None:
    """The tool's name, for the passage with which a call's record begins."""
    found = re.match(r"I called ([^\s(]+)\(", passage.text) if passage.kind == "procedural" else None
    return found[1] if found and passage.role == "assistant" else None


def _describe(call: ToolCall, redactor: Redactor) -> str:
    """Secrets go first, since escaping or cutting one would hide it."""
    arguments = redactor.value(call.arguments)
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    text = spoken(text, "tool")
    return f"{call.name}({text[:_ARGUMENT_CHARS]}{'…' * (len(text) > _ARGUMENT_CHARS)})"
