"""LangGraph's `BaseStore` over `memory.items`."""

import asyncio
import json
from collections.abc import Callable, Iterable
from datetime import timedelta
from itertools import takewhile
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from hindsight_core import Hindsight, InvalidInputError

_FIELDS = ("namespace", "key", "value", "created_at", "updated_at")


class HindsightStore(BaseStore):
    """A LangGraph store whose items come back exactly, and are memories that any framework recalls.

    >>> store = HindsightStore(client=memory, bank_for=lambda namespace: namespace[1])
    >>> store.put(("memories", "alice"), "diet", {"text": "I am vegetarian"})
    >>> memory.recall("alice", "What does she eat?")

    Args:
        bank_for: Names the bank of a namespace. Without it, or where it returns None, `("alice",)` is the
            bank `alice` and a longer namespace has a bank of its own.
    """

    supports_ttl = True

    def __init__(
        self, *, client: Hindsight, bank_for: Callable[[tuple[str, ...]], str | None] | None = None
    ) -> None:
        if not isinstance(client, Hindsight):
            raise InvalidInputError(f"client must be a Hindsight, not {type(client).__name__}")
        if bank_for is not None and not callable(bank_for):
            raise InvalidInputError(f"bank_for must be a function of a namespace, not {bank_for!r:.60}")
        self._items = client.items
        self._bank_for = bank_for

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see what was there before, and a key's last put wins."""
        ops = list(ops)
        puts = {(tuple(op.namespace), op.key): _put(op) for op in ops if isinstance(op, PutOp)}
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        if puts:
            self._items.put_batch(puts.values(), bank_for=self._bank_for)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            found = self._items.get(op.namespace, op.key, refresh_ttl=op.refresh_ttl, bank_for=self._bank_for)
            return None if found is None else Item(**{name: getattr(found, name) for name in _FIELDS})
        if isinstance(op, SearchOp):
            hits = self._items.search(
                op.namespace_prefix,
                query=op.query,
                filter=op.filter,
                limit=op.limit,
                offset=op.offset,
                refresh_ttl=op.refresh_ttl,
                bank_for=self._bank_for,
            )
            return [SearchItem(**{name: getattr(x, name) for name in (*_FIELDS, "score")}) for x in hits]
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInputError(f"a batch holds get, put, search and list operations, not {op!r:.60}")

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        if min(op.limit, op.offset, op.max_depth or 0) < 0:
            raise InvalidInputError("limit, offset and max_depth can't be negative")
        conditions = op.match_conditions or ()
        if any(condition.match_type not in ("prefix", "suffix") for condition in conditions):
            raise InvalidInputError('a condition\'s match_type must be "prefix" or "suffix"')
        prefix = next((x.path for x in conditions if x.match_type == "prefix"), ())
        certain = tuple(takewhile(lambda label: label != "*", prefix))
        found = {
            namespace[: op.max_depth]
            for namespace in self._items.namespaces(certain, bank_for=self._bank_for)
            if all(_matches(condition, namespace) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]


def _matches(condition: MatchCondition, namespace: tuple[str, ...]) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(wanted in ("*", label) for wanted, label in pairs)


def _put(op: PutOp) -> dict[str, Any]:
    try:
        ttl = None if op.ttl is None else timedelta(minutes=op.ttl)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInputError(f"ttl must be a number of minutes or None, not {op.ttl!r:.60}") from None
    return {"namespace": op.namespace, "key": op.key, "value": op.value, "index": _indexed(op), "ttl": ttl}


def _indexed(op: PutOp) -> bool | list[Any]:
    if op.index is None or isinstance(op.index, bool):
        return op.index is not False
    if not isinstance(op.index, list | tuple) or not all(isinstance(path, str) for path in op.index):
        raise InvalidInputError(f'index must be False or a list of paths like ["text"], not {op.index!r:.60}')
    try:
        texts = [text for path in op.index for text in get_text_at_path(op.value, path)]
    except (TypeError, ValueError):
        return False  # JSON can't carry the value, and putting it says where
    return [_part(text) for text in dict.fromkeys(texts)]


def _part(text: str) -> Any:
    """LangGraph gives a list or dict at a path as JSON, which makes a poor memory."""
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text
