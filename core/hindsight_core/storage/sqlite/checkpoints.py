"""A framework's checkpoints in a SQLite file of their own."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from hindsight_core.errors import StorageError
from hindsight_core.storage.database import CLOSED
from hindsight_core.storage.forks import close_before_fork, no_fork
from hindsight_core.storage.sqlite.connections import BUSY_SECONDS
from hindsight_core.storage.tables.codec import digest

CHECKPOINTS_FILE = "checkpoints.sqlite3"

# A bank is known by its digest, since SQLite's text can't hold every id.
_PREPARE = """
PRAGMA synchronous=FULL;
PRAGMA secure_delete=ON;
PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS hindsight_threads (
    thread_id TEXT NOT NULL, bank TEXT NOT NULL, PRIMARY KEY (thread_id, bank)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS hindsight_threads_of_bank ON hindsight_threads (bank);
CREATE TABLE IF NOT EXISTS hindsight_unscrubbed (pk INTEGER PRIMARY KEY AUTOINCREMENT);
"""
_THREAD_TABLES = """
SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND c.name = 'thread_id'
"""


class SqliteCheckpoints:
    """One connection, opened at first use, that threads take in turn. `folder=None` keeps it in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / CHECKPOINTS_FILE if folder else None
        self._turn = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._depth = 0
        self._closed = False
        if folder:
            close_before_fork(self._disconnect)

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        with no_fork(), self._turn:
            if self._closed:
                raise StorageError(CLOSED)
            self._depth += 1
            try:
                connection = self._connection = self._connection or self._open()
                with connection if self._depth == 1 else nullcontext():
                    yield connection
            except sqlite3.Error as error:
                raise StorageError(
                    f"{self._file or 'the in-memory checkpoints'}: {error}; check that the disk has room and "
                    "the file is writable, or restore it from a backup if it is damaged"
                ) from error
            finally:
                self._depth -= 1

    def claim(self, bank_id: str, thread_id: str) -> None:
        with self.connect() as connection:
            row = (thread_id, digest(bank_id))
            connection.execute("INSERT OR IGNORE INTO hindsight_threads VALUES (?, ?)", row)

    def threads_of(self, bank_id: str) -> list[str]:
        if not self.exists():
            return []
        with self.connect() as connection:
            query = "SELECT thread_id FROM hindsight_threads WHERE bank = ? ORDER BY thread_id"
            return [thread_id for (thread_id,) in connection.execute(query, (digest(bank_id),))]

    def exists(self) -> bool:
        return self._connection is not None or (self._file is not None and self._file.exists())

    def has_any(self) -> bool:
        """Whether a framework has made its tables."""
        with self.connect() as connection:
            return len(connection.execute(_THREAD_TABLES).fetchall()) > 1

    def claims(self) -> list[tuple[str, str]]:
        """Each thread with the digest of a bank's id."""
        with self.connect() as connection:
            return connection.execute("SELECT thread_id, bank FROM hindsight_threads").fetchall()

    def delete(self, *, bank_id: str | None = None, thread_id: str | None = None) -> bool:
        if not self.exists():
            return False
        with self.connect() as connection:
            if not connection.in_transaction:
                connection.execute("BEGIN IMMEDIATE")
            threads: Sequence[str | None] = [thread_id] if bank_id is None else self.threads_of(bank_id)
            before = connection.total_changes
            for (table,) in connection.execute(_THREAD_TABLES).fetchall():
                quoted = table.replace('"', '""')
                connection.executemany(f'DELETE FROM "{quoted}" WHERE thread_id = ?', zip(threads))
            if deleted := connection.total_changes > before:
                connection.execute("INSERT INTO hindsight_unscrubbed DEFAULT VALUES")
            return deleted

    def last_unscrubbed(self) -> int | None:
        if self._file is None or not self.exists():
            return None
        with self.connect() as connection:
            last: int | None = connection.execute("SELECT max(pk) FROM hindsight_unscrubbed").fetchone()[0]
            return last

    def scrub(self) -> bool:
        if (last := self.last_unscrubbed()) is None:
            return True
        with self.connect() as connection:
            # Try this first, so that a long-running reader doesn't cause a rewrite at every attempt.
            if not _empty_log(connection):
                return False
            # secure_delete misses the copies that a row leaves behind when it is moved between pages.
            connection.execute("VACUUM")
            if emptied := _empty_log(connection):
                connection.execute("DELETE FROM hindsight_unscrubbed WHERE pk <= ?", (last,))
            return emptied

    def close(self) -> None:
        with no_fork(), self._turn:
            self._closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _open(self) -> sqlite3.Connection:
        try:
            # Switching to WAL fails at once, with no waiting, if another process is doing the same.
            with FileLock(f"{self._file}.lock", mode=0o600) if self._file else nullcontext():
                # Only if absent: closing any descriptor of a file drops this process's locks on it.
                if self._file is not None and not self._file.exists():
                    os.close(os.open(self._file, os.O_CREAT | os.O_WRONLY, 0o600))
                connection = sqlite3.connect(
                    self._file or ":memory:",
                    timeout=BUSY_SECONDS,
                    isolation_level="IMMEDIATE",
                    check_same_thread=False,
                )
                try:
                    connection.executescript(_PREPARE)
                except BaseException:
                    connection.close()
                    raise
                return connection
        except OSError as error:
            raise StorageError(f"can't use {self._file}: {error.strerror}; give a writable folder") from error


def _empty_log(connection: sqlite3.Connection) -> bool:
    connection.execute("PRAGMA busy_timeout=250")
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
