"""From LlamaIndex's `MetadataFilters` to the filters of `recall`. What has no exact equal is an error."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from llama_index.core.vector_stores import FilterCondition, MetadataFilter, MetadataFilters
from llama_index.core.vector_stores import FilterOperator as Op

from hindsight_core import InvalidInputError
from llamaindex_hindsight.nodes import OWN_KEYS

_COMPARISONS = {
    op: f"${op.name.lower()}" for op in (Op.EQ, Op.NE, Op.GT, Op.GTE, Op.LT, Op.LTE, Op.IN, Op.NIN)
}
_SUPPORTED = {
    "tags": (Op.CONTAINS, Op.EQ, Op.ALL, Op.ANY, Op.IN),
    "entities": (Op.CONTAINS, Op.EQ, Op.ANY, Op.IN),
    "memory_type": (Op.EQ, Op.NE, Op.IN, Op.NIN),
    "occurred": (Op.GTE, Op.LT),
}
_ON_LISTS = (Op.IN, Op.NIN, Op.ANY, Op.ALL)
_TYPES = ("world", "experience", "observation")


def recall_filters(filters: MetadataFilters, scope_tags: Sequence[str]) -> dict[str, Any]:
    """Arguments for `recall` that narrow the scope and never widen it.

    Values are checked here, because during a chat a mistake would be logged and look like an empty bank.
    """
    if not isinstance(filters, MetadataFilters):
        raise InvalidInputError(f"filters must be a MetadataFilters, not {type(filters).__name__}")
    options: dict[str, Any] = {"tags": list(scope_tags)} if scope_tags else {}
    for test in _conjuncts(filters):
        _check(test)
        if test.key == "tags":
            _add_tags(options, test)
        elif test.key == "entities":
            _set_once(options, "entities", _names(test), test)
        elif test.key == "memory_type":
            _add_types(options, test)
        elif test.key == "occurred":
            _set_once(options, "after" if test.operator == Op.GTE else "before", _time(test), test)
        else:
            _add_comparison(options.setdefault("metadata", {}).setdefault(test.key, {}), test)
    return options


def _conjuncts(filters: MetadataFilters) -> Iterator[MetadataFilter]:
    if filters.condition == FilterCondition.NOT:
        raise InvalidInputError("the condition NOT is not supported; use the operators NE and NIN")
    if filters.condition == FilterCondition.OR and len(filters.filters) > 1:
        yield _one_of(filters)
        return
    for test in filters.filters:
        yield from _conjuncts(test) if isinstance(test, MetadataFilters) else [test]


def _one_of(filters: MetadataFilters) -> MetadataFilter:
    tests = [x for x in filters.filters if isinstance(x, MetadataFilter)]
    if (
        len(tests) < len(filters.filters)
        or len({test.key for test in tests}) > 1
        or any(test.operator not in (Op.EQ, Op.IN, Op.CONTAINS, Op.ANY) for test in tests)
    ):
        raise InvalidInputError("the condition OR is supported only between values of one key, as with IN")
    for test in tests:
        _check(test)
    values = [value for test in tests for value in _values(test)]
    # Not validated, because LlamaIndex's model refuses a list of mixed types.
    return tests[0].model_copy(update={"operator": Op.IN, "value": values})


def _check(test: MetadataFilter) -> None:
    if test.key.startswith("$") or (test.key in OWN_KEYS and test.key not in _SUPPORTED):
        raise InvalidInputError(
            f"filtering on {test.key!r} is not supported; filter on {', '.join(_SUPPORTED)} or a key of "
            "the metadata that you retained"
        )
    supported = _SUPPORTED.get(test.key, tuple(_COMPARISONS))
    if test.operator not in supported:
        raise InvalidInputError(
            f"the operator {test.operator.name} is not supported on {test.key!r}; use "
            + ", ".join(op.name for op in supported)
        )


def _values(test: MetadataFilter) -> list[Any]:
    return list(test.value) if isinstance(test.value, list) else [test.value]


def _names(test: MetadataFilter) -> list[str]:
    names = _values(test)
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InvalidInputError(f"a filter on {test.key!r} takes one or more names, not {test.value!r}")
    if len(names) > 1 and test.operator not in _ON_LISTS:
        raise InvalidInputError(f"{test.operator.name} on {test.key!r} takes one name; for several, use IN")
    return names


def _time(test: MetadataFilter) -> datetime:
    try:
        return datetime.fromisoformat(test.value if isinstance(test.value, str) else "")
    except ValueError:
        raise InvalidInputError(
            f"a filter on 'occurred' takes an ISO time such as 2025-06-09, not {test.value!r}"
        ) from None


def _add_tags(options: dict[str, Any], test: MetadataFilter) -> None:
    tags = _names(test)
    any_of = len(tags) > 1 and test.operator != Op.ALL
    if "tags" in options and (any_of or options.get("tags_match") == "any_strict"):
        raise InvalidInputError(
            "a choice of tags can't be combined with another filter on tags or with the retriever's tags; "
            "use ALL, or a retriever for each tag"
        )
    options["tags"] = [*options.get("tags", ()), *tags]
    options["tags_match"] = "any_strict" if any_of else "all_strict"


def _add_types(options: dict[str, Any], test: MetadataFilter) -> None:
    named = _names(test)
    wanted = test.operator in (Op.EQ, Op.IN)
    options["types"] = [name for name in options.get("types", _TYPES) if (name in named) == wanted]
    if not options["types"] or not set(named) <= set(_TYPES):
        raise InvalidInputError(f"filters on 'memory_type' must name and leave some of {', '.join(_TYPES)}")


def _add_comparison(conditions: dict[str, Any], test: MetadataFilter) -> None:
    if test.operator in (Op.NE, Op.NIN):
        conditions.setdefault("$nin", []).extend([test.value] if test.operator == Op.NE else _values(test))
    else:
        value = _values(test) if test.operator == Op.IN else test.value
        _set_once(conditions, _COMPARISONS[test.operator], value, test)


def _set_once(options: dict[str, Any], name: str, value: object, test: MetadataFilter) -> None:
    if options.setdefault(name, value) != value:
        raise InvalidInputError(f"two filters of one kind on {test.key!r} are not supported; merge them")
