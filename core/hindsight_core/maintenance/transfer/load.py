"""Writing staged lines into an empty bank, with the checks that need all of them. One transaction."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from hindsight_core.errors import InvalidInputError
from hindsight_core.maintenance.transfer.checks import Export
from hindsight_core.maintenance.transfer.files import bad_line
from hindsight_core.maintenance.transfer.format import JobLine, MentalModelLine
from hindsight_core.maintenance.transfer.rows import Staged
from hindsight_core.models.changes import NewJob
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables import bulk, jobs
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.references import present_among

_WRITTEN_APART = (MentalModelLine.record, JobLine.record)
_NOUNS = {"memories": "memory", "documents": "document"}


def require_empty(reader: Reader) -> None:
    """Raises InvalidInputError if the bank holds anything."""
    if not bulk.is_empty(reader):
        raise InvalidInputError(
            f"bank {reader.bank_id!r} is not empty; import under another id, or delete the bank first"
        )


def load(reader: Reader, export: Export, batches: Iterable[list[Staged]]) -> None:
    """`batches` is read twice."""
    require_empty(reader)
    bulk.start_bank(reader, export.settings, to_micros(export.bank.created_at), export.bank.commit)
    for batch in batches:
        _write(reader, [line for line in batch if line.record not in _WRITTEN_APART])
        for line in batch:
            if line.record == MentalModelLine.record:
                _write_model(reader, line)
    for batch in batches:
        _check_needs(reader, batch)
        for line in batch:
            if line.record == JobLine.record:
                _queue(reader, line)
    _inherit_terms(reader)
    bulk.start_readings(reader)
    if export.header.version == 1:
        jobs.enqueue_mending(reader.connection, reader.state.pk)


def _write(reader: Reader, lines: list[Staged]) -> None:
    by_table = defaultdict(list)
    for line in lines:
        for table, row in line.rows:
            by_table[table].append(row)
    if not bulk.add_all(reader, by_table):
        if len(lines) == 1:
            raise bad_line(lines[0].number, f"an earlier line has the same {lines[0].record}")
        for line in lines:  # to find out which
            _write(reader, [line])


def _write_model(reader: Reader, line: Staged) -> None:
    if stored.find(reader, id=line.rows[0][1]["id"]):
        raise bad_line(line.number, f"an earlier line has the same {line.record}")
    model = bulk.add_one(reader, *line.rows[0])
    for table, row in line.rows[1:]:
        page = bulk.add_one(reader, table, row | {"model": model})
        if sources := [{"memory": source, "page": page} for source in row["sources"]]:
            bulk.add_all(reader, {"page_sources": sources})


def _check_needs(reader: Reader, lines: list[Staged]) -> None:
    for table, noun in _NOUNS.items():
        needed = [(line, key) for line in lines for name, key in line.needs if name == table]
        present = present_among(reader, {key for _, key in needed}, table)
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
    """Give a belief that repeats a fact word for word that fact's keywords, which include its context."""
    beliefs = reader.everything(form="belief")
    while batch := list(islice(beliefs, 500)):
        sources = reader.entries({belief.links[0].other for belief in batch})
        for belief in batch:
            fact = sources[belief.links[0].other]
            if fact.form == "fact" and fact.text == belief.text and fact.terms != belief.terms:
                bulk.set_terms(reader, belief.arrival, fact.terms)
