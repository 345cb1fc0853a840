"""Finds the JSON in what a model wrote, in time linear in its length.

Only wrappings are repaired. A part of broken JSON is never taken for the whole, since an inner `[]`
would read as "nothing found".
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

_THINK_OPEN = re.compile(r"\s*+<(?:think|thinking|reasoning)>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
# Prose has brackets too, as in "{name}" or "[1]", so those count only at the start or in a fence.
_START = re.compile(
    r"""(?P<fence>```[A-Za-z]{0,8}+\s*+)(?=[\[{])|\A\s*+(?=[\[{])"""
    r"""|(?=\{\s*+(?:["'}/“]|\w++\s*+:)|\[\s*+[\[{"\]])"""
)
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_BRACKET = re.compile(_STRING + r"|[\[\]{}]", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(f"({_STRING})" + r"|,(?=\s*+[\]}])", re.DOTALL)


class _Span(NamedTuple):
    fenced: bool
    start: int
    end: int


def read_json(text: str, schema: Mapping[str, Any]) -> Any:
    """The reply's value. Raises a ValueError that says what is wrong and quotes nothing."""
    try:
        value = _decode(text)
    except ValueError:
        answer = _after_thinking(text)
        span = max(_spans(answer), key=lambda span: (span.fenced, span.end - span.start), default=None)
        value = _decode(answer[span.start : span.end] if span else answer)
    return _shaped(value, schema)


def _after_thinking(text: str) -> str:
    close = _THINK_CLOSE.search(text)
    if _THINK_OPEN.match(text):
        return text[close.end() :] if close else ""
    # Some chat templates put the opening tag in the prompt. But the tag may also be quoted in the JSON.
    if close is None or _is_inside_json(text, close.start()):
        return text
    return text[close.end() :]


def _is_inside_json(text: str, position: int) -> bool:
    for span in _spans(text):
        if span.start < position < span.end:
            try:
                _decode(text[span.start : span.end])
            except ValueError:
                return False
            return True
    return False


def _spans(text: str) -> Iterator[_Span]:
    """Outermost bracketed stretches. One that never closes runs to the end."""
    end = 0
    while start := _START.search(text, end):
        depth, end = 0, len(text)
        for token in _STRING_OR_BRACKET.finditer(text, start.end()):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth == 0:
                end = token.end()
                break
        yield _Span(start["fence"] is not None, start.end(), end)


def _decode(text: str) -> Any:
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)
    try:
        # Not strict, so that a line break inside a string passes.
        return json.loads(text, strict=False, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError("JSON has no NaN or Infinity")


def _shaped(value: Any, schema: Mapping[str, Any]) -> Any:
    """Puts a bare list where the schema has its only list, and takes a lone object out of a list."""
    if schema.get("type") != "object" or isinstance(value, dict):
        return value
    if isinstance(value, list):
        fields, required = schema.get("properties", {}), set(schema.get("required", ()))
        keys = set(value[0]) if len(value) == 1 and isinstance(value[0], dict) else set()
        if keys and required <= keys <= set(fields):
            return value[0]
        lists = [
            name
            for name, field in fields.items()
            if isinstance(field, Mapping) and field.get("type") == "array" and required <= {name}
        ]
        if len(lists) == 1:
            return {lists[0]: value}
    raise ValueError("it must be a JSON object")
