"""Recall: parse the query, let the arms nominate, score, rerank, drop repeats, and pack."""

import heapq
from collections.abc import Sequence
from datetime import datetime

from hindsight_core.index.masks import passing
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecallResult
from hindsight_core.ports import Embedder, Reranker, SearchableBank
from hindsight_core.recall.query import parse
from hindsight_core.recall.rank import rank
from hindsight_core.recall.select import Texts, in_order, pack


def recall(
    banks: Sequence[SearchableBank],
    request: RecallRequest,
    embedder: Embedder,
    reranker: Reranker | None,
    now: datetime,
) -> RecallResult:
    """`banks` are those that hold anything."""
    question = parse(request.query, request.query_timestamp or request.as_of or now)
    if not banks or not question.text.strip():
        return RecallResult([])
    vector = embedder.embed_query(question.text)
    streams = []
    for bank in banks:
        with bank.search() as search:
            ranking = rank(
                search, question, vector, passing(search.table, request, now), max(50, request.limit or 0)
            )
        streams.append(
            in_order(bank.id, ranking.ids, ranking.scores, Texts(bank.entries), (request.limit or 50) + 2)
        )
    return RecallResult(pack(heapq.merge(*streams, key=lambda found: -found.score), request))
