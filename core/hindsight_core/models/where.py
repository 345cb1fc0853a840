"""Filters on JSON values, for a memory's metadata and for stored items."""

import operator
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.times import parse_time

_MISSING = object()
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_ORDERINGS)


class Where:
    """`{"lang": "en", "page": {"$gte": 3}, "author.name": "Ida"}`: every condition must hold."""

    def __init__(self, conditions: Mapping[str, Any]) -> None:
        if not isinstance(conditions, Mapping):
            raise InvalidInputError(f"a filter must be a dict, not {type(conditions).__name__}")
        self._tests = list(_flatten(conditions, ()))

    def matches(self, value: Mapping[str, Any]) -> bool:
        return all(_holds(_look_up(value, path), name, wanted) for path, name, wanted in self._tests)


def _flatten(
    conditions: Mapping[str, Any], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    if len(path) > 64:
        raise InvalidInputError("the filter is nested too deeply")
    for key, wanted in conditions.items():
        if not isinstance(key, str):
            raise InvalidInputError(f"a filter's keys must be strings, not {key!r}")
        if key.startswith("$"):
            if key not in _OPERATORS or not path:
                raise InvalidInputError(
                    f"the operator {key} is not supported here; on a field, use {', '.join(_OPERATORS)}"
                )
            if key in ("$in", "$nin") and not isinstance(wanted, list | tuple | set):
                raise InvalidInputError(f"{key} takes a list, not {type(wanted).__name__}")
            yield path, key, wanted
        elif isinstance(wanted, Mapping) and wanted:
            yield from _flatten(wanted, (*path, key))
        else:
            yield (*path, key), "$eq", wanted


def _look_up(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        if not isinstance(value, Mapping):
            return _MISSING
        # A key that really holds a dot wins over the nested reading.
        if key in value:
            value = value[key]
        elif "." in key:
            value = _look_up(value, tuple(key.split(".", 1)))
        else:
            return _MISSING
    return value


def _holds(found: Any, name: str, wanted: Any) -> bool:
    if name in _ORDERINGS:
        return _in_order(found, wanted, _ORDERINGS[name])
    options = wanted if name in ("$in", "$nin") else [wanted]
    found = None if found is _MISSING else found
    equal = any(found == (item.isoformat() if isinstance(item, date) else item) for item in options)
    return equal == (name in ("$eq", "$in"))


def _in_order(found: Any, wanted: Any, compare: Callable[[Any, Any], bool]) -> bool:
    if isinstance(found, int) and isinstance(wanted, int):
        return compare(found, wanted)
    for convert in (float, parse_time):
        try:
            return compare(convert(found), convert(wanted))
        except (TypeError, ValueError, OverflowError):
            continue
    return isinstance(found, str) and isinstance(wanted, str) and compare(found, wanted)
