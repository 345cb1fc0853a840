"""The one function that writes a change set, with its follow-up jobs, inside one transaction."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Column, Connection, Table, bindparam, delete, insert, select, update

from hindsight_core.models.changes import ChangeSet, DocumentHead, NewItem, NewJob
from hindsight_core.models.entry import MANY_LINKS, ROOTS, Entry, new_id
from hindsight_core.models.settings import BankSettings
from hindsight_core.storage.tables import expiries, jobs, outcomes, readings, saved_tables, schema
from hindsight_core.storage.tables.codec import digest, in_batches, namespace_key, row_of, to_json
from hindsight_core.storage.tables.look_ups import LOOK_UPS, look_up_rows
from hindsight_core.storage.tables.reader import NO_BANK, BankState, Reader
from hindsight_core.storage.tables.schema import banks, documents, items, memories, removals, seen

_ADVANCE = update(banks).where(banks.c.pk == bindparam("bank"))
_CHANGE = {
    table: update(table).where(table.c.bank == bindparam("of"), table.c.id == bindparam("which"))
    for table in (memories, documents)
}
_INSERT = {table: insert(table) for table in schema.OF_A_BANK}


def commit(reader: Reader, changes: ChangeSet, now: int) -> None:
    """Write the changes as the bank's next commit."""
    connection = reader.connection
    before = ensure_bank(reader, now)
    state = before._replace(seq=before.seq + 1, erasures=before.erasures + changes.erases)
    connection.execute(_ADVANCE, {"bank": state.pk, "seq": state.seq, "erasures": state.erasures})
    reader.state = state
    if changes.erases or changes.scrubs or _has_roots(reader, changes.removed):
        _void_saved_table(connection, state)
    writer = _Writer(reader, now)
    writer.memories(changes)
    writer.documents(changes)
    writer.seen(changes)
    writer.items(changes.items, changes.removed_documents)
    jobs.enqueue(connection, state.pk, changes.jobs)
    if changes.erases:
        expiries.settle(connection, state.pk)
    if changes.erases or changes.scrubs:
        jobs.enqueue_scrub(connection, state.epoch)


def _has_roots(reader: Reader, ids: Collection[str]) -> bool:
    """Whether any of the memories has words of its own, as against those of its sources."""
    forms = select(memories.c.form).filter_by(bank=reader.state.pk)
    found = (
        reader.connection.scalars(forms.where(memories.c.id.in_(batch))).all() for batch in in_batches(ids)
    )
    return any(form in ROOTS for batch in found for form in batch)


def _void_saved_table(connection: Connection, state: BankState) -> None:
    if saved_tables.read(connection, state.epoch).checksum:
        jobs.enqueue(connection, None, [NewJob(jobs.SCRUB, new_id(), (state.epoch,))])
    saved_tables.write(connection, state.epoch, saved_tables.Saved(erased_at=state.seq))


def ensure_bank(reader: Reader, now: int) -> BankState:
    if reader.state is NO_BANK:
        values = {"id": reader.bank_id, "epoch": new_id(), "seq": 0, "erasures": 0, "created_at": now}
        reader.connection.execute(insert(banks), values | _settings_columns(reader.settings))
        reader.state = Reader(reader.connection, reader.bank_id).state
    return reader.state


def store_settings(reader: Reader, settings: BankSettings, now: int) -> None:
    reader.connection.execute(_ADVANCE, {"bank": ensure_bank(reader, now).pk} | _settings_columns(settings))


def _settings_columns(settings: BankSettings) -> dict[str, Any]:
    return {"settings": settings.to_stored(), "retention": settings.retention_micros}


def renew_epoch(connection: Connection, epoch: str) -> None:
    """Make every process drop its indexes of a bank."""
    connection.execute(update(banks).where(banks.c.epoch == epoch).values(epoch=new_id()))
    saved_tables.drop(connection, epoch)
    jobs.enqueue_scrub(connection, epoch)


class _Writer:
    def __init__(self, reader: Reader, now: int) -> None:
        self._reader = reader
        self._bank, self._seq, self._now = reader.state.pk, reader.state.seq, now

    def memories(self, changes: ChangeSet) -> None:
        self._delete(memories.c.id, changes.removed)
        stamp = {"seq": self._seq}
        # A belief that is stored anew keeps its id.
        gone = changes.removed - changes.added.keys()
        outcomes.drop_with(self._reader.connection, self._bank, self._reader.bank_id, gone)
        self._insert(removals, (stamp | {"id": memory_id} for memory_id in changes.removed))
        self._insert(memories, (row_of(entry) | stamp for entry in changes.added.values()))
        grown = self._grown(changes.changed)
        rows = [row_of(entry) | stamp | {"which": entry.id} for entry in changes.changed.values()]
        self._change(memories, (row for row in rows if "vector" in row))
        self._change(memories, (row for row in rows if "vector" not in row))
        outdated = changes.removed | changes.changed.keys()
        for table in LOOK_UPS:
            self._delete(table.c.memory, outdated - grown.keys() if table is schema.links else outdated)
        self._look_ups([*changes.added.values(), *(changes.changed | grown).values()])
        written = (
            *changes.added.values(),
            *(entry for entry in changes.changed.values() if entry.vector is not None),
        )
        # In the order said, since a sentence can only take back one that has been read.
        unread = [entry.id for entry in written if entry.form == "passage" and entry.role == "user"]
        ids = dict.fromkeys([*changes.removed, *changes.read_again, *unread])
        readings.start_again(self._reader.connection, self._bank, ids)

    def documents(self, changes: ChangeSet) -> None:
        self._delete(documents.c.id, changes.removed_documents)
        known = self._reader.documents(changes.documents)
        heads = {head.id: self._head(head) for head in changes.documents.values()}
        self._change(documents, (row | {"which": key} for key, row in heads.items() if key in known))
        new = {"seq": self._seq, "created_at": self._now}
        self._insert(documents, (row | new | {"id": key} for key, row in heads.items() if key not in known))

    def seen(self, changes: ChangeSet) -> None:
        self._delete(seen.c.document, [digest(document) for document in changes.unseen_documents])
        fresh = changes.seen - self._reader.seen(changes.seen)
        self._insert(seen, ({"document": digest(name), "message": digest(said)} for name, said in fresh))

    def items(self, new: list[NewItem], removed_documents: set[str]) -> None:
        rows = []
        times = select(items.c.created_at, items.c.expires_at).where(items.c.bank == self._bank)
        for item in new:
            old = self._reader.connection.execute(times.filter_by(document_id=item.document_id)).first()
            lives = old is not None and (old.expires_at is None or old.expires_at > self._now)
            rows.append(self._item(item) | {"created_at": old.created_at if old and lives else self._now})
        # An overwritten item is written anew, so that the newest write has the highest row number.
        self._delete(items.c.document_id, removed_documents | {item.document_id for item in new})
        self._insert(items, rows)

    def _item(self, item: NewItem) -> dict[str, Any]:
        return {
            "namespace": namespace_key(item.namespace),
            "key": item.key,
            "value": json.dumps(item.value, ensure_ascii=False),
            "document_id": item.document_id,
            "updated_at": self._now,
            "lifetime": item.lifetime_micros,
            "expires_at": None if item.lifetime_micros is None else self._now + item.lifetime_micros,
        }

    def _head(self, head: DocumentHead) -> dict[str, Any]:
        return {
            "fingerprint": head.fingerprint,
            "trail": head.trail,
            "tags": to_json(head.tags),
            "metadata": to_json(head.metadata),
            "updated_at": self._now,
        }

    def _grown(self, changed: dict[str, Entry]) -> dict[str, Entry]:
        """The entries with many links that have lost none, each with only the links that it has gained."""
        grown = {}
        many = [key for key, entry in changed.items() if len(entry.links) > MANY_LINKS]
        for key, before in self._reader.entries(many).items():
            after, had = changed[key], {link[:2] for link in before.links}
            if after.superseded_by == before.superseded_by and had <= {link[:2] for link in after.links}:
                gained = tuple(link for link in after.links if link[:2] not in had)
                grown[key] = replace(after, links=gained, superseded_by=None)
        return grown

    def _look_ups(self, entries: list[Entry]) -> None:
        rows = [pair for entry in entries for pair in look_up_rows(entry)]
        for table in LOOK_UPS:
            self._insert(table, (row for its_table, row in rows if its_table is table))

    def _insert(self, table: Table, rows: Iterable[dict[str, Any]]) -> None:
        if listed := [row | {"bank": self._bank} for row in rows]:
            self._reader.connection.execute(_INSERT[table], listed)

    def _change(self, table: Table, rows: Iterable[dict[str, Any]]) -> None:
        if listed := [row | {"of": self._bank} for row in rows]:
            self._reader.connection.execute(_CHANGE[table], listed)

    def _delete(self, column: Column[Any], values: Collection[str]) -> None:
        for batch in in_batches(values):
            chosen = (column.table.c.bank == self._bank, column.in_(batch))
            self._reader.connection.execute(delete(column.table).where(*chosen))
