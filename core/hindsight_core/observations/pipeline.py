"""Consolidate: gather the beliefs that some sources bear on, replay them, and store what differs."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import EVIDENCE, Entry, new_id
from hindsight_core.observations.beliefs import belief_of
from hindsight_core.observations.extending import extended
from hindsight_core.observations.replay import NEIGHBOURS, Ending, Streak, replay
from hindsight_core.observations.statements import Key, Sources, Statement, has_verdict
from hindsight_core.ports import BankReader


def consolidate(
    reader: BankReader, source_ids: Collection[str], shaken: Collection[Entry] = ()
) -> tuple[ChangeSet, set[str]]:
    """The changes, and the sources whose status may differ now. `shaken` are beliefs that lost a source."""
    sources = Sources(reader)
    fresh = _fresh_statements(sources, source_ids)
    beliefs = _near_beliefs(reader, fresh, source_ids, shaken)
    if not shaken and (short_cut := extended(beliefs.values(), fresh, source_ids, sources)):
        longer, begun = short_cut
        changes = _differences(reader, begun, {}, {})
        changes.changed |= {belief.id: belief for belief in longer}
    else:
        changes = _replayed(reader, beliefs, fresh, sources)
    after = {**changes.added, **changes.changed}
    touched = changes.removed | after.keys()
    standings = (_standings(beliefs.get(key)) ^ _standings(after.get(key)) for key in touched)
    return changes, {source for differing in standings for source, _ in differing}


def _replayed(
    reader: BankReader, beliefs: dict[str, Entry], fresh: list[Statement], sources: Sources
) -> ChangeSet:
    sources.load({link.other for belief in beliefs.values() for link in belief.links})
    members = {belief.id: _members(belief, sources) for belief in beliefs.values()}
    statements = {statement.key: statement for group in (fresh, *members.values()) for statement in group}
    verdicts, ended = _verdicts(statements, sources), _ended_outside(reader, beliefs, members)
    return _differences(reader, replay(statements.values(), verdicts, ended), beliefs, members)


def _standings(belief: Entry | None) -> set[tuple[str, object]]:
    links, ended_at = (belief.links, belief.superseded_at) if belief else ((), None)
    return {(link.other, ended_at) for link in links if link.kind in EVIDENCE}


def _fresh_statements(sources: Sources, ids: Collection[str]) -> list[Statement]:
    sources.load(ids)
    fresh = [
        statement
        for source_id in ids
        for statement in sources.statements(source_id)
        # A one-off event stays a fact: there is no belief in it to confirm or revise.
        if statement.claim
        or statement.source.kind != "episodic"
        or has_verdict(statement.source)
        or statement.ends
        or (statement.source.form == "fact" and statement.source.corrections)
    ]
    return fresh + [other for statement in fresh for other, _ in sources.overruled_by(statement)]


def _near_beliefs(
    reader: BankReader, fresh: list[Statement], revisited: Collection[str], shaken: Collection[Entry]
) -> dict[str, Entry]:
    topics = {topic for statement in fresh for topic in statement.topics}
    topics |= {topic for belief in shaken for topic in belief.topics}
    found = [*shaken, *reader.on_topics(topics, NEIGHBOURS)]
    found += reader.dependents({*revisited, *(statement.source.id for statement in fresh)}, EVIDENCE)
    found += reader.entries({belief.superseded_by for belief in shaken if belief.superseded_by}).values()
    found += reader.dependents({belief.id for belief in found}, ["superseded_by"])
    return {belief.id: belief for belief in found if belief.form == "belief" and belief.status != "archived"}


def _members(belief: Entry, sources: Sources) -> list[Statement]:
    links = (link for link in belief.links if link.kind in EVIDENCE)
    return [found for link in links if (found := sources.find(link.other, link.quote))]


def _verdicts(statements: dict[Key, Statement], sources: Sources) -> dict[Key, dict[Key, str]]:
    """The verdicts between statements, in both directions, since a verdict doesn't say which is newer."""
    verdicts: dict[Key, dict[Key, str]] = defaultdict(dict)
    for statement in statements.values():
        for other, kind in sources.overruled_by(statement):
            verdicts[statement.key][other.key] = verdicts[other.key][statement.key] = kind
    return verdicts


def _ended_outside(
    reader: BankReader, beliefs: dict[str, Entry], members: dict[str, list[Statement]]
) -> dict[Key, Ending]:
    successors = {belief.superseded_by for belief in beliefs.values() if belief.superseded_by}
    outside = reader.entries(successors - beliefs.keys())
    return {
        statement.key: Ending(belief.superseded_at, belief.superseded_by)
        for belief in beliefs.values()
        if belief.superseded_at and belief.superseded_by and belief.superseded_by in outside
        for statement in members[belief.id]
        if statement.source.scope == belief.scope
    }


def _indexed_as(belief: Entry) -> tuple[object, ...]:
    """What can't be changed in place: a belief that differs in these is stored anew."""
    return belief.text, belief.links[0], belief.scope


def _differences(
    reader: BankReader, streaks: list[Streak], beliefs: dict[str, Entry], members: dict[str, list[Statement]]
) -> ChangeSet:
    was_in = {statement.key: belief_id for belief_id, group in members.items() for statement in group}
    unclaimed, ids = set(beliefs), {}
    for streak in streaks:
        old = (was_in.get(statement.key) for statement in streak.statements)
        ids[streak] = next((key for key in old if key and key in unclaimed), None) or new_id()
        unclaimed.discard(ids[streak])
    changes, needs_vector = ChangeSet(removed=unclaimed), {}
    for streak in streaks:
        by = streak.ending.by if streak.ending else None
        belief = belief_of(streak, ids[streak], ids[by] if isinstance(by, Streak) else by)
        before = beliefs.get(belief.id)
        if before is None or _indexed_as(before) != _indexed_as(belief):
            if before is not None:
                changes.removed.add(belief.id)
            changes.add(belief)
            needs_vector[belief.id] = belief.links[0].other
        elif replace(belief, arrival=before.arrival) != before:
            changes.change(belief)
    # Borrowing its first source's vector lets a belief be rebuilt after an erasure with no model at hand.
    vectors = reader.vectors(set(needs_vector.values()))
    for belief_id, source_id in needs_vector.items():
        changes.added[belief_id].vector = vectors[source_id]
    return changes
