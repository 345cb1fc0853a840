"""`memory.entities`"""

from hindsight_core.models.records import Entity
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage import catalog
from hindsight_core.text.names import name_key


class Entities(Resource):
    def list(self, bank_id: str, *, limit: int | None = None, offset: int = 0) -> list[Entity]:
        """Most mentioned first."""
        with self._read(bank_id) as reader:
            return catalog.list_entities(reader, page(limit, offset))

    def get(self, bank_id: str, entity: str) -> Entity:
        """By name or by id."""
        with self._read(bank_id) as reader:
            found = catalog.list_entities(reader, page(), [name_key(check_id(entity, "entity"))])
            found = found or [known for known in catalog.list_entities(reader, page()) if known.id == entity]
        return only(found, "entity", entity, bank_id)
