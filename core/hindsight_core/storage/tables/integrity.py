"""Finding the memories that the rest of the ledger disagrees with, a batch at a time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, delete, func, select

from hindsight_core.errors import UNTIL_MENDED
from hindsight_core.models.entry import Entry
from hindsight_core.models.health import FindingKind
from hindsight_core.models.times import to_micros
from hindsight_core.storage.search.recorded_embedder import is_sound_blob, recorded_embedder
from hindsight_core.storage.tables.codec import entry_of
from hindsight_core.storage.tables.look_ups import BY_THE_USER, LOOK_UPS, look_up_rows
from hindsight_core.storage.tables.reader import ENTRIES, Reader
from hindsight_core.storage.tables.references import present_among, referred_to
from hindsight_core.storage.tables.schema import documents, jobs, links, memories

_AT_ONCE = 500


def faults(reader: Reader) -> Iterator[tuple[FindingKind, str]]:
    """Each fault in the bank, with the id of the memory concerned."""
    embedder, last = recorded_embedder(reader.connection), 0
    dimensions = embedder.dimensions if embedder else 0
    batch = ENTRIES.add_columns(memories.c.vector).order_by(memories.c.pk).limit(_AT_ONCE)
    ours = {"bank": reader.state.pk}
    while rows := reader.connection.execute(batch.where(memories.c.pk > last), ours).all():
        entries, last = [], rows[-1].pk
        for row in rows:
            if not is_sound_blob(row.vector, dimensions):
                yield "bad_vectors", row.id
            try:
                entries.append(entry_of(row._mapping))
            except (ValueError, TypeError, OverflowError):
                yield "unreadable_memories", row.id
        yield from (("dangling_links", key) for key in _dangling(reader, entries))
        yield from (("wrong_lookups", key) for key in _misfiled(reader, entries))
    strays = (select(table.c.memory).where(*_of_no_memory(reader, table)) for table in LOOK_UPS)
    for key in sorted({key for statement in strays for key in reader.connection.scalars(statement)}):
        yield "wrong_lookups", key


def _of_no_memory(reader: Reader, table: Table) -> tuple[ColumnElement[bool], ...]:
    """Chooses the rows of a look-up table whose memory is gone."""
    owner = select(memories.c.id).where(memories.c.bank == table.c.bank, memories.c.id == table.c.memory)
    return table.c.bank == reader.state.pk, table.c.memory != BY_THE_USER, ~owner.exists()


def _dangling(reader: Reader, entries: list[Entry]) -> list[str]:
    present = present_among(reader, {other for entry in entries for other in referred_to(entry)})
    documents = {entry.document_id for entry in entries if entry.document_id}
    filed = {None, *present_among(reader, documents, "documents")}
    whole = {entry.id for entry in entries if present.issuperset(referred_to(entry))}
    return [entry.id for entry in entries if entry.id not in whole or entry.document_id not in filed]


def _misfiled(reader: Reader, entries: list[Entry]) -> list[str]:
    held: dict[str, set[Any]] = {entry.id: set() for entry in entries}
    for table in LOOK_UPS:
        ours = select(*(column for column in table.c if column.name != "bank"))
        ours = ours.where(table.c.bank == reader.state.pk, table.c.memory.in_(list(held)))
        for row in reader.connection.execute(ours).mappings():
            held[row["memory"]].add((table, frozenset(row.items())))
    return [
        entry.id
        for entry in entries
        if held[entry.id] != {(table, frozenset(row.items())) for table, row in look_up_rows(entry)}
    ]


def notices(reader: Reader, indexed_up_to: int, stale_before: datetime) -> Iterator[tuple[FindingKind, str]]:
    """What is worth a look though nothing is damaged, each with the id of a memory or an operation."""
    yield from (("failed_jobs", operation_id) for operation_id in failed_operations(reader))
    column, current = memories.c, _ids(reader).where(memories.c.status == "current")
    beliefs = current.where(column.form == "belief")
    disputed = select(links.c.memory).where(links.c.bank == reader.state.pk, links.c.kind == "disputes")
    confirmed = func.coalesce(column.last_confirmed_at, column.mentioned_at)
    # The same words about another day are another event.
    same = ("text", "form", "type", "speaker", "tags", "agent_id", "visibility", "occurred_start")
    place = func.row_number().over(partition_by=[column[name] for name in same], order_by=column.pk)
    copies = current.add_columns(place.label("place")).subquery()
    statements: dict[FindingKind, Select[str]] = {
        "index_lag": _ids(reader).where(column.pk > indexed_up_to, column.form != "belief"),
        "duplicates": select(copies.c.id).where(copies.c.place > 1),
        "conflicts": beliefs.where(column.id.in_(disputed)),
        "stale_beliefs": beliefs.where(confirmed < to_micros(stale_before)),
    }
    for kind, statement in statements.items():
        yield from ((kind, key) for key in reader.connection.scalars(statement))


def failed_operations(reader: Reader) -> Sequence[str]:
    """Their ids, oldest first."""
    failed = select(jobs.c.operation_id).where(jobs.c.bank == reader.state.pk, jobs.c.status == "failed")
    return reader.connection.scalars(failed.group_by(jobs.c.operation_id).order_by(func.min(jobs.c.pk))).all()


def paused_operations(reader: Reader) -> dict[str, str]:
    """By id and oldest first, the reason of each that waits for the user to mend an account or a key."""
    paused = select(jobs.c.operation_id, jobs.c.error).where(jobs.c.bank == reader.state.pk)
    paused = paused.where(jobs.c.status.in_(("pending", "running")), jobs.c.error.endswith(UNTIL_MENDED))
    return {row.operation_id: row.error for row in reader.connection.execute(paused.order_by(jobs.c.pk))}


def written_since(reader: Reader, moment: datetime) -> int:
    """How many passages are in documents that were written to since then."""
    recent = (
        select(documents.c.id)
        .filter_by(bank=reader.state.pk)
        .where(documents.c.updated_at >= to_micros(moment))
    )
    passages = select(func.count()).select_from(memories).filter_by(bank=reader.state.pk, form="passage")
    return reader.connection.scalar(passages.where(memories.c.document_id.in_(recent))) or 0


def last_change(reader: Reader) -> int:
    """The number of the last commit that wrote a memory."""
    latest = select(func.max(memories.c.seq)).where(memories.c.bank == reader.state.pk)
    return reader.connection.scalar(latest) or 0


def source_ids(reader: Reader) -> Sequence[str]:
    """Those of every passage and fact, from which the beliefs can be worked out again."""
    return reader.connection.scalars(_ids(reader).where(memories.c.form.in_(("passage", "fact")))).all()


def drop_stray_look_ups(reader: Reader) -> None:
    """Delete the look-up rows whose memory is gone."""
    for table in LOOK_UPS:
        reader.connection.execute(delete(table).where(*_of_no_memory(reader, table)))


def _ids(reader: Reader) -> Select[str]:
    return select(memories.c.id).where(memories.c.bank == reader.state.pk).order_by(memories.c.pk)
