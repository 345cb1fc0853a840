"""One question's view of one bank, which the arms and the features share."""

from dataclasses import dataclass

import numpy as np

from hindsight_core.index.table import BankTable
from hindsight_core.ports import Floats, Mask, Rows
from hindsight_core.recall.keywords import Keywords
from hindsight_core.recall.meaning import Meaning
from hindsight_core.recall.query import Question
from hindsight_core.recall.subjects import Subjects, find_subjects


@dataclass(frozen=True)
class Clues:
    table: BankTable
    question: Question
    mask: Mask
    subjects: Subjects
    keywords: Keywords
    meaning: Meaning

    @classmethod
    def gather(cls, table: BankTable, question: Question, mask: Mask) -> "Clues":
        """The clues for one question. At least one row must pass the mask."""
        subjects = find_subjects(table, question, mask)
        keywords = Keywords(table, question, mask, subjects.speaker_terms | question.window_terms)
        return cls(table, question, mask, subjects, keywords, Meaning(table, question.vector, mask))

    def rough(self, rows: Rows) -> Floats:
        """A quick estimate of relevance, good enough to choose where the graph and temporal arms look."""
        keyword = self.keywords.scores[rows] / max(float(self.keywords.scores.max()), 1e-6)
        about = self.subjects.spoke[rows] | self.subjects.mentioned[rows]
        rough: Floats = (0.7 * self.meaning.standard(rows) + 2 * keyword + 2 * about).astype(np.float32)
        return rough


def best(rows: Rows, values: Floats, count: int) -> Rows:
    """The `count` rows with the highest values, best first; of equals, the later row."""
    return rows[best_places(rows, values, count)]


def best_places(rows: Rows, values: Floats, count: int) -> Rows:
    """Like `best`, but returns positions in `rows`."""
    # Rounded, because the last digits of a dot product depend on where its row lay in memory.
    values = values.round(4)
    places = np.arange(len(rows))
    if len(rows) > 4 * count:
        places = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return places[np.lexsort((-rows[places], -values[places]))[:count]]
