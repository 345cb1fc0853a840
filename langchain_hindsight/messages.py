"""From LangChain's messages to the core's."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolCall, ToolMessage

# What these return came from the bank, or went into it already.
_MEMORY_TOOLS = ("retain", "recall", "reflect", "read_mental_model", "forget")
# Enough to tell how a call went. A whole web page would hold up the turn and crowd the bank.
_RESULT_CHARS = 2000
_CHAT_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


def role_of(message: BaseMessage) -> str | None:
    """`user` or `assistant`, if one of them said it."""
    # Middleware writes summaries and notices in the user's role.
    if isinstance(message, HumanMessage):
        return None if "lc_source" in message.additional_kwargs else "user"
    if isinstance(message, ChatMessage):
        return _CHAT_ROLES.get(message.role)
    return "assistant" if isinstance(message, AIMessage) else None


def as_history(messages: Iterable[BaseMessage]) -> list[dict[str, str]]:
    return [{"role": role, "content": str(x.text)} for x in messages if (role := role_of(x))]


def to_retain(
    messages: Sequence[BaseMessage], *, earlier: Sequence[BaseMessage] = (), turn_id: str | None = None
) -> list[dict[str, Any]]:
    """What was said, and each tool result with its call, which may be among the `earlier` messages.

    A replayed model call gives the same words under a new id. With `turn_id` they are still one message.
    """
    calls = {call["id"]: call for call in calls_in([*earlier, *messages])}
    kept: list[dict[str, Any]] = []
    for message in messages:
        origin = turn_id or message.id
        if isinstance(message, ToolMessage):
            kept += _outcome(calls.get(message.tool_call_id), message, origin)
        elif (role := role_of(message)) and (text := str(message.text)).strip():
            kept.append({"role": role, "content": text, "name": message.name, "id": _id(origin, role, text)})
    return kept


def calls_in(messages: Iterable[BaseMessage]) -> Iterator[ToolCall]:
    return (call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls)


def _outcome(call: ToolCall | None, result: ToolMessage, origin: str | None) -> list[dict[str, Any]]:
    if call is None or call["name"] in _MEMORY_TOOLS:
        return []
    text = _shortened(str(result.text))
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {
            "role": "tool",
            "content": text,
            "tool_call_id": result.tool_call_id,
            "status": result.status,
            "id": _id(origin, call["name"], call["args"], text),
        },
    ]


def _shortened(text: str) -> str:
    """Keeps the end too, where a traceback names its error."""
    if len(text) <= _RESULT_CHARS:
        return text
    # The end of a recalled block, cut from its opening, would no longer be known for one.
    end = "" if "<hindsight_" in text else text[-_RESULT_CHARS // 4 :]
    return f"{text[: _RESULT_CHARS - len(end)]} … {end}"


def _id(origin: str | None, *content: object) -> str | None:
    """The content counts, as a message that is edited keeps its id."""
    return origin and hashlib.blake2b(ascii((origin, content)).encode(), digest_size=16).hexdigest()
