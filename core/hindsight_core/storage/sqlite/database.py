"""Connections and transactions on the ledger's SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, NullPool, QueuePool, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from hindsight_core.errors import StorageError
from hindsight_core.storage.database import CLOSED, Database, UnavailableError, always_rolling_back
from hindsight_core.storage.forks import close_before_fork, no_fork
from hindsight_core.storage.sqlite import connections
from hindsight_core.storage.sqlite.connections import BUSY_SECONDS, files_of, size_of
from hindsight_core.storage.tables.migrations import FORMAT_VERSION, NEW_TABLES, migrate, stored_version

LEDGER_FILE = "ledger.sqlite3"
_LARGEST_TO_COMPACT_MB = 1000
# Checking reads every page, so damage in a larger file is found only when it is reached.
_LARGEST_TO_CHECK_MB = 64
_DAMAGED = "the file is damaged and was left as it is; restore it from a backup"
_UNWRITABLE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")

_CURES = {
    "SQLITE_FULL": "free some disk space and try again",
    "SQLITE_IOERR": "check the disk and its free space, then try again",
    "SQLITE_READONLY": "make the folder and its files writable, and check the free disk space",
    "SQLITE_CANTOPEN": "check that the folder exists, is writable and has free space",
    "SQLITE_BUSY": "another process has held it for a minute; try again when that is done",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
}


class SqliteDatabase(Database):
    """`folder=None` keeps the ledger in memory, on one connection that threads take in turn."""

    def __init__(self, folder: Path | None) -> None:
        self.file = folder / LEDGER_FILE if folder else None
        self.is_lasting = folder is not None
        self.where = str(self.file or "the in-memory store")
        # Threads queue here, since SQLite's own waiting is by sleeping and polling.
        self._write_turn = threading.RLock()
        self._read_turn: AbstractContextManager[object] = nullcontext() if folder else self._write_turn
        self._memory = None
        if self.file is None:
            self._memory = memory = connections.in_memory()
            self._engine = self._reading = _engine(lambda: memory, poolclass=StaticPool)
        else:
            writing = partial(connections.for_writing, self.file)
            self._engine = _engine(writing, poolclass=QueuePool, max_overflow=-1)
            self._reading = _engine(partial(self._open_for_reading, self.file), poolclass=NullPool)
        self._closed = False
        self._damage: str | None = None
        self._is_unmigrated = False
        try:
            self._prepare()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                cure = "give a writable folder with free space"
                raise StorageError(f"can't use {folder}: {error.strerror}; {cure}") from error
            raise
        if folder:
            close_before_fork(self._drop_connections)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connection(self._read_turn, self._for_reading) as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self, bank_id: str | None = None) -> Iterator[Connection]:
        with self._connection(self._write_turn, self._begun) as connection:
            yield connection
            connection.commit()

    def write_alone(self) -> AbstractContextManager[Connection]:
        return self.write()

    def lock(self, connection: Connection, name: str) -> None:
        """SQLite has one writer at a time anyway."""

    def compact(self) -> bool:
        """Write the file anew: `secure_delete` misses the copy that a row may leave when it moves.

        Writers wait meanwhile, so a very large file is left to the user. False if a reader is in the way.
        """
        if self.file is None or self.megabytes() > _LARGEST_TO_COMPACT_MB:
            return True
        return self.vacuum()

    def vacuum(self) -> bool:
        """Write the file anew, whatever its size. False if a reader is in the way."""
        # Try this first, so that a long-running reader doesn't cause a rewrite at every attempt.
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
        """Empty the write-ahead log, which keeps old pages. False while a reader still needs them."""
        if self.file is None:
            return True
        with self._connection(self._write_turn) as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout=250")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._closed = True
        with no_fork(), self._write_turn:
            self._drop_connections()
            if self._memory is not None:
                self._memory.end()
                self._memory = None

    def _drop_connections(self) -> None:
        # The engine's own `dispose` would orphan the connections that are in use, and leave them open.
        self._engine.pool.dispose()

    def _prepare(self) -> None:
        if self.file is not None:
            if not self.file.exists():
                self._create(self.file)
            if self._examine() == FORMAT_VERSION:
                return
        try:
            with self.write() as connection:
                migrate(connection, self.where)
        except UnavailableError as error:
            self._is_unmigrated = True
            self._damage = f"{error}. Then open the store again, to bring it up to format {FORMAT_VERSION}"

    def _open_for_reading(self, file: Path) -> sqlite3.Connection:
        """A store that couldn't be migrated gets empty stand-ins for the tables that it lacks."""
        connection = connections.for_reading(file)
        for table in NEW_TABLES if self._is_unmigrated else ():
            columns = ", ".join(f'NULL AS "{name}"' for name in table.c.keys())  # noqa: SIM118
            connection.executescript(
                f"PRAGMA temp_store=MEMORY; CREATE TEMP VIEW {table.name} AS SELECT {columns} WHERE 0"
            )
        return connection

    def _create(self, file: Path) -> None:
        """The ledger appears whole or not at all, so an empty one is always a damaged one."""
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Make the folder private only if it is empty. Our own files in it are private either way.
        if not any(file.parent.iterdir()):
            with suppress(PermissionError):
                file.parent.chmod(0o700)
        with no_fork(), FileLock(f"{file}.lock", mode=0o600):
            if file.exists():
                return
            if size_of(log := files_of(file)[1]):
                raise StorageError(f"{file} is missing; restore it from a backup, or remove {log.name} too")
            draft = file.with_name(f"{file.name}.new")
            for stale in (*files_of(draft), Path(f"{draft}-journal")):
                stale.unlink(missing_ok=True)
            draft.touch(0o600)
            drafting = _engine(partial(connections.for_writing, draft), poolclass=NullPool)
            with self._connection(self._write_turn, drafting.connect) as connection:
                # Several memories with their vectors fit a page of this size, and only one fits the default.
                connection.exec_driver_sql("PRAGMA page_size=8192")
                connection.exec_driver_sql("BEGIN")
                migrate(connection, self.where)
                connection.commit()
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()
            # SQLite syncs the folder, and so this name, when it makes the log for the first write.
            draft.replace(file)

    def _examine(self) -> int:
        """The format version, read without changing a byte."""
        self._require_file()
        with self._connection(self._read_turn, self._reading.connect) as connection:
            connection.exec_driver_sql("BEGIN")
            try:
                version = stored_version(connection, self.where)
                small = self.megabytes() <= _LARGEST_TO_CHECK_MB
                verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if small else "ok"
            except UnicodeDecodeError:
                version, verdict = 0, "unreadable"
        if not version or verdict != "ok":
            raise StorageError(f"{self.where}: {_DAMAGED}")
        return version

    def _require_file(self) -> None:
        # SQLite would take an emptied file for a new one, and go on writing to a deleted one.
        if self.file is not None and not size_of(self.file):
            raise StorageError(f"{self.where} is empty or gone: {_DAMAGED}")

    def _for_writing(self) -> Connection:
        if self._damage is not None:
            raise StorageError(self._damage)
        self._require_file()
        return self._engine.connect()

    def _begun(self, tries: int = 8) -> Connection:
        """Begin a write. Retried, since SQLite stays read-only while any thread reads it in that mode."""
        connection = self._for_writing()
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        except BaseException as error:
            connection.close()
            if tries == 1 or not isinstance(error, DBAPIError) or _code(error) != "SQLITE_READONLY":
                raise
            time.sleep(0.02)
            self._drop_connections()
            return self._begun(tries - 1)
        return connection

    def _for_reading(self) -> Connection:
        self._require_file()
        try:
            return (self._reading if self._is_unmigrated else self._engine).connect()
        except DBAPIError as error:
            if _code(error) not in _UNWRITABLE:
                raise
        return self._reading.connect()

    @contextmanager
    def _connection(
        self, turn: AbstractContextManager[object], connect: Callable[[], Connection] | None = None
    ) -> Iterator[Connection]:
        with no_fork(), turn:
            if self._closed:
                raise StorageError(CLOSED)
            try:
                try:
                    opened = (connect or self._for_writing)()
                except OSError as error:
                    cure = "check the folder's permissions"
                    raise StorageError(f"{self.where}: {error.strerror}; {cure}") from error
                with opened as connection:
                    yield connection
            except AssertionError as error:
                # Ctrl-C in the middle of SQLAlchemy's commit trips one of its assertions.
                if isinstance(error.__context__, KeyboardInterrupt):
                    raise error.__context__ from None
                raise
            except DBAPIError as error:
                cure = _CURES.get(_code(error), "nothing of this call was stored")
                message = f"{self.where}: {error.orig}; {cure}"
                if cure == _DAMAGED:
                    self._damage = message
                elif _code(error) == "SQLITE_READONLY":
                    self._drop_connections()  # they would stay read-only once the files no longer are
                passing = _code(error) in (*_UNWRITABLE, "SQLITE_BUSY")
                raise (UnavailableError if passing else StorageError)(message) from error
            finally:
                if self._closed and self.file is not None:
                    self._drop_connections()  # this one was in use when the others were closed


def _engine(connect: Callable[[], sqlite3.Connection], **pool: object) -> Engine:
    return always_rolling_back(create_engine("sqlite://", creator=connect, hide_parameters=True, **pool))


def _code(error: DBAPIError) -> str:
    return "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
