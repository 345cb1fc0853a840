"""Threads for a caller's own work: calls that wait for an LLM, and writes that nobody awaits."""

import contextvars
import functools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from hindsight_core.errors import StorageError
from hindsight_core.storage.database import CLOSED

T = TypeVar("T")


class DaemonPool(Executor):
    """A pool that doesn't delay exit. Python joins a `ThreadPoolExecutor`, even for an abandoned LLM call."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._threads = 0
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()
        self._closed = False
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                raise StorageError(CLOSED)
            self._calls.put((future, functools.partial(fn, *args, **kwargs)))
            if not self._idle.acquire(blocking=False) and self._threads < self._most:
                threading.Thread(target=self._serve, name="hindsight-wait", daemon=True).start()
                self._threads += 1
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
            for _ in range(self._threads):
                self._calls.put(None)

    def _serve(self) -> None:
        while (work := self._calls.get()) is not None:
            if work[0].set_running_or_notify_cancel():
                try:
                    work[0].set_result(work[1]())
                except BaseException as error:
                    work[0].set_exception(error)
            del work  # it holds the client, which could then never be collected
            self._idle.release()


class Deferred:
    """Writes that their caller doesn't wait for, made in order. Python finishes them before it exits."""

    def __init__(self) -> None:
        self._here = threading.local()
        self._pool = ThreadPoolExecutor(1, "hindsight-write", lambda: setattr(self._here, "writing", True))
        self._lock = threading.Lock()
        self._last: dict[str, Future[None]] = {}

    def add(self, bank_id: str, write: Callable[[], None]) -> None:
        """Queue a write, which must handle its own errors."""
        try:
            with self._lock:
                self._last = {bank: last for bank, last in self._last.items() if not last.done()}
                self._last[bank_id] = self._pool.submit(contextvars.copy_context().run, write)
        except RuntimeError:  # the main thread has ended, and pools take no more work
            self.wait(bank_id)
            write()

    def wait(self, bank_id: str | None = None, timeout: float | None = None) -> bool:
        """Wait for the writes added so far, to one bank or to all, and say whether any remain."""
        if hasattr(self._here, "writing"):  # a callback on a write would wait for itself
            return False
        with self._lock:
            awaited = [last for bank, last in self._last.items() if bank_id in (None, bank)]
        return bool(wait(awaited, timeout).not_done)

    def close(self) -> None:
        self.wait()
        self._pool.shutdown(wait=False)
