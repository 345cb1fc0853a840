"""A bank's records, read from one snapshot. No model is loaded."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any, get_args

from hindsight_core.maintenance.transfer.format import CONTENT, FORMAT, VERSION, encoded
from hindsight_core.models.entry import EVIDENCE, Entry
from hindsight_core.models.times import from_micros
from hindsight_core.reflect.mental_models import REFRESH
from hindsight_core.storage.search.recorded_embedder import is_sound_blob, recorded_embedder
from hindsight_core.storage.tables import bulk, outcomes
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.codec import ENTRY_COLUMNS, entry_of, namespace_of
from hindsight_core.storage.tables.look_ups import BY_THE_USER
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.references import present_among, referred_to

Fields = dict[str, Any]

FIRST_DAY = date(1970, 1, 1)
# Fields of a memory that have one name and value in the format and in `Entry`.
SAME_IN_ENTRY = (
    *("id", "type", "form", "text", "speaker", "role", "session_id", "document_id", "context", "source"),
    *("mentioned_at", "occurred_start", "occurred_end", "expires_at", "tags", "labels", "metadata"),
    *("trust", "agent_id", "visibility", "importance", "kind", "status", "demoted", "superseded_by"),
    *("superseded_at", "last_confirmed_at", "proof_count", "confidence", "revision", "extracted"),
    *("covered", "summarised", "topics"),
)
_RELATION = ("subject", "predicate", "object")
_AT_ONCE = 256


def records_of(reader: Reader) -> Iterator[Fields]:
    """The lines of an export. They hold no time or place of export, so the same bank gives the same bytes."""
    state, embedder = reader.state, recorded_embedder(reader.connection)
    probes = embedder.samples if embedder else {}
    samples = [{"text": text, "vector": encoded(vector.tobytes())} for text, vector in probes.items()]
    identity = embedder and {"name": embedder.name, "samples": samples}
    yield _line("header", {"format": FORMAT, "version": VERSION, "bank_id": state.id, "embedder": identity})
    settings = reader.settings.model_dump(mode="json", exclude_unset=True)
    yield _line("bank", {"created_at": _time(state.created_at), "commit": state.seq, "settings": settings})
    sections = {
        "document": _documents(reader),
        "memory": _memories(reader, embedder.dimensions if embedder else 0),
        "merge": _merges(reader),
        "directive": _directives(reader),
        "mental_model": _mental_models(reader),
        "item": _items(reader),
        "transcript_message": _messages(reader),
        "seen_message": _seen(reader),
        "outcome": _outcomes(reader),
        "usage": _usage(reader),
        "job": _jobs(reader),
    }
    counts = {kind.record: 0 for kind in CONTENT}
    for name in counts:
        for fields in sections[name]:
            counts[name] += 1
            yield _line(name, fields)
    yield _line("end", {"counts": counts})


def _line(name: str, fields: Fields) -> Fields:
    return {"record": name} | {
        key: value.isoformat() if isinstance(value, date) else value
        for key, value in fields.items()
        if value is not None
    }


def _time(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)


def named(record: object, *names: str) -> Fields:
    """These attributes of a row or a line, by name."""
    return {name: getattr(record, name) for name in names}


def _documents(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "documents", order="id"):
        yield {
            "id": row.id,
            "tags": json.loads(row.tags),
            "metadata": json.loads(row.metadata),
            "text_after": row.trail,
            "fingerprint": row.fingerprint,
            "created_at": _time(row.created_at),
            "updated_at": _time(row.updated_at),
            "commit": row.seq,
        }


def _memories(reader: Reader, dimensions: int) -> Iterator[Fields]:
    everything = bulk.rows(reader, "memories")
    while rows := list(islice(everything, _AT_ONCE)):
        columns: list[Any] = [named(row, *ENTRY_COLUMNS, "utc_offset", "pk") for row in rows]
        entries = [entry_of(values) for values in columns]
        present = present_among(reader, {other for entry in entries for other in referred_to(entry)})
        for row, entry in zip(rows, entries, strict=True):
            # Without its damaged vector, a memory is simply embedded again.
            vector = encoded(row.vector) if is_sound_blob(row.vector, dimensions) else None
            yield _memory(entry, present) | {"commit": row.seq, "vector": vector}


def _memory(entry: Entry, present: set[str]) -> Fields:
    """A memory's fields. Links to missing memories are dropped, except evidence, so that damage shows."""
    past = entry.corrections
    links = [link for link in entry.links if link.other in present or link.kind in EVIDENCE]
    return named(entry, *SAME_IN_ENTRY) | {
        "superseded_by": entry.superseded_by if entry.superseded_by in present else None,
        "text_before": entry.lead,
        "entities": entry.names,
        "links": [{"kind": kind, "memory_id": other, "quote": quote} for kind, other, quote in links],
        "relations": [dict(zip(_RELATION, relation, strict=True)) for relation in entry.relations],
        "aliases": [{"name": name, "stands_for": main} for name, main in entry.aliases],
        "corrections": [{"at": from_micros(at).isoformat(), "previous_text": text} for at, text in past],
    }


def _merges(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "aliases", memory=[BY_THE_USER], order="key"):
        yield named(row, "name", "stands_for")


def _directives(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "directives"):
        fields = named(row, "id", "name", "content", "priority", "is_active")
        yield fields | {"tags": json.loads(row.tags), "created_at": _time(row.created_at)}


def _mental_models(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "mental_models"):
        pages = stored.history(reader, row.pk)[::-1]
        sources = defaultdict(list)
        for source in bulk.rows(reader, "page_sources", page=[page.pk for page in pages], order="memory"):
            sources[source.page].append(source.memory)
        yield named(row, "id", "name", "source_query", "agent_id", "max_tokens", "pinned") | {
            "tags": json.loads(row.tags),
            "created_at": _time(row.created_at),
            "checked_commit": row.checked_seq if row.checked_seq >= 0 else None,
            "versions": [_version(page, sources[page.pk]) for page in pages],
        }


def _version(page: stored.StoredPage, sources: list[str]) -> Fields:
    fields = {
        "content": page.version.content,
        "based_on": [dict(citation) for citation in page.version.based_on],
        "generated": page.version.generated,
        "refreshed_at": page.version.refreshed_at.isoformat(),
        "erased_with": sources,
    }
    if (basis := page.basis) is not None:
        marks = ((key, *mark.split()) for key, mark in basis.marks.items())
        fields["basis"] = {
            "commit": basis.seq,
            "relevant": [
                {"id": key, "revision": int(revision), "status": status, "proof_count": int(proofs)}
                for key, revision, status, proofs in marks
            ],
            "known": basis.known,
            "shown": basis.shown,
            "outdated_parts": basis.outdated,
        }
    return fields


def _items(reader: Reader) -> Iterator[Fields]:
    # One at a time, as each may be megabytes.
    for row in bulk.rows(reader, "items", at_once=1):
        yield {
            "namespace": namespace_of(row.namespace),
            "key": row.key,
            "value": json.loads(row.value),
            "document_id": row.document_id,
            "created_at": _time(row.created_at),
            "updated_at": _time(row.updated_at),
            "ttl_seconds": None if row.lifetime is None else row.lifetime / 1e6,
            "expires_at": _time(row.expires_at),
        }


def _messages(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "transcripts", order="session_id pk", at_once=1):
        yield {"session_id": row.session_id, "message": json.loads(row.message)}


def _seen(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "seen", order="document message"):
        yield {"document_digest": row.document, "message_digest": row.message}


def _outcomes(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "outcomes", kind=set(get_args(outcomes.Kind)) - {"forgot"}):
        digests = {
            name: value or None for name, value in named(row, "origin", "source", "session", "call").items()
        }
        yield {
            "memory_id": row.memory,
            "kind": row.kind,
            "at": _time(row.at),
            "detail": json.loads(row.detail),
        } | digests


def _usage(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "usage", order="day"):
        spent = named(row, "calls", "input_tokens", "output_tokens", "cost")
        yield {"day": FIRST_DAY + timedelta(row.day)} | spent


def _jobs(reader: Reader) -> Iterator[Fields]:
    for row in bulk.rows(reader, "jobs", status=("pending", "running", "failed")):
        job = {"operation_id": row.operation_id, "task": row.kind}
        if row.kind != REFRESH:
            yield job | {"memory_ids": row.ids.split()}
            continue
        for model in (found for pk in row.ids.split() for found in stored.find(reader, pk=int(pk))):
            yield job | {"mental_model_id": model.request.id}
