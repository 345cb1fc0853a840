"""Reading one bank inside one transaction."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, select

from hindsight_core.index.table import IndexRow
from hindsight_core.models.changes import DocumentHead
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.storage import schema
from hindsight_core.storage.codec import ENTRY_COLUMNS, digest, entry_of, in_batches
from hindsight_core.storage.schema import banks, documents, memories, removals


class BankState(NamedTuple):
    pk: int
    id: str
    epoch: str
    seq: int
    erasures: int
    created_at: int
    settings: str


# Stands for a bank that was never written to: every read of it is empty.
NO_BANK = BankState(0, "", "", 0, 0, 0, "{}")

STATES = select(*(banks.c[name] for name in BankState._fields))
_STATE = STATES.where(banks.c.id == bindparam("id"))

_BANK: Any = bindparam("bank")
_VALUES: Any = bindparam("values", expanding=True)
ENTRIES = select(*(memories.c[name] for name in (*ENTRY_COLUMNS, "utc_offset", "pk"))).where(
    memories.c.bank == _BANK
)
_BY_ID = ENTRIES.where(memories.c.id.in_(_VALUES))
# "+ 0" keeps SQLite from walking the whole bank in order of arrival to spare itself a sort.
ARRIVAL = memories.c.pk + 0
_BY_DOCUMENT = ENTRIES.where(memories.c.document_id.in_(_VALUES)).order_by(ARRIVAL)
_HEADS = select(documents).where(documents.c.bank == _BANK, documents.c.id.in_(_VALUES))
_SEEN = select(schema.seen.c.message).where(
    schema.seen.c.bank == _BANK,
    schema.seen.c.document == bindparam("document"),
    schema.seen.c.message.in_(_VALUES),
)
_FOR_INDEX = select(*(memories.c[name] for name in IndexRow.__annotations__)).where(memories.c.bank == _BANK)
_ALL_FOR_INDEX = _FOR_INDEX.order_by(memories.c.pk)
_CHANGED_FOR_INDEX = _FOR_INDEX.where(memories.c.seq > bindparam("seq")).order_by(ARRIVAL)
_REMOVED = select(removals.c.id).where(removals.c.bank == _BANK, removals.c.seq > bindparam("seq"))


class Reader:
    """The `BankReader` of pipelines, and the change log of indexes."""

    def __init__(self, connection: Connection, bank_id: str) -> None:
        self.connection = connection
        self.bank_id = bank_id
        row = connection.execute(_STATE, {"id": bank_id}).first()
        self.state = BankState(*row) if row else NO_BANK

    @property
    def settings(self) -> BankSettings:
        return _settings(self.state.settings)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        return {row.id: entry_of(row._mapping) for row in self._among(_BY_ID, ids)}

    def entries_where(
        self, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
    ) -> list[Entry]:
        statement = ENTRIES.where(*conditions).order_by(memories.c.pk).limit(limit).offset(offset)
        return [entry_of(row._mapping) for row in self._run(statement)]

    def documents(self, ids: Collection[str]) -> dict[str, DocumentHead]:
        return {row.id: head_of(row) for row in self._among(_HEADS, ids)}

    def of_documents(self, ids: Collection[str]) -> list[Entry]:
        return [entry_of(row._mapping) for row in self._among(_BY_DOCUMENT, ids)]

    def seen(self, messages: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        by_document: dict[str, dict[str, str]] = defaultdict(dict)
        for document, message in messages:
            by_document[document][digest(message)] = message
        return {
            (document, asked[row.message])
            for document, asked in by_document.items()
            for row in self._among(_SEEN, asked, document=digest(document))
        }

    def changed_since(self, seq: int) -> Iterator[Sequence[IndexRow]]:
        result = self.connection.execute(
            _CHANGED_FOR_INDEX if seq else _ALL_FOR_INDEX, {"bank": self.state.pk, "seq": seq}
        )
        yield from cast(Iterator[Sequence[IndexRow]], result.partitions(2000))

    def removed_since(self, seq: int) -> list[str]:
        return [row.id for row in self._run(_REMOVED, seq=seq)]

    def vectors_after(self, arrival: int, count: int) -> Sequence[Row[Any]]:
        columns = select(memories.c.pk, memories.c.id, memories.c.vector)
        later = columns.where(memories.c.bank == _BANK, memories.c.pk > arrival)
        return self._run(later.order_by(memories.c.pk).limit(count))

    def _run(self, statement: Select[Any], **parameters: object) -> Sequence[Row[Any]]:
        return self.connection.execute(statement, {"bank": self.state.pk, **parameters}).all()

    def _among(self, statement: Select[Any], values: Collection[str], **others: object) -> Iterator[Row[Any]]:
        for batch in in_batches(values):
            yield from self._run(statement, values=batch, **others)


@lru_cache(maxsize=64)
def _settings(stored: str) -> BankSettings:
    return BankSettings.model_validate(json.loads(stored))


def head_of(row: Row[Any]) -> DocumentHead:
    return DocumentHead(
        id=row.id,
        fingerprint=row.fingerprint,
        trail=row.trail,
        tags=tuple(json.loads(row.tags)),
        metadata=json.loads(row.metadata),
    )
