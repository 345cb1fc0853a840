"""Connections and transactions on the ledger's SQLite file."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, QueuePool, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from hindsight_core.errors import StorageError
from hindsight_core.storage.forks import close_before_fork, no_fork
from hindsight_core.storage.migrations import FORMAT_VERSION, migrate, stored_version

LEDGER_FILE = "ledger.sqlite3"
_BUSY_SECONDS = 60
_LARGEST_TO_COMPACT_MB = 1000

_CURES = {
    "SQLITE_FULL": "free some disk space and try again",
    "SQLITE_IOERR": "check the disk and its free space, then try again",
    "SQLITE_READONLY": "make the folder and its files writable",
    "SQLITE_CANTOPEN": "check that the folder exists and is writable",
    "SQLITE_BUSY": "another process has held it for a minute; try again when that is done",
    "SQLITE_CORRUPT": "the file is damaged and was left as it is; restore it from a backup",
    "SQLITE_NOTADB": "the file is damaged and was left as it is; restore it from a backup",
}


class Database:
    """`folder=None` keeps the ledger in memory, on one connection that threads take in turn."""

    def __init__(self, folder: Path | None) -> None:
        self.file = folder / LEDGER_FILE if folder else None
        self.where = str(self.file or "the in-memory store")
        # Threads queue here, since SQLite's own waiting is by sleeping and polling.
        self._write_turn = threading.RLock()
        self._read_turn: AbstractContextManager[object] = nullcontext() if folder else self._write_turn
        pool = {"poolclass": QueuePool, "max_overflow": -1} if folder else {"poolclass": StaticPool}
        self._engine = create_engine("sqlite://", creator=self._connect, hide_parameters=True, **pool)
        self._closed = False
        try:
            self._prepare()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise StorageError(f"can't use {folder}: {error.strerror}; give a writable folder") from error
            raise
        if folder:
            close_before_fork(self._drop_connections)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Sees the ledger as it is at its first statement."""
        with self._connection(self._read_turn) as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """On disk when the block ends, or not at all."""
        with self._connection(self._write_turn) as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def compact(self) -> bool:
        """Write the file anew: `secure_delete` misses the copy that a row may leave when it moves.

        Writers wait meanwhile, so a very large file is left to the user. False if a reader is in the way.
        """
        if self.file is None or self.megabytes() > _LARGEST_TO_COMPACT_MB:
            return True
        return self.vacuum()

    def vacuum(self) -> bool:
        # Tried first, so that a reader who stays doesn't cost a rewrite at every attempt.
        if not self.empty_log():
            return False
        with self._connection(self._write_turn) as connection:
            connection.exec_driver_sql("VACUUM")
        return self.empty_log()

    def megabytes(self) -> float:
        try:
            return self.file.stat().st_size / 1e6 if self.file else 0.0
        except OSError:
            return 0.0

    def empty_log(self) -> bool:
        """The write-ahead log keeps old pages. False while a reader still needs them."""
        if self.file is None:
            return True
        with self._connection(self._write_turn) as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout=250")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._closed = True
        with self._write_turn:
            self._drop_connections()

    def _drop_connections(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        if self.file is not None and not self.file.exists():
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder that holds other things is not ours to close; our files in it are private themselves.
            if not any(self.file.parent.iterdir()):
                with suppress(PermissionError):
                    self.file.parent.chmod(0o700)
        with self.read() as connection:
            if stored_version(connection, self.where) == FORMAT_VERSION:
                return
        # Switching to WAL fails at once, with no waiting, if another process is doing the same.
        with FileLock(f"{self.file}.lock", mode=0o600) if self.file else nullcontext():
            if self.file is not None:
                os.chmod(self.file, 0o600)
            with self._connection(self._write_turn) as connection:
                # Several memories with their vectors fit a page of this size, and only one fits the default.
                connection.exec_driver_sql("PRAGMA page_size=8192")
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                migrate(connection, self.where)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.file or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.executescript("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def _connection(self, turn: AbstractContextManager[object]) -> Iterator[Connection]:
        try:
            with no_fork(), turn:
                if self._closed:
                    raise StorageError("this Hindsight is closed; make a new one to go on")
                with self._engine.connect() as connection:
                    yield connection
        except DBAPIError as error:
            code = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            cure = _CURES.get(code, "nothing of this call was stored")
            raise StorageError(f"{self.where}: {error.orig}; {cure}") from error
