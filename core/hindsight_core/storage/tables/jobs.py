"""The durable queue of background work: ledger rows with a lease and a count of attempts.

It runs on the machine's clock, not the store's, which tests may have stopped.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, case, delete, func, insert, or_, select, update

from hindsight_core.models.changes import MEND, NewJob, jobs_for
from hindsight_core.models.entry import new_id
from hindsight_core.storage.database import Database
from hindsight_core.storage.tables.schema import OFTEN_SAID, banks, jobs, memories

SCRUB, COMPACT = "scrub", "compact"
# These finish an erasure, and belong to no operation that a user could retry.
_NEVER_GIVEN_UP = (SCRUB, COMPACT)
LEASE_SECONDS = 10
MAX_ATTEMPTS = 5
# In seconds: less than this is a clock being adjusted, or two machines that differ.
_SET_BACK = 5
# An urgent job counts as having waited this many microseconds, which is longer than any batch does.
_HEAD_START = 60_000_000
_KEEP_FINISHED_SECONDS = 7 * 86400

_OPEN = jobs.c.status.in_(("pending", "running"))
# A job that was never tried. It waits only for its batch to fill.
_FRESH = and_(jobs.c.status == "pending", jobs.c.attempts == 0, jobs.c.delays == 0)
_INSERT = insert(jobs)
_ANY_OPEN = select(jobs.c.kind).where(_OPEN).limit(1)


class LeaseLostError(Exception):
    """The job was cancelled, deleted with its bank, or taken over by another worker."""


@dataclass(frozen=True)
class Batching:
    """How jobs of one kind are grouped: the ids a batch holds, and how long it waits to fill.

    `widen` may ask for a larger batch in a given bank.
    """

    size: int = 1
    seconds: float | Callable[[], float] = 0.0
    widen: Callable[[Connection, int | None], int] = lambda connection, bank: 0

    def wait(self) -> float:
        return self.seconds() if callable(self.seconds) else self.seconds


@dataclass(frozen=True)
class JobClaim:
    """Jobs of one kind and bank, held under one lease."""

    lease: str
    pks: tuple[int, ...]
    kind: str
    bank: int | None
    bank_id: str
    operation_id: str
    ids: tuple[str, ...]
    attempts: int
    delays: int


def _now(plus_seconds: float = 0) -> int:
    return int((time.time() + plus_seconds) * 1e6)


def enqueue(connection: Connection, bank: int | None, new: Sequence[NewJob]) -> None:
    now = _now()
    same = {"bank": bank, "status": "pending", "attempts": 0, "delays": 0, "created_at": now}
    rows = []
    for job in new:
        what = {"kind": job.kind, "operation_id": job.operation_id, "ids": " ".join(job.ids)}
        rows.append(same | what | {"due_at": now - job.urgent * _HEAD_START})
    if rows:
        connection.execute(_INSERT, rows)


def enqueue_scrub(connection: Connection, epoch: str) -> None:
    """Queue the jobs that clear erased bytes from the indexes of this epoch and from the database's files."""
    enqueue(connection, None, [NewJob(SCRUB, new_id(), (epoch,)), NewJob(COMPACT, new_id())])


def enqueue_mending(connection: Connection, bank: int) -> None:
    """Queue the jobs that work out again what format 1 derived from the bank's passages."""
    passages = select(memories.c.id).filter_by(bank=bank, form="passage").order_by(memories.c.pk)
    enqueue(connection, bank, jobs_for(MEND, new_id(), connection.scalars(passages).all()))


def most_proofs_of_late(connection: Connection, bank: int | None) -> int:
    """Consolidation replays every proof of a belief, unless what it adds is the latest.

    With batches at least that large, a sentence repeated n times costs about 2n, not n squared.
    """
    seq = select(banks.c.seq).where(banks.c.pk == bank).scalar_subquery()
    recent = (memories.c.bank == bank, memories.c.seq > seq - 4, OFTEN_SAID)
    return connection.scalar(select(func.max(memories.c.proof_count)).where(*recent)) or 0


def _held(claim: JobClaim) -> ColumnElement[bool]:
    return and_(jobs.c.pk.in_(claim.pks), jobs.c.lease == claim.lease, jobs.c.status == "running")


def _unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Passes over the jobs that another writer is changing, where writers run side by side."""
    free = select(jobs.c.pk).where(*conditions).with_for_update(skip_locked=True)
    return jobs.c.pk.in_(free.correlate(None))


def count(connection: Connection, claim: JobClaim, notes: Counter[str]) -> None:
    """Add the notes to the counts of the claim's operation."""
    first = jobs.c.pk == claim.pks[0]
    so_far = Counter[str](json.loads(connection.scalar(select(jobs.c.counts).where(first)) or "{}"))
    connection.execute(update(jobs).where(first).values(counts=json.dumps(so_far + notes)))


def set_aside(connection: Connection, claim: JobClaim, memory_id: str, note: str) -> None:
    """Take the memory out of the claim's jobs, and count it for the operation that it came with."""
    for job in connection.execute(select(jobs).where(_held(claim))).all():
        if memory_id in job.ids.split():
            rest = " ".join(other for other in job.ids.split() if other != memory_id)
            counts = json.dumps(Counter[str](json.loads(job.counts or "{}")) + Counter([note]))
            connection.execute(update(jobs).where(jobs.c.pk == job.pk).values(ids=rest, counts=counts))


def require_lease(connection: Connection, claim: JobClaim) -> None:
    """Raises LeaseLostError unless the claim still holds all its jobs."""
    if connection.scalar(select(func.count()).where(_held(claim))) != len(claim.pks):
        raise LeaseLostError


def finish(connection: Connection, claim: JobClaim) -> None:
    """Complete the jobs. Call it in the transaction that commits their work, so that it commits only once."""
    done = update(jobs).where(_held(claim)).values(status="completed", ids="", lease=None, error=None)
    if connection.execute(done).rowcount != len(claim.pks):
        raise LeaseLostError


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._drift: float | None = None

    def claim(self, kinds: Mapping[str, Batching], *, hurry: bool) -> JobClaim | None:
        """The oldest due job, with others to fill its batch. The attempt is counted before it starts."""
        self._follow_the_clock()
        # Looking first keeps an idle worker from taking the write lock.
        with self._database.read() as connection:
            if not connection.scalar(_ANY_OPEN) or self._first_due(connection, kinds, hurry) is None:
                return None
        with self._database.write() as connection:
            while (first := self._first_due(connection, kinds, hurry, lock=True)) is not None:
                if first.attempts < MAX_ATTEMPTS or first.kind in _NEVER_GIVEN_UP:
                    batching = kinds[first.kind]
                    size = max(batching.size, batching.widen(connection, first.bank))
                    return self._take(connection, first, size)
                reason = f"the worker stopped during each of {MAX_ATTEMPTS} attempts"
                give_up = {"status": "failed", "lease": None, "error": first.error or reason}
                connection.execute(update(jobs).where(jobs.c.pk == first.pk).values(give_up))
        return None

    def finish(self, claim: JobClaim) -> None:
        with self._database.write(claim.bank_id or None) as connection:
            finish(connection, claim)

    def fail(self, claim: JobClaim, error: str, wait_seconds: float) -> None:
        """Record a failed attempt. The job is tried again after the wait, unless that was its last."""
        give_up = claim.attempts >= MAX_ATTEMPTS and claim.kind not in _NEVER_GIVEN_UP
        self._let_go(claim, status="failed" if give_up else "pending", error=error, due_at=_now(wait_seconds))

    def postpone(self, claim: JobClaim, reason: str, wait_seconds: float) -> None:
        """Try again later without using up an attempt. For causes outside the job, such as an outage."""
        counts = {"attempts": jobs.c.attempts - 1, "delays": jobs.c.delays + 1}
        self._let_go(claim, status="pending", error=reason, due_at=_now(wait_seconds), **counts)

    def hand_back(self, claim: JobClaim) -> None:
        """Release the jobs at once, without using up an attempt."""
        self._let_go(claim, status="pending", attempts=jobs.c.attempts - 1, due_at=_now())

    def renew(self, claims: Collection[JobClaim]) -> None:
        with self._database.write() as connection:
            for claim in claims:
                held = update(jobs).where(_unlocked(_held(claim)))
                connection.execute(held.values(due_at=_now(LEASE_SECONDS)))

    def retry(self, bank_id: str, operation_id: str) -> None:
        fresh = {"status": "pending", "attempts": 0, "delays": 0, "error": None, "due_at": _now()}
        self._set(bank_id, operation_id, ("pending", "failed", "cancelled"), fresh)

    def cancel(self, bank_id: str, operation_id: str) -> None:
        self._set(bank_id, operation_id, ("pending", "running"), {"status": "cancelled", "lease": None})

    def seconds_to_wait(self, kinds: Collection[str]) -> float | None:
        """0 while a job of these kinds runs or could, else the shortest back-off; None with none open."""
        self._follow_the_clock()
        soonest = func.min(case((jobs.c.status == "running", 0), else_=jobs.c.due_at))
        with self._database.read() as connection:
            due = connection.scalar(select(soonest).where(_OPEN, jobs.c.kind.in_(kinds)))
        return None if due is None else max(0.0, (due - _now()) / 1e6)

    def any_open(self) -> bool:
        with self._database.read() as connection:
            return connection.scalar(_ANY_OPEN) is not None

    def prune(self) -> None:
        old = jobs.c.due_at < _now(-_KEEP_FINISHED_SECONDS)
        finished = jobs.c.status.in_(("completed", "cancelled"))
        with self._database.write() as connection:
            connection.execute(delete(jobs).where(_unlocked(finished, old)))

    def _follow_the_clock(self) -> None:
        """After the machine's clock is set back, open jobs would wait until it came round again."""
        # On the first call too, since it may have happened while no process ran.
        drift, before = time.time() - time.monotonic(), self._drift
        self._drift = drift
        if before is not None and drift > before - _SET_BACK:
            return
        now, is_pending = _now(), jobs.c.status == "pending"
        ahead = (_OPEN, jobs.c.due_at > _now(_SET_BACK + LEASE_SECONDS))
        ahead_only = () if before is not None else (or_(jobs.c.created_at > now, jobs.c.error.is_(None)),)
        with self._database.read() as connection:
            if connection.scalar(select(jobs.c.pk).where(*ahead, *ahead_only).limit(1)) is None:
                return
        with self._database.write() as connection:
            due = case((is_pending, now), else_=_now(LEASE_SECONDS))
            connection.execute(update(jobs).where(*ahead, *ahead_only).values(due_at=due))

    def _set(self, bank_id: str, operation_id: str, statuses: Sequence[str], values: dict[str, Any]) -> None:
        bank = select(banks.c.pk).where(banks.c.id == bank_id).scalar_subquery()
        chosen = (jobs.c.bank == bank, jobs.c.operation_id == operation_id, jobs.c.status.in_(statuses))
        with self._database.write(bank_id) as connection:
            connection.execute(update(jobs).where(*chosen).values(values))

    def _let_go(self, claim: JobClaim, **values: Any) -> None:
        with self._database.write(claim.bank_id or None) as connection:
            connection.execute(update(jobs).where(_held(claim)).values(lease=None, **values))

    def _first_due(
        self, connection: Connection, kinds: Mapping[str, Batching], hurry: bool, *, lock: bool = False
    ) -> Row[Any] | None:
        for kind, batching in kinds.items():
            waited = or_(~_FRESH, jobs.c.due_at <= _now(0 if hurry else -batching.wait()))
            for status in ("running", "pending"):
                due = select(jobs).filter_by(status=status, kind=kind).where(jobs.c.due_at <= _now(), waited)
                due = due.order_by(jobs.c.due_at, jobs.c.pk).limit(1)
                due = due.with_for_update(skip_locked=True) if lock else due
                if first := connection.execute(due).first():
                    return first
        return None

    def _take(self, connection: Connection, first: Row[Any], size: int) -> JobClaim:
        pks, ids = [first.pk], first.ids.split()
        # A job that has failed goes alone, so that it can't take others down with it.
        if first.attempts == 0:
            others = select(jobs.c.pk, jobs.c.ids).filter_by(status="pending", kind=first.kind, attempts=0)
            others = others.where(jobs.c.due_at <= _now(), jobs.c.pk != first.pk)
            others = others.where(jobs.c.bank == first.bank).order_by(jobs.c.due_at, jobs.c.pk).limit(size)
            for other in connection.execute(others.with_for_update(skip_locked=True)).all():
                if len(ids) + len(other.ids.split()) > size:
                    break
                pks.append(other.pk)
                ids += other.ids.split()
        lease = new_id()
        held = update(jobs).where(jobs.c.pk.in_(pks)).values(status="running", lease=lease)
        connection.execute(held.values(attempts=jobs.c.attempts + 1, due_at=_now(LEASE_SECONDS)))
        return JobClaim(
            lease=lease,
            pks=tuple(pks),
            kind=first.kind,
            bank=first.bank,
            bank_id=connection.scalar(select(banks.c.id).where(banks.c.pk == first.bank)) or "",
            operation_id=first.operation_id,
            ids=tuple(dict.fromkeys(ids)),
            attempts=first.attempts + 1,
            delays=first.delays,
        )
