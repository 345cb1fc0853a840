"""Mental models and their pages. A model's newest page is its current one."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Row, Select, delete, insert, select, update

from hindsight_core.models.changes import NewJob
from hindsight_core.models.entry import new_id
from hindsight_core.models.reflection import Citation, MentalModelRequest, MentalModelVersion
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.ports import Floats
from hindsight_core.storage.tables.codec import in_batches, to_json
from hindsight_core.storage.tables.commit import ensure_bank
from hindsight_core.storage.tables.jobs import enqueue
from hindsight_core.storage.tables.reader import NO_BANK, Reader
from hindsight_core.storage.tables.schema import jobs, memories, mental_models, page_sources, pages

KEPT_VERSIONS = 10
_NEVER = -1


@dataclass(frozen=True)
class Basis:
    """What a page was written from. It holds ids and no text."""

    # The bank's `seq` before anything was gathered.
    seq: int
    # The revision and status of each memory that bore on the question.
    marks: dict[str, str]
    # Those memories and their sources. What is later derived only from these doesn't make the page stale.
    known: list[str]
    # The memories whose words the page may hold.
    shown: list[str]
    # Of a marked passage that was outdated in part: how many parts.
    outdated: dict[str, int]


@dataclass(frozen=True)
class StoredPage:
    pk: int
    version: MentalModelVersion
    # None for a blank page. One replaces a withdrawn page, so that an older page doesn't become current.
    basis: Basis | None


@dataclass(frozen=True)
class StoredModel:
    pk: int
    request: MentalModelRequest
    checked_seq: int


class Stamp(NamedTuple):
    seq: int
    vector: Floats


def find(reader: Reader, *, id: str | None = None, pk: int | None = None) -> list[StoredModel]:
    """Oldest first."""
    statement = select(mental_models).where(mental_models.c.bank == reader.state.pk)
    if id is not None:
        statement = statement.where(mental_models.c.id == id)
    if pk is not None:
        statement = statement.where(mental_models.c.pk == pk)
    return [_model(row) for row in reader.connection.execute(statement.order_by(mental_models.c.pk))]


def add(reader: Reader, request: MentalModelRequest, now: int) -> None:
    ensure_bank(reader, now)
    row = _row(request) | {"bank": reader.state.pk, "created_at": now, "checked_seq": _NEVER}
    reader.connection.execute(insert(mental_models), row)


def change(reader: Reader, model: int, request: MentalModelRequest) -> None:
    reader.connection.execute(update(mental_models).where(mental_models.c.pk == model).values(_row(request)))


def mark_checked(reader: Reader, model: int, seq: int) -> None:
    reader.connection.execute(update(mental_models).filter_by(pk=model).values(checked_seq=seq))


def remove(reader: Reader, model: int) -> None:
    clear_history(reader, model)
    reader.connection.execute(delete(mental_models).where(mental_models.c.pk == model))


def history(reader: Reader, model: int, limit: int | None = None) -> list[StoredPage]:
    """Newest first, with blanks."""
    statement = select(pages).where(*_of(reader, model)).order_by(pages.c.pk.desc()).limit(limit)
    return [_page(row) for row in reader.connection.execute(statement)]


def current(reader: Reader, model: int) -> StoredPage | None:
    return next(iter(history(reader, model, 1)), None)


def add_page(
    reader: Reader, model: int, version: MentalModelVersion, basis: Basis, sources: Collection[str]
) -> None:
    """Store the model's new current page. Erasing any of `sources` will erase it."""
    older = history(reader, model)
    # Saying the same again is no new version.
    spent = [page.pk for page in older[:1] if page.version.content == version.content]
    spent += [page.pk for page in older if not page.version.content]
    spent += [page.pk for page in older if page.pk not in spent][KEPT_VERSIONS - 1 :]
    _delete_pages(reader, spent)
    pk = _insert_page(reader, model, version, to_json(asdict(basis)))
    if rows := [{"bank": reader.state.pk, "memory": memory, "page": pk} for memory in sources]:
        reader.connection.execute(insert(page_sources), rows)
    mark_checked(reader, model, basis.seq)


def withdraw(reader: Reader, model: int) -> None:
    """Leave the model without a current page."""
    if (page := current(reader, model)) is not None and page.basis is not None:
        _insert_page(reader, model, page.version.model_copy(update={"content": "", "based_on": []}), "")


def clear_history(reader: Reader, model: int) -> None:
    _delete_pages(reader, list(reader.connection.scalars(select(pages.c.pk).where(*_of(reader, model)))))


def withhold(reader: Reader, memory_ids: Collection[str]) -> None:
    """Delete every page, old versions too, that any of the memories went into."""
    using = select(pages.c.pk, pages.c.model).join(page_sources, page_sources.c.page == pages.c.pk)
    using = using.where(page_sources.c.bank == reader.state.pk)
    doomed = {
        row.pk: row.model
        for batch in in_batches(memory_ids)
        for row in reader.connection.execute(using.where(page_sources.c.memory.in_(batch)))
    }
    for model in set(doomed.values()):
        if (page := current(reader, model)) is not None and page.pk in doomed:
            withdraw(reader, model)
    _delete_pages(reader, doomed)


def stamps(reader: Reader, memory_ids: Collection[str]) -> dict[str, Stamp]:
    """When each memory last changed, and its vector."""
    columns = select(memories.c.id, memories.c.seq, memories.c.vector).filter_by(bank=reader.state.pk)
    return {
        row.id: Stamp(row.seq, np.frombuffer(row.vector, "<f4"))
        for batch in in_batches(memory_ids)
        for row in reader.connection.execute(columns.where(memories.c.id.in_(batch)))
    }


def is_queued(reader: Reader, kind: str, ids: Sequence[str] = ()) -> bool:
    return reader.connection.scalar(_queued(reader, kind, ids, ("pending",))) is not None


def queue_once(reader: Reader, kind: str, ids: Sequence[str] = (), *, or_running: bool = False) -> None:
    """Queue a job unless the same one is pending or, with `or_running`, running."""
    queued = _queued(reader, kind, ids, ("pending", "running") if or_running else ("pending",))
    # Lock the job that we find, or a worker could start it before it can see our write.
    if reader.state is not NO_BANK and reader.connection.scalar(queued.with_for_update()) is None:
        enqueue(reader.connection, reader.state.pk, [NewJob(kind, new_id(), tuple(ids))])


def _queued(reader: Reader, kind: str, ids: Sequence[str], statuses: Sequence[str]) -> Select[int]:
    same = (jobs.c.status.in_(statuses), jobs.c.kind == kind, jobs.c.bank == reader.state.pk)
    return select(jobs.c.pk).where(*same, jobs.c.ids == " ".join(ids)).limit(1)


def _of(reader: Reader, model: int) -> tuple[ColumnElement[bool], ...]:
    return pages.c.bank == reader.state.pk, pages.c.model == model


def _insert_page(reader: Reader, model: int, version: MentalModelVersion, basis: str) -> int:
    row = {
        "bank": reader.state.pk,
        "model": model,
        "created_at": to_micros(version.refreshed_at),
        "content": version.content,
        "based_on": to_json([dict(citation) for citation in version.based_on]),
        "basis": basis,
        "generated": version.generated,
    }
    pk: int = reader.connection.execute(insert(pages).values(row).returning(pages.c.pk)).scalar_one()
    return pk


def _delete_pages(reader: Reader, pks: Collection[int]) -> None:
    for batch in in_batches(pks):
        reader.connection.execute(delete(pages).where(pages.c.pk.in_(batch)))
        ours = delete(page_sources).filter_by(bank=reader.state.pk)
        reader.connection.execute(ours.where(page_sources.c.page.in_(batch)))


def _row(request: MentalModelRequest) -> dict[str, Any]:
    return dict(request) | {"tags": to_json(request.tags)}


def _model(row: Row[Any]) -> StoredModel:
    fields = {name: getattr(row, name) for name in MentalModelRequest.model_fields}
    fields["tags"] = tuple(json.loads(row.tags))
    # Checked when it was written, under limits that may since have been lowered.
    return StoredModel(row.pk, MentalModelRequest.model_construct(**fields), row.checked_seq)


def _page(row: Row[Any]) -> StoredPage:
    version = MentalModelVersion(
        content=row.content,
        based_on=[Citation(**citation) for citation in json.loads(row.based_on)],
        generated=row.generated,
        refreshed_at=from_micros(row.created_at),
    )
    return StoredPage(row.pk, version, Basis(**json.loads(row.basis)) if row.basis else None)
