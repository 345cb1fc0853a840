"""One conversation's latest messages, kept in step with the bank."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, Self

from hindsight_core import Binding, Memory

# A message is listed as one passage or several, and beside those the facts drawn from them.
_WATCHED_PER_MESSAGE = 8


class RecentMessage(NamedTuple):
    role: str
    text: str


class _Stamp(NamedTuple):
    id: str
    text: int
    origin: tuple[object, ...]
    shown: bool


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
        self._known: list[_Stamp] = []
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
                self._known += self._added() or []

    def clear(self) -> None:
        with self._lock:
            self._catch_up()
            self._cleared.update(stamp.id for stamp in self._known)
            self._latest = []

    def _catch_up(self) -> None:
        with self._binding.guard("read the conversation"):
            if self._added() != []:
                memories = self._stored()
                shown = [x for x in memories if x.id not in self._cleared and self._may_show(x)]
                self._latest = [*islice(self._newest_first(shown), self._size)][::-1]
                self._known = [*map(self._stamp, memories)]

    def _added(self) -> list[_Stamp] | None:
        """What follows those we know, or None if one has changed. Reads only the conversation's end."""
        last = self._watched()
        tail = [*map(self._stamp, self._stored(offset=len(self._known) - len(last)))]
        return tail[len(last) :] if tail[: len(last)] == last else None

    def _watched(self) -> list[_Stamp]:
        """Back to the message before those in view. Two messages may pass for one, which only adds more."""
        last, origins = self._known[-(_WATCHED_PER_MESSAGE * self._size or 1) :], set()
        for at in reversed(range(len(last))):
            origins |= {last[at].origin} if last[at].shown else set()
            if len(origins) > self._size:
                return last[at:]
        return last

    def _stamp(self, memory: Memory) -> _Stamp:
        return _Stamp(memory.id, hash(memory.text), _origin(memory), self._may_show(memory))

    def _stored(self, offset: int = 0) -> list[Memory]:
        return self._binding.client.memories.list(self.bank_id, session_id=self.session_id, offset=offset)

    def _may_show(self, memory: Memory) -> bool:
        """A listing, unlike recall, applies no scope and includes what was derived from the messages."""
        scope = self._binding.scope
        return (
            memory.role in ("user", "assistant")
            and memory.type != "observation"
            and not memory.evidence
            and memory.kind != "procedural"
            and memory.status in ("current", "superseded")
            and set(scope["tags"] or ()) <= set(memory.tags)
            and (memory.visibility == "shared" or memory.agent_id == scope["agent_id"])
        )

    def _newest_first(self, passages: list[Memory]) -> Iterator[RecentMessage]:
        """A long message is stored as several passages; its document has the space between them."""

        @cache
        def document(document_id: str) -> str:
            return self._binding.client.documents.get(self.bank_id, document_id).text

        def gap(first: Memory, second: Memory) -> str | None:
            if not first.document_id or _origin(first) != _origin(second):
                return None
            pattern = rf"{re.escape(first.text)}(\s*){re.escape(second.text)}"
            found = re.search(pattern, document(first.document_id))
            return found[1] if found else None

        text = ""
        for position in reversed(range(len(passages))):
            passage = passages[position]
            text = passage.text + text
            if position and (space := gap(passages[position - 1], passage)) is not None:
                text = space + text
            else:
                yield RecentMessage(str(passage.role), text)
                text = ""

    def __deepcopy__(self, _: object) -> Self:
        """Copies of a chain talk in the same conversation, and a lock can't be copied."""
        return self


def _origin(memory: Memory) -> tuple[object, ...]:
    return memory.document_id, memory.role, memory.mentioned_at
