"""Opening the ledger's SQLite file: for writing, or for reading where nothing can be written."""

import os
import sqlite3
import threading
import weakref
from pathlib import Path
from typing import Any

BUSY_SECONDS = 60
# A process's connections share the log's index. On a full disk, a reader that opens while another thread is
# failing to make that index would fail with it.
_opening = threading.RLock()


class TidyConnection(sqlite3.Connection):
    """Closes its cursors on rollback. A half-read one would pin its snapshot for the next user."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: list[weakref.ref[sqlite3.Cursor]] = []

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        cursor = super().cursor(*args, **kwargs)
        self._cursors.append(weakref.ref(cursor))
        return cursor

    def rollback(self) -> None:
        for reference in self._cursors:
            if (cursor := reference()) is not None:
                cursor.close()
        self._cursors.clear()
        super().rollback()

    def close(self) -> None:
        try:
            self.rollback()
        except sqlite3.Error:
            pass  # closed already
        finally:
            super().close()


class LastingConnection(TidyConnection):
    """Closes only on `end`. SQLAlchemy closes a connection on Ctrl-C, which would lose an in-memory store."""

    def close(self) -> None:
        self.rollback()

    def end(self) -> None:
        super().close()


def in_memory() -> LastingConnection:
    return sqlite3.connect(
        ":memory:", isolation_level=None, check_same_thread=False, factory=LastingConnection
    )


def for_writing(file: Path) -> sqlite3.Connection:
    # SQLite would quietly open it for reading, and the connection would stay so after a chmod.
    if not os.access(file, os.W_OK) and file.exists():
        error = sqlite3.OperationalError("the store is read-only")
        error.sqlite_errorname = "SQLITE_READONLY"
        raise error
    return _open(file, "mode=rw", "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;")


def for_reading(file: Path) -> sqlite3.Connection:
    """A connection that never changes the file. An ordinary one may move the log into it on closing."""
    probe = "PRAGMA schema_version"
    try:
        if os.access(file, os.W_OK):
            return _open(file, "mode=ro", probe)
    except sqlite3.OperationalError:
        pass
    # The log's shared index can't be made. With no log, the file alone is the whole ledger.
    return _open(file, "mode=ro&readonly_shm=1" if size_of(files_of(file)[1]) else "immutable=1", probe)


def files_of(file: Path) -> tuple[Path, Path, Path]:
    return file, Path(f"{file}-wal"), Path(f"{file}-shm")


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def _open(file: Path, options: str, first: str) -> sqlite3.Connection:
    # SQLite takes no host in a URI, so that of a network share goes into the path.
    path = file.absolute().as_uri().removeprefix("file://")
    connection = sqlite3.connect(
        f"file://{path if path.startswith('/') else '//' + path}?{options}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=TidyConnection,
    )
    with _opening:
        try:
            connection.executescript(first)
        except BaseException:
            connection.close()
            raise
    return connection
