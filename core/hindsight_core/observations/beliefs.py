"""A streak of statements as a stored observation."""

from dataclasses import replace
from typing import Any

from hindsight_core.models.entry import Entry, Link, confidence
from hindsight_core.models.values import TRUSTS
from hindsight_core.observations.replay import Streak
from hindsight_core.retain.passages import analyse


def belief_of(streak: Streak, belief_id: str, successor_id: str | None) -> Entry:
    """The streak's belief, in the words of its first statement, so that `as_of` shows no later wording."""
    first, sources = streak.statements[0], [statement.source for statement in streak.statements]
    links, turns = [], set()
    for statement in streak.statements:
        # An agent's note of what it already knows doesn't count as further proof.
        is_own_note = statement is not first and statement.source.type == "experience"
        is_echo = is_own_note or statement.turn.id in turns
        links.append(Link("restates" if is_echo else "supports", statement.source.id, statement.quote))
        turns |= set() if is_echo else {statement.turn.id}
    disputes = {said.turn.id: Link("disputes", said.source.id, said.quote) for said in streak.disputes}
    expiries = [source.expires_at for source in sources if source.expires_at]
    belief = replace(
        first.source,
        id=belief_id,
        form="belief",
        type="observation",
        text=first.text,
        kind="procedural" if first.source.kind == "procedural" else "semantic",
        labels=tuple(dict.fromkeys(label for source in sources for label in source.labels)),
        trust=TRUSTS[streak.trust],
        importance=max(source.importance for source in sources),
        demoted=all(source.demoted for source in sources),
        expires_at=max(expiries) if len(expiries) == len(sources) else None,
        status="superseded" if streak.ending else "current",
        superseded_by=successor_id,
        superseded_at=streak.ending.at if streak.ending else None,
        last_confirmed_at=streak.statements[-1].said_at,
        proof_count=len(turns),
        confidence=confidence(TRUSTS[streak.trust], len(turns), len(disputes)),
        links=(*links, *disputes.values()),
        topics=tuple(dict.fromkeys(topic for statement in streak.statements for topic in statement.topics)),
        **_NOT_INHERITED,
    )
    return belief if first.source.form == "fact" and first.text == first.source.text else analyse(belief)


_NOT_INHERITED: dict[str, Any] = {
    **dict.fromkeys(("session_id", "document_id", "context"), None),
    **dict.fromkeys(("relations", "aliases", "corrections"), ()),
    **dict.fromkeys(("extracted", "covered", "summarised"), False),
    **dict.fromkeys(("revision", "arrival"), 0),
    "lead": "",
}
