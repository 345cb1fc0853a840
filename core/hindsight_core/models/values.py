"""The checked value types that requests are made of, and the one way to check them."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, TypeAlias
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.times import parse_time

MemoryType: TypeAlias = Literal["world", "experience", "observation"]
Status: TypeAlias = Literal["current", "superseded", "archived", "pending"]
Role: TypeAlias = Literal["user", "assistant", "tool"]
Trust: TypeAlias = Literal["user", "agent", "tool", "web"]
Visibility: TypeAlias = Literal["shared", "private"]
Kind: TypeAlias = Literal["episodic", "semantic", "procedural"]
Budget: TypeAlias = Literal["low", "mid", "high"]
TagsMatch: TypeAlias = Literal["any", "all", "any_strict", "all_strict", "exact"]
TimeLike: TypeAlias = datetime | date | str

ROLES: tuple[Role, ...] = ("user", "assistant", "tool")
TRUSTS: tuple[Trust, ...] = ("web", "tool", "agent", "user")
trust_rank = TRUSTS.index

# U+FDD0 is a noncharacter, which Unicode sets aside for a program's own use.
RESERVED_PREFIX = "\ufdd0namespace:"

# Marks an embedder's name that the model can't be loaded from.
CUSTOM_PREFIX = "custom:"
# Ends the name of a hosted embedder that is told which texts are passages, which changes their vectors.
ROLES_SUFFIX = "+roles"
_SURROGATE = re.compile("[\ud800-\udfff]")


def mend(text: str) -> str:
    """Text that can be encoded: split surrogate pairs are joined, and a lone half becomes U+FFFD."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    return mend(value)


def _identifier(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"must be a non-empty string, not {value!r:.60}")
    limit("ID_CHARS").check(len(value), "its length")
    return value


def _strings(value: object) -> tuple[str, ...]:
    """One string or several, without repeats."""
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        raise ValueError(f"must be a list of strings, not {type(value).__name__}")
    items = list(value)
    limit("TAGS").check(len(items), "their number")
    return tuple(dict.fromkeys(map(_identifier, items)))


def _metadata(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a dict, not {type(value).__name__}")
    size, depth = limit("METADATA_BYTES"), limit("METADATA_DEPTH")
    spent = 0

    def plain(node: object, level: int) -> Any:
        # Counting on the way refuses a huge or circular value before it is walked.
        nonlocal spent
        spent += len(node) + 1 if isinstance(node, str) else 1
        size.check(spent, "its size in bytes")
        if isinstance(node, Mapping | list | tuple):
            depth.check(level, "its nesting depth")
            if not isinstance(node, Mapping):
                return [plain(item, level + 1) for item in node]
            if not all(isinstance(key, str) for key in node):
                raise ValueError("its keys must be strings")
            return {plain(key, level): plain(item, level + 1) for key, item in node.items()}
        return _scalar(node)

    result: dict[str, Any] = plain(value, 1)
    size.check(len(json.dumps(result, ensure_ascii=False).encode()), "its size in bytes")
    return result


def _scalar(value: object) -> object:
    if isinstance(value, str):
        return mend(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"holds {value}, which JSON can't carry; use None")
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | Decimal | PurePath):
        return str(value)
    raise ValueError(f"holds a {type(value).__name__}, which JSON can't carry; convert it first")


Text = Annotated[str, PlainValidator(_text, json_schema_input_type=str)]
Id = Annotated[str, PlainValidator(_identifier, json_schema_input_type=str)]
Strings = Annotated[
    tuple[str, ...], PlainValidator(_strings, json_schema_input_type=list[str]), PlainSerializer(list)
]
Metadata = Annotated[dict[str, Any], PlainValidator(_metadata, json_schema_input_type=dict[str, Any])]
Time = Annotated[datetime, PlainValidator(parse_time, json_schema_input_type=str)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**62)]


def check_id(value: object, name: str = "bank_id") -> str:
    try:
        return _identifier(value)
    except ValueError as error:
        raise InvalidInputError(f"{name}: {error}") from None


def refuse_reserved(bank_id: str) -> None:
    if bank_id.startswith(RESERVED_PREFIX):
        raise InvalidInputError("bank_id: this form is reserved for stored items; use another")


class Request(BaseModel):
    """Arguments of a call. None stands for an argument that was left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def of(cls, arguments: Mapping[str, Any], where: str = "") -> Self:
        if not isinstance(arguments, Mapping):
            raise InvalidInputError(f"{where}must be a dict, not {type(arguments).__name__}")
        try:
            return cls.model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as error:
            raise InvalidInputError(where + cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors(include_url=False, include_input=False)[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            return f"{name} is not known here; use one of {', '.join(cls.model_fields)}"
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        return f"{name}: {reason}" if name else reason
