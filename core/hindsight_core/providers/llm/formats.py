"""The ways to ask a provider for JSON, from the most binding to the one that always works."""

import json
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

_NOT_IN_STRICT_MODE = frozenset(
    {"allOf", "oneOf", "not", "if", "patternProperties", "propertyNames", "prefixItems", "uniqueItems"}
    | {"contains", "dependentRequired", "dependentSchemas", "minProperties", "maxProperties"}
)


class Format(IntEnum):
    SCHEMA = 0
    JSON_MODE = 1
    PROMPT = 2


class _NotStrictError(Exception):
    pass


def request_for(
    form: Format, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None
) -> dict[str, Any]:
    """The `messages` and `response_format` of a call. All are copies, since litellm edits them."""
    copies = [dict(message) for message in messages]
    if schema is None:
        return {"messages": copies}
    if form is Format.SCHEMA:
        strict = strict_schema(schema)
        body = {
            "name": "reply",
            "strict": bool(strict),
            "schema": json.loads(json.dumps(strict or {**schema})),
        }
        return {"messages": copies, "response_format": {"type": "json_schema", "json_schema": body}}
    if copies and copies[0]["role"] == "system":
        copies[0]["content"] += "\n\n" + schema_in_words(schema)
    else:
        copies.insert(0, {"role": "system", "content": schema_in_words(schema)})
    if form is Format.JSON_MODE:
        return {"messages": copies, "response_format": {"type": "json_object"}}
    return {"messages": copies}


def schema_in_words(schema: Mapping[str, Any]) -> str:
    compact = json.dumps(dict(schema), ensure_ascii=False, separators=(",", ":"))
    return f"Reply with nothing but JSON that fits this JSON Schema:\n{compact}"


def strict_schema(schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """With every object closed and every field required, or None if that would change its meaning."""
    try:
        return _strict(schema)
    except _NotStrictError:
        return None


def _strict(node: object) -> dict[str, Any]:
    if not isinstance(node, Mapping) or _NOT_IN_STRICT_MODE & node.keys():
        raise _NotStrictError
    if "$ref" in node and "$defs" not in node:
        return {"$ref": node["$ref"]}
    if not node.keys() & {"type", "anyOf", "enum", "const"}:
        raise _NotStrictError
    strict = {key: value for key, value in node.items() if key != "default"}
    for key in node.keys() & {"properties", "$defs", "definitions"}:
        strict[key] = {name: _strict(child) for name, child in node[key].items()}
    if "anyOf" in node:
        strict["anyOf"] = [_strict(child) for child in node["anyOf"]]
    if "array" in _types(node):
        strict["items"] = _strict(node.get("items"))
    if "object" in _types(node):
        if "properties" not in node or node.get("additionalProperties", False) is not False:
            raise _NotStrictError
        optional = node["properties"].keys() - set(node.get("required", ()))
        if not all(_can_say_nothing(node["properties"][name]) for name in optional):
            raise _NotStrictError
        strict |= {"required": list(node["properties"]), "additionalProperties": False}
    return strict


def _can_say_nothing(field: Mapping[str, Any]) -> bool:
    """Requiring any other optional field would make the model invent a value."""
    if "default" in field or _types(field) & {"null", "array"}:
        return True
    return any(map(_can_say_nothing, field.get("anyOf", ())))


def _types(node: Mapping[str, Any]) -> set[str]:
    kind = node.get("type", ())
    return {kind} if isinstance(kind, str) else set(kind)
