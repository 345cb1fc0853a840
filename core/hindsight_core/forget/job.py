"""In the background: erasing what has expired, and clearing erased bytes from the files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from hindsight_core.engine import Engine
from hindsight_core.errors import StorageError, TryLaterError
from hindsight_core.forget.pipeline import erase
from hindsight_core.models.changes import ChangeSet, NewJob
from hindsight_core.models.entry import new_id
from hindsight_core.storage.tables import catalog, expiries
from hindsight_core.storage.tables.items import sweep_expired
from hindsight_core.storage.tables.jobs import SCRUB, JobClaim
from hindsight_core.storage.tables.reader import Reader


def sweep(engine: Engine) -> bool:
    """Erase a batch of the items and memories that no longer last. True if more may be waiting."""

    def plan(ids: Collection[str], reader: Reader) -> ChangeSet:
        view = reader.view(now)
        changes = erase(reader, [entry for entry in reader.entries(ids).values() if not view.lasts(entry)])
        if changes.erases and expiries.may_wait(reader, len(changes.removed)):
            changes.erases = False
            changes.jobs.append(NewJob(SCRUB, new_id(), (reader.state.epoch,)))
        return changes

    ledger, now = engine.ledger, engine.now()
    more_items = sweep_expired(ledger, now)
    with ledger.database.read() as connection:
        due, overdue = catalog.expired(connection, now), expiries.overdue(connection)
    for bank_id in overdue:
        ledger.write(bank_id, lambda _: ChangeSet(erases=True))
    erased = [ledger.write(bank_id, partial(plan, ids)) for bank_id, ids in due.items()]
    return more_items or any(erased)


def scrub(engine: Engine, claim: JobClaim) -> None:
    """Delete the indexes that an erasure outdated, and empty the database's log."""
    with _until_done(claim):
        engine.indexes.discard_outdated(claim.ids)
        if not (engine.ledger.database.empty_log() and engine.checkpoints.scrub()):
            raise StorageError("a reader still holds old pages")
    engine.queue.finish(claim)


def compact(engine: Engine, claim: JobClaim) -> None:
    """Rewrite the database's file, so that no free page holds erased bytes."""
    with _until_done(claim):
        if not engine.ledger.database.compact():
            raise StorageError("a reader still holds old pages")
    engine.queue.finish(claim)


@contextmanager
def _until_done(claim: JobClaim) -> Iterator[None]:
    """Postpone the job on a fault, so it never fails. Retries slow down in time, so `flush` can return."""
    try:
        yield
    except (StorageError, OSError) as error:
        raise TryLaterError(str(error), 0.25 if claim.delays < 40 else 30) from error
