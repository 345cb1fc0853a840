"""Listing what a store holds, as the records that callers see."""

import json
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Table, func, or_, select

from hindsight_core.models.changes import EXTRACT
from hindsight_core.models.entry import Entry
from hindsight_core.models.records import Bank, BankStats, Document, Operation, Usage
from hindsight_core.models.requests import Listing, Page
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.storage.tables import usage
from hindsight_core.storage.tables.codec import sought
from hindsight_core.storage.tables.entities import entities_of
from hindsight_core.storage.tables.reader import STATES, BankState, Reader, settings_of
from hindsight_core.storage.tables.schema import banks, documents, jobs, memories

# The status of an operation is the first of these that any of its jobs has.
_OPERATION_STATUSES = ("running", "pending", "failed", "cancelled", "completed")


def _paged(statement: Any, page: Page) -> Any:
    return statement.limit(page.limit).offset(page.offset)


def bank_of(state: BankState) -> Bank:
    return Bank(
        id=state.id,
        created_at=from_micros(state.created_at),
        settings=json.loads(json.dumps(settings_of(state).model_dump())),
    )


def list_banks(connection: Connection, page: Page) -> list[Bank]:
    return [bank_of(BankState(*row)) for row in connection.execute(_paged(STATES.order_by(banks.c.pk), page))]


def stats(reader: Reader) -> BankStats:
    def count(table: Table, what: Any, *conditions: Any) -> int:
        statement = select(func.count(what.distinct())).where(table.c.bank == reader.state.pk, *conditions)
        return reader.connection.scalar(statement) or 0

    grouped = select(memories.c.type, func.count()).where(memories.c.bank == reader.state.pk)
    by_type = {row[0]: row[1] for row in reader.connection.execute(grouped.group_by(memories.c.type))}
    return BankStats(
        memories=sum(by_type.values()),
        by_type=by_type,
        documents=count(documents, documents.c.id),
        entities=len(entities_of(reader)),
        pending_operations=count(jobs, jobs.c.operation_id, jobs.c.status.in_(("pending", "running"))),
        failed_operations=count(jobs, jobs.c.operation_id, jobs.c.status == "failed"),
        usage=usage.of_bank(reader),
    )


def list_entries(reader: Reader, listing: Listing, now: datetime) -> list[Entry]:
    wanted = {name: getattr(listing, name) for name in ("status", "document_id", "session_id")}
    conditions = [memories.c[name] == value for name, value in wanted.items() if value is not None]
    conditions.append(or_(memories.c.expires_at.is_(None), memories.c.expires_at > to_micros(now)))
    if listing.types is not None:
        conditions.append(memories.c.type.in_(listing.types))
    return reader.entries_where(*conditions, limit=listing.limit, offset=listing.offset)


def unread(reader: Reader) -> list[str]:
    """Passages that no LLM has read, and that no job is about to."""
    waiting = select(jobs.c.ids).where(jobs.c.bank == reader.state.pk, jobs.c.kind == EXTRACT)
    waiting = waiting.where(jobs.c.status.in_(("pending", "running")))
    queued = {memory_id for ids in reader.connection.scalars(waiting) for memory_id in ids.split()}
    passages = select(memories.c.id).where(memories.c.bank == reader.state.pk, memories.c.form == "passage")
    found = reader.connection.scalars(passages.where(~memories.c.extracted).order_by(memories.c.pk))
    return [memory_id for memory_id in found if memory_id not in queued]


def list_documents(reader: Reader, page: Page, only: str | None = None) -> list[Document]:
    statement = select(documents).where(documents.c.bank == reader.state.pk)
    if only is not None:
        statement = statement.where(documents.c.id == only)
    rows = reader.connection.execute(_paged(statement.order_by(documents.c.seq, documents.c.id), page)).all()
    passages: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in reader.of_documents([row.id for row in rows]):
        if entry.form == "passage":
            passages[entry.document_id].append(entry)
    return [
        Document(
            id=row.id,
            bank_id=reader.bank_id,
            text="".join(entry.lead + entry.text for entry in passages[row.id]) + row.trail,
            tags=json.loads(row.tags),
            metadata=json.loads(row.metadata),
            memory_ids=[entry.id for entry in passages[row.id]],
            created_at=from_micros(row.created_at),
            updated_at=from_micros(row.updated_at),
        )
        for row in rows
    ]


def list_operations(reader: Reader, page: Page, only: str | None = None) -> list[Operation]:
    """Newest first."""
    names = select(jobs.c.operation_id).where(jobs.c.bank == reader.state.pk)
    if only is not None:
        names = names.where(jobs.c.operation_id == sought(only))
    names = _paged(names.group_by(jobs.c.operation_id).order_by(func.min(jobs.c.pk).desc()), page)
    statement = select(jobs).where(jobs.c.bank == reader.state.pk, jobs.c.operation_id.in_(names))
    grouped: dict[str, list[Row[Any]]] = defaultdict(list)
    for row in reader.connection.execute(statement.order_by(jobs.c.pk)):
        grouped[row.operation_id].append(row)
    return [_operation(reader.bank_id, rows) for rows in reversed(grouped.values())]


def _operation(bank_id: str, rows: list[Row[Any]]) -> Operation:
    return Operation(
        id=rows[0].operation_id,
        bank_id=bank_id,
        status=min((row.status for row in rows), key=_OPERATION_STATUSES.index),
        error=next((row.error for row in rows if row.error), None),
        usage=sum((Usage.model_validate_json(row.usage) for row in rows if row.usage), Usage()),
        counts=sum((Counter[str](json.loads(row.counts)) for row in rows if row.counts), Counter[str]()),
        created_at=from_micros(rows[0].created_at),
    )
