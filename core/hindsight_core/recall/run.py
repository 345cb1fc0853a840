"""The verb `recall`: redact the query, and run the pipeline on the banks that exist."""

from collections.abc import Sequence

from hindsight_core.engine import Engine
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecallResult
from hindsight_core.recall import pipeline
from hindsight_core.storage.bound import BoundBank

# At each end of a long query. It is far more than recall reads, so a secret in that part is seen whole.
_REDACTED_CHARS = 20_000


def recall(
    engine: Engine, bank_ids: Sequence[str], request: RecallRequest, shared_banks: Sequence[str] = ()
) -> RecallResult:
    """What bears on the query, best first. In `shared_banks`, untagged memories pass whatever the tags."""
    banks, query = existing(engine, [*bank_ids, *shared_banks], request.query)
    if query != request.query:
        request = request.model_copy(update={"query": query})
    shared = set(shared_banks).difference(bank_ids)
    return pipeline.recall(banks, request, engine.embedder, engine.reranker, engine.now(), shared)


def existing(engine: Engine, bank_ids: Sequence[str], query: str) -> tuple[list[BoundBank], str]:
    """Those of the banks that exist, and the query as it may be put to them."""
    if len(query) > 2 * _REDACTED_CHARS:
        query = f"{query[:_REDACTED_CHARS]} {query[-_REDACTED_CHARS:]}"
    distinct = list(dict.fromkeys(bank_ids))
    return [bank for bank in map(engine.bank, distinct) if bank.exists()], engine.redact(distinct, query)
