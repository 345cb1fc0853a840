"""Arguments and results as plain JSON, and back again by the methods' own annotations."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import cache
from pathlib import PurePath
from typing import Any, get_args
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationError

from hindsight_core.adapters.remote.verbs import signature_of
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.messages import Message, ToolCall
from hindsight_core.models.query import Query, Terms
from hindsight_core.models.results import ForgetPreview, Forgettable, RecallResult
from hindsight_core.models.values import Request, check_id, mend


def encoded(value: object, *, strict: bool = True) -> bytes:
    """ASCII. Unless `strict`, a value that JSON can't carry goes as its text, as a tool's arguments do."""

    def plain(odd: Any) -> object:
        if isinstance(odd, date):
            return (_with_whole_minutes(odd) if isinstance(odd, datetime) else odd).isoformat()
        if isinstance(odd, timedelta):
            return odd.total_seconds()
        if isinstance(odd, type) and issubclass(odd, BaseModel):
            return odd.model_json_schema()
        if isinstance(odd, BaseModel | Mapping):
            return dict(odd)
        if is_dataclass(odd := odd._terms if isinstance(odd, Query) else odd):
            return {field.name: getattr(odd, field.name) for field in fields(odd)}
        if isinstance(odd, Iterable) and not isinstance(odd, bytes):
            return list(odd)
        if strict and not isinstance(odd, UUID | Decimal | PurePath):
            raise InvalidInputError(f"JSON can't carry this {type(odd).__name__}; convert it first")
        return str(odd)

    if isinstance(value, ForgetPreview):
        value = {"memories": [*value], "blanked": value.blanked}
    try:
        return json.dumps(value, default=plain, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError, OverflowError) as error:
        cause = "it holds itself, and so has no end to its depth" if "Circular" in str(error) else str(error)
        raise InvalidInputError(cause) from None


def _argument(annotation: Any, value: Any) -> Any:
    """Most arguments are plain data, which the verb checks itself."""
    if isinstance(annotation, type) and issubclass(annotation, Request):
        return annotation.of(value)
    try:
        if annotation is Query:
            return Query(_adapter(Terms).validate_python(value))
        if annotation == Sequence[Message]:
            return [*map(_message, value)]
        if timedelta in get_args(annotation) and value is not None:
            return timedelta(seconds=value)
        if annotation == float | None:
            return _adapter(annotation).validate_python(value)
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InvalidInputError(f"an argument has the wrong form: {error}"[:300]) from None
    return value


def _puts(items: Any) -> list[dict[str, Any]]:
    """The argument of `items.put_batch`, whose annotation doesn't say what each dict holds."""
    needed, known = {"namespace", "key", "value"}, {"namespace", "key", "value", "index", "ttl"}
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and needed <= {*item} <= known for item in items
    ):
        raise InvalidInputError(
            "items must be a list of objects with namespace, key and value, and perhaps index and ttl"
        )
    return [item | {"ttl": _argument(timedelta | None, item.get("ttl"))} for item in items]


def arguments(verb: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """JSON values as the verb takes them."""
    signature = signature_of(verb)
    try:
        signature.bind(**given)
    except TypeError as error:
        raise InvalidInputError(f"{verb}: {error}") from None
    if verb == "items.put_batch":
        return {"items": _puts(given["items"])}
    if verb.startswith("chat.") and "session_id" in given:
        check_id(given["session_id"], "session_id")
    parameters = signature.parameters
    return {
        name: _argument(parameters[name].annotation, value) if name in parameters else value
        for name, value in given.items()
    }


def result(annotation: Any, value: Any) -> Any:
    """For the client."""
    if annotation is ForgetPreview:
        preview = ForgetPreview(map(Forgettable.model_validate, value["memories"]))
        preview.blanked = value["blanked"]
        return preview
    if annotation is not RecallResult and isinstance(annotation, type) and issubclass(annotation, list):
        return annotation(_adapter(annotation.__orig_bases__[0]).validate_python(value))  # type: ignore[attr-defined]
    # Pydantic refuses half a surrogate pair, which a transcript or an item may hold.
    with suppress(ValidationError):
        return _adapter(annotation).validate_python(value)
    return _adapter(annotation).validate_python(json.loads(mend(json.dumps(value, ensure_ascii=False))))


def _with_whole_minutes(moment: datetime) -> datetime:
    """The same moment, in a zone that JSON's readers take: its offset has no seconds."""
    offset = moment.utcoffset() or timedelta()
    whole = timedelta(minutes=int(offset / timedelta(minutes=1)))
    return moment if whole == offset else (moment + (whole - offset)).replace(tzinfo=timezone(whole))


def _message(given: Mapping[str, Any]) -> Message:
    call = given.get("call") and ToolCall(*given["call"])
    checked: Message = _adapter(Message).validate_python(
        {**given, "text": mend(given.get("text", "")), "call": call}
    )
    check_id(checked.name or "user", "name")
    return checked


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
