"""The cross-encoder's word on the best few. It is blended in: left to order them alone, it does worse."""

import re
from dataclasses import replace

import numpy as np

from hindsight_core.models.entry import Entry
from hindsight_core.ports import Floats, Reranker
from hindsight_core.providers.local.source import LARGER_RERANKER
from hindsight_core.recall.excerpt import excerpt
from hindsight_core.recall.query import Question
from hindsight_core.recall.rank import Ranking
from hindsight_core.recall.select import Texts
from hindsight_core.recall.weights import Weights
from hindsight_core.text.indexing import embedding_text
from hindsight_core.text.shape import Shape

# The span of the logits that the blend was fitted on. A reranker with a wider one is scaled down to it.
_WIDEST = 24.0
# Every budget reranks at least these, so a score means the same in all.
LEADERS = 8
# Of a longer passage it reads the sentences that bear on the question.
_READ_CHARS = 300
_ASKED = re.compile(r"[^.!?。！？\n]+[?？]")
_ASKED_CHARS, _LOOK_BACK = 100, 300


def rerank(
    ranking: Ranking, question: Question, reranker: Reranker, texts: Texts, count: int, weights: Weights
) -> Ranking:
    read, logits = read_with(reranker, question, ranking, texts, count)
    if not len(logits):
        return ranking
    columns, added = {}, np.zeros(len(ranking.rows), np.float32)
    for name, values in blend_columns(question, logits).items():
        columns[name] = np.zeros_like(added)
        columns[name][ranking.places[read]] = values
        added[read] += ranking.coefficients[name] * values
    # The two were trained alike, and their logits share a scale.
    is_calibrated = getattr(reranker, "name", None) in (weights.reranker, LARGER_RERANKER)
    signs = ranking.signs | (reranker_signs(question, logits) if is_calibrated else {})
    blended = replace(ranking, features=ranking.features | columns, signs=signs, reranked=len(read))
    return blended.reordered(ranking.relevance + added)


def read_with(
    reranker: Reranker, question: Question, ranking: Ranking, texts: Texts, count: int
) -> tuple[list[int], Floats]:
    """The places of the leaders that the ledger still has, and their logits."""
    leaders, before = ranking.ids[:count], [ranking.before[place] for place in ranking.places[:count]]
    entries = texts.get([*leaders, *filter(None, before)])
    read = {}
    for at, key in enumerate(leaders):
        if key in entries:
            sentences = ranking.sentences.in_row(ranking.rows[at])
            telling = replace(entries[key], text=excerpt(entries[key].text, sentences, question, _READ_CHARS))
            read[at] = _as_reply(telling, entries.get(before[at]))
    logits = reranker.score(question.text, list(read.values())) if read else np.zeros(0, np.float32)
    return list(read), logits


def _as_reply(entry: Entry, before: Entry | None) -> str:
    """A reply such as "Since May" means little without the question that it answers."""
    asked = _ASKED.findall(before.text[-_LOOK_BACK:]) if before and before.shape & Shape.QUESTION else []
    return f"{asked[-1].strip()[-_ASKED_CHARS:]} {embedding_text(entry)}" if asked else embedding_text(entry)


def blend_columns(question: Question, logits: Floats) -> dict[str, Floats]:
    # Never negative, so that no candidate gains by having gone unread.
    lift = logits.astype(np.float64) - logits.min()
    scaled = (lift * _WIDEST / max(float(lift.max()), _WIDEST)).astype(np.float32)
    return {"reranker": scaled * (1 - question.foreign), "foreign_reranker": scaled * question.foreign}


def reranker_signs(question: Question, logits: Floats) -> dict[str, float]:
    # The logit of an unrelated text is about -11, and a little above that already counts.
    above = max(float(logits[:LEADERS].max()) + 11.5, 0.0)
    return {"reranker": (1 - question.foreign) * float(np.log1p(above))}
