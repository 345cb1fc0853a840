"""Background threads: claim a job, run it, and keep the indexes caught up."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from hindsight_core.errors import UNTIL_MENDED, HindsightError, StorageError, TryLaterError
from hindsight_core.runtime import telemetry
from hindsight_core.storage.database import UnavailableError
from hindsight_core.storage.tables.jobs import LEASE_SECONDS, Batching, JobClaim, JobQueue, LeaseLostError

log = logging.getLogger("hindsight_memory")

_POLL_SECONDS = 0.5
_LONGEST_BACK_OFF = 30.0
# With no timeout, `flush` sits out a back-off up to this long, and takes a longer one for an outage.
_PATIENCE_SECONDS = 8.0
_QUIET_SECONDS = 3600.0


@dataclass(frozen=True)
class Handler:
    """`run` does the work and finishes the claim in the transaction that commits it."""

    run: Callable[[JobClaim], None]
    batching: Batching


@dataclass(frozen=True)
class Lane:
    """Threads for some kinds of job, so that slow kinds never hold up quick ones."""

    handlers: Mapping[str, Handler]
    threads: int = 1
    waits_on_network: bool = False


class Upkeep(Protocol):
    def __call__(self, *, urgent: bool = False) -> bool: ...


class Worker:
    def __init__(self, queue: JobQueue, lanes: list[Lane], upkeep: Upkeep) -> None:
        self._queue = queue
        self._lanes = lanes
        self._upkeep = upkeep
        # Taken directly, since Ctrl-C can land inside the condition's own `__enter__` and leave it held.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._claiming = threading.Lock()
        self._stalls = 0
        self._warned_at: dict[str, float] = {}
        # Claims that couldn't be given back, as on a full disk. Left to expire, each would cost an attempt.
        self._owed: set[JobClaim] = set()
        self._changes = 0
        self._flushing = 0
        self._held: set[JobClaim] = set()
        self._stopping = threading.Event()
        self._last_act: Callable[[], None] | None = None
        self._joinable: list[threading.Thread] = []

    def start(self) -> None:
        self._joinable += [_spawn(self._renew_leases), _spawn(self._keep_up)]
        for lane in self._lanes:
            threads = [_spawn(self._serve, lane) for _ in range(lane.threads)]
            self._joinable += [] if lane.waits_on_network else threads

    def can_run(self, kind: str) -> bool:
        return any(kind in lane.handlers for lane in self._lanes)

    def flush(self, timeout: float | None, *, local_only: bool = False) -> bool:
        """Wait until nothing is runnable here, and say whether work remains."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        lanes = [lane for lane in self._lanes if not (local_only and lane.waits_on_network)]
        kinds = [kind for lane in lanes for kind in lane.handlers]
        self._signal(flushing=1)
        try:
            while True:
                drained = self._drain(kinds, deadline, _PATIENCE_SECONDS if timeout is None else timeout)
                behind = not local_only and not self._stopping.is_set()
                while behind and (behind := self._upkeep(urgent=True)) and time.monotonic() < deadline:
                    pass
                # Upkeep may itself have queued work, by erasing what has expired.
                if local_only or not drained or self._queue.seconds_to_wait(kinds) is None:
                    return behind or self._queue.any_open()
        finally:
            self._signal(flushing=-1)

    def linger(self, kinds: list[str], seconds: float) -> None:
        """Before `stop`: give the jobs of these kinds a moment to finish."""
        self._signal(flushing=1)
        try:
            with suppress(StorageError):
                self._drain(kinds, time.monotonic() + seconds, 0)
        finally:
            self._signal(flushing=-1)

    def stop(self) -> None:
        """Hand back what is running. A thread that waits for an LLM is left behind; its lease is void."""
        self._stopping.set()
        self._signal()
        for thread in self._joinable:
            if thread is not threading.current_thread():
                thread.join()
        with self._claiming:
            held = [*self._held, *self._owed]
        for claim in held:
            self._logged(self._queue.hand_back, claim)

    def wind_down(self, then: Callable[[], None]) -> None:
        """Have one of our own threads call `then` shortly. Takes no lock, so it is safe anywhere."""
        self._last_act = then

    def _drain(self, kinds: list[str], deadline: float, patience: float) -> bool:
        """Wait for jobs of these kinds, and say whether all are done."""
        stalls = self._stalls
        # If the queue itself can't be written, waiting would never end.
        while not self._stopping.is_set() and self._stalls < stalls + 2:
            changes, wait = self._changes, self._queue.seconds_to_wait(kinds)
            left = deadline - time.monotonic()
            if wait is None or left <= 0 or wait > min(patience, left):
                return wait is None and left > 0
            self._wait(changes, min(left, 0.1))
        return False

    def _serve(self, lane: Lane) -> None:
        kinds = {kind: handler.batching for kind, handler in lane.handlers.items()}
        changes, idle = 0, 0
        while True:
            # A flush may wait minutes for an LLM, so the other lanes look less and less often.
            self._wait(changes, min(0.05 * (1 + idle), _POLL_SECONDS) if self._flushing else _POLL_SECONDS)
            changes, idle = self._changes, idle + 1 if changes == self._changes and self._flushing else 0
            while not self._stopping.is_set() and self._logged(self._run_next, lane, kinds):
                self._signal()
            if self._stopping.is_set():
                return

    def _run_next(self, lane: Lane, kinds: Mapping[str, Batching]) -> bool:
        try:
            if (claim := self._claim(kinds)) is None:
                return False
            try:
                self._run(lane.handlers[claim.kind], claim)
            except StorageError:
                self._owed.add(claim)
                raise
            finally:
                self._held.discard(claim)
        except StorageError:
            self._stalls += 1
            raise
        return True

    def _claim(self, kinds: Mapping[str, Batching]) -> JobClaim | None:
        """Under a lock, so that `stop` sees every claim that was made."""
        with self._claiming:
            if self._stopping.is_set():
                return None
            for owed in list(self._owed):
                self._queue.hand_back(owed)
                self._owed.discard(owed)
            if (claim := self._queue.claim(kinds, hurry=self._flushing > 0)) is not None:
                self._held.add(claim)
            return claim

    def _run(self, handler: Handler, claim: JobClaim) -> None:
        try:
            with telemetry.span(f"job {claim.kind}", claim.bank_id, operation_id=claim.operation_id) as noted:
                noted["memories"] = len(claim.ids)
                handler.run(claim)
        except LeaseLostError:
            self._queue.hand_back(claim)  # the rest of a batch in which one job was cancelled
        except TryLaterError as error:
            if str(error).endswith(UNTIL_MENDED):
                self._warn(error)
            self._queue.postpone(claim, str(error), error.seconds or _back_off(claim.delays))
        except Exception as error:
            reason = str(error) if isinstance(error, HindsightError) else f"{type(error).__name__}: {error}"
            if self._stopping.is_set():
                self._queue.hand_back(claim)
            elif isinstance(error, UnavailableError):
                # A full disk is no fault of the job's.
                self._warn(error)
                self._queue.postpone(claim, reason, _back_off(claim.delays))
            else:
                log.warning("Attempt %d of a %s job failed: %s", claim.attempts, claim.kind, reason)
                self._queue.fail(claim, reason, _back_off(claim.attempts - 1))

    def _renew_leases(self) -> None:
        while not self._stopping.wait(LEASE_SECONDS / 4):
            if held := list(self._held):
                self._logged(self._queue.renew, held)

    def _keep_up(self) -> None:
        pruned_at = time.monotonic()
        # The pause gathers single writes into batches, and spares a short script Chroma's import.
        while not self._stopping.wait(1.0):
            if self._last_act is not None:
                _spawn(self._last_act)
                return
            while not self._stopping.is_set() and self._logged(self._upkeep):
                pass
            if time.monotonic() - pruned_at > 600:
                pruned_at = time.monotonic()
                self._logged(self._queue.prune)

    def _logged(self, step: Callable[..., object], *arguments: object) -> bool:
        try:
            return bool(step(*arguments))
        except Exception as error:
            if not self._stopping.is_set():
                self._warn(error)
                self._stopping.wait(0.25 if self._flushing else 2.0)
            return False

    def _warn(self, error: Exception) -> None:
        """A lasting cause is met again every few seconds, and is worth saying once."""
        now, cause = time.monotonic(), repr(error)
        self._warned_at = {x: at for x, at in self._warned_at.copy().items() if now - at < _QUIET_SECONDS}
        if cause not in self._warned_at:
            self._warned_at[cause] = now
            log.warning("Background work failed and will be tried again: %s", cause)

    def _signal(self, flushing: int = 0) -> None:
        with self._lock:
            self._flushing += flushing
            self._changes += 1
            self._changed.notify_all()

    def _wait(self, changes: int, seconds: float) -> None:
        with self._lock:
            self._changed.wait_for(lambda: self._changes != changes or self._stopping.is_set(), seconds)


def _back_off(failures: int) -> float:
    return min(_LONGEST_BACK_OFF, float(2 ** min(failures, 10)))


def _spawn(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, name="hindsight-worker", daemon=True)
    thread.start()
    return thread
