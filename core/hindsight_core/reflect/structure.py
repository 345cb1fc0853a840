"""A caller's `response_schema`, as a JSON Schema to send and a check of what comes back."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, PydanticUserError

from hindsight_core.errors import InvalidInputError


@dataclass(frozen=True)
class Structure:
    schema: dict[str, Any]
    # Returns the output, or refuses it with a ValueError.
    parse: Callable[[Any], Any]


def structure_of(given: dict[str, Any] | type[BaseModel]) -> Structure:
    if isinstance(given, dict):
        return _of_schema(given)
    try:
        return Structure(given.model_json_schema(), lambda data: given.model_validate_json(json.dumps(data)))
    except PydanticUserError as error:
        raise InvalidInputError(f"response_schema: it has no form in JSON; {error.message}") from None


def _of_schema(given: dict[str, Any]) -> Structure:
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators  # type: ignore[import-untyped]
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        schema = json.loads(json.dumps(given, allow_nan=False))
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
    except (SchemaError, TypeError, ValueError, AttributeError, RecursionError) as error:
        reason = getattr(error, "message", error)
        raise InvalidInputError(f"response_schema: it is not a valid JSON Schema; {reason}") from None
    # An empty registry retrieves nothing, whereas the default one would fetch a URL.
    registry: Registry[Any] = Registry()
    resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            raise InvalidInputError(
                f"response_schema: the $ref {reference!r} leads nowhere inside the schema, and nothing is "
                "fetched; put the definition under $defs"
            ) from None
    validator = kind(schema, registry=registry)

    def parse(data: Any) -> Any:
        if (error := exceptions.best_match(validator.iter_errors(data))) is not None:
            raise ValueError(f"{error.json_path}: {error.message}")
        return data

    return Structure(schema, parse)


def _references(node: Any) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key in ("$ref", "$dynamicRef") and isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            yield from _references(value)
