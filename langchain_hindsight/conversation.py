"""One conversation's latest messages, kept in step with the bank."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from hindsight_core import Binding


class RecentMessage(NamedTuple):
    role: str
    text: str


class RecentMessages:
    """Holds its own copy of the messages, so that a chat keeps its thread while the store is failing.

    The copy is read afresh whenever something else has added to the conversation or changed it.
    """

    def __init__(self, binding: Binding, bank_id: str, session_id: str, size: int) -> None:
        self.bank_id = bank_id
        self.session_id = session_id
        self._binding = binding
        self._size = size
        self._latest: list[RecentMessage] = []
        self._known: list[dict[str, str]] = []
        self._cleared: set[str] = set()
        self._lock = threading.Lock()

    def latest(self) -> list[RecentMessage]:
        with self._lock:
            self._catch_up()
            return self._latest

    def add(
        self, messages: list[RecentMessage], speaker: str | None, calls: Sequence[dict[str, Any]] = ()
    ) -> None:
        """`calls` come after the first message."""
        plain = [{"role": said.role, "content": said.text} for said in messages]
        with self._lock:
            self._catch_up()
            self._binding.remember(
                self.bank_id,
                [*plain[:1], *calls, *plain[1:]],
                session_id=self.session_id,
                speaker=speaker,
            )
            self._latest = [*self._latest, *messages][-self._size :] if self._size else []
            with self._binding.guard("read the conversation"):
                self._known = self._stored()

    def clear(self) -> None:
        with self._lock:
            self._catch_up()
            self._cleared.update(said["id"] for said in self._known)
            self._latest = []

    def _catch_up(self) -> None:
        with self._binding.guard("read the conversation"):
            if (stored := self._stored()) != self._known:
                cleared = (at for at, said in enumerate(stored, 1) if said["id"] in self._cleared)
                shown = stored[max(cleared, default=0) :]
                self._latest = [RecentMessage(said["role"], said["content"]) for said in shown]
                self._known = stored

    def _stored(self) -> list[dict[str, str]]:
        return self._binding.latest(self.bank_id, self.session_id, self._size)

    def __deepcopy__(self, _: object) -> Self:
        """Copies of a chain talk in the same conversation, and a lock can't be copied."""
        return self
