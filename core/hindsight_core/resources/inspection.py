"""What the inspector needs of a client besides its public verbs. Nothing here writes."""

from collections.abc import Collection

from hindsight_core.chat import block
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import BlockRequest
from hindsight_core.models.results import ResultTrace
from hindsight_core.resources.base import Resource
from hindsight_core.storage.tables import catalog

_TRACED = {"trace": True, "limit": 100, "max_tokens": 2**40}


class InspectionPort(Resource):
    """Reads of whole banks, whatever the scope and status of their memories."""

    def lessons(self, bank_id: str) -> list[Memory]:
        """Newest first, retired ones too."""
        with self._read(bank_id) as reader:
            lasting = filter(self._view(reader).lasts, reader.everything(form="lesson"))
            return [lesson.as_memory(bank_id) for lesson in lasting][::-1]

    def earlier_wordings(self, bank_id: str, ids: Collection[str]) -> dict[str, list[str]]:
        """By id, what each memory said before it was corrected."""
        with self._read(bank_id) as reader:
            return {
                key: [text for _, text in entry.corrections] for key, entry in reader.entries(ids).items()
            }

    def traces(self, bank_id: str, request: BlockRequest) -> dict[str, ResultTrace]:
        """By id, how recall ranks the best memories for the message. No trigger fires."""
        trace = block.search(self._engine, bank_id, request.query, request, **_TRACED).trace
        return {result.id: result for result in trace.results} if trace else {}

    def can_run(self, bank_id: str, operation_id: str) -> bool:
        """False if some of what the operation has left needs an LLM, and this client has none."""
        with self._read(bank_id) as reader:
            return all(map(self._runtime.worker.can_run, catalog.unfinished_kinds(reader, operation_id)))
