"""The judge job: asks for the verdicts on stored facts, when that call failed during their extraction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from hindsight_core.engine import Engine
from hindsight_core.errors import BlockedError, ReplyCutOffError
from hindsight_core.extract.judging import Judge
from hindsight_core.extract.outcome import still_stands
from hindsight_core.extract.stored_facts import stored_facts
from hindsight_core.extract.surroundings import BankSurroundings
from hindsight_core.extract.verdicts import Pair, Verdict
from hindsight_core.models.changes import JUDGE, ChangeSet, NewJob
from hindsight_core.storage.tables.jobs import JobClaim
from hindsight_core.storage.tables.reader import Reader


def run(engine: Engine, claim: JobClaim) -> None:
    """Commit the verdicts on the claim's facts, or two jobs for half of them each."""
    with engine.ledger.read(claim.bank_id) as reader:
        facts = stored_facts(reader, claim.ids, reader.view(engine.now()))
    ids = tuple(fact.entry.id for fact in facts)
    # They began in one scope, but a passage may have been moved since.
    if len({fact.passage.scope for fact in facts}) > 1:
        _split(engine, claim, ids)
        return
    judge = Judge(BankSurroundings(engine, claim.bank_id), engine.asker(claim.bank_id, claim))
    pairs, notes = judge.pairs(facts), Counter[str]()
    try:
        found = judge.ask(pairs, notes)
    except (BlockedError, ReplyCutOffError):
        if len(facts) > 1:
            _split(engine, claim, ids)
            return
        found = _one_by_one(judge, pairs, notes)
    engine.write(claim.bank_id, partial(_plan, engine, found, notes), claim)


def _split(engine: Engine, claim: JobClaim, ids: tuple[str, ...]) -> None:
    middle = len(ids) // 2
    halves = [NewJob(JUDGE, claim.operation_id, half) for half in (ids[:middle], ids[middle:])]
    engine.write(claim.bank_id, lambda reader: ChangeSet(jobs=halves), claim)


def _one_by_one(judge: Judge, pairs: Sequence[Pair], notes: Counter[str]) -> list[Verdict]:
    """The verdicts on the few pairs of one fact, which were refused together, but for those refused alone."""
    if len(pairs) == 1:
        notes["unjudged_pairs"] += 1
        return []
    found: list[Verdict] = []
    for pair in pairs:
        try:
            found += judge.ask([pair], notes)
        except (BlockedError, ReplyCutOffError):
            notes["unjudged_pairs"] += 1
    return found


def _plan(engine: Engine, found: Sequence[Verdict], notes: Counter[str], reader: Reader) -> ChangeSet:
    """Links each verdict whose two sides still stand. The commit's aftermath then replays their beliefs."""
    changes, view = ChangeSet(notes=notes.copy()), reader.view(engine.now())
    for verdict in found:
        fact, other = verdict.pair.fact.entry, verdict.pair.other.source
        stored = reader.entries([fact.id, other.id])
        if all(still_stands(entry, stored.get(entry.id), view) for entry in (fact, other)):
            current = changes.changed.get(fact.id, stored[fact.id])
            changes.change(replace(current, links=tuple(dict.fromkeys((*current.links, verdict.link)))))
            changes.revisit.add(fact.id)
            changes.notes["verdicts"] += 1
    return changes
