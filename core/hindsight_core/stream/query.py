"""The verb `query`: reading a bank as a log."""

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.models.entry import Entry
from hindsight_core.models.query import Terms
from hindsight_core.models.requests import Scope
from hindsight_core.recall.calibrate import bearing, scores
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.query import embedded, parse
from hindsight_core.recall.rank import rank
from hindsight_core.recall.weights import weights_for
from hindsight_core.stream.select import arranged, matching

_LEAST_DEPTH = 500


def query(engine: Engine, bank_id: str, terms: Terms, agent_id: str | None) -> list[Entry]:
    """The visible memories that pass the filters, in the order asked for."""
    with engine.ledger.read(bank_id) as reader:
        entries = matching(reader, terms, reader.view(engine.now(), Scope.of({"agent_id": agent_id})))
    scored = None if terms.meaning is None else _scores(engine, bank_id, terms, entries)
    return arranged(entries, terms, scored)


def _scores(engine: Engine, bank_id: str, terms: Terms, entries: list[Entry]) -> dict[str, float]:
    question = parse(engine.redact([bank_id], terms.meaning or ""), engine.now())
    if not entries or not question.text.strip():
        return {}
    question, weights = embedded(question, engine.embedder), weights_for(engine.embedder.name)
    with engine.bank(bank_id).search() as search:
        mask = np.zeros(len(search.table), np.bool_)
        mask[[row for entry in entries if (row := search.table.row_of.get(entry.id))]] = True
        if not mask.any():
            return {}
        ranking = rank(search, question, mask, max(_LEAST_DEPTH, terms.limit or 0), weights)
    least = AUTOMATIC_FLOOR if terms.threshold is None else terms.threshold
    scored = zip(ranking.ids, scores(ranking.relevance, bearing(ranking.signs, weights)), strict=True)
    return {memory_id: score for memory_id, score in scored if score >= least}
