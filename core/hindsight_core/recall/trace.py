"""The workings of a recall, put together only for a caller who asks."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from hindsight_core.models.results import ArmTrace, RecallTrace, ResultTrace
from hindsight_core.recall.query import Question
from hindsight_core.recall.rank import Ranking


def trace_of(
    question: Question, rankings: Sequence[Ranking], ranked_as: Mapping[str, str], seconds: float
) -> RecallTrace:
    """There is one ranking for each bank, and another each time that a bank was searched deeper."""
    found = {key: (ranking, at) for ranking in reversed(rankings) for at, key in enumerate(ranking.ids)}
    arms = dict.fromkeys(arm for ranking in rankings for arm in ranking.nominations.hits)
    return RecallTrace(
        terms=question.terms,
        names=list(dict.fromkeys(name for ranking in rankings for name in ranking.names)),
        window=question.window,
        heads=_likely(question.intents),
        arms={arm: _arm(arm, rankings) for arm in arms},
        candidates=len(found),
        reranked=sum(ranking.reranked for ranking in rankings),
        results=[_result(shown, *found.get(shown, found[by])) for shown, by in ranked_as.items()],
        milliseconds=1000 * seconds,
    )


def _arm(arm: str, rankings: Sequence[Ranking]) -> ArmTrace:
    served_by: Counter[str] = Counter()
    for ranking in rankings:
        served_by.update(ranking.nominations.hits[arm].served_by)
    seconds = sum(ranking.nominations.seconds[arm] for ranking in rankings)
    return ArmTrace(served_by=dict(served_by), milliseconds=1000 * seconds)


def _result(shown: str, ranking: Ranking, at: int) -> ResultTrace:
    row = ranking.rows[at]
    places = {arm: np.flatnonzero(hits.found == row) for arm, hits in ranking.nominations.hits.items()}
    added = {
        name: ranking.coefficients.get(name, 0) * float(column[ranking.places[at]])
        for name, column in ranking.features.items()
    }
    added |= {name: float(column[ranking.places[at]]) for name, column in ranking.adjustments.items()}
    largest_first = sorted(added.items(), key=lambda pair: -abs(pair[1]))
    return ResultTrace(
        id=shown,
        arms={arm: int(place[0]) + 1 for arm, place in places.items() if len(place)},
        features={name: amount for name, amount in largest_first if amount},
        heads=[
            _likely(sentence.chances | {"quoted": sentence.is_quoted})
            for sentence in ranking.sentences.in_row(ranking.rows[at])
        ],
        relevance=float(ranking.relevance[at]),
    )


def _likely(chances: Mapping[str, float]) -> dict[str, float]:
    return {label: round(float(chance), 2) for label, chance in chances.items() if chance >= 0.1}
