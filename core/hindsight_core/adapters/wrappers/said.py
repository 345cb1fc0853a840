"""One plain form for the messages of every API, whether they come as dicts or as an SDK's objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hindsight_core.models.messages import call_of, field_of

_TEXT_PARTS = ("text", "input_text", "output_text")
_FILE_FIELDS = ("source", "image_url", "input_audio", "file", "file_id", "file_url", "file_data")


@dataclass
class Said:
    """A message. One of the assistant's may have `calls`, by id; a tool's result has its `call_id`."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    name: str | None = None
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    call_id: str = ""
    failed: bool = False
    # Never stored: it tells "Describe this" about one picture from the same words about another.
    files: str = ""
    response_id: str | None = None


def listed(value: object) -> Sequence[Any]:
    """Anything else is taken as empty: reading a generator would leave nothing for the SDK to send."""
    return value if isinstance(value, list | tuple) else ()


def read(items: Sequence[object]) -> list[Said]:
    """Without system prompts and reasoning."""
    messages: list[Said] = []
    for said in (said for item in items for said in _read_one(item)):
        # The Responses API gives one reply as several items.
        if said.role == "assistant" and messages and messages[-1].role == "assistant":
            messages[-1].text = "\n".join(text for text in (messages[-1].text, said.text) if text)
            messages[-1].calls.update(said.calls)
        else:
            messages.append(said)
    return messages


def _read_one(item: object) -> Iterator[Said]:
    kind, role, content = field_of(item, "type"), field_of(item, "role"), field_of(item, "content")
    parts = listed(content)
    if kind in ("function_call", "custom_tool_call"):
        yield Said("assistant", calls=_by_id([item]))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield Said("tool", _text(field_of(item, "output")), call_id=str(field_of(item, "call_id")))
    elif role in ("tool", "function"):
        yield Said("tool", _text(content), call_id=str(field_of(item, "tool_call_id")))
    elif role in ("assistant", "ai", "model"):
        calls = [
            *listed(field_of(item, "tool_calls")),
            *(x for x in parts if field_of(x, "type") == "tool_use"),
        ]
        yield Said("assistant", _text(content), calls=_by_id(calls))
    elif role in ("user", "human"):
        results = [x for x in parts if field_of(x, "type") == "tool_result"]
        for x in results:
            failed = bool(field_of(x, "is_error"))
            yield Said(
                "tool", _text(field_of(x, "content")), call_id=str(field_of(x, "tool_use_id")), failed=failed
            )
        if _text(content) or not results:
            files = "".join(
                str(found) for x in parts for name in _FILE_FIELDS if (found := field_of(x, name))
            )
            yield Said("user", _text(content), name=field_of(item, "name") or None, files=files)


def _by_id(calls: Sequence[object]) -> dict[str, dict[str, Any]]:
    return {call.id: call._asdict() for call in map(call_of, calls)}


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    texts = (field_of(part, "text") for part in listed(content) if field_of(part, "type") in _TEXT_PARTS)
    return "\n".join(text for text in texts if isinstance(text, str))
