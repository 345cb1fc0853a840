"""The ledger: read a bank, or plan and commit a change to it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from sqlalchemy import delete

from hindsight_core.models.changes import REVIEW, ChangeSet
from hindsight_core.models.times import to_micros
from hindsight_core.storage.database import Database
from hindsight_core.storage.search.vector_space import VectorSpace
from hindsight_core.storage.tables import jobs, outcomes, saved_tables
from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.storage.tables.commit import commit, renew_epoch
from hindsight_core.storage.tables.entities import drop_unmentioned_merges
from hindsight_core.storage.tables.mental_models import queue_once, withhold
from hindsight_core.storage.tables.reader import NO_BANK, STATES, BankState, Reader
from hindsight_core.storage.tables.schema import OF_A_BANK, banks


class _Rehearsed(Exception):
    pass


@dataclass(eq=False)
class Ledger:
    database: Database
    _space: VectorSpace
    _now: Callable[[], datetime]
    # Gives the further change sets that must commit together with each one.
    _aftermath: Callable[[Reader, ChangeSet], Iterator[ChangeSet]]

    @contextmanager
    def read(self, bank_id: str) -> Iterator[Reader]:
        with self.database.read() as connection:
            yield Reader(connection, bank_id)

    @contextmanager
    def edit(self, bank_id: str) -> Iterator[Reader]:
        """A transaction that changes no memory, and so leaves the bank's `seq` alone."""
        with self.database.write(bank_id) as connection:
            yield Reader(connection, bank_id)

    def write(
        self, bank_id: str, plan: Callable[[Reader], ChangeSet], claim: jobs.JobClaim | None = None
    ) -> ChangeSet:
        """Run `plan` while the bank's other writers wait, and commit its result with all that follows.

        Slow work belongs before the call. The plan then checks that what that work was based on
        still stands, so that nothing forgotten in the meantime comes back.
        """
        with self.database.write(bank_id) as connection:
            if claim is not None:
                jobs.finish(connection, claim)
            reader = Reader(connection, bank_id)
            changes = plan(reader)
            if changes.added or any(entry.vector is not None for entry in changes.changed.values()):
                self._space.admit(connection)
            self._commit_with_aftermath(reader, changes)
            if claim is not None and changes.notes:
                jobs.count(connection, claim, changes.notes)
        return changes

    def rehearse(self, bank_id: str, plan: Callable[[Reader], ChangeSet]) -> list[ChangeSet]:
        """The plan's changes and all that would follow from them. They are made, and then rolled back."""
        steps: list[ChangeSet] = []
        with suppress(_Rehearsed), self.database.write(bank_id) as connection:
            reader = Reader(connection, bank_id)
            steps += self._commit_with_aftermath(reader, plan(reader))
            raise _Rehearsed
        return steps

    def _commit_with_aftermath(self, reader: Reader, changes: ChangeSet) -> list[ChangeSet]:
        now, memories_changed, steps = to_micros(self._now()), False, []
        for step in chain([changes], self._aftermath(reader, changes)):
            steps.append(step)
            if step:
                commit(reader, step, now)
                withhold(reader, step.withdrawn)
                memories_changed |= bool(step.added or step.changed or step.removed)
        if changes.erases:
            drop_unmentioned_merges(reader)
        if memories_changed and reader.has_mental_models():
            queue_once(reader, REVIEW)
        return steps

    def states(self, epochs: Collection[str]) -> dict[str, BankState]:
        """The banks that are still in these epochs."""
        with self.database.read() as connection:
            wanted = (STATES.where(banks.c.epoch.in_(batch)) for batch in in_batches(epochs))
            return {row.epoch: BankState(*row) for each in wanted for row in connection.execute(each)}

    def renew_epoch(self, bank_id: str) -> None:
        with self.database.write(bank_id) as connection:
            renew_epoch(connection, Reader(connection, bank_id).state.epoch)

    def delete_bank(self, bank_id: str) -> BankState:
        """Delete all of the bank's rows, and return its last state."""
        with self.database.write(bank_id) as connection:
            state = Reader(connection, bank_id).state
            if state is not NO_BANK:
                outcomes.drop_with(connection, state.pk, bank_id, None)
                for table in OF_A_BANK:
                    connection.execute(delete(table).where(table.c.bank == state.pk))
                connection.execute(delete(banks).where(banks.c.pk == state.pk))
                saved_tables.drop(connection, state.epoch)
                jobs.enqueue_scrub(connection, state.epoch)
        return state
