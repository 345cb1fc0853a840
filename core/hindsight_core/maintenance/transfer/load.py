"""Writing staged lines into an empty bank, with the checks that need all of them. One transaction."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from hindsight_core.errors import InvalidInputError
from hindsight_core.maintenance.transfer.checks import Export
from hindsight_core.maintenance.transfer.files import bad_line
from hindsight_core.maintenance.transfer.format import JobLine, MentalModelLine
from hindsight_core.maintenance.transfer.rows import Staged
from hindsight_core.models.changes import NewJob
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables import jobs, schema
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.commit import renew_epoch, store_settings
from hindsight_core.storage.tables.reader import NO_BANK, Reader
from hindsight_core.storage.tables.references import present_among
from hindsight_core.storage.tables.schema import banks, memories, tables

# All that a bank may have and still be empty: traces of what it once held.
_TRACES = (schema.jobs, schema.removals)
_NOUNS = {"memories": "memory", "documents": "document"}


def require_empty(reader: Reader) -> None:
    for table in schema.OF_A_BANK:
        anything = select(table.c.bank).where(table.c.bank == reader.state.pk).limit(1)
        if table not in _TRACES and reader.connection.scalar(anything) is not None:
            raise InvalidInputError(
                f"bank {reader.bank_id!r} is not empty; import under another id, or delete the bank first"
            )


def load(reader: Reader, export: Export, batches: Iterable[list[Staged]]) -> None:
    """`batches` is read twice."""
    _start_bank(reader, export)
    for batch in batches:
        _write(reader, batch)
    for batch in batches:
        _check_needs(reader, batch)
        for line in batch:
            if line.record == JobLine.record:
                _queue(reader, line)
    _inherit_terms(reader)


def _start_bank(reader: Reader, export: Export) -> None:
    require_empty(reader)
    connection, created_at = reader.connection, to_micros(export.bank.created_at)
    if reader.state is not NO_BANK:
        # Its commits are numbered anew, so no index of it may go on from its mark.
        renew_epoch(connection, reader.state.epoch)
        for table in _TRACES:
            connection.execute(delete(table).where(table.c.bank == reader.state.pk))
    store_settings(reader, export.settings, created_at)
    ours = update(banks).where(banks.c.pk == reader.state.pk)
    connection.execute(ours.values(seq=export.bank.commit, created_at=created_at))


def _write(reader: Reader, lines: list[Staged]) -> None:
    try:
        with reader.connection.begin_nested():
            _insert(reader, lines)
    except IntegrityError:
        if len(lines) == 1:
            raise bad_line(lines[0].number, f"an earlier line has the same {lines[0].record}") from None
        for line in lines:  # to find out which
            _write(reader, [line])


def _insert(reader: Reader, lines: list[Staged]) -> None:
    by_table = defaultdict(list)
    for line in lines:
        if line.record == MentalModelLine.record:
            _insert_model(reader, line)
        elif line.record != JobLine.record:
            for table, row in line.rows:
                by_table[table].append(row | {"bank": reader.state.pk})
    for table, rows in by_table.items():
        reader.connection.execute(insert(tables.tables[table]), rows)


def _insert_model(reader: Reader, line: Staged) -> None:
    ours = {"bank": reader.state.pk}

    def add(name: str, row: dict[str, object]) -> int:
        table = tables.tables[name]
        columns = {key: value for key, value in (row | ours).items() if key in table.c}
        pk: int = reader.connection.execute(insert(table).values(columns).returning(table.c.pk)).scalar_one()
        return pk

    model = add(*line.rows[0])
    for table, row in line.rows[1:]:
        page = add(table, row | {"model": model})
        if sources := [ours | {"memory": memory, "page": page} for memory in row["sources"]]:
            reader.connection.execute(insert(schema.page_sources), sources)


def _check_needs(reader: Reader, lines: list[Staged]) -> None:
    for table, noun in _NOUNS.items():
        needed = [(line, key) for line in lines for name, key in line.needs if name == table]
        present = present_among(reader, {key for _, key in needed}, tables.tables[table])
        for line, key in needed:
            if key not in present:
                raise bad_line(line.number, f"it refers to the {noun} {key!r}, which is not in the file")


def _queue(reader: Reader, line: Staged) -> None:
    """A job may name memories that have gone since it was queued; it passes over those."""
    job = line.rows[0][1]
    ids = job["memory_ids"]
    if (model := job["mental_model_id"]) is not None:
        ids = tuple(str(found.pk) for found in stored.find(reader, id=model))
        if not ids:
            raise bad_line(line.number, f"it refers to the mental model {model!r}, which is not in the file")
    jobs.enqueue(reader.connection, reader.state.pk, [NewJob(job["task"], job["operation_id"], ids)])


def _inherit_terms(reader: Reader) -> None:
    """A belief in the very words of a fact is found by that fact's terms, which include its context."""
    last = 0
    while beliefs := reader.entries_where(memories.c.form == "belief", memories.c.pk > last, limit=500):
        sources = reader.entries({belief.links[0].other for belief in beliefs})
        for belief in beliefs:
            fact = sources[belief.links[0].other]
            if fact.form == "fact" and fact.text == belief.text and fact.terms != belief.terms:
                change = update(memories).where(memories.c.pk == belief.arrival)
                reader.connection.execute(change.values(terms=fact.terms))
        last = beliefs[-1].arrival
