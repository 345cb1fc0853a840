"""`memory.entities`"""

from __future__ import annotations

import builtins
from collections import defaultdict

import numpy as np

from hindsight_core.index.table import FORMS
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.records import Entity, Neighbor
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage.tables import entities
from hindsight_core.storage.tables.reader import Reader, lasting
from hindsight_core.text.names import name_key


class Entities(Resource):
    """An `entity` argument is a name, an alias or an id."""

    def list(self, bank_id: str, *, limit: int | None = None, offset: int = 0) -> builtins.list[Entity]:
        """Most mentioned first."""
        wanted = page(limit, offset)
        with self._read(bank_id) as reader:
            return [*self._known(reader).values()][wanted.offset :][: wanted.limit]

    def get(self, bank_id: str, entity: str) -> Entity:
        with self._read(bank_id) as reader:
            return _one(self._known(reader), entity, bank_id)

    def merge(self, bank_id: str, entity: str, into: str) -> Entity:
        """Say that two entities are one. The first name becomes an alias, for later memories too."""

        def plan(reader: Reader) -> ChangeSet:
            known = self._known(reader)
            alias, main = _one(known, entity, bank_id), _one(known, into, bank_id)
            if alias != main:
                entities.merge(reader, alias.name, main.name)
            return ChangeSet(touches=alias != main)

        self._engine.write(check_id(bank_id), plan)
        return self.get(bank_id, into)

    def neighbors(self, bank_id: str, entity: str, *, limit: int | None = None) -> builtins.list[Neighbor]:
        """The entities that are named together with this one, most often first."""
        most = page(limit).limit
        with self._read(bank_id) as reader:
            known, view = self._known(reader), self._view(reader)
        start = _one(known, entity, bank_id)
        bank = self._engine.bank(bank_id)
        shared = defaultdict(builtins.list)
        with bank.search() as search:
            table, code = search.table, search.table.entity_code(name_key(start.name))
            rows = np.array(table.mentions[code])
            rows = rows[view.within_time(table.said[rows], table.expires[rows])]
            rows = rows[table.alive[rows] & (table.form[rows] != FORMS.index("belief"))]
            mentioning = np.concatenate(table.mentions)
            mentioned = np.repeat(np.arange(len(table.mentions)), [*map(len, table.mentions)])
            for at in np.flatnonzero(np.isin(mentioning, rows) & (mentioned != code)):
                shared[table.entities.values[mentioned[at]]].append(table.ids[mentioning[at]])
            main_key = table.aliases
        closest = sorted(shared.keys() & known.keys(), key=lambda key: (-len(shared[key]), key))[:most]
        memories = bank.entries({memory_id for key in closest for memory_id in shared[key]})

        def ends(*names: str) -> set[str]:
            return {main_key.get(key, key) for key in map(name_key, names)}

        def neighbor(key: str) -> Neighbor:
            found = filter(None, map(memories.get, shared[key]))
            stated = (each for entry in found if entry.status == "current" for each in entry.relations)
            pair = {key, name_key(start.name)}
            relations = [each for each in dict.fromkeys(stated) if ends(each[0], each[2]) == pair]
            return Neighbor(**dict(known[key]), memory_ids=shared[key], relations=relations)

        return [neighbor(key) for key in closest]

    def _known(self, reader: Reader) -> dict[str, Entity]:
        return entities.entities_of(reader, lasting(self._view(reader)))


def _one(known: dict[str, Entity], entity: str, bank_id: str) -> Entity:
    return only(entities.find(known, check_id(entity, "entity")), "entity", entity, bank_id)
