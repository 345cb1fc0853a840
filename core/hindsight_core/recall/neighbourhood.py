"""The candidates with the turns around them, and the clues for all those rows in one small table."""

import numpy as np

from hindsight_core.ports import Floats, Rows
from hindsight_core.recall.clues import Clues
from hindsight_core.recall.sentences import RowSentences

REACH = 4


class Neighbourhood:
    """`around[REACH + n]` is the place in `rows` of each candidate's nth next turn.

    Place 0 means "no row". Its values are zero, and it stands in for every row that the filters hide.
    """

    def __init__(self, clues: Clues, nominated: Rows) -> None:
        table, mask = clues.table, clues.mask
        # An answer often shares no word with the question, while the turn beside it does.
        beside = np.unique(np.concatenate([nominated, table.previous[nominated], table.next[nominated]]))
        self.candidates: Rows = beside[mask[beside]]
        around = np.empty((2 * REACH + 1, len(self.candidates)), np.intp)
        around[REACH] = self.candidates
        for step in range(1, REACH + 1):
            around[REACH - step] = table.previous[around[REACH - step + 1]]
            around[REACH + step] = table.next[around[REACH + step - 1]]
        around *= mask[around]

        self.rows: Rows = np.unique(np.append(around, 0))
        place = np.zeros(len(table), np.intp)
        place[self.rows] = np.arange(len(self.rows))
        self.place: Rows = place
        self.around: Rows = place[around]
        self.sentences = RowSentences.of(table, self.candidates, mask, clues.question)
        self.own: Rows = self.around[REACH]

        scores = clues.keywords.scores[self.rows]
        self.keyword: Floats = scores / max(float(scores.max()), 1e-6)
        self.held: Floats = clues.keywords.held(self.rows)
        self.topics: Floats = clues.meaning.topics(self.rows)
        self.cosine: Floats = clues.meaning.standard(self.rows)
        self.topic: Floats = clues.meaning.standard_topic(self.topics)
        self.detail: Floats = clues.meaning.standard_detail(self.topics)
        self.cosine[0] = self.topic[0] = self.detail[0] = self.topics[0] = 0

    def at(self, offset: int) -> Rows:
        """For each candidate, the place of the row `offset` turns after it."""
        places: Rows = self.around[REACH + offset]
        return places

    def within(self, reach: int) -> Rows:
        """For each candidate, the places of the rows up to `reach` turns away, itself included."""
        return self.around[REACH - reach : REACH + reach + 1]
