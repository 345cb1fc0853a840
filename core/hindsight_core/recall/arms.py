"""The four arms, each of which nominates candidates in its own order."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from hindsight_core.index.table import FORMS
from hindsight_core.models.times import to_micros
from hindsight_core.ports import BankSearch, Hits, Rows
from hindsight_core.recall.clues import Clues, best
from hindsight_core.recall.graph import Hop, walk

DAY = 86_400_000_000
# An event is often mentioned some days after it happened.
_TOLD_WITHIN = 7 * DAY
_MOST_IN_WINDOW = 2000


@dataclass
class Nominations:
    hits: dict[str, Hits] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    hops: list[Hop] = field(default_factory=list)

    def rows(self) -> Rows:
        return np.unique(np.concatenate([hits.found for hits in self.hits.values()]))

    @contextmanager
    def timing(self, arm: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[arm] = time.perf_counter() - started


def nominate(bank: BankSearch, clues: Clues, depth: int) -> Nominations:
    """Each arm's best rows, about `depth` of them."""
    found = Nominations()
    with found.timing("semantic"):
        found.hits["semantic"] = _by_meaning(bank, clues, depth)
    with found.timing("keyword"):
        found.hits["keyword"] = _by_keyword(clues, depth)
    with found.timing("temporal"):
        found.hits["temporal"] = _by_time(clues, depth)
    with found.timing("graph"):
        found.hits["graph"], found.hops = walk(bank, clues, found.rows(), depth)
    return found


def _by_meaning(bank: BankSearch, clues: Clues, depth: int) -> Hits:
    """The rows nearest to the question. A fact that is found counts as its passage."""
    table, mask = clues.table, clues.mask
    if not table.first_fact.any():
        return bank.nearest(clues.question.vector, depth, mask)
    facts = table.alive & (table.form == FORMS.index("fact")) & mask[table.parent]
    hits = bank.nearest(clues.question.vector, depth + depth // 2, mask | facts)
    rows = np.where(facts[hits.found], table.parent[hits.found], hits.found)
    return Hits(np.array(list(dict.fromkeys(rows.tolist())), np.intp), hits.served_by)


def _by_keyword(clues: Clues, depth: int) -> Hits:
    scores = clues.keywords.scores
    rows = np.flatnonzero(scores > 0)
    # Many rows tie on common words, so prefer those said by the speaker that the question names.
    lift = 1 + 0.3 * clues.subjects.spoke[rows] + 10 * clues.keywords.exact[rows]
    rows = best(rows, (scores[rows] * lift).astype(np.float32), depth)
    return Hits(rows, {"bm25": len(rows)})


def _by_time(clues: Clues, depth: int) -> Hits:
    if clues.question.window is None:
        return Hits(np.zeros(0, np.intp), {"window": 0})
    table = clues.table
    first, last = map(to_micros, clues.question.window)
    inside = (table.start <= last) & (table.end >= first)
    told = (table.said >= first) & (table.said <= last + _TOLD_WITHIN)
    rows = np.flatnonzero(clues.mask & (inside | told))
    rows = best(rows, clues.keywords.scores[rows] + inside[rows], _MOST_IN_WINDOW)
    closeness = (inside[rows] * (2 + table.dated[rows])).astype(np.float32)
    rows = best(rows, clues.rough(rows) + closeness, depth)
    return Hits(rows, {"window": len(rows)})
