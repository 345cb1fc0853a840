"""From LangChain's messages to the plain ones of the core. The LangGraph nodes use this too."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolMessage

from hindsight_core.adapters.placement import is_thinking

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


def role_of(message: BaseMessage) -> str:
    """`user`, `assistant`, `tool` or, for anything else, `system`."""
    if isinstance(message, HumanMessage):
        # Middleware writes summaries and notices in the user's role.
        return "system" if "lc_source" in message.additional_kwargs else "user"
    if isinstance(message, ChatMessage):
        return _ROLES.get(message.role, "system")
    return (
        "assistant"
        if isinstance(message, AIMessage)
        else "tool"
        if isinstance(message, ToolMessage)
        else "system"
    )


def as_dicts(messages: Iterable[BaseMessage], **others: object) -> list[dict[str, Any]]:
    """The messages as `Binding` takes them, each with the further keys given."""
    return [_as_dict(message) | others for message in messages]


def question_span(messages: Sequence[BaseMessage]) -> range:
    """Where the user's latest words are: one message, or several in a row. Empty if there are none."""
    end = len(messages)
    while end and role_of(messages[end - 1]) != "user":
        end -= 1
    start = end
    while start and role_of(messages[start - 1]) == "user":
        start -= 1
    return range(start, end)


def without_thinking(message: BaseMessage) -> BaseMessage:
    """The same object if it has none. Otherwise a copy, with its thinking where no provider is sent it."""
    parts = message.content if isinstance(message.content, list) else []
    others = dict(message.additional_kwargs)
    thinking = [*filter(is_thinking, parts), *(others.pop("thinking_blocks", None) or ())]
    if not thinking:
        return message
    content = [part for part in parts if not is_thinking(part)] if parts else message.content
    metadata = message.response_metadata | {"hindsight_thinking": thinking}
    return message.model_copy(
        update={"content": content or "", "additional_kwargs": others, "response_metadata": metadata}
    )


def _as_dict(message: BaseMessage) -> dict[str, Any]:
    plain = {"role": role_of(message), "content": message.content, "name": message.name, "id": message.id}
    if isinstance(message, AIMessage):
        # `text` joins the parts with nothing between, as a citation may split a sentence.
        return plain | {
            "content": str(message.text),
            "tool_calls": [*message.tool_calls, *message.invalid_tool_calls],
        }
    if isinstance(message, ToolMessage):
        return plain | {"tool_call_id": message.tool_call_id, "status": message.status}
    return plain
