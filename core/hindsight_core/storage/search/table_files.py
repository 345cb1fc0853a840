"""A large bank's table, saved in a file so that a new process needn't build it again.

The file holds words, so it is deleted with every erasure. Its checksum is in the ledger, so a file that is
damaged, half written, erased or from another copy of the store is never loaded.
"""

import logging
import os
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from filelock import FileLock

from hindsight_core.errors import StorageError
from hindsight_core.index.table import BankTable
from hindsight_core.index.vectors import Vectors
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.headroom import need_disk
from hindsight_core.storage.tables import saved_tables
from hindsight_core.storage.tables.reader import BankState, Reader

log = logging.getLogger("hindsight_memory")

# The code that decides what a table holds. After a change to any of it, the table is built anew.
_SOURCES = ("index/*.py", "models/*.py", "heads/*.py", "text/names.py", "storage/search/open_bank.py")
# All that a file may name, so that loading one runs no other code.
_PARTS = {
    "array": ("array", "_array_reconstructor"),
    "builtins": ("dict",),
    "collections": ("defaultdict",),
    "numpy": ("dtype",),
    "numpy.core.numeric": ("_frombuffer",),
    "numpy._core.numeric": ("_frombuffer",),
    "hindsight_core.index.edges": ("Edge", "Edges"),
    "hindsight_core.index.keywords": ("Postings",),
    "hindsight_core.index.kin": ("Kin",),
    "hindsight_core.index.sentences": ("Sentences",),
    "hindsight_core.index.table": ("BankTable", "Codes"),
    "hindsight_core.index.vectors": ("Vectors",),
    "hindsight_core.models.revisions": ("Revises",),
}


class Loaded(NamedTuple):
    table: BankTable
    # The commit at which it was built from the ledger, and the last that it holds.
    built_at: int
    seq: int


class TableFiles:
    def __init__(self, ledger: Ledger, store: Path) -> None:
        self._ledger = ledger
        self._root = store / "tables"

    def load(self, reader: Reader) -> Loaded | None:
        """None unless the bank has a sound file."""
        if not (checksum := saved_tables.read(reader.connection, reader.state.epoch).checksum):
            return None
        try:
            with (self._root / reader.state.epoch).open("rb") as file:
                return _load(file) if _checksum(file) == checksum else None
        except (OSError, ValueError, TypeError, ImportError, pickle.UnpicklingError) as error:
            log.debug("A saved table can't be loaded, and is built anew: %r", error)
            return None

    @contextmanager
    def saving(self, state: BankState, built_at: int) -> Iterator[BinaryIO]:
        """A file to `dump` into, which counts once the block ends. Raises StorageError or OSError."""
        self._root.mkdir(mode=0o700, exist_ok=True)
        target, draft = self._paths(state.epoch)
        # An erasure is either seen by the check, or deletes the file once this lock is free.
        with self._locked():
            with self._ledger.read(state.id) as reader:
                _require_no_erasure(reader, state, built_at)
            need_disk(self._root)
            try:
                with open(draft, "w+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    yield file
                    checksum = _checksum(file)
                with self._ledger.edit(state.id) as reader:
                    saved = _require_no_erasure(reader, state, built_at)
                    draft.replace(target)
                    saved_tables.write(reader.connection, state.epoch, saved._replace(checksum=checksum))
            finally:
                draft.unlink(missing_ok=True)

    def discard(self, epoch: str) -> None:
        """Raises StorageError while a table is being saved, or if the file can't be deleted."""
        if not self._root.exists():
            return
        try:
            with self._locked():
                for path in self._paths(epoch):
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"a bank's saved table can't be deleted yet: {error}") from error

    def _paths(self, epoch: str) -> tuple[Path, Path]:
        return self._root / epoch, self._root / f"{epoch}.new"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Beside the folder, so that deleting the folder never lets two in.
        with FileLock(self._root.with_suffix(".lock"), timeout=0, mode=0o600):
            yield


def dump(loaded: Loaded, file: BinaryIO) -> None:
    """Write the table, then its vectors, which it reads from this file from now on."""
    _Pickler(file, protocol=5).dump(tuple(loaded))
    for vectors in loaded.table.all_vectors:
        vectors.save_to(file)


def _load(file: BinaryIO) -> Loaded:
    loaded = Loaded(*_Unpickler(file).load())
    for vectors in loaded.table.all_vectors:
        vectors.load_from(file)
    return loaded


def _require_no_erasure(reader: Reader, state: BankState, built_at: int) -> saved_tables.Saved:
    saved = saved_tables.read(reader.connection, state.epoch)
    if reader.state.epoch != state.epoch or saved.erased_at > built_at:
        raise StorageError("something was erased after the table was built")
    return saved


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Vectors come back empty, since their rows follow the pickle."""
        return (Vectors, (value.kind.str,)) if isinstance(value, Vectors) else NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _PARTS.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a table")
        return super().find_class(module, name)


def _checksum(file: BinaryIO) -> str:
    """Of the whole file, and of the code that reads it. Leaves the file at its start."""
    checksum = _checksum_of_sources()
    file.seek(0)
    while block := file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    file.seek(0)
    return f"{checksum:08x}"


@cache
def _checksum_of_sources() -> int:
    files = (file for pattern in _SOURCES for file in sorted(Path(__file__).parents[2].glob(pattern)))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
