"""What recall and upkeep ask of Chroma, be it embedded or a server, and the batches that feed it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from hindsight_core.ports import Floats
    from hindsight_core.storage.tables.reader import BankState, Reader

BATCH = 256
LONGEST_BACK_OFF = 60
# Vectors have unit length, so the inner product is the cosine.
HNSW: Any = {"space": "ip", "ef_search": 128, "num_threads": 1}


class VectorIndexes(Protocol):
    def want(self, bank_id: str) -> None:
        """Have upkeep bring the bank's index up to date."""

    def nearest(self, state: BankState, vector: Floats, count: int) -> tuple[list[str], int]:
        """Chroma's hits and the ledger row up to which they are complete, or 0 if it can't serve now."""

    def indexed_up_to(self, state: BankState) -> int:
        """The last ledger row that the bank's index holds, whichever process wrote it."""

    def tend(self, *, urgent: bool = False) -> bool:
        """One round of upkeep, with at most one batch for each bank. True when there is more to do."""

    def discard_outdated(self, epoch: str) -> None:
        """Remove what was indexed before the bank's last erasure, or raise StorageError with the reason."""

    def close(self) -> None: ...


class Mark(NamedTuple):
    """How far the index has come: every row up to `arrival` is in, and every removal up to `seq` is out."""

    arrival: int = 0
    seq: int = 0
    size: int = 0


class Batch(NamedTuple):
    ids: list[str]
    vectors: list[Floats]
    removed: list[str]
    arrival: int
    seq: int
    is_last: bool


def wait_before_rebuild(failures: int) -> int:
    """Seconds to wait: none at first, then longer each time, since a cause such as a full disk lasts."""
    return min(LONGEST_BACK_OFF, 1 << min(failures, 10)) if failures else 0


def batch_after(mark: Mark, reader: Reader, most: int = BATCH) -> Batch:
    rows = reader.vectors_after(mark.arrival, most)
    return Batch(
        ids=[row.id for row in rows],
        vectors=[np.frombuffer(row.vector, "<f4") for row in rows],
        removed=reader.removed_since(mark.seq) if mark.arrival else [],
        # The last batch also passes the beliefs that follow it, so that the next needn't read them again.
        arrival=rows[-1].pk if len(rows) == most else max(mark.arrival, reader.last_arrival()),
        seq=reader.state.seq,
        is_last=len(rows) < most,
    )
