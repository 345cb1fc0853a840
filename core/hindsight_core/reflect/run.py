"""Reflect on one bank: bind the searches to the caller's scope, run the pipeline, and save the insight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.index.masks import passing
from hindsight_core.models.records import Memory, Usage
from hindsight_core.models.reflection import MentalModel, ReflectRequest, ReflectResult, ReflectTrace
from hindsight_core.models.requests import RecallRequest, Scope
from hindsight_core.models.values import MemoryType
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.present import slots_for
from hindsight_core.recall.run import recall
from hindsight_core.reflect import freshness, insights, pipeline
from hindsight_core.reflect.freshness import Standing
from hindsight_core.reflect.mental_models import read
from hindsight_core.reflect.prompt import Stance
from hindsight_core.reflect.relevance import telling_terms
from hindsight_core.reflect.structure import structure_of
from hindsight_core.storage.tables import directives
from hindsight_core.storage.tables import mental_models as stored

_MOST_MODELS = 3
_QUERY_CHARS = 2000


def reflect(
    engine: Engine,
    bank_id: str,
    request: ReflectRequest,
    *,
    shared_banks: Sequence[str] = (),
    types: Collection[MemoryType] | None = None,
) -> ReflectResult:
    """An answer from the bank and any shared ones, and with `types` only from memories of those."""
    texts = {"query": request.query, "context": request.context}
    redacted = {name: engine.redact([bank_id], text) for name, text in texts.items() if text}
    request = request.model_copy(update=redacted)
    structure = None if request.response_schema is None else structure_of(request.response_schema)
    with engine.ledger.read(bank_id) as reader:
        stance = Stance(reader.settings, directives.in_force(reader, request.tags), engine.now())
    asker = engine.asker(bank_id) if engine.llm is not None else None
    searches = _BankSearches(engine, bank_id, request, shared_banks, types)
    sources = pipeline.Searches(searches.models, searches.memories, searches.replacements)
    conclusion = pipeline.reflect(request, sources, stance, asker, structure)
    saved_id = not_saved = None
    if request.save:
        try:
            saved_id = insights.save(engine, bank_id, request, conclusion, searches.standings)
        except insights.NotSavedError as reason:
            not_saved = str(reason)
    return ReflectResult(
        text=conclusion.text,
        based_on=[quoted.citation for quoted in conclusion.cited],
        structured_output=conclusion.structured,
        generated=conclusion.generated,
        usage=asker.usage if asker else Usage(),
        trace=ReflectTrace(
            searches=conclusion.searches,
            gathered=list(dict.fromkeys(exhibit.id for exhibit in conclusion.shown)),
            directives=[directive.id for directive in stance.directives],
            dropped_citations=conclusion.dropped,
            saved_id=saved_id,
            not_saved=not_saved,
        ),
    )


@dataclass
class _BankSearches:
    _engine: Engine
    _bank_id: str
    _request: ReflectRequest
    _shared_banks: Sequence[str]
    _types: Collection[MemoryType] | None
    standings: dict[str, Standing] = field(default_factory=dict)

    def memories(self, query: str, types: tuple[MemoryType, ...]) -> list[Memory]:
        types = tuple(kind for kind in types if self._types is None or kind in self._types)
        if not types:
            return []
        effort = pipeline.EFFORTS[self._request.budget]
        search = {name: getattr(self._request, name) for name in (*Scope.model_fields, "budget")}
        search |= {"query": query, "types": types}
        search |= {"limit": effort.results, "max_tokens": effort.material_tokens}
        # A question with no topic, such as "What do you know about me?", gets no floor.
        search["min_score"] = AUTOMATIC_FLOOR if telling_terms(query[:_QUERY_CHARS]) else 0.0
        found = recall(self._engine, [self._bank_id], RecallRequest.of(search), self._shared_banks)
        if not self._request.save:
            return list(found)
        # A saved insight must not rest on other insights, such as the one that it replaces. The facts
        # noted beside a passage go too: they have no id here, so erasing one couldn't find the insight.
        entries = self._engine.bank(self._bank_id).entries([memory.id for memory in found])
        evidence = {key for key, entry in entries.items() if entry.form != "insight"}
        return [memory.model_copy(update={"facts": []}) for memory in found if memory.id in evidence]

    def replacements(self, ids: Sequence[str]) -> list[Memory]:
        scope = {name: getattr(self._request, name) for name in Scope.model_fields}
        request = RecallRequest.of(scope | {"query": self._request.query, "types": ("observation",)})
        bank = self._engine.bank(self._bank_id)
        with bank.search() as search:
            table = search.table
            rows = np.array([table.row_of[key] for key in ids if key in table.row_of], np.intp)
            slots = slots_for(table, passing(table, request, self._engine.now()), rows, None)
        newer = list(dict.fromkeys(newer.shown for slot in slots.values() for newer in slot.newer))
        stored = bank.entries(newer)
        found = (stored[key] for key in newer if key in stored)
        return [entry.as_memory(self._bank_id) for entry in found if entry.status == "current"]

    def models(self, query: str) -> list[MentalModel]:
        asked = telling_terms(query[:_QUERY_CHARS])
        with self._engine.ledger.read(self._bank_id) as reader:
            allowed = [model for model in stored.find(reader) if model.request.is_open_to(self._request)]
            standings = [freshness.standing_of(reader, model, self._engine.now()) for model in allowed]
        ranked = sorted(standings, key=lambda standing: -_overlap(asked, standing))[:_MOST_MODELS]
        self.standings = {best.model.request.id: best for best in ranked if _overlap(asked, best)}
        return [read(self._engine, self._bank_id, standing) for standing in self.standings.values()]


def _overlap(asked: set[str], standing: Standing) -> int:
    """0 unless the page has half of the question's words. Those in its own question count double."""
    if standing.page is None or standing.basis is None or not standing.page.version.content:
        return 0
    request = standing.model.request
    heading = asked & telling_terms(f"{request.name} {request.source_query}")
    anywhere = heading | (asked & telling_terms(standing.page.version.content))
    return len(heading) + len(anywhere) if 2 * len(anywhere) >= len(asked) else 0
