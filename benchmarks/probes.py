"""Puts questions to the ranker's own steps, below the public API, to see the features that it sees."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from corpora import Asked, Corpus

from hindsight_core import Hindsight
from hindsight_core.index.table import FORMS
from hindsight_core.models.entry import Entry
from hindsight_core.recall.budgets import EFFORTS
from hindsight_core.recall.query import Question, embedded, parse
from hindsight_core.recall.rank import Ranking, rank
from hindsight_core.recall.weights import Weights


@dataclass(frozen=True)
class Probe:
    corpus: Corpus
    asked: Asked
    # The documents that the bank is cut down to, or None for all of it.
    only: frozenset[str] | None = None

    @property
    def size(self) -> int:
        return len(self.only or self.corpus.items)


@dataclass(frozen=True)
class Outcome:
    probe: Probe
    question: Question
    ranking: Ranking
    entries: list[Entry]
    # The rows before, of and after each candidate.
    beside: np.ndarray
    # All of the bank's entries, by id.
    bank: dict[str, Entry]

    def load(self, ids: Collection[str]) -> dict[str, Entry]:
        return {memory_id: self.bank[memory_id] for memory_id in ids}

    @property
    def right(self) -> np.ndarray:
        return np.array([entry.document_id in self.probe.asked.evidence for entry in self.entries])

    def recall_at(self, k: int, relevance: np.ndarray) -> float:
        found = {self.entries[at].document_id for at in np.argsort(-relevance, kind="stable")[:k]}
        return len(found & self.probe.asked.evidence) / len(self.probe.asked.evidence)


def run(memory: Hindsight, probes: Sequence[Probe], weights: Weights) -> Iterator[Outcome]:
    corpus = None
    for probe in sorted(probes, key=lambda probe: (probe.corpus.group, probe.corpus.name)):
        if probe.corpus is not corpus:
            corpus, asked_at = probe.corpus, probe.corpus.asked_at
            bank = memory._runtime.engine.bank(corpus.bank_id)
            with bank.search() as search:
                entries = bank.entries(list(search.table.row_of))
        question = embedded(
            parse(probe.asked.text, probe.asked.at or asked_at), memory._runtime.engine.embedder
        )
        with bank.search() as search:
            table = search.table
            mask = table.alive & (table.form == FORMS.index("passage"))
            if probe.only is not None:
                mask &= np.array([x in entries and entries[x].document_id in probe.only for x in table.ids])
            ranking = rank(search, question, mask, EFFORTS["low"].depth, weights)
            beside = np.array([table.previous[ranking.rows], ranking.rows, table.next[ranking.rows]])
        yield Outcome(probe, question, ranking, [entries[x] for x in ranking.ids], beside, entries)
