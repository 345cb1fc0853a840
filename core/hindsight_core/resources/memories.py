"""`memory.memories`"""

from collections.abc import Iterable

from hindsight_core.models.records import Memory
from hindsight_core.models.requests import Listing
from hindsight_core.models.values import MemoryType, Status, check_id
from hindsight_core.resources.base import Resource, only
from hindsight_core.storage import catalog


class Memories(Resource):
    def list(
        self,
        bank_id: str,
        *,
        types: Iterable[MemoryType] | None = None,
        status: Status | None = None,
        document_id: str | None = None,
        session_id: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Memory]:
        """In order of arrival; of every type and status unless told otherwise."""
        listing = Listing.of({key: value for key, value in locals().items() if key in Listing.model_fields})
        with self._read(bank_id) as reader:
            return [Memory(**entry.public_fields(bank_id)) for entry in catalog.list_entries(reader, listing)]

    def get(self, bank_id: str, memory_id: str) -> Memory:
        with self._read(bank_id) as reader:
            found = [*reader.entries([check_id(memory_id, "memory_id")]).values()]
        return Memory(**only(found, "memory", memory_id, bank_id).public_fields(bank_id))
