"""The cross-encoder's word on the best few. It is blended in: left to order them alone, it does worse."""

import re
from dataclasses import replace

import numpy as np

from hindsight_core.models.entry import Entry
from hindsight_core.ports import Floats, Reranker
from hindsight_core.providers.local.source import DEFAULT_RERANKER, SMALLER_RERANKER
from hindsight_core.recall.budgets import Effort
from hindsight_core.recall.excerpt import excerpt
from hindsight_core.recall.query import Question
from hindsight_core.recall.rank import Ranking
from hindsight_core.recall.select import Texts
from hindsight_core.text.indexing import embedding_text
from hindsight_core.text.shape import Shape

# The span of the logits that the blend was fitted on. A reranker with a wider one is scaled down to it.
_WIDEST = 24.0
# Of the first few, those within this much relevance of the best are its rivals. Others hardly ever win.
_MOST_RIVALS, _CLOSE = 4, 2.0
# Of a longer passage it reads the sentences that bear on the question.
_READ_CHARS = 300
_ASKED = re.compile(r"[^.!?。！？\n]+[?？]")
_ASKED_CHARS, _LOOK_BACK = 100, 300


def rerank(ranking: Ranking, question: Question, reranker: Reranker, texts: Texts, effort: Effort) -> Ranking:
    """The ranking, reordered by the reranker's word on as many as the effort allows."""
    model, rivals = getattr(reranker, "name", None), rivals_in(ranking)
    count = rivals if effort.spares_default and model == DEFAULT_RERANKER else effort.reranked
    read, logits = read_with(reranker, question, ranking, texts, count)
    if not len(logits):
        return ranking
    columns, added = {}, np.zeros(len(ranking.rows), np.float32)
    for name, values in blend_columns(question, logits).items():
        columns[name] = np.zeros_like(added)
        columns[name][ranking.places[read]] = values
        added[read] += ranking.coefficients[name] * values
    # These two were trained alike, and their logits share a scale.
    is_calibrated = model in (DEFAULT_RERANKER, SMALLER_RERANKER)
    # Every budget reads at least the rivals, so a score means the same in all.
    signs = ranking.signs | (reranker_signs(question, logits[:rivals]) if is_calibrated else {})
    blended = replace(ranking, features=ranking.features | columns, signs=signs, reranked=len(read))
    return blended.reordered(ranking.relevance + added)


def rivals_in(ranking: Ranking) -> int:
    """How many could well be the best, the first included."""
    return int(np.count_nonzero(ranking.relevance[:_MOST_RIVALS] > ranking.relevance[0] - _CLOSE))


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
    above = max(float(logits.max()) + 11.5, 0.0)
    return {"reranker": (1 - question.foreign) * float(np.log1p(above))}
