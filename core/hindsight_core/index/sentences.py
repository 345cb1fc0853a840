"""The sentences of a bank's chat passages, with what the heads say of each."""

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.sentences import RECORD
from hindsight_core.index.vectors import Vectors


class Sentences:
    """Arrays by sentence. A passage that is read again gets new places, and its old ones get row 0."""

    def __init__(self) -> None:
        # The last row of the ledger's `readings` that is here.
        self.mark = 0
        self._size = 0
        self._records = np.zeros(0, RECORD)
        self._rows = np.zeros(0, np.int32)
        # The vectors as they are stored.
        self.packed = Vectors(np.int8)
        self._lengths = np.zeros(0, np.float32)

    def __len__(self) -> int:
        return self._size

    @property
    def records(self) -> NDArray[np.void]:
        return self._records[: self._size]

    @property
    def rows(self) -> NDArray[np.int32]:
        """Each sentence's passage, as a row of the bank's table."""
        return self._rows[: self._size]

    def add(self, row: int, records: NDArray[np.void], vectors: bytes) -> int:
        """Returns the place of the first."""
        first, end = self._size, self._size + len(records)
        packed = np.frombuffer(vectors, np.int8).reshape(len(records), -1)
        if end > len(self._rows):
            self._grow(end * 5 // 4 + 16)
        self._records[first:end], self._rows[first:end] = records, row
        self.packed.add(packed)
        if packed.size:
            self._lengths[first:end] = np.linalg.norm(packed.astype(np.float32), axis=1)
        self._size = end
        return first

    def has_vectors(self, places: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Quoted and idle ones have none, nor has any if the heads weren't fitted for the embedder."""
        return self._lengths[places] > 0

    def vectors(self, places: NDArray[np.intp]) -> NDArray[np.float32]:
        """Of unit length. The places must have vectors."""
        return np.asarray(self.packed[places] / self._lengths[places, None], np.float32)

    def _grow(self, capacity: int) -> None:
        more = capacity - len(self._rows)
        self._records = np.concatenate([self._records, np.zeros(more, RECORD)])
        self._rows, self._lengths = np.pad(self._rows, (0, more)), np.pad(self._lengths, (0, more))
