"""`memory.threads`"""

from contextlib import AbstractContextManager
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.forget.run import delete_threads
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, page


class Threads(Resource):
    """A framework's checkpoints, by thread. They are not searched, redacted or reached by `forget`."""

    def list(self, bank_id: str, *, limit: int | None = None, offset: int = 0) -> list[str]:
        """The ids of the threads that deleting this bank would delete, sorted."""
        window = page(limit, offset)
        return self._engine.checkpoints.threads_of(check_id(bank_id))[window.offset :][: window.limit]

    def claim(self, bank_id: str, thread_id: str) -> None:
        """Have the thread deleted with this bank, as well as with any that claimed it before."""
        self._engine.checkpoints.claim(check_id(bank_id), _checked(thread_id))

    def delete(self, thread_id: str) -> bool:
        """Erase the thread. The memories made from it stay. False if there was none."""
        return delete_threads(self._engine, thread_id=_checked(thread_id))

    def connect(self) -> AbstractContextManager[Any]:
        """For a checkpointer: a sqlite3 or psycopg connection of its own, until the block ends and commits.

        A `claim` within the block is part of its transaction. A thread is deleted from every table that
        has a `thread_id` column.
        """
        return self._engine.checkpoints.connect()


def _checked(thread_id: object) -> str:
    # Looser than our own ids, since it is the framework that chooses them.
    if not isinstance(thread_id, str) or thread_id.encode("utf-8", "replace").decode() != thread_id:
        raise InvalidInputError(f"thread_id must be a string that UTF-8 can carry, not {thread_id!r:.60}")
    return thread_id
