"""The newest turn of a chat, as the messages that `retain` takes."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolMessage

# Many graphs trim what the model sees. A line recalled needlessly costs less than one wrongly left out.
_IN_VIEW = 20


def question_span(messages: Sequence[BaseMessage]) -> range:
    """Where the user's latest words are: one message, or several in a row. Empty if there are none."""
    end = next((at + 1 for at in reversed(range(len(messages))) if _is_users(messages[at])), 0)
    start = end
    while start and _is_users(messages[start - 1]):
        start -= 1
    return range(start, end)


def history_of(earlier: Sequence[BaseMessage]) -> list[dict[str, str]]:
    """What was last said, as far back as the model can be taken to see it."""
    return [
        {"role": "user" if _is_users(message) else "assistant", "content": str(message.text)}
        for message in earlier[-_IN_VIEW:]
        if _is_users(message) or _is_assistants(message)
    ]


def is_answered(messages: Sequence[BaseMessage]) -> bool:
    return bool(messages) and isinstance(messages[-1], AIMessage) and not messages[-1].tool_calls


def newest_turn(
    messages: Sequence[BaseMessage], salt: str, own_tools: Collection[str]
) -> list[dict[str, Any]]:
    """Each message gets an id that a retry, a resume and a replay all arrive at again.

    A replayed model gives its answer a new id, so what follows a question is known by that question and
    by what it says. `salt` goes into the id of a question that has none. Calls of `own_tools` are left out:
    their results came from memory, and their arguments may name what was just forgotten.
    """
    turn: list[dict[str, Any]] = []
    question = ""
    calls: dict[object, object] = {}
    own_calls: set[object] = set()
    repeats: Counter[str] = Counter()
    for at in range(question_span(messages).start, len(messages)):
        message = messages[at]
        record: dict[str, Any] = {"content": message.content, "name": message.name}
        if _is_users(message):
            question = message.id or _digest(salt, [earlier.text for earlier in messages[: at + 1]])
            turn.append({**record, "role": "user", "id": question})
            continue
        if isinstance(message, AIMessage):
            calls |= {call["id"]: (call["name"], call["args"]) for call in message.tool_calls}
            own_calls -= {call["id"] for call in message.tool_calls}  # some models reuse an id
            own_calls |= {call["id"] for call in message.tool_calls if call["name"] in own_tools}
            record |= {"role": "assistant", "tool_calls": message.tool_calls}
        elif isinstance(message, ToolMessage):
            if message.tool_call_id in own_calls or message.name in own_tools:
                continue
            record |= {"role": "tool", "tool_call_id": message.tool_call_id, "status": message.status}
        elif _is_assistants(message):
            record["role"] = "assistant"
        else:
            continue
        call = calls.get(record.get("tool_call_id"))
        said = _digest(question or message.id or salt, record["role"], call, str(message.text))
        repeats[said] += 1
        turn.append({**record, "id": f"{said}:{repeats[said]}"})
    return turn


def _is_users(message: BaseMessage) -> bool:
    if isinstance(message, ChatMessage):
        return message.role in ("user", "human")
    # LangChain's summarisation writes its summary in the user's name.
    return isinstance(message, HumanMessage) and message.additional_kwargs.get("lc_source") != "summarization"


def _is_assistants(message: BaseMessage) -> bool:
    return message.role == "assistant" if isinstance(message, ChatMessage) else isinstance(message, AIMessage)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
