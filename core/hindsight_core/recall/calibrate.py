"""The chance that a bank holds anything relevant. Unlike relevance, it can be compared across questions."""

import math
from collections.abc import Mapping

import numpy as np

from hindsight_core.heads.model import LIKELY
from hindsight_core.models.times import to_micros
from hindsight_core.ports import Floats, Rows
from hindsight_core.recall.clues import Clues
from hindsight_core.recall.neighbourhood import Neighbourhood
from hindsight_core.recall.weights import Weights
from hindsight_core.text.shape import Shape

_LEADERS = 10
# Scores fall slowly down the list, so a floor decides whether to recall, and the limits decide how much.
FALL = 0.12
# Whatever the vectors say, a memory with this share of the question's words is worth a look.
_PLAIN_MATCH = 0.5
# The same share for an embedder whose scale is unknown, where only the words can be trusted.
_PLAIN_MATCH_ALONE = 0.15
_PLAIN_MATCH_BEARING = 0.15
_IDENTIFIER_BEARING = 0.9
# The importance of small talk is below this.
_SMALL_TALK = 0.25


def signs_of_bearing(clues: Clues, near: Neighbourhood, order: Rows) -> dict[str, float]:
    """Measures that mean the same for every question. `order` puts the candidates best first."""
    question, keywords = clues.question, clues.keywords
    rows, own = near.candidates[order[:_LEADERS]], near.own[order[:_LEADERS]]
    shares = keywords.rarity / max(float(keywords.rarity.sum()), 1e-6)
    cosine = float(clues.meaning.cosines(rows).max())
    # Near 0 for a few memories, whose statistics say nothing, and near 1 for many.
    passing = int(np.count_nonzero(clues.mask))
    size = passing / (passing + 20)
    readable = 1 - question.foreign
    coverage = float((near.held[own] @ shares).max())
    is_search = (
        len(question.text.split()) == 1 and coverage > 0 and clues.table.importance[rows[0]] > _SMALL_TALK
    )
    return {
        "bias": 1.0,
        "size": size,
        "log_size": math.log(passing),
        "cosine_absolute": cosine,
        "lead": (cosine - clues.meaning.usual) / max(1 - clues.meaning.usual, 0.05),
        "topic": size * readable * float(near.topic[own].max()),
        "coverage": coverage,
        "matched": math.log1p(float((near.held[own] @ keywords.rarity).max())),
        "known_terms": size * float(shares @ keywords.known),
        "terms": math.log1p(min(len(keywords.terms), 12)),
        "no_terms": float(not keywords.terms),
        "identifier": float(keywords.identifiers[rows].any()),
        "names": float(bool(clues.subjects.keys)),
        "names_speaker": float(bool(clues.subjects.speaker_terms)),
        "first_person": float(bool(question.shape & Shape.FIRST_PERSON)),
        "asks": float(bool(question.shape & Shape.QUESTION)),
        "asks_of_self": float(Shape.QUESTION | Shape.FIRST_PERSON in question.shape),
        **question.intents,
        # One word, such as "logs", reads like small talk. It is a search if it finds more than small talk.
        "chat": question.intents["chat"] * (not is_search),
        "sentence": size * float(near.sentences.best(near.sentences.closeness, 0)[order[:_LEADERS]].max()),
        "window": float(question.window is not None),
        "in_window": float(_in_window(clues, rows)),
        "foreign": question.foreign,
        "foreign_coverage": question.foreign * coverage,
    }


def bearing(signs: Mapping[str, float], weights: Weights) -> float:
    """The chance, from 0 to 1, that the bank holds something relevant to the question."""
    fitted = weights.bearing_reranked if "reranker" in signs else weights.bearing
    logit = sum(weight * signs.get(name, 0) for name, weight in fitted.items())
    chance = 0.5 + 0.5 * math.tanh(logit / 2)
    if signs["identifier"]:
        return max(chance, _IDENTIFIER_BEARING)
    if signs["chat"] > LIKELY:
        return chance
    plain_match = _PLAIN_MATCH if "cosine_absolute" in fitted else _PLAIN_MATCH_ALONE
    return max(chance, _PLAIN_MATCH_BEARING) if signs["coverage"] >= plain_match else chance


def scores(relevance: Floats, chance: float, further: "Floats | float" = 0) -> list[float]:
    """`relevance` is best first. `further` lowers each score's logarithm, and must be 0 for the first."""
    falling = np.minimum.accumulate(FALL * (relevance.astype(np.float64) - relevance[0]) - further)
    result: list[float] = (chance * np.exp(falling)).tolist()
    return result


def _in_window(clues: Clues, rows: Rows) -> bool:
    if clues.question.window is None:
        return False
    first, last = map(to_micros, clues.question.window)
    return bool(((clues.table.start[rows] <= last) & (clues.table.end[rows] >= first)).any())
