"""Which of the sentences in a bank are the user's own and tell something that lasts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hindsight_core.heads.model import LIKELY, SENTENCE
from hindsight_core.index.table import STATUSES, BankTable
from hindsight_core.ports import Floats, Mask, Rows
from hindsight_core.recall.arms import DAY
from hindsight_core.recall.excerpt import Span
from hindsight_core.recall.meaning import Meaning
from hindsight_core.recall.query import Question
from hindsight_core.recall.sentences import RowSentences
from hindsight_core.reflect.requests import StandingRequest
from hindsight_core.text.names import name_key

About: TypeAlias = Literal["request", "constraint", "fact", "preference", "plan"]
_ABOUT: dict[str, About] = {"limit": "constraint", "taste": "preference", "fact": "fact", "plan": "plan"}
# What each counts for beside its bearing on the message, which is in standard deviations.
_WORTH = np.array([2.0, 1.5, 1.0, 1.0], np.float32)
# A sentence is in the profile from this chance of telling something lasting, and a constraint in its core.
# One that also asks something needs the higher chance.
_LASTING, _CORE = 0.35, 0.7
# A standing request needs at least this chance, and more if the sentence may well be something else.
_REQUEST, _SURE_REQUEST = 0.35, 0.65
# A withdrawal makes a new request as well if the two chances are this close.
_BOTH = 0.2
# A plan with no date is taken to be ahead for this long.
_UNDATED_PLAN = 14 * DAY
_MOST_REQUESTS = 200


class Pick(NamedTuple):
    """One sentence that the profile may show."""

    memory_id: str
    span: Span
    about: About
    is_core: bool


def users_own(table: BankTable, visible: Mask, speaker: str | None) -> Mask:
    """The user's chat passages. Those with no name are theirs too, unless someone else has one."""
    chat = visible & table.by_user & (table.sentence_count > 0)
    nameless = {0, table.speakers.code.get("user", 0)}
    present = set(np.flatnonzero(np.bincount(table.speaker[chat])).tolist())
    named = present - nameless
    if speaker is not None and name_key(speaker) != "user":
        own = {table.speakers.code.get(name_key(speaker), -1)}
        users = own | nameless if named <= own else own
    else:
        users = nameless if present & nameless or speaker else named if len(named) == 1 else set()
    return np.asarray(chat & ~table.demoted & np.isin(table.speaker, list(users)), np.bool_)


@dataclass
class OwnSentences:
    """The sentences of the passages in `mask`. It reads the table, so it is used while the bank is held."""

    table: BankTable
    mask: Mask
    question: Question | None

    def __post_init__(self) -> None:
        self._sentences = RowSentences.of(self.table, np.flatnonzero(self.mask), self.mask, self.question)
        self._rows: Rows = np.repeat(self._sentences.rows, np.diff(self._sentences.starts))

    def requests(self) -> list[StandingRequest]:
        """Those that make or withdraw a standing request, in the order said."""
        makes, withdraws = self._on_replies
        found = np.flatnonzero(makes | withdraws)
        found = found[np.argsort(self.table.said[self._rows[found]], kind="stable")][-_MOST_REQUESTS:]
        return [StandingRequest(*self._cited(int(at)), bool(makes[at]), bool(withdraws[at])) for at in found]

    def lasting(self, now: int, most: int) -> list[Pick]:
        """Hard constraints, then the rest. Each by its bearing on the question, or else the newest first."""
        table, rows, sentences = self.table, self._rows, self._sentences
        chances = np.array([sentences.chance(label) for label in _ABOUT])
        chances[-1] *= np.where(table.dated[rows], table.end[rows], table.said[rows] + _UNDATED_PLAN) >= now
        # "Book me a table for Friday" is an errand, and is done with when it is answered.
        chances[-1] *= 1 - sentences.chance("ask")
        least = np.where(sentences.chance("ask") > LIKELY, _CORE, _LASTING)
        holds = (1 - (1 - chances).prod(axis=0) > least) & ~np.logical_or(*self._on_replies)
        holds &= table.status[rows] == STATUSES.index("current")
        holds &= sentences.chance("forget", "frame") < LIKELY
        worth = (chances * _WORTH[:, None]).max(axis=0) + self._bearing(holds)
        is_core = chances[0] > _CORE
        best = np.lexsort((-rows, -worth.round(2), ~is_core))
        kinds = list(_ABOUT.values())
        return [
            Pick(*self._cited(at), kinds[0 if is_core[at] else chances[:, at].argmax()], bool(is_core[at]))
            for at in best[holds[best]][:most]
        ]

    @cached_property
    def _on_replies(self) -> tuple[Mask, Mask]:
        """Which sentences make a standing request, and which withdraw one."""
        rule, unrule = self._sentences.chance("rule"), self._sentences.chance("unrule")
        others = self._sentences.chance(*(label for label in SENTENCE if "rule" not in label))
        is_either = np.maximum(rule, unrule) > others.clip(_REQUEST, _SURE_REQUEST)
        makes, withdraws = rule > unrule - _BOTH, unrule > np.minimum(rule, LIKELY)
        return is_either & makes, is_either & withdraws

    def _cited(self, at: int) -> tuple[str, Span]:
        record = self._sentences.records[at]
        return self.table.ids[self._rows[at]], (int(record["start"]), int(record["end"]))

    def _bearing(self, wanted: Mask) -> Floats:
        """A sentence with no vector of its own has its passage's closeness."""
        sentences = self._sentences
        closeness = sentences.closeness
        if self.question is not None and np.isnan(closeness[wanted]).any():
            meaning = Meaning(self.table, self.question.vector, self.mask)
            by_row = meaning.standard_topic(meaning.topics(sentences.rows))
            closeness = np.where(np.isnan(closeness), np.repeat(by_row, np.diff(sentences.starts)), closeness)
        return np.asarray(np.nan_to_num(closeness) / 2 + np.nan_to_num(sentences.need), np.float32)
