"""All that backup, export and doctor know of SQLite and its files."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hindsight_core.errors import InvalidInputError, StorageError
from hindsight_core.storage.checkpoints import Checkpoints
from hindsight_core.storage.database import Database
from hindsight_core.storage.forks import no_fork
from hindsight_core.storage.sqlite.checkpoints import CHECKPOINTS_FILE
from hindsight_core.storage.sqlite.connections import for_reading
from hindsight_core.storage.sqlite.database import LEDGER_FILE, SqliteDatabase

# The worker that holds a job in the original will never finish it in the copy.
_HAND_BACK = """
UPDATE jobs SET status = 'pending', lease = NULL, attempts = attempts - 1, due_at = created_at
WHERE status = 'running'
"""


def has_store(folder: Path) -> bool:
    return (folder / LEDGER_FILE).exists()


def is_store_file(path: Path, store: Path | None) -> bool:
    real = path.resolve()
    return real.parent == store and real.name.startswith((LEDGER_FILE, CHECKPOINTS_FILE))


def damage(store: Path) -> list[str]:
    """What SQLite's own check of every page finds. It changes no byte."""
    found = []
    for file in (store / LEDGER_FILE, store / CHECKPOINTS_FILE):
        if file.exists():
            try:
                with no_fork(), closing(for_reading(file)) as connection:
                    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                verdict = str(error)
            found += [] if verdict == "ok" else [f"{file}: {verdict}"]
    return found


def back_up(database: Database, checkpoints: Checkpoints, folder: Path) -> None:
    """Copy the store into the folder. The ledger appears last, so a folder that has it is a whole backup."""
    if not isinstance(database, SqliteDatabase):
        raise InvalidInputError(
            f"this store is in {database.where}; back it up with pg_dump, or export banks"
        )
    store = database.file.parent if database.file else None
    made: list[Path] = []
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InvalidInputError(f"{folder} is not empty; back up into a new or empty folder")
        with suppress(PermissionError):
            folder.chmod(0o700)
        if store is None:
            with checkpoints.connect() as connection:
                _copy(connection, folder / CHECKPOINTS_FILE, made)
        elif (store / CHECKPOINTS_FILE).exists():
            # On a connection of its own, as writers take turns at the shared one.
            with no_fork(), closing(for_reading(store / CHECKPOINTS_FILE)) as connection:
                _copy(connection, folder / CHECKPOINTS_FILE, made)
        with database.read() as reading:
            driver: Any = reading.connection.driver_connection
            driver.execute("ROLLBACK")  # the copy takes a snapshot of its own
            _copy(driver, folder / LEDGER_FILE, made, _HAND_BACK)
        sync(folder)
        made.clear()
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InvalidInputError(f"can't back up into {folder}: {error.strerror}; name a new folder") from None
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"can't back up into {folder}: {error}; check the disk's free space") from error
    finally:
        for file in made:
            file.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Flush a file, or a folder's names, to disk. Windows can't do that for a folder, and needn't."""
    if os.name == "posix" or not path.is_dir():
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy(source: sqlite3.Connection, file: Path, made: list[Path], then: str = "") -> None:
    draft = file.with_name(f"{file.name}.part")
    draft.touch(0o600, exist_ok=False)
    made += [draft, file]
    # Unlike a copy of the pages, this carries no remains of erased rows.
    source.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))
    with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        copy.executescript(f"{then}; PRAGMA journal_mode=WAL;")
    sync(draft)
    draft.replace(file)
