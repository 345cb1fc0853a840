"""`memory.items`"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from hindsight_core.config import limit as limit_on
from hindsight_core.errors import InvalidInputError
from hindsight_core.forget.run import delete_document
from hindsight_core.models.block import without_blocks
from hindsight_core.models.changes import ChangeSet, DocumentHead, NewItem
from hindsight_core.models.item_values import exact_copy, phrases, with_lists
from hindsight_core.models.records import Item
from hindsight_core.models.requests import RecallRequest, RetainItem
from hindsight_core.models.values import RESERVED_PREFIX, check_id, mend
from hindsight_core.models.where import Where
from hindsight_core.ports import SearchableBank
from hindsight_core.recall.pipeline import recall
from hindsight_core.resources.base import Resource, page
from hindsight_core.retain.run import retain
from hindsight_core.storage.tables import items as stored
from hindsight_core.storage.tables.codec import digest, namespace_key
from hindsight_core.storage.tables.items import StoredItem
from hindsight_core.storage.tables.reader import Reader

Namespace: TypeAlias = tuple[str, ...]
BankFor: TypeAlias = Callable[[Namespace], str | None] | None

_LONGEST_TTL = timedelta(days=365_000)
_FIRST_DEPTH = 100


@dataclass(frozen=True)
class _Write:
    bank_id: str
    document_id: str
    item: NewItem | None = None
    text: RetainItem | None = None


class _Rank(NamedTuple):
    """An item's place and score. They can disagree: a demoted memory keeps its score but comes later."""

    place: int
    score: float | None


_UNRECALLED, _UNINDEXED = _Rank(2**61, 0.0), _Rank(2**62, None)


class Items(Resource):
    """JSON values kept exactly under a namespace and a key, and recallable as text.

    The namespace `("alice",)` is the bank `alice`, and a longer one has a bank of its own, unless
    `bank_for(namespace)` names another. A call sees only items that are where its `bank_for` puts them.

    >>> memory.items.put(("alice",), "diet", {"text": "I am vegetarian"})
    >>> memory.items.search(("alice",), query="What do I eat?")
    """

    def put(
        self,
        namespace: Namespace,
        key: str,
        value: Mapping[str, Any],
        *,
        index: bool | Sequence[Any] = True,
        ttl: timedelta | None = None,
        bank_for: BankFor = None,
    ) -> None:
        """Store or overwrite an item. `index` is what to remember: all of it, none, or the given parts."""
        self._commit(self._checked(bank_for, namespace, key, exact_copy(value), index, ttl))

    def put_batch(self, items: Iterable[Mapping[str, Any]], *, bank_for: BankFor = None) -> None:
        """Takes dicts of `put`'s arguments, where a value of None deletes. All are checked first."""
        values = ((item, item["value"]) for item in items)
        exact = ({**item, "value": None if value is None else exact_copy(value)} for item, value in values)
        for write in [self._checked(bank_for, **arguments) for arguments in exact]:
            self._commit(write)

    def get(
        self, namespace: Namespace, key: str, *, refresh_ttl: bool = False, bank_for: BankFor = None
    ) -> Item | None:
        """The item, or None. `refresh_ttl` starts its lifetime again."""
        namespace, engine = _labels(namespace), self._engine
        with engine.ledger.read(_bank(namespace, bank_for)) as reader:
            found = stored.find(reader, _document(namespace, key), engine.now())
        return None if found is None else self._hand_out([(found, None)], refresh_ttl)[0]

    def delete(self, namespace: Namespace, key: str, *, bank_for: BankFor = None) -> bool:
        """Erase the item and its memories. False if there was none."""
        namespace = _labels(namespace)
        return delete_document(self._engine, _bank(namespace, bank_for), _document(namespace, key))

    def search(
        self,
        prefix: Namespace = (),
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        limit: int | None = None,
        offset: int = 0,
        refresh_ttl: bool = False,
        bank_for: BankFor = None,
    ) -> list[Item]:
        """Items under a prefix whose values pass the filter: best first for a query, else newest first.

        Like recall, a query passes over an item whose memories are archived.
        """
        window, where, home = page(limit, offset), Where(with_lists(filter or {})), _homes(bank_for)
        stop = None if window.limit is None else window.offset + window.limit
        # Leave out observations: they belong to no single item, and recall would show them instead.
        types = ("world", "experience")
        request = RecallRequest.of({"query": query or "", "max_tokens": 2**61, "types": types})
        asks = bool(request.query.strip())
        with self._engine.ledger.database.read() as connection:
            everything = stored.under(connection, _labels(prefix), self._engine.now())
            at_home = (item for item in everything if home(item.namespace) == item.bank_id)
            passing = (item for item in at_home if where.matches(item.value))
            found = list(passing if asks else islice(passing, stop))
            scattered = len({item.bank_id for item in found}) > 1
            rows = stored.memories_of(connection, found, for_index=scattered) if asks else []
        shown = [row for row in rows if row.status != "archived"]
        hidden = {row.item for row in rows} - {row.item for row in shown}
        found, rows = [item for item in found if item.pk not in hidden], shown
        ranks = self._ranks(found, rows, scattered, request, stop) if rows else {}
        found.sort(key=lambda item: ranks.get(item.pk, _UNINDEXED).place)
        scored = [(item, ranks.get(item.pk, _UNINDEXED).score) for item in found[window.offset : stop]]
        return self._hand_out(scored, refresh_ttl)

    def namespaces(self, prefix: Namespace = (), *, bank_for: BankFor = None) -> list[Namespace]:
        """The namespaces under a prefix that hold an item, sorted."""
        with self._engine.ledger.database.read() as connection:
            pairs = stored.namespaces(connection, _labels(prefix), self._engine.now())
        home = _homes(bank_for)
        return sorted(namespace for namespace, bank_id in pairs if home(namespace) == bank_id)

    def _checked(
        self,
        bank_for: BankFor,
        namespace: Namespace,
        key: str,
        value: dict[str, Any] | None,
        index: bool | Sequence[Any] = True,
        ttl: timedelta | None = None,
    ) -> _Write:
        namespace = _labels(namespace)
        bank_id, document_id = _bank(namespace, bank_for), _document(namespace, key)
        if value is None:
            return _Write(bank_id, document_id)
        if not namespace:
            raise InvalidInputError('namespace is empty; give at least one label, such as ("alice",)')
        if ttl is not None and not (isinstance(ttl, timedelta) and timedelta() <= ttl <= _LONGEST_TTL):
            raise InvalidInputError(f"ttl must be a time from zero to 1,000 years, or None; not {ttl!r}")
        if not isinstance(index, bool | list | tuple):
            raise InvalidInputError(f"index must be True, False or a list, not {type(index).__name__}")
        lifetime = None if ttl is None else ttl // timedelta(microseconds=1)
        item = NewItem(namespace, key, value, document_id, lifetime)
        text = without_blocks(mend("; ".join(phrases(value if index is True else index or ()))))
        if not text.strip():
            return _Write(bank_id, document_id, item)
        limit_on("DOCUMENT_BYTES").check(len(text.encode()), "value: the size of its text in bytes")
        metadata = {"namespace": namespace, "key": key}
        said = RetainItem.of({"content": text, "document_id": document_id, "metadata": metadata})
        return _Write(bank_id, document_id, item, said)

    def _commit(self, write: _Write) -> None:
        engine, item, name = self._engine, write.item, write.document_id
        if item is None:
            delete_document(engine, write.bank_id, name)
        elif write.text is None:

            def without_text(reader: Reader) -> ChangeSet:
                outdated = {entry.id for entry in reader.of_documents([name])}
                return ChangeSet(removed=outdated, documents={name: DocumentHead(id=name)}, items=[item])

            engine.ledger.write(write.bank_id, without_text)
        else:
            lifetime = item.lifetime_micros
            end = None if lifetime is None else engine.now() + timedelta(microseconds=lifetime)
            # Set even when None, so that the same text put again loses an earlier expiry.
            said = write.text.model_copy(update={"expires_at": end})
            retain(engine, write.bank_id, [said], also=lambda changes: changes.items.append(item))

    def _ranks(
        self,
        found: list[StoredItem],
        rows: list[Any],
        scattered: bool,
        request: RecallRequest,
        wanted: int | None,
    ) -> dict[int, _Rank]:
        """For each item that has memories, by `pk`, the rank of the best one."""
        engine = self._engine
        bank: SearchableBank
        if scattered:
            bank_of = {item.pk: item.bank_id for item in found}
            bank = stored.Gathered(engine.ledger, rows, {row.id: bank_of[row.item] for row in rows})
        else:
            bank, request = engine.bank(found[0].bank_id), request.model_copy(update={"metadata": _Of(found)})
        # Recall shows a statement once, so the items that repeat it take its score.
        statement = {row.id: row.terms or row.id for row in rows}
        depth = _FIRST_DEPTH
        while True:
            deep = request.model_copy(update={"limit": depth})
            results = recall([bank], deep, engine.embedder, engine.reranker, engine.now()).results
            ours = [(at, memory) for at, memory in enumerate(results) if memory.id in statement]
            best = {statement[memory.id]: _Rank(at, memory.score) for at, memory in reversed(ours)}
            ranks: dict[int, _Rank] = {}
            for row in rows:
                if (rank := best.get(statement[row.id])) is not None:
                    ranks[row.item] = min(rank, ranks.get(row.item, rank))
            if depth >= len(rows) or len(ranks) >= (len(found) if wanted is None else wanted):
                return {row.item: _UNRECALLED for row in rows} | ranks
            depth *= 4

    def _hand_out(self, found: list[tuple[StoredItem, float | None]], refresh_ttl: bool) -> list[Item]:
        if refresh_ttl:
            stored.renew(self._engine.ledger, (item for item, _ in found), self._engine.now())
        # Unvalidated, as pydantic refuses some strings that were stored exactly.
        return [Item.model_construct(**item._asdict(), score=score) for item, score in found]


class _Of(Where):
    """A filter that passes the memories of the given items, in constant time."""

    def __init__(self, items: list[StoredItem]) -> None:
        super().__init__({})
        self._names = {repr(([*map(mend, item.namespace)], mend(item.key))) for item in items}

    def matches(self, value: Mapping[str, Any]) -> bool:
        return repr((value.get("namespace"), value.get("key"))) in self._names


def _labels(namespace: object) -> Namespace:
    if not isinstance(namespace, tuple | list) or not all(isinstance(one, str) and one for one in namespace):
        raise InvalidInputError(
            f'a namespace is a tuple of non-empty strings, such as ("alice",), not {namespace!r:.60}'
        )
    return tuple(namespace)


def _document(namespace: Namespace, key: object) -> str:
    if not isinstance(key, str):
        raise InvalidInputError(f"key must be a string, not {type(key).__name__}")
    return f"item:{digest(namespace_key(namespace) + key)}"


def _bank(namespace: Namespace, bank_for: BankFor) -> str:
    if bank_for is not None and (named := bank_for(namespace)) is not None:
        if check_id(named, "what bank_for returned").startswith(RESERVED_PREFIX):
            raise InvalidInputError("bank_for returned a reserved form of id; return another, or None")
        return named
    if len(namespace) == 1 and not namespace[0].startswith(RESERVED_PREFIX):
        return check_id(namespace[0], "namespace")
    return RESERVED_PREFIX + digest(namespace_key(namespace))


def _homes(bank_for: BankFor) -> Callable[[Namespace], str | None]:
    @functools.cache
    def home(namespace: Namespace) -> str | None:
        try:
            return _bank(namespace, bank_for)
        except (LookupError, ValueError):
            # `bank_for` may fail on someone else's namespace, as `namespace[1]` does on a short one.
            return None

    return home
