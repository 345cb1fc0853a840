"""Keeps an import on one of our threads from breaking the host application's threads.

Python publishes a module before it has run, and locks a submodule before its package. So another
thread can go wrong in two ways while we import a library:

- It reads the half-made module from `sys.modules`, as the OpenAI SDK does with httpx. Our modules
  therefore make such a reader wait until they are whole.
- It imports a submodule of the same package. Each thread then holds a lock that the other needs, and
  one of them gets an ImportError. Within `shielded_imports`, packages are therefore imported first.
"""

import importlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import accumulate
from types import ModuleType
from typing import Any

_OUR_THREADS = "hindsight-"

# Both `import` and `import_module` call its `_find_and_load` for a module that isn't loaded yet.
# Python has no public hook that runs before the module's lock is taken.
_machinery: Any = vars(importlib).get("_bootstrap")
_find_and_load: Any = None

_lock = threading.RLock()
_shielded_threads: list[int] = []


def watch_our_threads() -> None:
    """From now on, a module that one of our threads is importing makes other threads wait for it."""
    finders: list[Any] = sys.meta_path
    with _lock:
        if _Finder not in finders and PathFinder in finders:
            finders.insert(finders.index(PathFinder), _Finder)


@contextmanager
def shielded_imports() -> Iterator[None]:
    """For a block that may import a library which the host uses too. It works on any thread."""
    global _find_and_load
    watch_our_threads()
    with _lock:
        if _find_and_load is None and hasattr(_machinery, "_find_and_load"):
            _find_and_load = _machinery._find_and_load
        _replace_step(_find_and_load, _packages_first)
        _shielded_threads.append(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _shielded_threads.remove(threading.get_ident())
            if not _shielded_threads:
                _replace_step(_packages_first, _find_and_load)


def _replace_step(old: object, new: object) -> None:
    """Does nothing if another tool has put its own function there since."""
    if old is not None and getattr(_machinery, "_find_and_load", None) is old:
        _machinery._find_and_load = new


def _packages_first(name: str, *arguments: object) -> Any:
    """The module. A thread of the host's waits only for packages that we are importing."""
    if name not in sys.modules:
        is_shielded = threading.get_ident() in _shielded_threads
        for package in accumulate(name.split(".")[:-1], "{}.{}".format):
            if is_shielded or package not in sys.modules or type(sys.modules.get(package)) is _Unfinished:
                __import__(package)
    return _find_and_load(name, *arguments)


class _Finder:
    """Finds what Python's own path finder would, and gives the modules of our threads our loader."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """None on the host's threads, which leaves the search to the next finder."""
        thread = threading.current_thread()
        if not thread.name.startswith(_OUR_THREADS) and thread.ident not in _shielded_threads:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    """Marks a module as unfinished while it runs, and leaves no trace on it afterwards."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self.thread = threading.get_ident()

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Unfinished(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        try:
            super().exec_module(module)
        finally:
            if spec is not None and spec.loader is self:
                spec.loader = vars(module)["__loader__"] = SourceFileLoader(self.name, self.path)
            if type(module) is _Unfinished:
                module.__class__ = ModuleType  # type: ignore[assignment]


class _Unfinished(ModuleType):
    """A module that is still running. Another thread that misses a name in it waits for the end."""

    def __getattr__(self, name: str) -> Any:
        loader = vars(self).get("__loader__")
        is_foreign = isinstance(loader, _Loader) and loader.thread != threading.get_ident()
        if is_foreign and sys.modules.get(self.__name__) is self:
            # This waits on the module's own lock, where Python detects deadlocks.
            with suppress(ImportError):
                __import__(self.__name__)
        return ModuleType.__getattribute__(self, name)


def _in_child() -> None:
    global _lock
    _lock = threading.RLock()
    _shielded_threads[:] = [thread for thread in _shielded_threads if thread == threading.get_ident()]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
