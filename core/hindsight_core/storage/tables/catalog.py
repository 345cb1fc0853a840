"""Listing what a store holds, as the records that callers see."""

import json
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, or_, select

from hindsight_core.models.changes import EXTRACT
from hindsight_core.models.entry import ROOTS, Entry
from hindsight_core.models.records import Bank, BankStats, Document, Operation, Usage
from hindsight_core.models.requests import Listing, Page
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.models.visibility import SHOWN_STATUSES, View
from hindsight_core.storage.tables import usage
from hindsight_core.storage.tables.codec import in_batches, sought
from hindsight_core.storage.tables.entities import entities_of
from hindsight_core.storage.tables.reader import STATES, BankState, Reader, lasting, settings_of
from hindsight_core.storage.tables.schema import TAGS_KEY, UNSUMMARISED, banks, documents, jobs, memories

# The status of an operation is the first of these that any of its jobs has.
_OPERATION_STATUSES = ("running", "pending", "failed", "cancelled", "completed")
_IS_SHOWN = memories.c.status.in_(SHOWN_STATUSES)


def _paged(statement: Any, page: Page) -> Any:
    return statement.limit(page.limit).offset(page.offset)


def bank_of(state: BankState) -> Bank:
    settings = json.loads(json.dumps(settings_of(state).model_dump()))
    return Bank(id=state.id, created_at=from_micros(state.created_at), settings=settings)


def list_banks(connection: Connection, page: Page) -> list[Bank]:
    return [bank_of(BankState(*row)) for row in connection.execute(_paged(STATES.order_by(banks.c.pk), page))]


def stats(reader: Reader, view: View) -> BankStats:
    """Counts of what the bank holds."""

    def count(table: Table, what: Any, *conditions: Any) -> int:
        statement = select(func.count(what.distinct())).where(table.c.bank == reader.state.pk, *conditions)
        return reader.connection.scalar(statement) or 0

    grouped = select(memories.c.type, func.count()).where(memories.c.bank == reader.state.pk, lasting(view))
    by_type = {row[0]: row[1] for row in reader.connection.execute(grouped.group_by(memories.c.type))}
    return BankStats(
        memories=sum(by_type.values()),
        by_type=by_type,
        documents=count(documents, documents.c.id, _has_anything_left(view)),
        entities=len(entities_of(reader, lasting(view))),
        pending_operations=count(jobs, jobs.c.operation_id, jobs.c.status.in_(("pending", "running"))),
        failed_operations=count(jobs, jobs.c.operation_id, jobs.c.status == "failed"),
        usage=usage.of_bank(reader),
    )


def list_entries(reader: Reader, listing: Listing, view: View) -> list[Entry]:
    """The memories that last, of any scope, in order of arrival."""
    wanted = {name: getattr(listing, name) for name in ("status", "document_id", "session_id")}
    conditions = [memories.c[name] == value for name, value in wanted.items() if value is not None]
    conditions.append(lasting(view))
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


def _has_anything_left(view: View) -> ColumnElement[bool]:
    """False for a document whose passages have all expired. True for one that never had any."""
    in_document = (memories.c.bank == documents.c.bank, memories.c.document_id == documents.c.id)
    its = select(memories.c.pk).where(*in_document)
    return or_(its.where(lasting(view)).exists(), ~its.exists())


def list_documents(reader: Reader, view: View, page: Page, only: str | None = None) -> list[Document]:
    """Oldest first, each with the text of its passages that last."""
    statement = select(documents).where(documents.c.bank == reader.state.pk, _has_anything_left(view))
    if only is not None:
        statement = statement.where(documents.c.id == only)
    rows = reader.connection.execute(_paged(statement.order_by(documents.c.seq, documents.c.id), page)).all()
    passages: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in reader.of_documents([row.id for row in rows]):
        if entry.form == "passage" and view.lasts(entry):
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


def unfinished_kinds(reader: Reader, operation_id: str) -> set[str]:
    """The kinds of the operation's jobs that have not completed."""
    its = (jobs.c.bank == reader.state.pk, jobs.c.operation_id == sought(operation_id))
    return set(reader.connection.scalars(select(jobs.c.kind).where(*its, jobs.c.status != "completed")))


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


def oldest_unsummarised(connection: Connection) -> list[tuple[BankState, int]]:
    """Each bank with `summarize_hours` that has such a passage, and when the oldest was said."""
    said = select(func.min(memories.c.mentioned_at)).where(
        memories.c.bank == banks.c.pk, UNSUMMARISED, _IS_SHOWN
    )
    timed = STATES.add_columns(said.scalar_subquery()).where(banks.c.settings.contains('"summarize_hours"'))
    return [(BankState(*state), oldest) for *state, oldest in connection.execute(timed) if oldest is not None]


def unsummarised(reader: Reader, count: int | None, said_by: datetime | None, since: int = 0) -> list[Entry]:
    """The passages of each set of tags that has one that was said by then, or has `count` of them.

    Only the sets that were written to after the commit `since` are counted.
    """
    ours = memories.c.bank == reader.state.pk
    waiting = (ours, UNSUMMARISED, _IS_SHOWN)
    keys = select(TAGS_KEY).correlate(None)
    ripe: set[str] = set()
    if count:
        changed = [TAGS_KEY.in_(keys.where(ours, memories.c.seq > since))] if since else []
        full = keys.where(*waiting, *changed).group_by(TAGS_KEY).having(func.count() >= count)
        ripe.update(reader.connection.scalars(full))
    if said_by:
        ripe.update(
            reader.connection.scalars(keys.where(*waiting, memories.c.mentioned_at <= to_micros(said_by)))
        )
    ids = select(memories.c.id).where(*waiting)
    found = [
        key for batch in in_batches(ripe) for key in reader.connection.scalars(ids.where(TAGS_KEY.in_(batch)))
    ]
    return sorted(reader.entries(found).values(), key=lambda entry: entry.arrival)


def expired(connection: Connection, now: datetime) -> dict[str, list[str]]:
    """By bank, some of the memories that no longer last. Their facts and beliefs go with them."""
    micros, due = to_micros(now), defaultdict(list)
    roots = select(banks.c.id, memories.c.id).join(memories, memories.c.bank == banks.c.pk)
    roots = roots.where(memories.c.form.in_(ROOTS)).limit(500)
    # The opposite of `lasting`, as two statements so that each can use an index.
    past_retention = (banks.c.retention.is_not(None), memories.c.mentioned_at <= micros - banks.c.retention)
    for statement in (roots.where(memories.c.expires_at <= micros), roots.where(*past_retention)):
        for bank_id, memory_id in connection.execute(statement):
            due[bank_id].append(memory_id)
    return due
