"""Beliefs as a function of statements: replayed in the order said, whatever the order of arrival.

So a late arrival, a correction and an erasure are all handled the same way: replay what is there now.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hindsight_core.models.values import trust_rank
from hindsight_core.observations.statements import Key, Statement
from hindsight_core.text.claims import judge

# A statement is compared with this many beliefs of each topic, the latest ones.
NEIGHBOURS = 48


class Ending(NamedTuple):
    at: datetime
    # A streak of this replay, or the id of a belief outside it.
    by: Streak | str


@dataclass(eq=False)
class Streak:
    """Statements that say the same thing, until a later one contradicts them. Each becomes a belief."""

    statements: list[Statement]
    ending: Ending | None = None
    disputes: list[Statement] = field(default_factory=list)
    trust: int = 0

    def is_open_for(self, statement: Statement) -> bool:
        """Whether the streak had not yet ended when the statement was said."""
        ending = self.ending
        return ending is None or (isinstance(ending.by, str) and statement.said_at < ending.at)


def replay(
    statements: Iterable[Statement], verdicts: Mapping[Key, Mapping[Key, str]], ended: Mapping[Key, Ending]
) -> list[Streak]:
    """The streaks. `verdicts` are an LLM's or the user's; `ended` has endings from outside the replay."""
    streaks: list[Streak] = []
    streak_of: dict[Key, Streak] = {}
    by_topic: dict[str, dict[Streak, None]] = defaultdict(dict)
    for statement in sorted(statements, key=lambda statement: statement.order):
        near = (streak for topic in statement.topics for streak in list(by_topic[topic])[-NEIGHBOURS:])
        still_open = (streak for streak in dict.fromkeys(near) if streak.is_open_for(statement))
        relations = {streak: _by_rule(streak, statement) for streak in still_open}
        for other, verdict in verdicts.get(statement.key, {}).items():
            streak = streak_of.get(other)
            if streak and streak.is_open_for(statement) and relations.get(streak) != "repeats":
                relations[streak] = "repeats" if verdict == "repeats" else "changes"
        home = next((streak for streak, relation in relations.items() if relation == "repeats"), None)
        if home is None:
            streaks.append(home := Streak([], ended.get(statement.key)))
        home.statements.append(statement)
        home.trust = max(home.trust, trust_rank(statement.source.trust))
        streak_of[statement.key] = home
        for topic in statement.topics:
            by_topic[topic][home] = None
        for streak, relation in relations.items():
            if relation == "changes":
                _challenge(streak, statement, home)
    return streaks


def _by_rule(streak: Streak, later: Statement) -> str:
    for earlier in dict.fromkeys((streak.statements[0], streak.statements[-1])):
        if earlier.claim is None or later.claim is None:
            relation = "repeats" if earlier.text.casefold() == later.text.casefold() else "unrelated"
        else:
            relation = judge(earlier.claim, later.claim)
        if relation == "repeats" or (relation == "changes" and not _one_breath(earlier, later)):
            return relation
    return "unrelated"


def _one_breath(earlier: Statement, later: Statement) -> bool:
    """Whether they were said together, as a fact and its passage or as parts of one document."""
    one, two = earlier.turn, later.turn
    if one.id == two.id and earlier.source is not later.source:
        return True
    return one.speaker is None and (one.document_id, one.mentioned_at) == (two.document_id, two.mentioned_at)


def _challenge(streak: Streak, statement: Statement, by: Streak) -> None:
    if trust_rank(statement.source.trust) >= streak.trust:
        streak.ending = Ending(statement.said_at, by)
    else:
        streak.disputes.append(statement)
