"""From the checked records of an export to the ledger's rows, less their `bank`."""

from dataclasses import asdict
from typing import NamedTuple

from hindsight_core.maintenance.transfer import format as fmt
from hindsight_core.maintenance.transfer.export import FIRST_DAY, SAME_IN_ENTRY, Fields, named
from hindsight_core.models.entry import Entry, Link
from hindsight_core.models.reflection import DirectiveRequest, MentalModelRequest
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables.codec import namespace_key, row_of, to_json
from hindsight_core.storage.tables.look_ups import BY_THE_USER, look_up_rows
from hindsight_core.storage.tables.mental_models import Basis
from hindsight_core.storage.tables.references import referred_to
from hindsight_core.text.dates import has_time_phrase
from hindsight_core.text.indexing import keyword_text
from hindsight_core.text.names import name_key
from hindsight_core.text.shape import Shape, shape_of


class Staged(NamedTuple):
    """One line, ready to be written."""

    number: int
    record: str
    # Each with the name of its table.
    rows: list[tuple[str, Fields]]
    # Ids that it refers to, each with the name of the table that must have it in the end.
    needs: list[tuple[str, str]]


def staged(number: int, line: fmt.Line) -> Staged:
    """The rows that a line becomes. A memory must have its vector by now."""
    needs = []
    if isinstance(line, fmt.MemoryLine):
        entry = _entry(line)
        rows = [("memories", row_of(entry) | {"seq": line.commit})]
        rows += [(table.name, row) for table, row in look_up_rows(entry)]
        needs += [("memories", other) for other in referred_to(entry)]
    elif isinstance(line, fmt.MentalModelLine):
        rows = [("mental_models", _model(line)), *(("pages", _page(version)) for version in line.versions)]
    else:
        rows = [_row(line)]
    if isinstance(line, fmt.MemoryLine | fmt.ItemLine) and line.document_id is not None:
        needs.append(("documents", line.document_id))
    return Staged(number, line.record, rows, needs)


def _entry(line: fmt.MemoryLine) -> Entry:
    dated = line.occurred_start is not None or has_time_phrase(line.text)
    same = named(line, *SAME_IN_ENTRY)
    same["topics"] = tuple(dict.fromkeys(line.topics))
    return Entry(
        **same,
        lead=line.text_before,
        names=line.entities,
        links=tuple(Link(link.kind, link.memory_id, link.quote) for link in line.links),
        relations=tuple((part.subject, part.predicate, part.object) for part in line.relations),
        aliases=tuple((alias.name, alias.stands_for) for alias in line.aliases),
        corrections=tuple((to_micros(fix.at), fix.previous_text) for fix in line.corrections),
        terms=keyword_text(line.text, line.context),
        shape=int(shape_of(line.text) | (Shape.TIME_PHRASE if dated else 0)),
        vector=line.vector,
    )


def _model(line: fmt.MentalModelLine) -> Fields:
    return named(line, *MentalModelRequest.model_fields) | {
        "tags": to_json(line.tags),
        "created_at": to_micros(line.created_at),
        "checked_seq": -1 if line.checked_commit is None else line.checked_commit,
    }


def _page(version: fmt.VersionPart) -> Fields:
    """A page's row. `sources` is not a column: those rows are written once the page has its number."""
    basis = version.basis and Basis(
        seq=version.basis.commit,
        marks={was.id: f"{was.revision} {was.status} {was.proof_count}" for was in version.basis.relevant},
        known=list(version.basis.known),
        shown=list(version.basis.shown),
        outdated=version.basis.outdated_parts,
    )
    return {
        "created_at": to_micros(version.refreshed_at),
        "content": version.content,
        "based_on": to_json([dict(citation) for citation in version.based_on]),
        "basis": to_json(asdict(basis)) if basis else "",
        "generated": version.generated,
        "sources": {*version.erased_with, *(basis.shown if basis else ())},
    }


def _row(line: fmt.Line) -> tuple[str, Fields]:
    match line:
        case fmt.DocumentLine():
            return "documents", named(line, "id", "fingerprint") | {
                "trail": line.text_after,
                "tags": to_json(line.tags),
                "metadata": to_json(line.metadata),
                "seq": line.commit,
                "created_at": to_micros(line.created_at),
                "updated_at": to_micros(line.updated_at),
            }
        case fmt.MergeLine():
            return "aliases", dict(line) | {"memory": BY_THE_USER, "key": name_key(line.name)}
        case fmt.DirectiveLine():
            stored = {"tags": to_json(line.tags), "created_at": to_micros(line.created_at)}
            return "directives", named(line, "id", *DirectiveRequest.model_fields) | stored
        case fmt.ItemLine():
            return "items", named(line, "key", "value", "document_id") | {
                "namespace": namespace_key(line.namespace),
                "created_at": to_micros(line.created_at),
                "updated_at": to_micros(line.updated_at),
                "lifetime": None if line.ttl_seconds is None else round(line.ttl_seconds * 1e6),
                "expires_at": line.expires_at and to_micros(line.expires_at),
            }
        case fmt.MessageLine():
            return "transcripts", dict(line)
        case fmt.SeenLine():
            return "seen", {"document": line.document_digest, "message": line.message_digest}
        case fmt.OutcomeLine():
            digests = {
                name: getattr(line, name) or "" for name in ("kind", "origin", "source", "session", "call")
            }
            return "outcomes", digests | {
                "memory": line.memory_id,
                "at": to_micros(line.at),
                "detail": to_json(line.detail),
            }
        case fmt.UsageLine():
            return "usage", dict(line) | {"day": (line.day - FIRST_DAY).days}
        case fmt.JobLine():
            return "jobs", dict(line)
    raise TypeError(type(line))
