"""Stored items in the ledger: finding them across banks, renewing them, and erasing the expired."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, or_, select, update

from hindsight_core.index.table import BankTable, IndexRow
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.ports import Floats, Hits, Mask, Rows
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.tables.codec import in_batches, namespace_key, namespace_of
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import banks, items, memories

_WITH_BANK = items.join(banks, banks.c.pk == items.c.bank)
_ITEMS = select(items, banks.c.id.label("bank_id")).select_from(_WITH_BANK)
_WITH_MEMORIES = items.join(
    memories, (memories.c.bank == items.c.bank) & (memories.c.document_id == items.c.document_id)
)
_SWEEP_AT_ONCE = 500


class StoredItem(NamedTuple):
    pk: int
    bank_id: str
    document_id: str
    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    expires: bool


def find(reader: Reader, document_id: str, now: datetime) -> StoredItem | None:
    same = _ITEMS.where(items.c.bank == reader.state.pk, items.c.document_id == document_id, _alive(now))
    row = reader.connection.execute(same).first()
    return None if row is None else _item(row)


def under(connection: Connection, prefix: tuple[str, ...], now: datetime) -> Iterator[StoredItem]:
    """Newest first, and read only as far as the caller goes."""
    wanted = (*_under(prefix), _alive(now))
    # Sorting the row numbers alone keeps the values out of the sort.
    numbers = connection.scalars(select(items.c.pk).where(*wanted).order_by(items.c.pk.desc())).all()
    for batch in in_batches(numbers):
        rows = connection.execute(_ITEMS.where(items.c.pk.in_(batch)).order_by(items.c.pk.desc())).all()
        yield from map(_item, rows)


def namespaces(
    connection: Connection, prefix: tuple[str, ...], now: datetime
) -> list[tuple[tuple[str, ...], str]]:
    """Each namespace that holds an item, with the id of the bank that it is in."""
    pairs = select(items.c.namespace, banks.c.id).select_from(_WITH_BANK).distinct()
    rows = connection.execute(pairs.where(*_under(prefix), _alive(now)))
    return [(namespace_of(row.namespace), row.id) for row in rows]


def memories_of(connection: Connection, found: Sequence[StoredItem], *, for_index: bool) -> list[Any]:
    """The items' memories in order of arrival. A row's `item` is the `pk` of its item."""
    names = IndexRow.__annotations__ if for_index else ("pk", "id", "terms", "status")
    columns = select(items.c.pk.label("item"), *(memories.c[name] for name in names))
    rows: list[Any] = []
    for batch in in_batches([item.pk for item in found]):
        rows += connection.execute(columns.select_from(_WITH_MEMORIES).where(items.c.pk.in_(batch)))
    return sorted(rows, key=lambda row: row.pk)


def renew(ledger: Ledger, read: Iterable[StoredItem], now: datetime) -> None:
    """Start the items' lifetimes again, and those of their memories."""

    def plan(numbers: list[int], reader: Reader) -> ChangeSet:
        changes = ChangeSet()
        for batch in in_batches(numbers):
            # An item that was overwritten meanwhile has another row number, and is left alone.
            renewal = update(items).where(items.c.pk.in_(batch), _alive(now))
            renewal = renewal.values(expires_at=items.c.lifetime + to_micros(now))
            rows = reader.connection.execute(renewal.returning(items.c.document_id, items.c.expires_at))
            ends = {row.document_id: from_micros(row.expires_at) for row in rows}
            for entry in reader.of_documents(ends):
                changes.change(replace(entry, expires_at=ends[entry.document_id]))
        return changes

    for bank_id, numbers in _by_bank((item.bank_id, item.pk) for item in read if item.expires).items():
        ledger.write(bank_id, partial(plan, numbers))


def sweep_expired(ledger: Ledger, now: datetime) -> bool:
    """Erase a batch of expired items with their memories, and say whether more may be waiting."""
    expired = items.c.expires_at <= to_micros(now)

    def plan(numbers: list[int], reader: Reader) -> ChangeSet:
        still = select(items.c.document_id).where(items.c.pk.in_(numbers), expired)
        documents = set(reader.connection.scalars(still))
        removed = {entry.id for entry in reader.of_documents(documents)}
        return ChangeSet(removed=removed, removed_documents=documents, erases=bool(documents))

    with ledger.database.read() as connection:
        due = select(banks.c.id, items.c.pk).select_from(_WITH_BANK).where(expired).limit(_SWEEP_AT_ONCE)
        rows = connection.execute(due).all()
    for bank_id, numbers in _by_bank((row.id, row.pk) for row in rows).items():
        ledger.write(bank_id, partial(plan, numbers))
    return len(rows) == _SWEEP_AT_ONCE


class Gathered:
    """Memories of many banks, which recall searches as one by exact scans, with no index opened."""

    id = "items"

    def __init__(self, ledger: Ledger, rows: Sequence[IndexRow], bank_of: dict[str, str]) -> None:
        self._ledger = ledger
        self._bank_of = bank_of
        self.table = BankTable()
        self.table.take(rows)
        self.table.link(rows)

    def search(self) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def nearest(self, vector: Floats, count: int, mask: Mask) -> Hits:
        rows = np.flatnonzero(mask)
        rows = rows[np.argsort(-self.table.vectors.cosines(vector, rows), kind="stable")[:count]]
        return Hits(rows, {"scan": len(rows)})

    def edges_from(self, nodes: Rows) -> Hits:
        edges = self.table.edges.since(0).astype(np.intp)
        edges = edges[np.isin(edges[:, 0], nodes)]
        return Hits(edges[np.lexsort(edges.T[::-1])], {"scan": len(edges)})

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        with self._ledger.database.read() as connection:
            for bank_id, its_ids in _by_bank((self._bank_of[key], key) for key in ids).items():
                found |= Reader(connection, bank_id).entries(its_ids)
        return found


def _by_bank(pairs: Iterable[tuple[str, Any]]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for bank_id, member in pairs:
        grouped[bank_id].append(member)
    return grouped


def _alive(now: datetime) -> ColumnElement[bool]:
    return or_(items.c.expires_at.is_(None), items.c.expires_at > to_micros(now))


def _under(prefix: tuple[str, ...]) -> list[ColumnElement[bool]]:
    # A range, since LIKE ignores case and gives "%" and "_" a meaning. Each label opens with a quote.
    start = namespace_key(prefix)
    return [items.c.namespace >= start, items.c.namespace < f"{start}#"] if prefix else []


def _item(row: Row[Any]) -> StoredItem:
    return StoredItem(
        pk=row.pk,
        bank_id=row.bank_id,
        document_id=row.document_id,
        namespace=namespace_of(row.namespace),
        key=row.key,
        value=json.loads(row.value),
        created_at=from_micros(row.created_at),
        updated_at=from_micros(row.updated_at),
        expires=row.lifetime is not None,
    )
