"""The extract job: runs the pipeline on a claim's passages and commits after each prompt."""

from functools import partial

from hindsight_core.engine import Engine
from hindsight_core.errors import TryLaterError
from hindsight_core.extract.narrowing import Narrowing
from hindsight_core.extract.outcome import Outcome
from hindsight_core.extract.pipeline import Extractor
from hindsight_core.extract.surroundings import BankSurroundings
from hindsight_core.models.changes import ChangeSet
from hindsight_core.storage.tables.jobs import JobClaim, count, require_lease, set_aside
from hindsight_core.storage.tables.reader import Reader


class ExtractJobs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # By job. Under a tight rate limit, a job that began its splitting anew each time would never end.
        self._interrupted: dict[int, Narrowing] = {}

    def run(self, claim: JobClaim) -> None:
        """Extract facts from the claim's passages. The last commit also completes the job."""
        narrowing = self._interrupted.pop(claim.pks[0], None) or Narrowing()
        try:
            self._extract(claim, narrowing)
        except TryLaterError:
            if narrowing != Narrowing():
                self._interrupted[claim.pks[0]] = narrowing
            raise

    def _extract(self, claim: JobClaim, narrowing: Narrowing) -> None:
        engine, bank_id = self._engine, claim.bank_id
        bank = BankSurroundings(engine, bank_id)
        extractor = Extractor(bank, engine.asker(bank_id, claim), engine.embedder, narrowing)
        for outcome, is_last in extractor.outcomes(claim.ids):
            if is_last:
                engine.write(bank_id, partial(self._plan, claim, outcome), claim)
                return
            engine.write(bank_id, partial(self._plan_midway, claim, outcome))
        engine.queue.finish(claim)

    def _plan(self, claim: JobClaim, outcome: Outcome, reader: Reader) -> ChangeSet:
        if outcome.blocked:
            # It stays unread, so that `banks.extract` can offer it to another model.
            set_aside(reader.connection, claim, outcome.prompt.passages[0].id, "blocked_passages")
            return ChangeSet()
        return outcome.plan(reader, reader.view(self._engine.now()), claim.operation_id)

    def _plan_midway(self, claim: JobClaim, outcome: Outcome, reader: Reader) -> ChangeSet:
        """Stops if the job was cancelled, and records the counts. The ledger does both for the last one."""
        require_lease(reader.connection, claim)
        changes = self._plan(claim, outcome, reader)
        count(reader.connection, claim, changes.notes)
        return changes
