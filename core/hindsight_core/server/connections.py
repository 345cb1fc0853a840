"""Closing connections that never finish a request's head. Uvicorn alone would wait for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from hindsight_core.config import limit

# Longer than clients keep an idle connection, so that none sends on one that is closing.
IDLE_SECONDS = 75
# Beyond so many connections with no request under way, the oldest is closed, so that they can't use up the
# process's files.
_MOST_WAITING = 512


def protocol() -> type[asyncio.Protocol]:
    """A class for one server."""
    seconds, waiting = limit("REQUEST_SECONDS").value, dict[Any, asyncio.TimerHandle]()

    class Impatient(H11Protocol):
        _is_idle = False

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._close_in(seconds)

        def data_received(self, data: bytes) -> None:
            if self._is_idle:
                self._close_in(seconds)
            super().data_received(data)

        def handle_events(self) -> None:
            super().handle_events()
            if self.cycle is not None and not self.cycle.response_complete:
                self._leave_be()

        def on_response_complete(self) -> None:
            # A refusal is sent before the body has come, and the rest of that may never come.
            is_idle = not self.cycle.more_body and not self.conn.trailing_data[0]
            self._close_in(IDLE_SECONDS if is_idle else seconds)
            self._is_idle = is_idle
            super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

        def connection_lost(self, exc: Exception | None) -> None:
            self._leave_be()
            super().connection_lost(exc)

        def _close_in(self, delay: float) -> None:
            self._leave_be()
            waiting[self] = self.loop.call_later(delay, self.transport.close)
            if len(waiting) > _MOST_WAITING:
                oldest = next(iter(waiting))
                waiting.pop(oldest).cancel()
                oldest.transport.close()

        def _leave_be(self) -> None:
            self._is_idle = False
            if timer := waiting.pop(self, None):
                timer.cancel()

    return Impatient
