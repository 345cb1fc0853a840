"""Recall."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, ClassVar

from pydantic import Field
from starlette.concurrency import run_in_threadpool

from hindsight_core.errors import NotFoundError
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecalledMemory
from hindsight_core.models.values import Fraction, Time
from hindsight_core.server.routes.base import BankCall, Body, Json, JsonReply, Reading, group
from hindsight_core.text.tokens import count_tokens

_SHOWN_AS_IS = (
    *("id", "text", "type", "status", "speaker", "entities", "context"),
    *("mentioned_at", "occurred_start", "occurred_end", "document_id"),
)
router = group("memory")


class Allowance(Body):
    harmless: ClassVar = {"max_tokens_per_observation": (-1,)}

    max_tokens: Annotated[int, Field(ge=-1, description="-1 is no limit.")] = 4096


class Extras(Body):
    entities: Allowance | None = None
    chunks: Allowance | None = None
    source_facts: Allowance | None = None


class Floors(Body):
    final: Fraction = 0.0


class Window(Body):
    start: Time
    end: Time


class Recall(RecallRequest, Body):
    harmless: ClassVar[Json] = {"prefer_observations": (True, False), "types": ([],), "tag_groups": ([],)}

    metadata: Json | None = None  # type: ignore[assignment]  # the client makes the filter of it
    include: Extras = Field(default_factory=Extras)
    min_scores: Floors | None = None
    temporal_window: Window | None = None


@router.post("/memories/recall")
async def recall(call: Reading, body: Recall) -> JsonReply:
    """The memories that bear on a query, best first, under `results`."""
    arguments = body.given(but=("include", "min_scores", "temporal_window"))
    arguments |= call.grant.scope(body.tags, body.tags_match, body.agent_id)
    if body.min_scores:
        arguments["min_score"] = max(body.min_score, body.min_scores.final)
    if window := body.temporal_window:
        arguments["after"] = max(window.start, body.after or window.start)
        arguments["before"] = min(window.end, body.before or window.end)
    found = await call.client.arecall(call.bank_id, **arguments)
    reply: Json = {"results": [_result(memory) for memory in found]}
    if found.trace:
        reply["trace"] = found.trace.model_dump(mode="json")
    if body.include.entities:
        reply["entities"] = {
            name: {"entity_id": name, "canonical_name": name, "observations": []}
            for memory in found
            for name in memory.entities
        }
    if body.include.chunks:
        said = _fitting((memory for memory in found if memory.type != "observation"), body.include.chunks)
        reply["chunks"] = {chunk.id: {"id": chunk.id, "text": chunk.text, "chunk_index": 0} for chunk in said}
    if body.include.source_facts:
        cited = [evidence.id for memory in found for evidence in memory.evidence]
        sources = await run_in_threadpool(stored, call, cited)
        kept = _fitting(sources, body.include.source_facts)
        reply["source_facts"] = {memory.id: fact(memory) for memory in kept}
        reply["source_facts_truncated"] = len(kept) < len(sources)
    return JsonReply(reply)


def fact(memory: Memory) -> Json:
    """A memory in the form that Vectorize's client expects."""
    return {name: getattr(memory, name) for name in _SHOWN_AS_IS} | {
        "chunk_id": None if memory.type == "observation" else memory.id,
        "tags": memory.tags,
        # The client accepts only strings here.
        "metadata": {name: _as_text(value) for name, value in memory.metadata.items()},
        "source_fact_ids": [evidence.id for evidence in memory.evidence],
    }


def stored(call: BankCall, ids: Iterable[str]) -> list[Memory]:
    """Those that the caller may see, and that were not erased meanwhile."""
    found = []
    for memory_id in dict.fromkeys(ids):
        with suppress(NotFoundError):
            found.append(call.client.memories.get(call.bank_id, memory_id))
    return [memory for memory in found if call.grant.admits(memory)]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _result(memory: RecalledMemory) -> Json:
    return fact(memory) | {"scores": {"final": memory.score}, "outdated": memory.outdated}


def _fitting(memories: Iterable[Memory], allowance: Allowance) -> list[Memory]:
    kept, spent = [], 0
    for memory in memories:
        spent += count_tokens(memory.text)
        if 0 <= allowance.max_tokens < spent:
            break
        kept.append(memory)
    return kept
