"""Finding what was said among a chain's inputs and outputs."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from hindsight_core import InvalidInputError

_QUESTIONS = ("input", "question", "query", "human_input", "user_input")
_ANSWERS = ("output", "response", "answer", "text", "result")
_PLUMBING = ("stop", "agent_scratchpad", "intermediate_steps", "source_documents", "full_generation")
_PART_TYPES = ("text", "image", "image_url", "audio", "file", "thinking", "reasoning", "tool_use")


def question_in(inputs: Mapping[str, Any], key: str | None, memory_key: str) -> str:
    # The chain hands our own variable back among its inputs.
    own = {name: value for name, value in inputs.items() if name != memory_key}
    return _text_of(_pick(own, key, _QUESTIONS, "input_key"))


def answer_in(outputs: Mapping[str, Any], key: str | None) -> str:
    return _text_of(_pick(outputs, key, _ANSWERS, "output_key"))


def _pick(values: Mapping[str, Any], key: str | None, usual: tuple[str, ...], option: str) -> object:
    names = [name for name in values if name not in _PLUMBING]
    if not names:
        return None
    if key is not None:
        if key not in values:
            raise InvalidInputError(f"{option} is {key!r}, but the chain has only {names}; name one of those")
        return values[key]
    if found := [name for name in usual if name in names] or (names if len(names) == 1 else []):
        return values[found[0]]
    raise InvalidInputError(f"can't tell which of {names} is the message; give HindsightMemory an {option}")


def _text_of(value: object) -> str:
    """Images and the model's reasoning are left out."""
    if value is None:
        return ""
    if isinstance(value, BaseMessage):
        return str(value.text)
    if isinstance(value, Mapping):
        if value.get("type") in _PART_TYPES:
            return _text_of(value.get("text"))
        if "role" in value and "content" in value:
            return _text_of(value["content"])
        # Not JSON, whose escapes would hide a recalled block from the filter that keeps it out of the bank.
        return "\n".join(f"{name}: {_text_of(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        # In a list of messages, all but the last are history that was retained in its own turn.
        if value and _is_message(value[-1]):
            return _text_of(value[-1])
        return "\n".join(filter(None, map(_text_of, value)))
    return str(value)


def _is_message(value: object) -> bool:
    return isinstance(value, BaseMessage) or (isinstance(value, Mapping) and "role" in value)
