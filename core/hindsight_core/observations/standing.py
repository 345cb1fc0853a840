"""Whether passages and facts still hold, which follows from the beliefs that they support."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import EVIDENCE, Entry
from hindsight_core.models.values import Status
from hindsight_core.observations.statements import Sources, can_testify, has_verdict
from hindsight_core.ports import BankReader

# Facts whose quotes make up this share of a passage have said all that it says.
_WHOLE = 0.9


def settle(reader: BankReader, source_ids: Collection[str]) -> ChangeSet:
    """Update the sources' status. One is superseded only when everything that it says is."""
    sources = Sources(reader)
    sources.load(source_ids)
    witnesses = filter(can_testify, sources.entries.values())
    passages = {entry.id: entry for entry in witnesses if entry.form == "passage"}
    facts = list(filter(can_testify, reader.facts_of(passages)))
    beliefs_of: dict[str, list[Entry]] = defaultdict(list)
    for belief in reader.beliefs_of([*passages, *(fact.id for fact in facts)]):
        for link in belief.links:
            if link.kind in EVIDENCE:
                beliefs_of[link.other].append(belief)
    changes = ChangeSet()
    facts_of: dict[str, list[Entry]] = defaultdict(list)
    for fact in facts:
        facts_of[fact.linked("supports")[0]].append(fact)
        _set(changes, fact, beliefs_of[fact.id], covered=bool(beliefs_of[fact.id]))
    for passage in passages.values():
        own, its_facts = beliefs_of[passage.id], facts_of[passage.id]
        text, speaker = passage.text, passage.speaker
        by_rule = bool(own) and (has_verdict(passage) or sources.read_claims(text, speaker).covered)
        all_believed = all(beliefs_of[fact.id] for fact in its_facts)
        by_facts = all_believed and quoted_share(passage, its_facts) >= _WHOLE
        beliefs = own + [belief for fact in its_facts for belief in beliefs_of[fact.id]]
        _set(changes, passage, beliefs, covered=by_rule or by_facts)
    return changes


def quoted_share(passage: Entry, facts: list[Entry]) -> float:
    """How much of the passage the facts quote, from 0 to 1."""
    rest = passage.text
    for quote in (link.quote for fact in facts for link in fact.links if link.kind == "supports"):
        rest = rest.replace(quote, "")
    return 1 - sum(map(str.isalnum, rest)) / max(1, sum(map(str.isalnum, passage.text))) if facts else 0.0


def _set(changes: ChangeSet, source: Entry, beliefs: list[Entry], *, covered: bool) -> None:
    endings = [belief.superseded_at for belief in beliefs if belief.superseded_at]
    ended_at = max(endings) if covered and endings and len(endings) == len(beliefs) else None
    if (source.superseded_at, source.covered) != (ended_at, covered):
        status: Status = "superseded" if ended_at else "current"
        status = "archived" if source.status == "archived" else status
        changes.change(replace(source, status=status, superseded_at=ended_at, covered=covered))
