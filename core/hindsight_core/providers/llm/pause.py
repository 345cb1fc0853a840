"""Holds back all background calls once one has been told to wait."""

import threading
import time

from hindsight_core.errors import TryLaterError

_FIRST_SECONDS = 1.0
_LONGEST_BACK_OFF = 30.0
# The job that was refused waits in full. The others look again sooner, in case the plan has changed.
_LONGEST_PAUSE = 60.0


class Pause:
    """Without it, each of a thousand waiting jobs would meet the same refusal, again and again."""

    def __init__(self, kind: type[TryLaterError] = TryLaterError) -> None:
        self._kind = kind
        self._lock = threading.Lock()
        self._reason = ""
        self._until = 0.0
        self._back_off = 0.0

    def check(self) -> None:
        """Raises an error with the reason and the time left, while the pause lasts."""
        with self._lock:
            left = self._until - time.monotonic()
            if left > 0:
                raise self._kind(self._reason, left)

    def begin(self, fault: TryLaterError) -> None:
        """Pause for as long as the fault says, or else twice as long as the last time."""
        with self._lock:
            now = time.monotonic()
            if now >= self._until:
                self._back_off = min(_LONGEST_BACK_OFF, max(_FIRST_SECONDS, 2 * self._back_off))
            self._reason = str(fault)
            self._until = max(self._until, now + min(fault.seconds or self._back_off, _LONGEST_PAUSE))

    def end(self) -> None:
        with self._lock:
            self._until = self._back_off = 0.0

    def note_success(self) -> None:
        """A call that began before the pause may still succeed, so a running pause is left to end."""
        with self._lock:
            self._back_off = 0.0
