"""Summaries on request, on a bank's schedule, and again after one of their originals has gone."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from hindsight_core.engine import Engine
from hindsight_core.errors import InvalidInputError, LLMError, LLMUnavailableError, StorageError
from hindsight_core.models.changes import SUMMARIZE, ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.models.query import Terms
from hindsight_core.models.requests import Scope, SummarizeRequest
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables import catalog
from hindsight_core.storage.tables.jobs import JobClaim
from hindsight_core.storage.tables.mental_models import queue_once
from hindsight_core.storage.tables.reader import NO_BANK, BankState, Reader, settings_of
from hindsight_core.stream.select import matching
from hindsight_core.stream.summary import summary_of

_ATTEMPTS = 3
_MOST_IN_A_TIMED_SUMMARY = 200


def summarize(engine: Engine, bank_id: str, request: SummarizeRequest) -> Entry:
    """One summary for each scope among the chosen passages; that of the most passages is returned."""
    sessions = ((request.session_id,),) if request.session_id else ()
    terms = Terms(after=request.after, before=request.before, sessions=sessions, last_n=request.last_n)
    for _ in range(_ATTEMPTS):
        with engine.ledger.read(bank_id) as reader:
            passages = matching(reader, terms, reader.view(engine.now(), Scope()), only_passages=True)
        if not passages:
            raise InvalidInputError(f"bank {bank_id!r} has nothing to summarize there; widen the selection")
        groups = sorted(_by_scope(passages), key=len)
        made = [_store(engine, bank_id, group, request.archive) for group in groups]
        if made[-1] is not None:
            return made[-1]
    raise StorageError("the memories kept changing while they were summarized; try again")


def run(engine: Engine, checked: dict[str, BankState], claim: JobClaim) -> None:
    """A job with ids replaces a summary that has lost an original; one without follows the schedule.

    `checked` has each bank as it was when its schedule was last followed, so that only changes are looked at.
    """
    with engine.ledger.read(claim.bank_id) as reader:
        state, before = reader.state, checked.get(claim.bank_id, NO_BANK)
        since = before.seq if (before.epoch, before.settings) == (state.epoch, state.settings) else 0
        view = reader.view(engine.now())
        left = [
            entry for entry in reader.entries(claim.ids).values() if view.shows(entry, under_summary=True)
        ]
        left.sort(key=lambda entry: (entry.mentioned_at, entry.arrival))
        archive = reader.settings.summarize_archive and not claim.ids
        groups = _by_scope(left) if claim.ids else due(reader, engine, since)
    for group in groups:
        _store(engine, claim.bank_id, group, archive, claim)
    engine.queue.finish(claim)
    if not claim.ids:
        checked[claim.bank_id] = state


def queue_timed(engine: Engine) -> None:
    """Queue the summaries that are due by `summarize_hours`. No write triggers those, so upkeep polls."""
    with engine.ledger.database.read() as connection:
        now, timed = to_micros(engine.now()), catalog.oldest_unsummarised(connection)
        old = (
            state.id
            for state, said in timed
            if now - said >= 3.6e9 * (settings_of(state).summarize_hours or now)
        )
        late = [bank_id for bank_id in old if due(Reader(connection, bank_id), engine)]
    for bank_id in late:
        with engine.ledger.edit(bank_id) as reader:
            queue_once(reader, SUMMARIZE)


def due(reader: Reader, engine: Engine, since: int = 0) -> list[list[Entry]]:
    """The groups of passages that the bank's schedule says to summarize now."""
    every, hours, now = reader.settings.summarize_every, reader.settings.summarize_hours, engine.now()
    if not (every or hours):
        return []
    said_by = now - timedelta(hours=hours) if hours else None
    waiting = list(filter(reader.view(now).shows, catalog.unsummarised(reader, every, said_by, since)))
    size, groups = every or _MOST_IN_A_TIMED_SUMMARY, []
    for scope in _by_scope(sorted(waiting, key=lambda entry: entry.mentioned_at)):
        for group in (scope[start : start + size] for start in range(0, len(scope), size)):
            if len(group) == every or (hours and now - group[0].mentioned_at >= timedelta(hours=hours)):
                groups.append(group)
    return groups


def _by_scope(passages: list[Entry]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for passage in passages:
        groups[passage.scope].append(passage)
    return list(groups.values())


def _store(
    engine: Engine, bank_id: str, passages: list[Entry], archive: bool, claim: JobClaim | None = None
) -> Entry | None:
    """None if a passage changed while the summary was being written."""
    try:
        summary = summary_of(passages, engine.asker(bank_id, claim) if engine.llm else None)
    except LLMError as error:
        if claim is not None and isinstance(error, LLMUnavailableError):
            raise
        summary = summary_of(passages, None)
    summary.vector = engine.embedder.embed_passages([summary.text])[0]

    def plan(reader: Reader) -> ChangeSet:
        changes, current = ChangeSet(), reader.entries([passage.id for passage in passages])
        if any(_state(current.get(passage.id)) != _state(passage) for passage in passages):
            return changes
        ids = set(current)
        earlier = reader.dependents(ids, ["supports"])
        summaries = (entry for entry in earlier if entry.form == "summary")
        changes.removed = {old.id for old in summaries if set(old.linked("supports")) <= ids}
        changes.add(summary)
        for entry in (*current.values(), *(entry for entry in earlier if entry.form == "fact")):
            changes.change(replace(entry, summarised=True, status="archived" if archive else entry.status))
        return changes

    return summary if engine.write(bank_id, plan) else None


def _state(passage: Entry | None) -> object:
    return passage and (passage.revision, passage.scope, passage.summarised, passage.status == "archived")
