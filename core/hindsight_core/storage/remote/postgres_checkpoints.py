"""A framework's checkpoints in PostgreSQL, in the ledger's own schema."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, column, delete, select, table, text
from sqlalchemy.dialects.postgresql import insert

from hindsight_core.storage.database import Database
from hindsight_core.storage.tables.codec import digest, in_batches
from hindsight_core.storage.tables.schema import thread_claims as claims

_THREAD_TABLES = text("""
SELECT table_name FROM information_schema.columns
WHERE table_schema = current_schema() AND column_name = 'thread_id' AND table_name <> 'thread_claims'
ORDER BY table_name
""")


class PostgresCheckpoints:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._here = threading.local()

    @contextmanager
    def connect(self) -> Iterator[Any]:
        with self._transaction() as connection:
            yield connection.connection.driver_connection

    def claim(self, bank_id: str, thread_id: str) -> None:
        claim = insert(claims).values(thread_id=thread_id, owner=digest(bank_id))
        # The update changes nothing, but locks the row: a deletion waits for the write that this is part of.
        locking = claim.on_conflict_do_update(
            index_elements=claims.primary_key, set_={"owner": claims.c.owner}
        )
        with self._transaction() as connection:
            connection.execute(locking)

    def threads_of(self, bank_id: str) -> list[str]:
        its = select(claims.c.thread_id).where(claims.c.owner == digest(bank_id))
        with self._transaction() as connection:
            return list(connection.scalars(its.order_by(claims.c.thread_id)))

    def delete(self, *, bank_id: str | None = None, thread_id: str | None = None) -> bool:
        deleted = 0
        with self._transaction() as connection:
            theirs = [table(name, column("thread_id")) for name in connection.scalars(_THREAD_TABLES)]
            for threads in in_batches([thread_id] if bank_id is None else self.threads_of(bank_id)):
                for each in (claims, *theirs):
                    deleted += connection.execute(delete(each).where(each.c.thread_id.in_(threads))).rowcount
        return deleted > 0

    def last_unscrubbed(self) -> int | None:
        return None

    def scrub(self) -> bool:
        return True

    def close(self) -> None:
        """The connections are the ledger's."""

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        if (outer := getattr(self._here, "connection", None)) is not None:
            yield outer
            return
        with self._database.write() as connection:
            self._here.connection = connection
            try:
                yield connection
            finally:
                self._here.connection = None
