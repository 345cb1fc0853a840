"""The life of a client's engine and threads: start, fork, close, and exit without a close."""

import asyncio
import atexit
import contextvars
import ctypes
import functools
import importlib
import os
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hindsight_core.engine import Engine
from hindsight_core.errors import StorageError
from hindsight_core.forget.asked import honour
from hindsight_core.models.changes import CONSOLIDATE
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.results import RetainResult
from hindsight_core.retain.run import retain
from hindsight_core.runtime import telemetry
from hindsight_core.runtime.pools import DaemonPool, Deferred
from hindsight_core.runtime.triggers import Triggers
from hindsight_core.runtime.wiring import Setup, wire
from hindsight_core.runtime.worker import Worker
from hindsight_core.storage.database import CLOSED

T = TypeVar("T")

_LINGER_SECONDS = 0.5

_running: set["_Running"] = set()
_rewiring = threading.Lock()


class _Running:
    def __init__(self, setup: Setup) -> None:
        # Chroma and litellm are imported in the background, and bring httpx. The OpenAI SDK reads that from
        # `sys.modules`, and would fail in the host's thread if it were only half there.
        importlib.import_module("httpx")
        self.engine, self.worker = wire(setup)
        # Three pools, so that a quick call never queues behind ones that wait for a lock or an LLM.
        self.writing = ThreadPoolExecutor(8, "hindsight-call")
        self.quick = ThreadPoolExecutor(8, "hindsight-call")
        self.slow = DaemonPool(32)
        self.deferred = Deferred()
        self.pid = os.getpid()
        self.closed = False
        self._closing = threading.Lock()
        _running.add(self)
        self.worker.start()

    def close(self) -> None:
        if self.pid != os.getpid():
            return
        self.deferred.close()
        with self._closing:
            if self.closed:
                return
            self.closed = True
            # Update the beliefs first, so that the next process doesn't recall outdated ones as current.
            self.worker.linger([CONSOLIDATE], _LINGER_SECONDS)
            self.worker.stop()
            self.engine.prompts.save()
            self.engine.indexes.close()
            self.engine.checkpoints.close()
            self.engine.ledger.database.close()
            for pool in (self.quick, self.writing, self.slow):
                pool.shutdown(wait=False)
            _running.discard(self)

    def close_soon(self) -> None:
        """Close from another thread. The garbage collector may run while this one holds a needed lock."""
        if not self.closed and self.pid == os.getpid():
            self.worker.wind_down(then=self.close)


class Runtime:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.triggers = Triggers()
        self._start()

    @property
    def engine(self) -> Engine:
        return self._current().engine

    @property
    def worker(self) -> Worker:
        return self._current().worker

    @property
    def deferred(self) -> Deferred:
        return self._current().deferred

    def retain(self, bank_id: str, items: list[RetainItem]) -> list[RetainResult]:
        """A result for each item, after the triggers have seen the new memories."""
        engine = self.engine
        with telemetry.span("retain", bank_id) as noted:
            results = retain(engine, bank_id, items)
            noted["memories"] = sum(len(result.memory_ids) for result in results)
            telemetry.sets_off(result.operation_id for result in results)

        @functools.cache
        def new() -> list[Entry]:
            ids = [memory_id for result in results if result.operation_id for memory_id in result.memory_ids]
            stored = engine.bank(bank_id).entries(ids)
            return [stored[new_id] for new_id in dict.fromkeys(ids) if new_id in stored]

        # A batch or a file is history, and what was asked in it has had its day.
        if len(items) == 1 and items[0].source is None and _has_a_speaker(items[0]):
            honour(engine, bank_id, new(), items[0].session_id)
        self.triggers.fire("retain", lambda: [entry.as_memory(bank_id) for entry in new()])
        return results

    def flush(self, timeout: float | None) -> bool:
        """Wait for deferred writes and then for jobs. True if some work remains."""
        started = time.monotonic()
        if self.deferred.wait(timeout=None if timeout is None else min(timeout, threading.TIMEOUT_MAX)):
            return True
        return self.worker.flush(None if timeout is None else max(0.0, started + timeout - time.monotonic()))

    async def off_loop(self, call: Callable[[], T], *, slow: bool = False, writes: bool = False) -> T:
        """What `call` returns, run on one of our threads. One that may wait for an LLM is `slow`."""
        running = self._current()
        in_context = functools.partial(contextvars.copy_context().run, call)
        pool = running.slow if slow else running.writing if writes else running.quick
        return await asyncio.wrap_future(pool.submit(in_context))

    def close(self) -> None:
        self._running.close()
        self._running.closed = True

    def _start(self) -> None:
        self._running = _Running(self._setup)
        weakref.finalize(self, self._running.close_soon).atexit = False

    def _current(self) -> _Running:
        if self._running.closed:
            raise StorageError(CLOSED)
        if self._running.pid != os.getpid():
            if self._setup.location.keeps_nothing:
                raise StorageError('a ":memory:" store stays in the process that made it; give a folder')
            with _rewiring:
                if self._running.pid != os.getpid():
                    self._start()
        return self._running


def _has_a_speaker(item: RetainItem) -> bool:
    return bool(item.speaker or item.role or not isinstance(item.content, str))


@atexit.register
def _close_all() -> None:
    for running in list(_running):
        running.close()


def _after_fork() -> None:
    global _rewiring
    _rewiring = threading.Lock()
    # A parent's threads, locks and native handles are no use in a child, and unsafe to destroy there.
    # Even a global is destroyed at exit, so they get a reference that is never given up.
    for running in _running:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(running))
    _running.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
