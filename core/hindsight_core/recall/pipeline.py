"""Recall: parse the query, let the arms nominate, score, rerank, drop repeats, and pack."""

import heapq
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from hindsight_core.index.masks import passing, ranked
from hindsight_core.index.table import BankTable
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecallResult
from hindsight_core.ports import Embedder, Mask, Reranker, SearchableBank
from hindsight_core.recall.budgets import effort_for, wanted
from hindsight_core.recall.present import Presenter, Slot, slots_for
from hindsight_core.recall.query import Question, embedded, parse
from hindsight_core.recall.rank import Ranking, rank
from hindsight_core.recall.rerank import rerank
from hindsight_core.recall.score import scores_of
from hindsight_core.recall.select import Scored, Texts, pack
from hindsight_core.recall.sentences import Sentence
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
    search = Search(request, embedded(question, embedder), weights_for(embedder.name), reranker, now, shared)
    results, arrivals = pack(search.among(banks), request, request.query_timestamp or request.as_of or now)
    if not request.trace:
        return RecallResult(results, _arrivals=arrivals)
    seconds = time.perf_counter() - started
    ranked_as = {memory.id: search.ranked_as[memory.id] for memory in results}
    return RecallResult(results, trace_of(search.question, search.rankings, ranked_as, seconds), arrivals)


@dataclass(frozen=True)
class Search:
    """One question put to some banks."""

    request: RecallRequest
    question: Question
    weights: Weights
    reranker: Reranker | None
    now: datetime
    shared: Collection[str]
    rankings: list[Ranking] = field(default_factory=list)
    # For each result, the candidate that earned it its place.
    ranked_as: dict[str, str] = field(default_factory=dict)
    _texts: dict[str, Texts] = field(default_factory=dict)

    def among(self, banks: Sequence[SearchableBank]) -> Iterator[Scored]:
        """The banks' memories with falling scores, for as long as the caller takes them."""
        return heapq.merge(*map(self._candidates, banks), key=lambda found: -found.score)

    def context_of(self, found: Scored) -> tuple[list[Sentence], Entry | None]:
        """A result's sentences, if the heads have read it, and the turn before it."""
        for ranking in self.rankings:
            if found.entry.id in ranking.ids:
                at = ranking.ids.index(found.entry.id)
                before = ranking.before[ranking.places[at]]
                loaded = self._texts[found.bank_id].get([before] if before else [])
                return ranking.sentences.in_row(ranking.rows[at]), loaded.get(before)
        return [], None

    def _candidates(self, bank: SearchableBank) -> Iterator[Scored]:
        effort, texts = effort_for(self.request), Texts(bank.entries)
        self._texts[bank.id] = texts
        presenter = Presenter(bank.id, self.question, texts, self.request.as_of, self.now, self.ranked_as)
        page = wanted(self.request) + 2
        given: set[str] = set()
        ceiling = 1.0
        for factor in _DEEPER:
            if (found := self._rank(bank, effort.depth * factor, max(page, effort.reranked))) is None:
                return
            ranking, slots = found
            if self.reranker and effort.reranked and not given:
                ranking = rerank(ranking, self.question, self.reranker, texts, effort)
            self.rankings.append(ranking)
            scored = zip(ranking.ids, scores_of(ranking, self.weights), strict=True)
            new = {memory_id: min(score, ceiling) for memory_id, score in scored if memory_id not in given}
            yield from presenter.present(new, slots, page)
            # Most callers have stopped by now, so only here is it worth working out how to show the rest.
            if rest := {key: score for key, score in new.items() if key not in slots}:
                yield from presenter.present(rest, self._slots(bank, rest), page)
            if ranking.complete:
                return
            given.update(new)
            ceiling = min(new.values(), default=ceiling)

    def _rank(self, bank: SearchableBank, depth: int, leaders: int) -> tuple[Ranking, dict[str, Slot]] | None:
        """The ranking, and how to show its first few."""
        with bank.search() as search:
            table, mask = search.table, self._passing(bank, search.table)
            if not mask.any():
                return None
            ranking = rank(search, self.question, ranked(table, mask), depth, self.weights)
            return ranking, slots_for(table, mask, ranking.rows[:leaders], self.request.as_of)

    def _slots(self, bank: SearchableBank, ids: Collection[str]) -> dict[str, Slot]:
        """For those of the memories that still pass the filters."""
        with bank.search() as search:
            table, mask = search.table, self._passing(bank, search.table)
            rows = np.array([table.row_of.get(key, 0) for key in ids], np.intp)
            return slots_for(table, mask, rows[mask[rows]], self.request.as_of)

    def _passing(self, bank: SearchableBank, table: BankTable) -> Mask:
        filters = self.request.in_shared_bank() if bank.id in self.shared else self.request
        return passing(table, filters, self.now)
