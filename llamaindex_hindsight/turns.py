"""From LlamaIndex's messages to those that the core retains."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from llama_index.core.llms import ChatMessage

_ASSISTANT = ("assistant", "model", "chatbot")
_THOUGHT = "\nThought: "
_ANSWER = "\nAnswer: "
_ACTION = re.compile(r"\nAction: ([^\n]+)\nAction Input: (\{[^\n]*\})(?:\nObservation: |\Z)")


def ends_turn(message: ChatMessage) -> bool:
    """True for an answer that calls no tool."""
    return message.role in _ASSISTANT and not _calls(message)


def as_dicts(messages: Sequence[ChatMessage]) -> Iterator[dict[str, Any]]:
    """The messages as `Binding` takes them, without an agent's reasoning."""
    for message in messages:
        text, extra = message.content or "", message.additional_kwargs
        if message.role == "user":
            yield {"role": "user", "content": text}
        elif message.role in ("tool", "function"):
            yield {"role": "tool", "content": text, "tool_call_id": extra.get("tool_call_id")}
        elif message.role not in _ASSISTANT:
            continue
        elif calls := _calls(message):
            yield {"role": "assistant", "content": text, "tool_calls": calls}
        elif text.startswith(_THOUGHT[1:]) and _ANSWER in text:
            yield from _react_steps(text)
        # With a call's id, it is the output of a `return_direct` tool over again.
        elif "tool_call_id" not in extra:
            yield {"role": "assistant", "content": text}


def _calls(message: ChatMessage) -> list[object]:
    """Newer integrations give blocks; older ones give their provider's own objects."""
    blocks: list[object] = [block for block in message.blocks if block.block_type == "tool_call"]
    return blocks or list(message.additional_kwargs.get("tool_calls") or ())


def _react_steps(trace: str) -> Iterator[dict[str, Any]]:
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
