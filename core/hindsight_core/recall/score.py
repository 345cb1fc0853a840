"""From relevance, which only orders one question's candidates, to a score from 0 to 1.

A score is the chance that the bank bears on the question at all, less for a candidate that trails the best.
"""

import numpy as np

from hindsight_core.ports import Floats, Mask
from hindsight_core.recall.calibrate import bearing, scores
from hindsight_core.recall.rank import Ranking
from hindsight_core.recall.weights import RULES, Weights

# A small bank fits any limit whole, so there the score itself must tell the answer from the rest.
_SMALL_FALL = 0.5
# These need memories that look unrelated: advice needs "I'm vegetarian", and a summary needs everything.
_OPEN_ENDED = ("advice", "overview", "several", "no_terms")
_OPEN_ENOUGH = 0.35
# Of the best keyword score.
_SAME_WORDS = 0.8
_ECHO_FEATURES = ("question", "assistant", "keyword", "keyword_asked")


def scores_of(ranking: Ranking, weights: Weights) -> list[float]:
    chance = bearing(ranking.signs, weights)
    # Or once a question had been asked, that exchange would push what was really said under the floor.
    echoes = _echoes(ranking)
    first = int(np.argmin(echoes))
    relevance = np.minimum(ranking.relevance, ranking.relevance[first])
    if any(ranking.signs[sign] > _OPEN_ENOUGH for sign in _OPEN_ENDED):
        return scores(relevance, chance)
    return scores(relevance, chance, _SMALL_FALL * ranking.smallness * _shortfall(ranking, echoes, first))


def _echoes(ranking: Ranking) -> Mask:
    """An earlier asking of the question, and the assistant's reply to it. None, if that is all there is."""
    own = {name: ranking.features[name][ranking.places] for name in _ECHO_FEATURES}
    asking = own["question"] & (own["keyword"] >= _SAME_WORDS)
    echoes: Mask = np.where(own["assistant"], own["keyword_asked"] >= _SAME_WORDS, asking)
    return echoes & bool(ranking.signs["asks"] and not echoes.all())


def _shortfall(ranking: Ranking, echoes: Mask, first: int) -> Floats:
    """How far each is from the best match. Rules and adjustments move a memory but make none unrelated."""
    match = ranking.relevance - sum(column[ranking.places] for column in ranking.adjustments.values())
    best = min((match - ranking.added_by(RULES))[~echoes].max(), match[first])
    shortfall: Floats = np.maximum(best - match, 0) * (1 - _second_hop(ranking))
    shortfall[:first] = 0
    # Nor is one unrelated that has all of the question's words which the best has.
    held = ranking.features["keyword_coverage"][ranking.places]
    shortfall[held >= max(held[first], _SAME_WORDS)] = 0
    return shortfall


def _second_hop(ranking: Ranking) -> Floats:
    """From 0 to 1. "Where does my sister work?" needs a memory that has her name, and none of those words.

    Scores never rise down the list, so it also counts for every memory above that one.
    """
    if (closest := ranking.features.get("described_hop_closest")) is None:
        return np.zeros(len(ranking.rows), np.float32)
    return np.maximum.accumulate(closest[ranking.places][::-1])[::-1]
