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

_changed = threading.Condition()
_inside: dict[int, int] = {}
_forking = 0
_closers: list[weakref.WeakMethod[Callable[[], None]]] = []


def close_before_fork(close: Callable[[], None]) -> None:
    with _changed:
        _closers[:] = [*(known for known in _closers if known() is not None), weakref.WeakMethod(close)]


@contextmanager
def no_fork() -> Iterator[None]:
    me = threading.get_ident()
    with _changed:
        while _forking and me not in _inside:
            _changed.wait()
        _inside[me] = _inside.get(me, 0) + 1
    try:
        yield
    finally:
        with _changed:
            _inside[me] -= 1
            if not _inside[me]:
                del _inside[me]
                _changed.notify_all()


def _before() -> None:
    global _forking
    _changed.acquire()
    _forking += 1
    _changed.wait_for(lambda: _inside.keys() <= {threading.get_ident()}, timeout=60)
    for reference in _closers:
        if close := reference():
            close()


def _in_parent() -> None:
    global _forking
    _forking -= 1
    _changed.notify_all()
    _changed.release()


def _in_child() -> None:
    global _changed, _forking
    _changed, _forking = threading.Condition(), 0
    _closers.clear()
    for thread in _inside.keys() - {threading.get_ident()}:
        del _inside[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
