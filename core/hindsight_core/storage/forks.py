"""Keeps `os.fork` away from open database connections.

SQLite's file locks belong to a process. A child that inherits a connection believes that it holds
locks which it doesn't, and can then lose commits. So a fork waits until no transaction is open,
and every idle connection is closed first.
"""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Taken directly, since Ctrl-C can land inside the condition's own `__enter__` and leave it held.
_lock = threading.RLock()
_changed = threading.Condition(_lock)
_inside: dict[object, int] = {}  # the thread of each open block
_forking = 0
_closers: list[weakref.WeakMethod[Callable[[], None]]] = []


def close_before_fork(close: Callable[[], None]) -> None:
    with _lock:
        _closers[:] = [*(known for known in _closers if known() is not None), weakref.WeakMethod(close)]


@contextmanager
def no_fork() -> Iterator[None]:
    me, block = threading.get_ident(), object()
    try:
        with _lock:
            while _forking and me not in _inside.values():
                _changed.wait()
            _inside[block] = me
        yield
    finally:
        _inside.pop(block, None)
        if _forking:
            with _lock:
                _changed.notify_all()


def _before() -> None:
    global _forking
    _changed.acquire()
    _forking += 1
    _changed.wait_for(lambda: set(_inside.copy().values()) <= {threading.get_ident()}, timeout=60)
    for reference in _closers:
        if close := reference():
            close()


def _in_parent() -> None:
    global _forking
    _forking -= 1
    _changed.notify_all()
    _changed.release()


def _in_child() -> None:
    global _lock, _changed, _forking
    _lock = threading.RLock()
    _changed, _forking = threading.Condition(_lock), 0
    _closers.clear()
    _inside.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
