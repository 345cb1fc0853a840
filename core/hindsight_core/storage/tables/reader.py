"""Reading one bank inside one transaction."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
import sqlalchemy
from sqlalchemy import ColumnElement, Connection, Executable, Row, bindparam, func, literal, select, tuple_

from hindsight_core.index.table import IndexRow
from hindsight_core.models.changes import DocumentHead
from hindsight_core.models.entry import EVIDENCE, Entry
from hindsight_core.models.requests import Scope
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.times import to_micros
from hindsight_core.models.visibility import NEVER, View
from hindsight_core.ports import Floats
from hindsight_core.storage.tables import entities, readings, schema
from hindsight_core.storage.tables.codec import ENTRY_COLUMNS, digest, entry_of, in_batches, sought
from hindsight_core.storage.tables.migrations import read_fact
from hindsight_core.storage.tables.schema import banks, documents, items, links, memories, removals, topics
from hindsight_core.text.names import name_key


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
DEFAULTS = "bank_defaults"

STATES = select(*(banks.c[name] for name in BankState._fields))
_STATE = STATES.where(banks.c.id == bindparam("id"))

_BANK: Any = bindparam("bank")
_VALUES: Any = bindparam("values", expanding=True)
_COLUMNS = [memories.c[name] for name in (*ENTRY_COLUMNS, "utc_offset", "pk")]
ENTRIES = select(*_COLUMNS).where(memories.c.bank == _BANK)
_BY_ID = ENTRIES.where(memories.c.id.in_(_VALUES))
# "+ 0" keeps SQLite from walking the whole bank in order of arrival to spare itself a sort.
ARRIVAL = memories.c.pk + 0
_BY_DOCUMENT = ENTRIES.where(memories.c.document_id.in_(_VALUES)).order_by(ARRIVAL)
# One look-up for each scope, where DISTINCT would read the whole document.
_NEXT_SCOPE = (
    select(memories.c.tags, memories.c.agent_id, schema.SCOPE_KEY.label("scope"))
    .where(memories.c.bank == _BANK, memories.c.document_id == bindparam("document"))
    .where(memories.c.form == "passage", bindparam("last") < schema.SCOPE_KEY)
    .order_by(schema.SCOPE_KEY)
    .limit(1)
)
_HEADS = select(documents).where(documents.c.bank == _BANK, documents.c.id.in_(_VALUES))
_SEEN = select(schema.seen.c.message).filter_by(bank=_BANK, document=bindparam("document"))
_SEEN = _SEEN.where(schema.seen.c.message.in_(_VALUES))
_LINKED = select(links.c.memory).where(links.c.bank == _BANK, links.c.other.in_(_VALUES))
_LINKED_BY = _LINKED.where(links.c.kind.in_(bindparam("kinds", expanding=True)))
_RECENCY = func.row_number().over(partition_by=topics.c.topic, order_by=topics.c.said.desc()).label("place")
_RANKED = (
    select(topics.c.memory, _RECENCY).where(topics.c.bank == _BANK, topics.c.topic.in_(_VALUES)).subquery()
)
_ON_TOPICS = select(_RANKED.c.memory).where(_RANKED.c.place <= bindparam("most"))
_VECTORS = _BY_ID.with_only_columns(memories.c.id, memories.c.vector)
_ITEMS = select(items.c.document_id).where(items.c.bank == _BANK, items.c.document_id.in_(_VALUES))
_MODELS = select(schema.mental_models.c.pk).filter_by(bank=_BANK)
_DIRECTIVES = select(schema.directives.c.pk).filter_by(bank=_BANK)
_ANY_MODEL, _ANY_GUIDANCE = _MODELS.limit(1), _DIRECTIVES.union_all(_MODELS).limit(1)
_FOR_INDEX = select(*(memories.c[name] for name in IndexRow.__annotations__)).where(memories.c.bank == _BANK)
# Fetched a part at a time, as psycopg would otherwise hold the whole bank once more, in hex.
_ALL_FOR_INDEX = _FOR_INDEX.order_by(memories.c.pk).execution_options(yield_per=2000)
_CHANGED_FOR_INDEX = _FOR_INDEX.where(memories.c.seq > bindparam("seq")).order_by(ARRIVAL)
_LAST_ARRIVAL = select(func.max(memories.c.pk)).where(memories.c.bank == _BANK)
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
        """For a bank that doesn't exist yet, those that it will start with."""
        return default_settings(self.connection) if self.state is NO_BANK else settings_of(self.state)

    def view(self, now: datetime, scope: Scope | None = None) -> View:
        """The rule for what a caller with this scope may see of the bank."""
        return View(now, None if self.state is NO_BANK else self.settings.retention_micros, scope)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        return {row.id: entry_of(row._mapping) for row in self._among(_BY_ID, [*map(sought, ids)])}

    def entries_where(
        self, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
    ) -> list[Entry]:
        statement = ENTRIES.where(*conditions).order_by(memories.c.pk).limit(limit).offset(offset)
        return [entry_of(row._mapping) for row in self._run(statement)]

    def documents(self, ids: Collection[str]) -> dict[str, DocumentHead]:
        return {row.id: head_of(row) for row in self._among(_HEADS, ids)}

    def of_documents(self, ids: Collection[str]) -> list[Entry]:
        return [entry_of(row._mapping) for row in self._among(_BY_DOCUMENT, ids)]

    def everything(self, **equal: object) -> Iterator[Entry]:
        last, conditions = 0, [memories.c[column] == value for column, value in equal.items()]
        while batch := self.entries_where(*conditions, memories.c.pk > last, limit=1000):
            yield from batch
            last = batch[-1].arrival

    def in_time(self, *, newest_first: bool, sessions: Collection[str] | None = None) -> Iterator[Entry]:
        place = tuple_(memories.c.mentioned_at, memories.c.pk)
        ordered = ENTRIES.order_by(*(column.desc() if newest_first else column for column in place.clauses))
        ordered = ordered if sessions is None else ordered.where(memories.c.session_id.in_(sessions))
        rest, size = ordered, 32
        while rows := self._run(rest.limit(size)):
            yield from (entry_of(row._mapping) for row in rows)
            last = tuple_(literal(rows[-1].mentioned_at), literal(rows[-1].pk))
            rest, size = ordered.where(place < last if newest_first else place > last), min(4 * size, 2000)

    def turns_beside(self, passage: Entry, count: int, *, later: bool) -> list[Entry]:
        column = "session_id" if passage.session_id else "document_id"
        at = {"said": to_micros(passage.mentioned_at), "arrival": passage.arrival}
        rows = self._run(_beside(column, later), name=getattr(passage, column), count=count, **at)
        return [entry_of(row._mapping) for row in rows]

    def has_passages(self, document_id: str, *, but: Collection[str]) -> bool:
        ids = select(memories.c.id).filter_by(bank=_BANK, document_id=document_id, form="passage")
        return any(row.id not in but for row in self._run(ids.limit(len(but) + 1)))

    def scopes_in(self, document_id: str) -> list[tuple[list[str], str | None]]:
        """Each set of tags and agent that a passage of the document has."""
        scopes, last = [], ""
        while rows := self._run(_NEXT_SCOPE, document=document_id, last=last):
            scopes.append((json.loads(rows[0].tags), rows[0].agent_id))
            last = rows[0].scope
        return scopes

    def items_among(self, document_ids: Collection[str]) -> set[str]:
        return {row.document_id for row in self._among(_ITEMS, document_ids)}

    def spellings(self, entity: str) -> set[str]:
        found = entities.find(entities.entities_of(self), entity)
        names = [name for match in found for name in (match.name, *match.aliases)]
        return set(map(name_key, names or [entity]))

    def dependents(self, ids: Collection[str], kinds: Collection[str] | None = None) -> list[Entry]:
        rows = self._among(_LINKED, ids) if kinds is None else self._among(_LINKED_BY, ids, kinds=list(kinds))
        return self._in_order({row.memory for row in rows})

    def facts_of(self, ids: Collection[str]) -> list[Entry]:
        return [entry for entry in self.dependents(ids, ["supports"]) if entry.form == "fact"]

    def beliefs_of(self, ids: Collection[str]) -> list[Entry]:
        return [entry for entry in self.dependents(ids, EVIDENCE) if entry.form == "belief"]

    def on_topics(self, topics: Collection[str], most: int) -> list[Entry]:
        return self._in_order({row.memory for row in self._among(_ON_TOPICS, topics, most=most)})

    def vectors(self, ids: Collection[str]) -> dict[str, Floats]:
        return {row.id: np.frombuffer(row.vector, "<f4") for row in self._among(_VECTORS, ids)}

    def readings(self, ids: Collection[str]) -> dict[str, tuple[bytes, str]]:
        return readings.of(self.connection, self.state.pk, ids)

    def has_mental_models(self) -> bool:
        return bool(self._run(_ANY_MODEL))

    def has_guidance(self) -> bool:
        """Whether the bank has any directive or mental model."""
        return bool(self._run(_ANY_GUIDANCE))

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
        """Batches of the memories that were written after commit `seq`."""
        changed = _CHANGED_FOR_INDEX if seq else _ALL_FOR_INDEX
        with self.connection.execute(changed, {"bank": self.state.pk, "seq": seq}) as result:
            yield from cast(Iterator[Sequence[IndexRow]], result.partitions(2000))

    def removed_since(self, seq: int) -> list[str]:
        return [row.id for row in self._run(_REMOVED, seq=seq)]

    def last_arrival(self) -> int:
        """The number of the bank's last row, or 0."""
        return int(self._run(_LAST_ARRIVAL)[0][0] or 0)

    def vectors_after(self, arrival: int, count: int) -> Sequence[Row[Any]]:
        """The next `count` vectors after this row. Those of beliefs are copies, and are left out."""
        columns = select(memories.c.pk, memories.c.id, memories.c.vector)
        later = columns.where(memories.c.bank == _BANK, memories.c.pk > arrival, memories.c.form != "belief")
        return self._run(later.order_by(memories.c.pk).limit(count))

    def _in_order(self, ids: Collection[str]) -> list[Entry]:
        return sorted(self.entries(ids).values(), key=lambda entry: entry.arrival)

    def _run(self, statement: Executable, **parameters: object) -> Sequence[Row[Any]]:
        return self.connection.execute(statement, {"bank": self.state.pk, **parameters}).all()

    def _among(self, statement: Executable, values: Collection[str], **others: object) -> Iterator[Row[Any]]:
        for batch in in_batches(values):
            yield from self._run(statement, values=batch, **others)


@cache
def _beside(column: str, later: bool) -> Executable:
    place = tuple_(memories.c.mentioned_at, memories.c.pk)
    here = tuple_(bindparam("said"), bindparam("arrival"))
    same = ENTRIES.where(memories.c.form == "passage", memories.c[column] == bindparam("name"))
    ordered = same.order_by(*(part if later else part.desc() for part in place.clauses))
    return ordered.where(place > here if later else place < here).limit(bindparam("count"))


def lasting(view: View) -> ColumnElement[bool]:
    """The condition that a row of `memories` has neither expired nor passed its bank's retention period."""
    expires = func.coalesce(memories.c.expires_at, literal(NEVER, sqlalchemy.BigInteger))
    return cast(ColumnElement[bool], view.within_time(memories.c.mentioned_at, expires))


def default_settings(connection: Connection) -> BankSettings:
    return _settings(read_fact(connection, DEFAULTS) or "{}")


def settings_of(state: BankState) -> BankSettings:
    return _settings(state.settings)


@lru_cache(maxsize=64)
def _settings(stored: str) -> BankSettings:
    return BankSettings.model_validate(json.loads(stored))


def head_of(row: Row[Any]) -> DocumentHead:
    tags, metadata = tuple(json.loads(row.tags)), json.loads(row.metadata)
    return DocumentHead(id=row.id, fingerprint=row.fingerprint, trail=row.trail, tags=tags, metadata=metadata)
