"""The extract job: runs the pipeline on a claim's passages and commits after each prompt."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.extract.outcome import Outcome
from hindsight_core.extract.pipeline import Extractor
from hindsight_core.index.table import FORMS, STATUSES, TYPES
from hindsight_core.models.changes import ChangeSet, NewJob
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.visibility import View
from hindsight_core.storage.tables.jobs import JobClaim, count, require_lease
from hindsight_core.storage.tables.reader import Reader

# More than a prompt takes, since some will be of another scope or subject.
_LOOK_BACK = 8
_NEAREST = 16


def run(engine: Engine, claim: JobClaim) -> None:
    """Extract facts from the claim's passages. The last commit also completes the job."""

    def plan(outcome: Outcome, reader: Reader) -> ChangeSet:
        return outcome.plan(reader, reader.view(engine.now()), NewJob(claim.kind, claim.operation_id))

    def plan_midway(outcome: Outcome, reader: Reader) -> ChangeSet:
        """Stops if the job was cancelled, and records the counts. The ledger does both for the last one."""
        require_lease(reader.connection, claim)
        changes = plan(outcome, reader)
        count(reader.connection, claim, changes.notes)
        return changes

    bank = _Surroundings(engine, claim.bank_id)
    extractor = Extractor(bank, engine.asker(claim.bank_id, claim), engine.embedder)
    for outcome, is_last in extractor.outcomes(claim.ids):
        if is_last:
            engine.write(claim.bank_id, partial(plan, outcome), claim)
            return
        engine.write(claim.bank_id, partial(plan_midway, outcome))
    engine.queue.finish(claim)


class _Surroundings:
    """The `Surroundings` of one bank. Ids are found in the index, and entries are read from the ledger."""

    def __init__(self, engine: Engine, bank_id: str) -> None:
        self._engine = engine
        self._bank = engine.bank(bank_id)

    @property
    def settings(self) -> BankSettings:
        return self._engine.settings(self._bank.id)

    def view(self) -> View:
        return View(self._engine.now(), self.settings.retention_micros)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        return self._bank.entries(ids)

    def before(self, passages: Sequence[Entry]) -> dict[str, list[Entry]]:
        found: dict[str, list[str]] = {passage.id: [] for passage in passages}
        with self._bank.search() as search:
            table = search.table
            for passage_id, earlier in found.items():
                row = table.row_of.get(passage_id, 0)
                while len(earlier) < _LOOK_BACK and (row := int(table.previous[row])):
                    earlier.append(table.ids[row])
        return self._loaded(found)

    def near_beliefs(self, facts: Sequence[Entry]) -> dict[str, list[Entry]]:
        with self._bank.search() as search:
            table = search.table
            scopes = ((frozenset(json.loads(tags)), owner) for tags, _, owner in table.scopes.values)
            in_scope = np.array([scope == facts[0].scope for scope in scopes])
            mask = table.alive & in_scope[table.scope] & self.view().within_time(table.said, table.expires)
            mask &= (table.form == FORMS.index("belief")) & (table.type == TYPES.index("observation"))
            mask &= table.status == STATUSES.index("current")
            found = {
                fact.id: [table.ids[row] for row in search.nearest(fact.vector, _NEAREST, mask).found]
                for fact in (facts if mask.any() else ())
                if fact.vector is not None
            }
        return self._loaded(found)

    def _loaded(self, found: Mapping[str, list[str]]) -> dict[str, list[Entry]]:
        stored = self.entries({memory_id for ids in found.values() for memory_id in ids})
        return {key: [*filter(None, map(stored.get, ids))] for key, ids in found.items()}
