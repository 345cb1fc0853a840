"""A short cut for what is said over and over: go on from the stored beliefs, and don't replay them whole.

The rules compare a statement only with a streak's first and last, so those two can stand for all of it.
"""

from collections.abc import Collection
from dataclasses import replace

from hindsight_core.models.entry import EVIDENCE, MANY_LINKS, Entry, confidence
from hindsight_core.models.values import trust_rank
from hindsight_core.observations.beliefs import belief_of
from hindsight_core.observations.replay import Streak, replay
from hindsight_core.observations.statements import Sources, Statement, has_verdict


def extended(
    beliefs: Collection[Entry], fresh: list[Statement], revisited: Collection[str], sources: Sources
) -> tuple[list[Entry], list[Streak]] | None:
    """The beliefs that the fresh statements add to, and the streaks that they begin.

    None, so that all is replayed, unless they are new, come after everything else and contradict nothing.
    """
    if not any(len(belief.links) > MANY_LINKS for belief in beliefs):
        return None
    cited = {link.other for belief in beliefs for link in belief.links}
    if not fresh or not cited.isdisjoint(revisited) or not all(map(_is_plain, fresh)):
        return None
    earliest = min(fresh, key=lambda statement: statement.order)
    if any(belief.superseded_at and belief.superseded_at >= earliest.said_at for belief in beliefs):
        return None
    current = [belief for belief in beliefs if not belief.superseded_at]
    ends = _first_and_last(current, sources)
    if ends is None or any(kept[-1].order >= earliest.order for kept in ends):
        return None
    streaks = replay([*(statement for kept in ends for statement in kept), *fresh], {}, {})
    if any(streak.ending or streak.disputes for streak in streaks):
        return None
    begun_by = {streak.statements[0]: streak for streak in streaks}
    longer = []
    for belief, kept in zip(current, ends, strict=True):
        streak = begun_by.pop(kept[0], None)
        if streak is None or streak.statements[: len(kept)] != kept:
            return None
        if len(streak.statements) > len(kept):
            longer.append(_joined(belief, belief_of(streak, belief.id, None), len(kept)))
    return longer, list(begun_by.values())


def _is_plain(statement: Statement) -> bool:
    """Whether the rules alone say how it bears on others."""
    return not (statement.ends or statement.source.corrections or has_verdict(statement.source))


def _first_and_last(beliefs: list[Entry], sources: Sources) -> list[list[Statement]] | None:
    """For each belief. None if one of them is gone, or if those between have further topics."""
    evidence = ([link for link in belief.links if link.kind in EVIDENCE] for belief in beliefs)
    outer = [links[:1] + links[1:][-1:] for links in evidence]
    sources.load({link.other for links in outer for link in links})
    ends = []
    for belief, links in zip(beliefs, outer, strict=True):
        kept = [found for link in links if (found := sources.find(link.other, link.quote))]
        if len(kept) < len(links) or {topic for one in kept for topic in one.topics} != set(belief.topics):
            return None
        ends.append(kept)
    return ends


def _joined(before: Entry, abridged: Entry, kept: int) -> Entry:
    """`abridged` is the belief of the `kept` statements of `before`, and of the new ones."""
    gained = abridged.links[kept:]
    disputes = [link for link in before.links if link.kind not in EVIDENCE]
    proofs = before.proof_count + sum(link.kind == "supports" for link in gained)
    trust = max(before.trust, abridged.trust, key=trust_rank)
    return replace(
        before,
        links=(*(link for link in before.links if link.kind in EVIDENCE), *gained, *disputes),
        labels=tuple(dict.fromkeys(before.labels + abridged.labels)),
        topics=tuple(dict.fromkeys(before.topics + abridged.topics)),
        trust=trust,
        importance=max(before.importance, abridged.importance),
        demoted=before.demoted and abridged.demoted,
        expires_at=before.expires_at and abridged.expires_at and max(before.expires_at, abridged.expires_at),
        last_confirmed_at=abridged.last_confirmed_at,
        proof_count=proofs,
        confidence=confidence(trust, proofs, len(disputes)),
    )
