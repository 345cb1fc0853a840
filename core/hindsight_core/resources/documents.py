"""`memory.documents`"""

from hindsight_core.forget.run import delete_document
from hindsight_core.models.records import Document
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage.tables import catalog


class Documents(Resource):
    """The original texts, after redaction."""

    def list(self, bank_id: str, *, limit: int | None = None, offset: int = 0) -> list[Document]:
        with self._read(bank_id) as reader:
            return catalog.list_documents(reader, self._view(reader), page(limit, offset))

    def get(self, bank_id: str, document_id: str) -> Document:
        with self._read(bank_id) as reader:
            wanted = check_id(document_id, "document_id")
            found = catalog.list_documents(reader, self._view(reader), page(), wanted)
        return only(found, "document", document_id, bank_id)

    def delete(self, bank_id: str, document_id: str) -> bool:
        """Erase the document and everything derived from it. False if there was none."""
        self._runtime.deferred.wait(check_id(bank_id))
        return delete_document(self._engine, bank_id, check_id(document_id, "document_id"))
