"""The banks' collections on a Chroma server, and keeping them caught up.

Any node queries any collection, and one at a time writes it. Whenever the server is down, slow or
behind, recall scans the vectors.
"""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from hindsight_core.errors import StorageError
from hindsight_core.ports import Floats
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.remote import collections
from hindsight_core.storage.remote.chroma_api import ChromaApi, ChromaDownError, CollectionError
from hindsight_core.storage.remote.collections import Collection, Key
from hindsight_core.storage.search import vector_index
from hindsight_core.storage.search.chroma_pool import ChromaPool
from hindsight_core.storage.search.vector_index import Mark
from hindsight_core.storage.tables.reader import NO_BANK, BankState

log = logging.getLogger("hindsight_memory")

# A bank that falls off either list comes back with its next recall or write.
_MOST_BANKS = 10_000
_BANKS_A_ROUND = 8
_PROBE_SECONDS = 2
# How often a collection in use is counted again, in case the server was restored from an older backup.
_RECOUNT_SECONDS = 60


class _Outcome(Enum):
    DONE = auto()
    MORE = auto()
    WAITS = auto()


@dataclass
class _Known:
    """Our copy of a collection's record. An old mark is safe: it only makes the scan longer."""

    key: Key
    collection: Collection
    counted_at: float = float("-inf")
    broken: bool = False
    failures: int = 0
    retry_at: float = float("-inf")

    def needs_upkeep(self, state: BankState) -> bool:
        behind = not self.collection.complete or self.collection.mark.seq < state.seq
        return behind or self.broken or time.monotonic() - self.counted_at > _RECOUNT_SECONDS


class ChromaServer:
    def __init__(self, ledger: Ledger, api: ChromaApi) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._api = api
        self._known: dict[str, _Known] = {}  # by epoch, oldest first
        self._wanted: dict[str, None] = {}  # bank ids, oldest first
        self._listing = threading.Lock()
        self._tending = threading.Lock()
        self._probe_at: float | None = None  # set while the server is down
        self._closed = False

    def want(self, bank_id: str) -> None:
        with self._listing:
            self._wanted[bank_id] = None
            if len(self._wanted) > _MOST_BANKS:
                del self._wanted[next(iter(self._wanted))]

    def nearest(self, state: BankState, vector: Floats, count: int) -> tuple[list[str], int]:
        known = self._known_of(state)
        if known.needs_upkeep(state):
            self.want(state.id)
        collection = known.collection
        if collection.mark.size and not known.broken and self._probe_at is None and not self._closed:
            try:
                return self._api.nearest(collection.chroma_id, vector, count), collection.mark.arrival
            except ChromaDownError as error:
                self._went_down(error)
            except CollectionError as error:
                log.debug("A Chroma collection failed: %s", error)
                known.broken = known.collection.chroma_id == collection.chroma_id
            self.want(state.id)
        return [], 0

    def indexed_up_to(self, state: BankState) -> int:
        with self._database.read() as connection:
            return collections.find(connection, Key.of(state)).mark.arrival

    def tend(self, *, urgent: bool = False) -> bool:
        with self._tending:
            if self._closed or not self._is_up(urgent):
                return False
            progress = False
            for bank_id in self._next_wanted():
                outcome = _Outcome.WAITS
                try:
                    if self._probe_at is None:
                        outcome = self._advance(bank_id, urgent)
                except ChromaDownError as error:
                    self._went_down(error)
                finally:
                    if outcome is not _Outcome.DONE:
                        self.want(bank_id)
                progress |= outcome is not _Outcome.WAITS
            return progress and bool(self._wanted)

    def discard_outdated(self, epoch: str) -> None:
        for key in collections.outdated(self._database, epoch):
            self._api.drop(key.name)
            collections.remove(self._database, key)

    def close(self) -> None:
        with self._tending:
            self._closed = True
            self._api.close()

    def _next_wanted(self) -> Iterator[str]:
        for _ in range(min(_BANKS_A_ROUND, len(self._wanted))):
            with self._listing:
                bank_id = next(iter(self._wanted))
                del self._wanted[bank_id]
            yield bank_id

    def _known_of(self, state: BankState) -> _Known:
        key = Key.of(state)
        if (known := self._known.get(key.epoch)) is None or known.key != key:
            with self._database.read() as connection:
                known = _Known(key, collections.find(connection, key))
            with self._listing:
                self._known[key.epoch] = known
                if len(self._known) > _MOST_BANKS:
                    del self._known[next(iter(self._known))]
        return known

    def _advance(self, bank_id: str, urgent: bool) -> _Outcome:
        with self._ledger.read(bank_id) as reader:
            state = reader.state
        if state is NO_BANK or not (known := self._known_of(state)).needs_upkeep(state):
            return _Outcome.DONE
        if time.monotonic() < known.retry_at:
            return _Outcome.WAITS
        if (held := collections.lease(self._database, known.key)) is None:
            if not urgent:
                return _Outcome.WAITS
            time.sleep(0.05)
            return _Outcome.MORE
        lease, recorded = held
        # Another node may have rebuilt it since it failed us.
        known.broken &= recorded.chroma_id == known.collection.chroma_id
        known.collection = recorded
        try:
            self._write_batch(bank_id, known)
        except CollectionError as error:
            self._back_off(known, error)
        finally:
            collections.release(self._database, known.key, lease, known.collection)
        return _Outcome.DONE if known.collection.complete else _Outcome.MORE

    def _write_batch(self, bank_id: str, known: _Known) -> None:
        """Write one batch, under the lease. `known.collection` stays accurate even if this is interrupted."""
        key, (chroma_id, mark, _) = known.key, known.collection
        if known.broken:
            raise CollectionError(f"{self._api.where} has lost or can't search a collection")
        if chroma_id and self._api.count(chroma_id) < mark.size:
            raise CollectionError(f"{self._api.where} holds fewer vectors than it was given")
        if not chroma_id:
            self._api.drop(key.name)
            chroma_id = self._api.create(key.name)
            known.collection = Collection(chroma_id)
        # Read only now that the collection exists: an erasure that this read misses will then delete it.
        with self._ledger.read(bank_id) as reader:
            batch = vector_index.batch_after(mark, reader) if Key.of(reader.state) == key else None
        if batch is None:
            known.collection = Collection()
            self._api.drop(key.name)
            collections.remove(self._database, key)
            return
        self._api.delete(chroma_id, batch.removed)
        self._api.upsert(chroma_id, batch.ids, batch.vectors)
        size = self._api.count(chroma_id) if batch.ids or batch.removed else mark.size
        known.collection = Collection(chroma_id, Mark(batch.arrival, batch.seq, size), batch.is_last)
        known.counted_at = time.monotonic()

    def _back_off(self, known: _Known, error: CollectionError) -> None:
        if time.monotonic() - known.retry_at > 10 * vector_index.LONGEST_BACK_OFF:
            known.failures = 0
        level = logging.WARNING if known.failures == 1 else logging.DEBUG
        log.log(level, "A Chroma collection will be rebuilt; recall scans meanwhile. Cause: %s", error)
        wait = vector_index.wait_before_rebuild(known.failures)
        known.collection, known.broken, known.counted_at = Collection(), False, float("-inf")
        known.failures, known.retry_at = known.failures + 1, time.monotonic() + wait

    def _went_down(self, error: ChromaDownError) -> None:
        if self._probe_at is None:
            log.warning("Recall scans the vectors until Chroma is back. Cause: %s", error)
        self._probe_at = time.monotonic() + _PROBE_SECONDS

    def _is_up(self, urgent: bool) -> bool:
        if self._probe_at is not None and (urgent or time.monotonic() >= self._probe_at):
            try:
                self._api.check()
            except ChromaDownError as error:
                self._went_down(error)
                return False
            for known in list(self._known.values()):
                known.counted_at = float("-inf")
            self._probe_at = None
            log.info("%s is back.", self._api.where)
        return self._probe_at is None


class NoChromaServer(ChromaPool):
    """For a node with no `chroma_url`. It indexes in memory, and leaves erasing on the server to others."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, None)

    def discard_outdated(self, epoch: str) -> None:
        super().discard_outdated(epoch)
        if collections.outdated(self._ledger.database, epoch):
            raise StorageError("the bank's vectors are on a Chroma server, and this node has no chroma_url")
