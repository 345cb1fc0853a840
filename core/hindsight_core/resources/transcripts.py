"""`memory.transcripts`"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.times import to_micros
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, page
from hindsight_core.storage.tables import transcripts
from hindsight_core.storage.tables.commit import ensure_bank
from hindsight_core.storage.tables.reader import Reader


class Transcripts(Resource):
    """A framework's own record of a chat. It is kept as given, and not searched.

    `forget` reaches it by `session_id` or `entity`, and so does `banks.redact`.
    """

    def append(self, bank_id: str, session_id: str, messages: Iterable[Mapping[str, Any]]) -> None:
        """Add messages, each any dict that JSON can carry: all of them or, on an error, none."""
        check_id(session_id, "session_id")
        try:
            encoded = [json.dumps(dict(message), ensure_ascii=False) for message in messages]
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"messages must be dicts that JSON can carry: {error}") from None
        limit("DOCUMENT_BYTES").check(max(map(len, encoded), default=0), "messages: the size of one")

        def plan(reader: Reader) -> ChangeSet:
            if encoded:
                ensure_bank(reader, to_micros(self._engine.now()))
                transcripts.append(reader, session_id, encoded)
            return ChangeSet()

        self._engine.ledger.write(check_id(bank_id), plan)

    def get(self, bank_id: str, session_id: str, *, last: int | None = None) -> list[dict[str, Any]]:
        """Oldest first; empty for an unknown conversation."""
        with self._read(bank_id) as reader:
            return transcripts.read(reader, check_id(session_id, "session_id"), page(last).limit)

    def delete(self, bank_id: str, session_id: str) -> bool:
        """Erase the transcript. The memories made from it stay."""
        check_id(session_id, "session_id")
        erased = self._engine.ledger.write(
            check_id(bank_id), lambda reader: ChangeSet(scrubs=transcripts.remove(reader, session_id))
        )
        return erased.scrubs
