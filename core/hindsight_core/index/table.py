"""What recall knows of every memory in a bank, without its text."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.edges import Edge, Edges
from hindsight_core.index.keywords import Postings
from hindsight_core.models.entry import Form
from hindsight_core.models.values import MemoryType, Status
from hindsight_core.text.names import name_key

TYPES: tuple[str, ...] = get_args(MemoryType)
FORMS: tuple[str, ...] = get_args(Form)
STATUSES: tuple[str, ...] = get_args(Status)
NEVER = int(np.iinfo(np.int64).max)

T = TypeVar("T", bound=Hashable)


class IndexRow(Protocol):
    """A memory as the ledger hands it to indexes: times in microseconds, lists as JSON text."""

    pk: int
    id: str
    type: str
    form: str
    status: str
    role: str | None
    speaker: str | None
    session_id: str | None
    document_id: str | None
    mentioned_at: int
    occurred_start: int | None
    occurred_end: int | None
    expires_at: int | None
    superseded_at: int | None
    superseded_by: str | None
    names: str
    tags: str
    metadata: str
    links: str
    agent_id: str | None
    visibility: str
    importance: float
    confidence: float
    revision: int
    terms: str
    shape: int
    vector: bytes


class Codes(Generic[T]):
    """Small numbers for repeated values, so that a column can hold them. Code 0 is `nothing`."""

    def __init__(self, nothing: T) -> None:
        self.values = [nothing]
        self.code = {nothing: 0}

    def add(self, value: T) -> int:
        if (code := self.code.get(value)) is None:
            code = self.code[value] = len(self.values)
            self.values.append(value)
        return code


_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("alive", "is_assistant", "dated"), np.bool_),
    **dict.fromkeys(("type", "form", "status"), np.int8),
    **dict.fromkeys(("speaker", "conversation", "document", "scope", "metadata", "shape"), np.int32),
    **dict.fromkeys(("previous", "next", "position", "revision", "successor"), np.int32),
    **dict.fromkeys(("arrival", "said", "start", "end", "expires", "superseded"), np.int64),
    **dict.fromkeys(("length", "novelty", "importance", "confidence"), np.float32),
}


class BankTable:
    """Columns by row, in order of arrival. Row 0 is nobody: never alive, and the neighbour of any end."""

    alive: NDArray[np.bool_]
    is_assistant: NDArray[np.bool_]
    dated: NDArray[np.bool_]  # its text says when it happened
    type: NDArray[np.int8]
    form: NDArray[np.int8]
    status: NDArray[np.int8]
    speaker: NDArray[np.int32]
    conversation: NDArray[np.int32]  # 0 for a memory that belongs to none
    document: NDArray[np.int32]
    scope: NDArray[np.int32]
    metadata: NDArray[np.int32]
    shape: NDArray[np.int32]
    previous: NDArray[np.int32]
    next: NDArray[np.int32]
    position: NDArray[np.int32]
    revision: NDArray[np.int32]
    successor: NDArray[np.int32]
    arrival: NDArray[np.int64]  # the ledger's row number, which only rises
    said: NDArray[np.int64]
    start: NDArray[np.int64]  # when it happened if that is known, else when it was said
    end: NDArray[np.int64]
    expires: NDArray[np.int64]
    superseded: NDArray[np.int64]
    length: NDArray[np.float32]  # in terms
    novelty: NDArray[np.float32]  # terms that were new to the bank
    importance: NDArray[np.float32]
    confidence: NDArray[np.float32]
    vectors: NDArray[np.float32]

    def __init__(self, aliases: Mapping[str, str] | None = None) -> None:
        self.ids = [""]
        self.row_of: dict[str, int] = {}
        self.postings = Postings()
        self.edges = Edges()
        self.aliases = aliases or {}
        self.speakers = Codes("")  # by name key
        self.entities = Codes("")  # by name key, after aliases
        self.mentions: list[list[int]] = [[]]  # rows, by entity code
        self.conversations = Codes("")
        self.documents = Codes("")
        self.scopes = Codes[tuple[str, str | None]](("[]", None))  # tags as JSON, and the private owner
        self.metadatas = Codes("{}")
        # Goes up with every change, for whoever caches something computed from the table.
        self.version = 0
        self._last_of: dict[int, int] = {}
        self._linked: set[tuple[int, Edge, int]] = set()
        self._buffers: dict[str, NDArray[Any]] = {name: np.zeros(1, kind) for name, kind in _COLUMNS.items()}
        self._buffers["vectors"] = np.zeros((1, 0), np.float32)
        self._resize(1)

    def __len__(self) -> int:
        return len(self.ids)

    def entity_code(self, key: str) -> int:
        """The entity that a name key stands for, or 0."""
        return self.entities.code.get(self.aliases.get(key, key), 0)

    def can_take(self, rows: Sequence[IndexRow]) -> bool:
        """False when a known memory's text has changed; that is rare, and the table then starts afresh."""
        known = ((self.row_of.get(row.id), row) for row in rows)
        return all(at is None or self.revision[at] == row.revision for at, row in known)

    def reserve(self, count: int, dimensions: int) -> None:
        """Make room for `count` more rows at once."""
        if not self.vectors.shape[1]:
            self._buffers["vectors"] = np.zeros((len(self._buffers["alive"]), dimensions), np.float32)
        if len(self) + count > len(self._buffers["alive"]):
            capacity = (len(self) + count) * 5 // 4 + 16
            for name, old in self._buffers.items():
                self._buffers[name] = np.zeros((capacity, *old.shape[1:]), old.dtype)
                self._buffers[name][: len(self)] = old[: len(self)]

    def take(self, rows: Sequence[IndexRow]) -> None:
        """Add new memories and update known ones."""
        if new := [row for row in rows if row.id not in self.row_of]:
            self.reserve(len(new), len(new[0].vector) // 4)
            self._resize(len(self) + len(new))
            for row in new:
                self._append(row)
        at = [self.row_of[row.id] for row in rows]
        self.status[at] = [STATUSES.index(row.status) for row in rows]
        self.scope[at] = [
            self.scopes.add((row.tags, row.agent_id if row.visibility == "private" else None)) for row in rows
        ]
        self.metadata[at] = [self.metadatas.add(row.metadata) for row in rows]
        self.said[at] = [row.mentioned_at for row in rows]
        self.dated[at] = [row.occurred_start is not None for row in rows]
        self.start[at] = [_either(row.occurred_start, row.mentioned_at) for row in rows]
        self.end[at] = [_either(row.occurred_end, row.mentioned_at) for row in rows]
        self.expires[at] = [_either(row.expires_at, NEVER) for row in rows]
        self.superseded[at] = [_either(row.superseded_at, NEVER) for row in rows]
        self.importance[at] = [row.importance for row in rows]
        self.confidence[at] = [row.confidence for row in rows]
        self.version += 1

    def link(self, rows: Sequence[IndexRow]) -> None:
        """Add the edges between memories, once all that they point to have been taken."""
        for row in rows:
            at = self.row_of[row.id]
            self.successor[at] = self.row_of.get(row.superseded_by or "", 0)
            self._link(int(self.successor[at]), Edge.SUPERSEDES, at)
            for kind, other, _ in json.loads(row.links):
                if kind != "borrows":
                    self._link(self.row_of.get(other, 0), Edge[kind.upper()], at)

    def drop(self, memory_id: str) -> None:
        if (at := self.row_of.pop(memory_id, None)) is None:
            return
        self.alive[at] = False
        for heir in self.postings.drop(at, self.alive):
            self.novelty[heir] += 1
        before, after = int(self.previous[at]), int(self.next[at])
        if before:
            self.next[before] = after
        if after:
            self.previous[after] = before
        elif self._last_of.get(conversation := int(self.conversation[at])) == at:
            self._last_of[conversation] = before
        self.version += 1

    def _append(self, row: IndexRow) -> None:
        at = self.row_of[row.id] = len(self.ids)
        self.ids.append(row.id)
        self.alive[at] = True
        self.arrival[at] = row.pk
        self.type[at] = TYPES.index(row.type)
        self.form[at] = FORMS.index(row.form)
        self.is_assistant[at] = row.role == "assistant"
        self.speaker[at] = self.speakers.add(name_key(row.speaker)) if row.speaker else 0
        self.document[at] = self.documents.add(row.document_id or "")
        self.revision[at] = row.revision
        self.shape[at] = row.shape
        self.vectors[at] = np.frombuffer(row.vector, "<f4")
        terms = row.terms.split()
        self.length[at] = len(terms)
        self.novelty[at] = self.postings.add(at, terms)
        for key in dict.fromkeys(self.aliases.get(k, k) for k in map(name_key, json.loads(row.names))):
            if code := self.entities.add(key):
                if code == len(self.mentions):
                    self.mentions.append([])
                self.mentions[code].append(at)
                self.edges.add(at, Edge.MENTIONS, -code)
        if row.form == "passage":
            self._join_conversation(at, f"s{row.session_id}" if row.session_id else f"d{row.document_id}")

    def _join_conversation(self, at: int, name: str) -> None:
        self.conversation[at] = conversation = self.conversations.add(name)
        if before := self._last_of.get(conversation, 0):
            self.previous[at], self.next[before] = before, at
            self.position[at] = self.position[before] + 1
            self.edges.add(at, Edge.FOLLOWS, before)
        self._last_of[conversation] = at

    def _link(self, start: int, kind: Edge, end: int) -> None:
        if start and (start, kind, end) not in self._linked:
            self._linked.add((start, kind, end))
            self.edges.add(start, kind, end)

    def _resize(self, size: int) -> None:
        for name, buffer in self._buffers.items():
            setattr(self, name, buffer[:size])


def _either(value: int | None, otherwise: int) -> int:
    return otherwise if value is None else value
