"""Finding the memories that the rest of the ledger disagrees with, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Table, select

from hindsight_core.models.entry import Entry
from hindsight_core.models.health import FindingKind
from hindsight_core.storage.search.recorded_embedder import is_sound_blob, recorded_embedder
from hindsight_core.storage.tables.codec import entry_of
from hindsight_core.storage.tables.look_ups import BY_THE_USER, LOOK_UPS, look_up_rows
from hindsight_core.storage.tables.reader import ENTRIES, Reader
from hindsight_core.storage.tables.references import present_among, referred_to
from hindsight_core.storage.tables.schema import documents, memories

_AT_ONCE = 500


def faults(reader: Reader) -> Iterator[tuple[FindingKind, str]]:
    """Each with the id of a memory."""
    embedder, last = recorded_embedder(reader.connection), 0
    dimensions = embedder.dimensions if embedder else 0
    batch = ENTRIES.add_columns(memories.c.vector).order_by(memories.c.pk).limit(_AT_ONCE)
    while rows := reader.connection.execute(
        batch.where(memories.c.pk > last), {"bank": reader.state.pk}
    ).all():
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
    strays = (select(x.c.memory).where(*of_no_memory(reader, x)) for x in LOOK_UPS)
    for key in sorted({key for statement in strays for key in reader.connection.scalars(statement)}):
        yield "wrong_lookups", key


def of_no_memory(reader: Reader, table: Table) -> tuple[ColumnElement[bool], ...]:
    """Chooses the rows of a look-up table whose memory is gone."""
    owner = select(memories.c.id).where(memories.c.bank == table.c.bank, memories.c.id == table.c.memory)
    return table.c.bank == reader.state.pk, table.c.memory != BY_THE_USER, ~owner.exists()


def _dangling(reader: Reader, entries: list[Entry]) -> list[str]:
    present = present_among(reader, {other for entry in entries for other in referred_to(entry)})
    filed = {None, *present_among(reader, {x.document_id for x in entries if x.document_id}, documents)}
    return [x.id for x in entries if not present.issuperset(referred_to(x)) or x.document_id not in filed]


def _misfiled(reader: Reader, entries: list[Entry]) -> list[str]:
    held: dict[str, set[Any]] = defaultdict(set)
    for table in LOOK_UPS:
        ours = select(*(column for column in table.c if column.name != "bank"))
        ours = ours.where(table.c.bank == reader.state.pk, table.c.memory.in_([x.id for x in entries]))
        for row in reader.connection.execute(ours).mappings():
            held[row["memory"]].add((table, frozenset(row.items())))
    return [
        entry.id
        for entry in entries
        if held[entry.id] != {(table, frozenset(row.items())) for table, row in look_up_rows(entry)}
    ]
