"""What one LLM may be asked for: the size of a prompt, calls at a time, and tokens a day."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hindsight_core.errors import InvalidInputError

PROMPT_TOKENS = 8000
# Leaves room for a reply in the 4,096 tokens of context with which local servers tend to start.
LOCAL_PROMPT_TOKENS = 3000
MAX_CONCURRENCY = 4


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInputError(f"The LLM's `{name}` must be a whole number of at least {least}.")
    return value


class CallSlots:
    """A semaphore at which a foreground call takes the next free place, ahead of all background ones."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._urgent = 0
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, *, background: bool) -> Iterator[None]:
        with self._changed:
            self._urgent += not background
            try:
                self._changed.wait_for(lambda: self._free > 0 and not (background and self._urgent))
                self._free -= 1
            finally:
                self._urgent -= not background
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()
