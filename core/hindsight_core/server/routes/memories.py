"""Browsing memories."""

from typing import Literal

from hindsight_core.errors import NotFoundError
from hindsight_core.models.records import Memory
from hindsight_core.models.values import MemoryType, TagsMatch, Time
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import BankCall, Json, JsonReply, PathId, Reading, Size
from hindsight_core.server.routes.recall import fact

router = base.group("memory")


@router.get("/memories/list")
def list_memories(
    call: Reading,
    type: MemoryType | None = None,
    q: str | None = None,
    state: Literal["valid", "invalidated"] | None = None,
    document_id: str | None = None,
    entity_id: str | None = None,
    tags: base.TagList = None,
    tags_match: TagsMatch = "any",
    time_field: Literal["mentioned_at", "occurred_start", "occurred_end"] | None = None,
    start_date: Time | None = None,
    end_date: Time | None = None,
    limit: Size = 100,
    offset: Size = 0,
) -> JsonReply:
    """Newest first. `q` is a part of the text or the context."""
    timed = time_field or start_date or end_date
    is_plain = not (q or state or document_id or entity_id or tags or timed or call.grant.is_scoped)
    if is_plain and (page := _last_page(call, type, limit, offset)):
        return JsonReply(page)
    has_tags, names = base.tag_filter(tags, tags_match), _names(call, entity_id)
    every = call.client.memories.list(call.bank_id, types=type and [type], document_id=document_id)
    found = [
        memory
        for memory in reversed(every)
        if call.grant.admits(memory)
        and has_tags(memory.tags)
        and base.holds(q, memory.text, memory.context)
        and state in (None, _state(memory))
        and (not names or names.intersection(map(str.casefold, memory.entities)))
    ]
    if timed:
        field = time_field or "mentioned_at"
        found = [memory for memory in found if base.within(getattr(memory, field), start_date, end_date)]
        found.sort(key=lambda memory: getattr(memory, field), reverse=True)
    return JsonReply(base.paged(found, limit, offset, _listed))


@router.get("/memories/{memory_id}")
def get_memory(call: Reading, memory_id: PathId) -> JsonReply:
    memory = call.client.memories.get(call.bank_id, memory_id)
    if not call.grant.admits(memory):
        raise call.missing("memory", memory_id)
    return JsonReply(_listed(memory) | {"entities": memory.entities})


def _last_page(call: BankCall, kind: MemoryType | None, limit: int, offset: int) -> Json | None:
    """The newest memories, without reading the whole bank. None if the bank's count turns out wrong."""
    try:
        stats = call.client.banks.stats(call.bank_id)
    except NotFoundError:
        return None
    skipped = max(0, (stats.by_type.get(kind, 0) if kind else stats.memories) - offset - limit)
    tail = call.client.memories.list(call.bank_id, types=kind and [kind], offset=skipped)
    if skipped and len(tail) < max(1, offset + limit):
        return None
    return base.paged(tail[::-1], limit, offset, _listed) | {"total": skipped + len(tail)}


def _names(call: BankCall, entity_id: str | None) -> set[str]:
    if not entity_id:
        return set()
    if call.grant.is_scoped:
        # Aliases may have been learnt outside the scope.
        return {entity_id.casefold()}
    entity = call.client.entities.get(call.bank_id, entity_id)
    return {name.casefold() for name in (entity.name, *entity.aliases)}


def _state(memory: Memory) -> str:
    return "invalidated" if memory.status in ("archived", "pending") else "valid"


def _listed(memory: Memory) -> Json:
    return fact(memory) | {
        "fact_type": memory.type,
        "date": memory.occurred_start or memory.mentioned_at,
        "context": memory.context or "",
        "entities": ", ".join(memory.entities),
        "metadata": memory.metadata,
        "proof_count": memory.proof_count,
        "state": _state(memory),
        "source_memory_ids": [evidence.id for evidence in memory.evidence],
    }
