"""The keyword evidence of every row: BM25 over the rows that pass the filters, and no others."""

import math
import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.table import BankTable
from hindsight_core.ports import Floats, Mask, Rows
from hindsight_core.recall.query import Question
from hindsight_core.text.shape import Shape

_SATURATION = 1.2
_LENGTH_BIAS = 0.5
_MOST_TERMS = 48
# A word's rarity can't be told from three memories, so every bank counts as this many larger.
_UNSEEN_ROWS = 10
# ERR-4471, v2.3.1, C++, 2.3.1, max_retries, ana@example.org; but not 5k or 3rd.
_IDENTIFIER = re.compile(r"[a-z].*(?:\d.*|[+#])|\d+(?:\.\d+){2,}|.+[_@].+|\d{5,}|\d+[a-z]+\d.*")
_RARE = 8
_LOOK_UP_WORDS = 3


class Keywords:
    """`scores` is by row. `rarity` is by term, and covers terms that no row holds as well."""

    def __init__(self, table: BankTable, question: Question, mask: Mask, ignored: frozenset[str]) -> None:
        self._size = len(table)
        self._question = question
        passing = int(np.count_nonzero(mask))
        wanted = [term for term in question.terms if term not in ignored] or question.terms
        postings = {term: _within(table, term, mask) for term in wanted}
        # A long message keeps the rarest of the terms that the bank knows.
        self.terms = sorted(wanted, key=lambda term: len(postings[term][0]) or self._size)[:_MOST_TERMS]
        self._holders = [postings[term][0] for term in self.terms]
        held_by = np.array([len(rows) for rows in self._holders], np.intp)
        self.known: Mask = held_by > 0
        self.rarity: Floats = np.log((passing + _UNSEEN_ROWS) / (held_by + 0.5)).astype(np.float32)
        self.greatest_rarity = math.log((passing + _UNSEEN_ROWS) / 0.5)

        self._term = np.repeat(np.arange(len(self.terms)), held_by)
        self._row = np.concatenate([np.zeros(0, np.intp), *self._holders])
        counts = np.concatenate([np.zeros(0, np.intp), *(postings[term][1] for term in self.terms)])
        usual_length = max(float(table.length.sum(where=mask)) / max(passing, 1), 1.0)
        damping = _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * table.length[self._row] / usual_length)
        weights = self.rarity[self._term] * counts * (_SATURATION + 1) / (counts + damping)
        self.scores: Floats = np.zeros(self._size, np.float32)
        np.add.at(self.scores, self._row, weights.astype(np.float32))

    def held(self, rows: Rows) -> Floats:
        """For each of the rows and each term, 1 if the row holds the term."""
        held = np.zeros((len(rows), len(self.terms)), np.float32)
        for term in np.flatnonzero(self.known):
            holders = self._holders[term]
            held[:, term] = holders.take(holders.searchsorted(rows), mode="clip") == rows
        return held

    def counts_by(self, group_of_row: NDArray[np.int32], groups: NDArray[np.int32]) -> Floats:
        """For each of the distinct groups and each term, how many of the group's rows hold the term."""
        place = np.full(int(group_of_row.max()) + 1, len(groups))
        place[groups] = np.arange(len(groups))
        width = len(self.terms)
        cells = place[group_of_row[self._row]] * width + self._term
        counts = np.bincount(cells, minlength=(len(groups) + 1) * width)
        return counts.reshape(len(groups) + 1, width)[:-1].astype(np.float32)

    @cached_property
    def identifiers(self) -> Floats:
        """By row, how many of the question's rare identifiers it holds."""
        held = np.zeros(self._size, np.float32)
        for term, rows in zip(self.terms, self._holders, strict=True):
            if len(rows) <= _RARE and _IDENTIFIER.fullmatch(term) and term not in self._question.window_terms:
                held[rows] += 1
        return held

    @cached_property
    def exact(self) -> Floats:
        """`identifiers`, and one more for holding the whole of a query that is just a rare word or name."""
        exact, question = self.identifiers.copy(), self._question
        words = len(question.text.split())
        is_look_up = words <= _LOOK_UP_WORDS and not question.shape & (Shape.QUESTION | Shape.FIRST_PERSON)
        if is_look_up and self.terms and len(self.terms) == len(question.terms) and not question.window:
            whole = np.flatnonzero(np.bincount(self._row, minlength=self._size) == len(self.terms))
            if len(whole) <= _RARE:
                exact[whole] += 1
        return exact


def _within(table: BankTable, term: str, mask: Mask) -> tuple[Rows, Rows]:
    rows, counts = table.postings.of(term)
    passes = mask[rows]
    return rows[passes].astype(np.intp), counts[passes].astype(np.intp)
