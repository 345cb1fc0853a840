"""Recall: parse the query, let the arms nominate, score, rerank, drop repeats, and pack."""

import heapq
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hindsight_core.index.masks import passing, ranked
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecallResult
from hindsight_core.ports import Embedder, Floats, Reranker, SearchableBank
from hindsight_core.recall.budgets import effort_for, wanted
from hindsight_core.recall.present import Presenter, Slot, slots_for
from hindsight_core.recall.query import Question, parse
from hindsight_core.recall.rank import Ranking, rank
from hindsight_core.recall.rerank import rerank
from hindsight_core.recall.score import scores_of
from hindsight_core.recall.select import Scored, Texts, pack
from hindsight_core.recall.trace import trace_of
from hindsight_core.recall.weights import Weights, weights_for

# When repeats or short lines use up the candidates before the budget, the arms look this much deeper.
_DEEPER = (1, 4, 16, 64)


def recall(
    banks: Sequence[SearchableBank],
    request: RecallRequest,
    embedder: Embedder,
    reranker: Reranker | None,
    now: datetime,
    shared: Collection[str] = (),
) -> RecallResult:
    """The best memories of all the banks. `shared` has the ids of those that belong to no one caller."""
    started = time.perf_counter()
    question = parse(request.query, request.query_timestamp or request.as_of or now)
    if not banks or not question.text.strip():
        return RecallResult([], trace_of(question, [], {}, 0) if request.trace else None)
    vector = embedder.embed_query(question.text)
    search = _Search(request, question, vector, weights_for(embedder.name), reranker, now, shared)
    candidates = heapq.merge(*map(search.candidates, banks), key=lambda found: -found.score)
    results, arrivals = pack(candidates, request)
    if not request.trace:
        return RecallResult(results, _arrivals=arrivals)
    seconds = time.perf_counter() - started
    ranked_as = {memory.id: search.ranked_as[memory.id] for memory in results}
    return RecallResult(results, trace_of(question, search.rankings, ranked_as, seconds), arrivals)


@dataclass(frozen=True)
class _Search:
    request: RecallRequest
    question: Question
    vector: Floats
    weights: Weights
    reranker: Reranker | None
    now: datetime
    shared: Collection[str]
    rankings: list[Ranking] = field(default_factory=list)
    # For each result, the candidate that earned it its place.
    ranked_as: dict[str, str] = field(default_factory=dict)

    def candidates(self, bank: SearchableBank) -> Iterator[Scored]:
        """One bank's memories with falling scores, for as long as the caller takes them."""
        effort, texts = effort_for(self.request), Texts(bank.entries)
        presenter = Presenter(bank.id, self.question, texts, self.request.as_of, self.now, self.ranked_as)
        given: set[str] = set()
        ceiling = 1.0
        for factor in _DEEPER:
            if (found := self._rank(bank, effort.depth * factor)) is None:
                return
            ranking, slots = found
            if self.reranker and effort.reranked and not given:
                ranking = rerank(ranking, self.question, self.reranker, texts, effort.reranked, self.weights)
            self.rankings.append(ranking)
            scored = zip(ranking.ids, scores_of(ranking, self.weights), strict=True)
            new = {memory_id: min(score, ceiling) for memory_id, score in scored if memory_id not in given}
            yield from presenter.present(new, slots, wanted(self.request) + 2)
            if ranking.complete:
                return
            given.update(new)
            ceiling = min(new.values(), default=ceiling)

    def _rank(self, bank: SearchableBank, depth: int) -> tuple[Ranking, dict[str, Slot]] | None:
        with bank.search() as search:
            filters = self.request.in_shared_bank() if bank.id in self.shared else self.request
            mask = passing(search.table, filters, self.now)
            if not mask.any():
                return None
            competing = ranked(search.table, mask)
            ranking = rank(search, self.question, self.vector, competing, depth, self.weights)
            return ranking, slots_for(search.table, mask, ranking.rows, self.request.as_of)
