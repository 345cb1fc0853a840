"""From LlamaIndex's messages to those that the core retains."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from uuid import uuid4

from llama_index.core.llms import ChatMessage

Said = dict[str, Any]

_ASSISTANT = ("assistant", "model", "chatbot")
# What our own tools return is in the bank already, and a handoff between agents teaches nothing.
_NOT_EXPERIENCE = ("retain", "recall", "reflect", "read_mental_model", "forget", "handoff")
_THOUGHT = "\nThought: "
_ANSWER = "\nAnswer: "
_ACTION = re.compile(r"\nAction: ([^\n]+)\nAction Input: (\{[^\n]*\})(?:\nObservation: |\Z)")


def ends_turn(message: ChatMessage) -> bool:
    return message.role in _ASSISTANT and not _calls(message)


def history_of(messages: Sequence[ChatMessage]) -> list[Said]:
    """What the user and the assistant said to each other."""
    return [said for said in _said(messages) if said["role"] != "tool" and said["content"]]


def retainable(messages: Sequence[ChatMessage]) -> list[Said]:
    """Questions, tool calls with their outcomes, and answers. Reasoning is left out."""
    kept, skipped = [], set()
    for said in _said(messages):
        for call in said.get("tool_calls", ()):
            # Some providers use the same id for every call.
            if call["name"] in _NOT_EXPERIENCE:
                skipped.add(call["id"])
            else:
                skipped.discard(call["id"])
        if said["role"] != "tool" or said["tool_call_id"] not in skipped:
            kept.append({**said, "id": uuid4().hex})
    return kept


def _said(messages: Sequence[ChatMessage]) -> Iterator[Said]:
    for message in messages:
        text, extra = message.content or "", message.additional_kwargs
        if message.role == "user":
            yield {"role": "user", "content": text}
        elif message.role in ("tool", "function"):
            yield {"role": "tool", "content": text, "tool_call_id": extra.get("tool_call_id")}
        elif message.role not in _ASSISTANT:
            continue
        elif calls := _calls(message):
            yield {"role": "assistant", "content": "", "tool_calls": calls}
        elif text.startswith(_THOUGHT[1:]) and _ANSWER in text:
            yield from _react_steps(text)
        # With a call's id, it is the output of a `return_direct` tool over again.
        elif "tool_call_id" not in extra:
            yield {"role": "assistant", "content": text}


def _calls(message: ChatMessage) -> list[Said]:
    """Newer integrations give blocks; older ones give their provider's own objects."""
    return [
        {"id": block.tool_call_id, "name": block.tool_name, "arguments": block.tool_kwargs}
        for block in message.blocks
        if block.block_type == "tool_call"
    ] or [_provider_call(call) for call in message.additional_kwargs.get("tool_calls") or ()]


def _provider_call(call: object) -> Said:
    function = _field(call, "function") or call
    return {
        "id": _field(call, "id", "tool_id", "toolUseId"),
        "name": _field(function, "name", "tool_name") or "a tool",
        "arguments": _field(function, "arguments", "args", "input", "tool_kwargs") or "",
    }


def _field(holder: object, *names: str) -> Any:
    values = (holder.get(x) if isinstance(holder, Mapping) else getattr(holder, x, None) for x in names)
    return next((value for value in values if value is not None), None)


def _react_steps(trace: str) -> Iterator[Said]:
    """`ReActAgent` stores its whole turn as one message of Thought, Action, Observation and Answer."""
    trace = "\n" + trace
    # The last Thought that an Answer follows: a tool's output may hold either word.
    last = max(trace.rfind(_THOUGHT, 0, trace.rfind(_ANSWER)), 0)
    steps: list[tuple[str, str, list[str]]] = []
    for piece in trace[:last].split(_THOUGHT):
        if action := _ACTION.search(piece):
            steps.append((action[1], action[2], [piece[action.end() :]]))
        elif steps:
            steps[-1][2].append(piece)
    outcome = None
    for number, (name, arguments, pieces) in enumerate(steps):
        outcome = _THOUGHT.join(pieces)
        call = {"id": f"step-{number}", "name": name, "arguments": arguments}
        yield {"role": "assistant", "content": "", "tool_calls": [call]}
        yield {"role": "tool", "content": outcome, "tool_call_id": call["id"]}
    # A `return_direct` tool's output is repeated as both thought and answer.
    if trace[last:] != f"{_THOUGHT}{outcome}{_ANSWER}{outcome}":
        yield {"role": "assistant", "content": trace[last:].partition(_ANSWER)[2]}
