"""From a question to candidates in order of relevance."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hindsight_core.ports import BankSearch, Floats, Mask, Rows
from hindsight_core.recall.adjust import adjustments
from hindsight_core.recall.arms import Nominations, nominate
from hindsight_core.recall.calibrate import signs_of_bearing
from hindsight_core.recall.clues import Clues, best_places
from hindsight_core.recall.features import Columns, features
from hindsight_core.recall.neighbourhood import Neighbourhood
from hindsight_core.recall.query import Question
from hindsight_core.recall.sentences import RowSentences
from hindsight_core.recall.weights import Weights


@dataclass(frozen=True)
class Ranking:
    """Best first. It holds nothing of the bank's table, so it outlives the search."""

    rows: Rows
    ids: list[str]
    relevance: Floats
    # Unweighted. `places` says where in these columns each row is.
    features: Columns
    coefficients: dict[str, float]
    smallness: float
    adjustments: Columns
    places: Rows
    # In the order of `features`, the id of the turn before each, or "" where none passes the filters.
    before: list[str]
    sentences: RowSentences
    # Absolute evidence that the bank bears on the question at all.
    signs: dict[str, float]
    nominations: Nominations
    names: list[str]
    # Whether every row that passes the filters is here.
    complete: bool
    reranked: int = 0

    def added_by(self, names: Iterable[str]) -> Floats:
        """What these features add to each row's relevance."""
        added = np.zeros(len(self.rows), np.float32)
        for name in self.features.keys() & names:
            added += self.coefficients.get(name, 0) * self.features[name][self.places]
        return added

    def reordered(self, relevance: Floats) -> "Ranking":
        """The same ranking, sorted by this new relevance."""
        order = best_places(self.rows, relevance, len(self.rows))
        ids, places = [self.ids[at] for at in order.tolist()], self.places[order]
        return replace(self, rows=self.rows[order], ids=ids, relevance=relevance[order], places=places)


# Some BLAS builds raise this flag on small products of finite numbers, and all of ours are finite.
@np.errstate(invalid="ignore")
def rank(bank: BankSearch, question: Question, mask: Mask, depth: int, weights: Weights) -> Ranking:
    """The candidates, best first. At least one row must pass the mask."""
    clues = Clues.gather(bank.table, question, mask)
    nominations = nominate(bank, clues, depth)
    near = Neighbourhood(clues, nominations.rows())
    columns = features(clues, near, nominations)
    passing = int(np.count_nonzero(mask))
    smallness = weights.smallness(passing, question.foreign)
    coefficients = weights.coefficients(smallness)
    in_order = np.array([coefficients.get(name, 0) for name in columns], np.float32)
    relevance = in_order @ np.array(list(columns.values()), np.float32)
    adjusted = adjustments(bank.table, near.candidates, mask)
    relevance += sum(adjusted.values())
    order = best_places(near.candidates, relevance, len(relevance))
    rows = near.candidates[order]
    ids = bank.table.ids
    return Ranking(
        rows=rows,
        ids=[ids[row] for row in rows.tolist()],
        before=[ids[row] for row in near.rows[near.at(-1)].tolist()],
        relevance=relevance[order],
        features=columns,
        coefficients=coefficients,
        smallness=smallness,
        adjustments=adjusted,
        places=order,
        signs=signs_of_bearing(clues, near, order),
        sentences=near.sentences,
        nominations=nominations,
        names=clues.subjects.keys,
        complete=len(rows) == passing,
    )
