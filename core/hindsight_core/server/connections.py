"""Closing connections that never finish a request's head. Uvicorn alone would wait for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from hindsight_core.config import limit

# Beyond so many such connections the oldest is closed, so that they can't use up the process's files.
_MOST_UNFINISHED = 512


def protocol() -> type[asyncio.Protocol]:
    """A class for one server."""
    seconds, unfinished = limit("REQUEST_SECONDS").value, dict[Any, asyncio.TimerHandle]()

    class Impatient(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._watch()

        def data_received(self, data: bytes) -> None:
            before = self.cycle
            super().data_received(data)
            if self.cycle is not before:
                self._leave_be()
            elif self.cycle is None or self.cycle.response_complete:
                self._watch()

        def connection_lost(self, exc: Exception | None) -> None:
            self._leave_be()
            super().connection_lost(exc)

        def _watch(self) -> None:
            if self not in unfinished:
                unfinished[self] = self.loop.call_later(seconds, self.transport.close)
            if len(unfinished) > _MOST_UNFINISHED:
                oldest = next(iter(unfinished))
                unfinished.pop(oldest).cancel()
                oldest.transport.close()

        def _leave_be(self) -> None:
            if timer := unfinished.pop(self, None):
                timer.cancel()

    return Impatient
