"""Callbacks for when a memory with a given tag is retained or recalled."""

import contextvars
import inspect
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.records import Memory
from hindsight_core.models.values import check_id

log = logging.getLogger("hindsight_memory")
_inside = contextvars.ContextVar("inside_a_trigger", default=False)


@dataclass(frozen=True, eq=False)
class _Trigger:
    event: str
    tag: str | None
    callback: Callable[[Memory], object]


class Triggers:
    def __init__(self) -> None:
        self._triggers: dict[_Trigger, None] = {}

    def add(self, event: str, callback: Callable[[Memory], object], tag: str | None) -> Callable[[], None]:
        """Register a callback, and return a function that removes it."""
        if event not in ("retain", "recall"):
            raise InvalidInputError(f'event must be "retain" or "recall", not {event!r}')
        if not callable(callback) or inspect.iscoroutinefunction(callback):
            raise InvalidInputError("callback must be a plain function that takes a memory")
        trigger = _Trigger(event, tag if tag is None else check_id(tag, "tag"), callback)
        self._triggers[trigger] = None
        return lambda: self._triggers.pop(trigger, None)

    def fire(self, event: str, memories: Callable[[], Iterable[Memory]]) -> None:
        """Call the event's callbacks. Calls made inside a callback fire nothing, which prevents loops."""
        triggers = [trigger for trigger in list(self._triggers) if trigger.event == event]
        if not triggers or _inside.get():
            return
        token = _inside.set(True)
        try:
            for memory in memories():
                for trigger in triggers:
                    if trigger.tag is None or trigger.tag in memory.tags:
                        _call(trigger, memory)
        finally:
            _inside.reset(token)


def _call(trigger: _Trigger, memory: Memory) -> None:
    try:
        trigger.callback(memory.model_copy(deep=True))
    except Exception:
        log.exception("A %s trigger failed, and the call goes on", trigger.event)
