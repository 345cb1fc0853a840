"""Vectors by row. They are most of a table's size, so a large bank reads them from its saved file."""

import os
import struct
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hindsight_core.errors import StorageError

# In bytes. Windows has no `pread`, and couldn't delete an open file, which an erasure must.
_MOST_IN_MEMORY = 32 << 20 if hasattr(os, "pread") else float("inf")
_ROWS_AT_ONCE = 8192
_SHAPE = struct.Struct("<qq")


class _Part:
    """Rows in a file. A mapping would be simpler, but the system maps megabytes around each row read."""

    def __init__(self, file: BinaryIO, rows: int, row_bytes: int) -> None:
        self.rows, self._row_bytes, self._start = rows, row_bytes, file.tell()
        self._descriptor = os.dup(file.fileno())
        self.close = weakref.finalize(self, os.close, self._descriptor)
        # A store that is closed at exit still reads.
        self.close.atexit = False
        _parts.add(self)

    def read(self, first: int, count: int) -> bytes:
        size = count * self._row_bytes
        found = os.pread(self._descriptor, size, self._start + first * self._row_bytes)
        if len(found) < size:
            raise StorageError("a file in the store's `tables` folder was cut short; open the store again")
        return found


_parts: weakref.WeakSet[_Part] = weakref.WeakSet()


def _after_fork() -> None:
    """A child never reads its parent's tables, and would keep their files on the disk past an erasure."""
    for part in list(_parts):
        part.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Vectors:
    """Rows are added at the end, and never change. Reading gives a copy."""

    def __init__(self, kind: Any) -> None:
        self.kind = np.dtype(kind)
        # The first rows, if they are in a file, and a buffer for the rest.
        self._saved: _Part | None = None
        self._held: NDArray[Any] = np.zeros((0, 0), kind)
        self._held_rows = 0

    def __len__(self) -> int:
        return self._held_rows + (self._saved.rows if self._saved else 0)

    @property
    def width(self) -> int:
        """0 until a row has had any values."""
        return int(self._held.shape[1])

    @property
    def is_on_disk(self) -> bool:
        return self._saved is not None

    def add(self, rows: NDArray[Any]) -> None:
        """Rows without columns count as zeros."""
        start, end = self._held_rows, self._held_rows + len(rows)
        if end > len(self._held) or rows.shape[1] > self.width:
            old = self._held[:start]
            self._held = np.zeros((end * 5 // 4 + 16, max(rows.shape[1], self.width)), self.kind)
            self._held[:start, : old.shape[1]] = old
        self._held[start:end, : rows.shape[1]] = rows
        self._held_rows = end

    def __getitem__(self, rows: NDArray[np.integer[Any]]) -> NDArray[Any]:
        if (saved := self._saved) is None:
            return self._held.take(rows, axis=0)
        distinct, places = np.unique(rows, return_inverse=True)
        in_file, held = np.split(distinct, [distinct.searchsorted(saved.rows)])
        # Neighbouring turns are wanted together, and are read in one call.
        starts = np.flatnonzero(np.diff(in_file, prepend=-2) > 1)
        runs = map(saved.read, in_file[starts].tolist(), np.diff(starts, append=len(in_file)).tolist())
        return self._as_rows(b"".join([*runs, self._held[held - saved.rows].tobytes()])).take(places, axis=0)

    def cosines(self, vector: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """For any number of rows, in little memory."""
        # Selecting rows copies them, so for many it is quicker to multiply them all.
        if len(rows) > len(self) // 4:
            return np.concatenate([block @ vector for block in self._blocks()]).take(rows)
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        return np.concatenate([self[part] @ vector for part in parts])

    def save_to(self, file: BinaryIO) -> None:
        """Write the rows at the file's position, and go on as if they had been loaded from there."""
        start = file.tell()
        file.write(_SHAPE.pack(len(self), self.width))
        for block in self._blocks():
            file.write(block.tobytes())
        file.flush()
        file.seek(start)
        self.load_from(file)

    def load_from(self, file: BinaryIO) -> None:
        """Take the rows at the file's position. It may then be closed or deleted, but not changed."""
        rows, width = _SHAPE.unpack(file.read(_SHAPE.size))
        row_bytes = width * self.kind.itemsize
        if rows * row_bytes > _MOST_IN_MEMORY:
            saved, held = _Part(file, rows, row_bytes), np.zeros((0, width), self.kind)
            file.seek(rows * row_bytes, os.SEEK_CUR)
        else:
            data = bytearray(file.read(rows * row_bytes))
            saved, held = None, np.frombuffer(data, self.kind).reshape(rows, width)
        self._saved, self._held, self._held_rows = saved, held, len(held)

    def leave_file(self) -> None:
        """Hold every row in memory, so that nothing keeps a deleted file on the disk."""
        held, rows = np.zeros((len(self) * 5 // 4, self.width), self.kind), 0
        for block in self._blocks():
            held[rows : rows + len(block)] = block
            rows += len(block)
        self._saved, self._held, self._held_rows = None, held, rows

    def _blocks(self) -> Iterator[NDArray[Any]]:
        if saved := self._saved:
            for start in range(0, saved.rows, _ROWS_AT_ONCE):
                yield self._as_rows(saved.read(start, min(_ROWS_AT_ONCE, saved.rows - start)))
        for start in range(0, self._held_rows, _ROWS_AT_ONCE):
            yield self._held[start : min(start + _ROWS_AT_ONCE, self._held_rows)]

    def _as_rows(self, data: bytes) -> NDArray[Any]:
        return np.frombuffer(data, self.kind).reshape(-1, self.width)
