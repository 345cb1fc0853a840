"""`memory.operations`"""

from hindsight_core.models.records import Operation
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage.tables import catalog


class Operations(Resource):
    """The background work that writes set off."""

    def list(self, bank_id: str, *, limit: int | None = None, offset: int = 0) -> list[Operation]:
        """Newest first. Finished operations are kept for a week."""
        with self._read(bank_id) as reader:
            return catalog.list_operations(reader, page(limit, offset))

    def get(self, bank_id: str, operation_id: str) -> Operation:
        with self._read(bank_id) as reader:
            found = catalog.list_operations(reader, page(), check_id(operation_id, "operation_id"))
        return only(found, "operation", operation_id, bank_id)

    def retry(self, bank_id: str, operation_id: str) -> Operation:
        """Give what failed or was cancelled a fresh set of attempts, and end any back-off."""
        self._engine.end_pauses()
        self._engine.queue.retry(bank_id, self.get(bank_id, operation_id).id)
        return self.get(bank_id, operation_id)

    def cancel(self, bank_id: str, operation_id: str) -> Operation:
        """Stop what has not been committed yet. The retained text stays."""
        self._engine.queue.cancel(bank_id, self.get(bank_id, operation_id).id)
        return self.get(bank_id, operation_id)
