"""From a question to candidates in order of relevance."""

from dataclasses import dataclass

from hindsight_core.ports import BankSearch, Floats, Mask
from hindsight_core.recall.query import Question


@dataclass
class Ranking:
    ids: list[str]
    scores: list[float]


def rank(bank: BankSearch, question: Question, vector: Floats, mask: Mask, depth: int) -> Ranking:
    rows = bank.nearest(vector, depth, mask).found
    cosines = bank.table.vectors[rows] @ vector
    return Ranking([bank.table.ids[row] for row in rows], cosines.clip(0, 1).tolist())
