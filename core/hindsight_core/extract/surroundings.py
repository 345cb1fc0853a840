"""Looks up, in a bank's index and ledger, what surrounds the passages and facts of a job."""

import json
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.index.table import FORMS, STATUSES, TYPES
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.visibility import View

# More than a prompt takes, since some will be of another scope or subject.
_LOOK_BACK = 8
_NEAREST = 24


class BankSurroundings:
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
            # An event or a plan makes no belief, and can be taken back all the same.
            is_told = (table.form == FORMS.index("fact")) & (table.type == TYPES.index("world"))
            mask &= is_told | (table.form == FORMS.index("belief"))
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
