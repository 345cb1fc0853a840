"""The sentences of some rows as one question sees them: what kind each is, and how close to the question."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import PERSONAL, SENTENCE, head
from hindsight_core.heads.sentences import read_message
from hindsight_core.index.table import BankTable
from hindsight_core.ports import Floats, Mask, Rows
from hindsight_core.recall.query import Question

_SAMPLE = 256
# A few sentences can't tell what is usual, so so many typical ones are counted with them.
_PRIOR_ROWS, _PRIOR_SPREAD = 4, 0.1


class Sentence(NamedTuple):
    start: int
    end: int
    is_quoted: bool
    chances: dict[str, float]
    # In standard deviations above the bank's usual; None if it has no vector.
    closeness: float | None

    @property
    def personal(self) -> float:
        """The chance that it tells of its speaker's life."""
        return 0 if self.is_quoted else max(self.chances[SENTENCE[label]] for label in PERSONAL)


def by_words(text: str) -> list[Sentence]:
    """The sentences of a passage that the heads haven't read yet, as far as their words tell."""
    ((records, _),) = read_message([("", text)], head("sentence"), None)
    return _sentences(records, np.full(len(records), np.nan, np.float32))


def _sentences(records: NDArray[np.void], closeness: Floats) -> list[Sentence]:
    known = [None if math.isnan(value) else value for value in closeness.tolist()]
    return [
        Sentence(start, end, quoted, dict(zip(SENTENCE, (chances / 255).tolist(), strict=True)), close)
        for (start, end, quoted, chances), close in zip(records.tolist(), known, strict=True)
    ]


@dataclass(frozen=True)
class RowSentences:
    """Arrays by sentence, row after row. It holds nothing of the bank's table, so it outlives the search."""

    rows: Rows
    # Where each row's sentences begin, and after those their number.
    starts: Rows
    records: NDArray[np.void]
    # NaN for a sentence with no vector.
    closeness: Floats
    # Likewise, how much the question should respect it, though they may be unalike.
    need: Floats

    @classmethod
    def of(cls, table: BankTable, rows: Rows, mask: Mask, question: Question | None) -> "RowSentences":
        """`rows` rise. What is usual is judged from the rows of the mask."""
        places = table.sentences_of(rows)
        nearness = np.full((len(places), 2), np.nan, np.float32)
        has_vector = table.sentences.has_vectors(places)
        if has_vector.any() and question is not None:
            nearness[has_vector] = _nearness(table, places[has_vector], mask, question)
        starts = np.concatenate([[0], np.cumsum(table.sentence_count[rows])])
        return cls(rows, starts, table.sentences.records[places], *nearness.T)

    def chance(self, *labels: str) -> Floats:
        """By sentence, that of the likeliest of the labels. Zero for what is quoted."""
        chances = self.records["chances"][:, [SENTENCE.index(label) for label in labels]].max(axis=1)
        return np.asarray(chances * ~self.records["quoted"] / np.float32(255), np.float32)

    def best(self, values: Floats, otherwise: "Floats | float") -> Floats:
        """By row, the highest of its sentences' values; `otherwise` where it has none that is a number."""
        highest = np.full(len(self.rows), np.nan, np.float32)
        is_read = np.diff(self.starts) > 0
        if is_read.any():
            highest[is_read] = np.fmax.reduceat(values, self.starts[:-1][is_read])
        return np.where(np.isnan(highest), otherwise, highest).astype(np.float32)

    def in_row(self, row: int) -> list[Sentence]:
        """Empty for a row that isn't here, or hasn't been read."""
        at = int(np.searchsorted(self.rows, row))
        if at == len(self.rows) or self.rows[at] != row:
            return []
        own = slice(self.starts[at], self.starts[at + 1])
        return _sentences(self.records[own], self.closeness[own])


def _nearness(table: BankTable, places: Rows, mask: Mask, question: Question) -> Floats:
    """A column for closeness and one for need. The sentences' mean is only their manner, and is taken out."""
    read = np.flatnonzero(mask & (table.sentence_count > 0))
    sample = table.sentences_of(read[:: len(read) * 2 // _SAMPLE + 1])
    sample = sample[table.sentences.has_vectors(sample)]
    vectors = table.sentences.vectors(np.concatenate([sample if len(sample) else places, places]))
    count = len(vectors) - len(places)
    mean = vectors[:count].sum(axis=0) / (count + 1)
    topic = question.vector - mean * (question.vector @ mean) / max(float(mean @ mean), 1e-6)
    directions = np.array([topic, question.needs]).T
    vectors -= mean
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-4)
    cosines = vectors @ directions / (np.outer(lengths, np.linalg.norm(directions, axis=0)) + 1e-6)
    usual = cosines[:count].mean(axis=0)
    squares = np.square(cosines[:count] - usual).sum(axis=0) + _PRIOR_ROWS * _PRIOR_SPREAD**2
    spread = (squares / (count + _PRIOR_ROWS)) ** 0.5
    return np.asarray(((cosines[count:] - usual) / spread).clip(-4, 8), np.float32)
