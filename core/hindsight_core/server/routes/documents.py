"""Documents, and who may replace or delete one."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from fastapi import Request

from hindsight_core.errors import AccessDeniedError
from hindsight_core.models.records import Document, Memory
from hindsight_core.models.values import TagsMatch, Time
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import BankCall, Json, JsonReply, PathId, Reading, Size, Writing

router = base.group("documents")


class DocumentLocks:
    """Lets one request at a time use a document, so its owner can't change between a check and a write."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()
        self._freed = threading.Condition()

    @contextmanager
    def at(self, bank_id: str, document_ids: set[str]) -> Iterator[None]:
        wanted = {(bank_id, document_id) for document_id in document_ids}
        with self._freed:
            self._freed.wait_for(lambda: self._taken.isdisjoint(wanted))
            self._taken |= wanted
        try:
            yield
        finally:
            with self._freed:
                self._taken -= wanted
                self._freed.notify_all()


@contextmanager
def changing(request: Request, call: BankCall, document_ids: set[str]) -> Iterator[None]:
    """Lock the documents. A scoped key is refused any that is not wholly its own."""
    with request.app.state.document_locks.at(call.bank_id, document_ids):
        grant = call.grant
        for document_id in document_ids if grant.is_scoped else ():
            scopes = call.client._ingest.scopes_of(call.bank_id, document_id)
            if scopes is not None and not (
                scopes
                and all(grant.covers(tags) and grant.agent_id in (None, agent) for tags, agent in scopes)
            ):
                raise AccessDeniedError(f"the document {document_id!r} is not this key's; use another id")
        yield


@router.get("/documents")
def list_documents(
    call: Reading,
    q: str | None = None,
    tags: base.TagList = None,
    tags_match: TagsMatch = "any_strict",
    time_field: Literal["created_at", "updated_at"] = "updated_at",
    start_date: Time | None = None,
    end_date: Time | None = None,
    limit: Size = 100,
    offset: Size = 0,
) -> JsonReply:
    """Newest first. `q` is a part of the id or the text."""
    has_tags = base.tag_filter(tags, tags_match)
    every = reversed(call.client.documents.list(call.bank_id))
    found = [each for each in every if has_tags(each.tags) and base.holds(q, each.id, each.text)]
    found = [each for each in found if base.within(getattr(each, time_field), start_date, end_date)]
    if call.grant.is_scoped:
        seen = {memory.id for memory in _seen(call)}
        found = [document for document in found if _lies_within(call, document, seen)]
    found.sort(key=lambda document: getattr(document, time_field), reverse=True)
    return JsonReply(base.paged(found, limit, offset, _listed))


@router.get("/documents/{document_id}")
def get_document(call: Reading, document_id: PathId) -> JsonReply:
    """With its text, after redaction."""
    document = _get(call, document_id)
    return JsonReply(_listed(document) | {"original_text": document.text})


@router.delete("/documents/{document_id}")
def delete_document(call: Writing, document_id: PathId, request: Request) -> JsonReply:
    """Erase the document and everything derived from it."""
    count = len(_get(call, document_id).memory_ids)
    with changing(request, call, {document_id}):
        call.client.documents.delete(call.bank_id, document_id)
    erased = {"success": True, "message": "Erased."}
    return JsonReply(erased | {"document_id": document_id, "memory_units_deleted": count})


def _get(call: BankCall, document_id: str) -> Document:
    document = call.client.documents.get(call.bank_id, document_id)
    if call.grant.is_scoped:
        seen = {memory.id for memory in _seen(call, document_id)}
        if not _lies_within(call, document, seen):
            raise call.missing("document", document_id)
    return document


def _seen(call: BankCall, document_id: str | None = None) -> list[Memory]:
    found = call.client.memories.list(call.bank_id, document_id=document_id)
    return [memory for memory in found if call.grant.admits(memory)]


def _lies_within(call: BankCall, document: Document, memory_ids: set[str]) -> bool:
    """Whether the key may see all of the document. Its tags aren't enough, as appending can mix scopes."""
    is_within = bool(document.memory_ids) and memory_ids.issuperset(document.memory_ids)
    return is_within and call.grant.covers(document.tags)


def _listed(document: Document) -> Json:
    return {
        "id": document.id,
        "bank_id": document.bank_id,
        "content_hash": hashlib.sha256(document.text.encode()).hexdigest(),
        "created_at": document.created_at,
        "updated_at": document.updated_at,
        "text_length": len(document.text),
        "memory_unit_count": len(document.memory_ids),
        "document_metadata": document.metadata,
        "tags": document.tags,
    }
