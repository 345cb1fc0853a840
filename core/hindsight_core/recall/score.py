"""From relevance, which only orders one question's candidates, to a score from 0 to 1.

A score is the chance that the bank bears on the question at all, less for a candidate that trails the best.
"""

import numpy as np

from hindsight_core.ports import Floats
from hindsight_core.recall.calibrate import bearing, scores
from hindsight_core.recall.rank import Ranking
from hindsight_core.recall.weights import RULES, Weights

# A small bank fits any limit whole, so there the score itself must tell the answer from the rest.
_SMALL_FALL = 0.5
# These need memories that look unrelated: advice needs "I'm vegetarian", and a summary needs everything.
_OPEN_ENDED = ("seeks_advice", "errand", "broad", "no_terms")


def scores_of(ranking: Ranking, weights: Weights) -> list[float]:
    chance = bearing(ranking.signs, weights)
    if any(ranking.signs[sign] for sign in _OPEN_ENDED):
        return scores(ranking.relevance, chance)
    return scores(ranking.relevance, chance, _SMALL_FALL * ranking.smallness * _shortfall(ranking))


def _shortfall(ranking: Ranking) -> Floats:
    """How far each is from the best match. Rules and adjustments move a memory but make none unrelated."""
    match = ranking.relevance - sum(column[ranking.places] for column in ranking.adjustments.values())
    best = min((match - ranking.added_by(RULES)).max(), match[0])
    shortfall: Floats = np.maximum(best - match, 0)
    return shortfall
