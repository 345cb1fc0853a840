"""Which banks have their Chroma index open here, and keeping those caught up.

Two processes must never have one Chroma folder open, so a file lock makes one of them the owner.
Everyone else, and the owner whenever its index is busy, behind or broken, scans the vectors.
"""

import logging
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hindsight_core.errors import StorageError
from hindsight_core.ports import Floats
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search import chroma, seal
from hindsight_core.storage.search.chroma import ChromaIndex
from hindsight_core.storage.search.headroom import memory_is_capped
from hindsight_core.storage.search.vector_index import batch_after, wait_before_rebuild
from hindsight_core.storage.tables.reader import NO_BANK, BankState

log = logging.getLogger("hindsight_memory")

# An open index costs about 11 descriptors and 6 threads, and macOS gives a process 256 descriptors.
_MOST_OPEN = 8
# A bank in use isn't closed for another: scanning is cheaper than opening and closing by turns.
_IDLE_SECONDS = 10
_SWEEP_SECONDS = 600


@dataclass
class _Slot:
    state: BankState
    ownership: BaseFileLock | None
    index: ChromaIndex
    synced_seq: int = -1
    used_at: float = field(default_factory=time.monotonic)
    broken: bool = False
    turn: threading.Lock = field(default_factory=threading.Lock)


def mark_on_disk(store: Path, state: BankState) -> int:
    """The last row that the bank's index on disk holds, or 0 if that can't be read."""
    with suppress(OSError, ValueError, TypeError):
        return int(chroma.mark_in(store / "chroma" / state.epoch / str(state.erasures)).arrival)
    return 0


class ChromaPool:
    def __init__(self, ledger: Ledger, folder: Path | None) -> None:
        self._ledger = ledger
        self._root = folder / "chroma" if folder else None
        self._slots: dict[str, _Slot] = {}  # by epoch
        self._wanted: dict[str, None] = {}  # bank ids, most recent last
        self._wanting = threading.Lock()
        self._failures: dict[str, tuple[int, float]] = {}  # by epoch: how many in a row, and when to retry
        self._warned = False
        self._swept_at = float("-inf")
        self._tending = threading.RLock()
        self._closed = False

    def want(self, bank_id: str) -> None:
        with self._wanting:
            self._wanted.pop(bank_id, None)
            self._wanted[bank_id] = None
            if len(self._wanted) > _MOST_OPEN:
                del self._wanted[next(iter(self._wanted))]

    def nearest(self, state: BankState, vector: Floats, count: int) -> tuple[list[str], int]:
        slot = self._slots.get(state.epoch) or self._open_if_quick(state)
        if slot is None or slot.state.erasures != state.erasures or not slot.turn.acquire(blocking=False):
            self.want(state.id)
            return [], 0
        try:
            slot.used_at = time.monotonic()
            if not slot.broken and slot.index.mark.size:
                with self._guarded(slot):
                    return slot.index.nearest(vector, count), slot.index.mark.arrival
            return [], 0
        finally:
            slot.turn.release()

    def indexed_up_to(self, state: BankState) -> int:
        if self._root is not None:
            return mark_on_disk(self._root.parent, state)
        slot = self._slots.get(state.epoch)
        return slot.index.mark.arrival if slot and slot.state.erasures == state.erasures else 0

    def tend(self, *, urgent: bool = False) -> bool:
        if urgent and chroma.usable() and not chroma.loaded() and not memory_is_capped():
            chroma.load()
        with self._tending:
            if self._closed:
                return False
            self._sweep()
            if not chroma.usable():
                return False
            states = self._ledger.states(list(self._slots)) if self._slots else {}
            for epoch, slot in list(self._slots.items()):
                state = states.get(epoch, NO_BANK)
                if state is NO_BANK or state.erasures != slot.state.erasures:
                    self._close(slot, discard=True)
                    self._retire(epoch, state)
                elif slot.broken or not slot.index.is_intact():
                    self._close(slot, discard=True)
                    self._back_off(epoch)
                    self.want(state.id)
                else:
                    slot.state = state
            self._open_wanted(urgent)
            behind = [slot for slot in self._slots.values() if slot.synced_seq != slot.state.seq]
            return any([self._advance(slot) for slot in behind])  # noqa: C419 - every bank gets its batch

    def discard_outdated(self, epoch: str) -> None:
        if not self._discard(epoch):
            raise StorageError("another process still has the bank's old index open")

    def close(self) -> None:
        with self._tending:
            self._closed = True
            for slot in list(self._slots.values()):
                self._close(slot, discard=slot.broken)

    def _discard(self, epoch: str) -> bool:
        with self._tending:
            state = self._ledger.states([epoch]).get(epoch, NO_BANK)
            slot = self._slots.get(epoch)
            if slot is not None and (state is NO_BANK or slot.state.erasures != state.erasures):
                self._close(slot, discard=True)
            if self._root is None:
                return True
            if not self._outdated(epoch, state):
                self._retire(epoch, state)
                return True
            if (ownership := self._own(epoch)) is None:
                return False
            try:
                for folder in self._outdated(epoch, state):
                    shutil.rmtree(folder)
            finally:
                self._disown(ownership)
            self._retire(epoch, state)
            return True

    def _retire(self, epoch: str, state: BankState) -> None:
        """Delete the lock file of an epoch that is over. An epoch is never used again."""
        if state is NO_BANK and self._root is not None:
            self._failures.pop(epoch, None)
            with suppress(OSError):
                (self._root.with_name("locks") / f"{epoch}.lock").unlink()

    def _sweep(self) -> None:
        """Remove what a process left when it opened a bank's index just as the bank was deleted."""
        if self._root is None or time.monotonic() - self._swept_at < _SWEEP_SECONDS:
            return
        self._swept_at = time.monotonic()
        with suppress(OSError):
            locks = self._root.with_name("locks").glob("*.lock")
            epochs = {lock.stem for lock in locks if lock.stem.isalnum()}
            for epoch in epochs - self._ledger.states(epochs).keys():
                self._discard(epoch)

    def _open_if_quick(self, state: BankState) -> _Slot | None:
        quick = chroma.loaded() and chroma.usable() and len(self._slots) < _MOST_OPEN
        folder = self._folder(state)
        if not (quick and folder and folder.exists() and self._tending.acquire(blocking=False)):
            return None
        try:
            return None if self._closed else self._slots.get(state.epoch) or self._open(state)
        finally:
            self._tending.release()

    def _open_wanted(self, urgent: bool) -> None:
        with self._wanting:
            wanted, self._wanted = list(self._wanted), {}
        for bank_id in wanted:
            with self._ledger.read(bank_id) as reader:
                state = reader.state
            if state.epoch in self._slots:
                self._slots[state.epoch].used_at = time.monotonic()
            elif state is not NO_BANK and self._make_room(urgent):
                self._open(state)

    def _make_room(self, urgent: bool) -> bool:
        if len(self._slots) >= _MOST_OPEN:
            oldest = min(self._slots.values(), key=lambda slot: slot.used_at)
            if not urgent and time.monotonic() - oldest.used_at < _IDLE_SECONDS:
                return False
            self._close(oldest, discard=False)
        return True

    def _open(self, state: BankState) -> _Slot | None:
        if state.epoch in self._failures and time.monotonic() < self._failures[state.epoch][1]:
            return None
        folder, ownership = self._folder(state), None
        try:
            if folder is not None and (ownership := self._own(state.epoch)) is None:
                return None
            for outdated in self._outdated(state.epoch, state):
                shutil.rmtree(outdated)
            chroma.need_room(self._root)
            index = self._open_or_rebuild(folder)
        except BaseException as error:
            self._disown(ownership)
            self._report(error, "can't be opened")
            self._back_off(state.epoch)
            return None
        self._slots[state.epoch] = slot = _Slot(state, ownership, index)
        return slot

    def _open_or_rebuild(self, folder: Path | None) -> ChromaIndex:
        if folder is not None and folder.exists() and not seal.is_sealed(folder):
            shutil.rmtree(folder)  # its last owner was killed, perhaps half way through a write
        try:
            return ChromaIndex(folder)
        except BaseException as error:
            self._report(error, "is damaged and will be rebuilt")
        if folder is not None and folder.exists():
            shutil.rmtree(folder)
        return ChromaIndex(folder)

    def _advance(self, slot: _Slot) -> bool:
        with self._ledger.read(slot.state.id) as reader:
            if reader.state.epoch != slot.state.epoch:
                return True
            batch = batch_after(slot.index.mark, reader, slot.index.batch_size)
        with slot.turn, self._guarded(slot):
            slot.index.apply(batch)
            slot.synced_seq = batch.seq if batch.is_last else -1
        if not slot.broken and batch.is_last and slot.state.epoch in self._failures:
            del self._failures[slot.state.epoch]
            self._warned = False
        return slot.broken or not batch.is_last

    def _back_off(self, epoch: str) -> None:
        failures = self._failures.get(epoch, (0, 0.0))[0]
        wait = wait_before_rebuild(failures)
        self._failures[epoch] = failures + 1, time.monotonic() + wait

    @contextmanager
    def _guarded(self, slot: _Slot) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._report(error, "failed and will be rebuilt")
            slot.broken = True

    def _close(self, slot: _Slot, *, discard: bool) -> None:
        del self._slots[slot.state.epoch]
        with slot.turn:
            with self._guarded(slot):
                slot.index.close(keep=not (discard or slot.broken))
            slot.broken = True  # for a recall that still holds the slot
        if discard and (folder := self._folder(slot.state)):
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                folder.parent.rmdir()
        self._disown(slot.ownership)

    def _folder(self, state: BankState) -> Path | None:
        return self._root / state.epoch / str(state.erasures) if self._root else None

    def _outdated(self, epoch: str, state: BankState) -> list[Path]:
        if self._root is None or not (self._root / epoch).is_dir():
            return []
        if state is NO_BANK:
            return [self._root / epoch]
        numbered = (folder for folder in (self._root / epoch).glob("*") if folder.name.isdecimal())
        return [folder for folder in numbered if int(folder.name) < state.erasures]

    def _own(self, epoch: str) -> BaseFileLock | None:
        # Locks live outside the Chroma folder, so that deleting that folder never makes two owners.
        assert self._root is not None
        locks = self._root.with_name("locks")
        for folder in (self._root, locks):
            folder.mkdir(mode=0o700, exist_ok=True)
        ownership = FileLock(locks / f"{epoch}.lock", thread_local=False, mode=0o600)
        try:
            ownership.acquire(blocking=False)
        except Timeout:
            return None
        return ownership

    def _disown(self, ownership: BaseFileLock | None) -> None:
        if ownership is not None:
            ownership.release()

    def _report(self, error: BaseException, what: str) -> None:
        """Log a fault in Chroma, and raise anything else. A Rust panic counts, though no `Exception`."""
        ours = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not ours or isinstance(error, StorageError):
            raise error
        if isinstance(error, RuntimeError) and "shutdown" in str(error):
            return  # the interpreter is exiting, and has taken away what Chroma needs in order to start
        # Warn only once, since one cause tends to repeat in every bank.
        level, self._warned = logging.DEBUG if self._warned else logging.WARNING, True
        log.log(level, "A Chroma index %s; recall scans the vectors meanwhile. Cause: %r", what, error)
