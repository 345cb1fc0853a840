"""What recall knows of every memory in a bank, without its text."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import PERSONAL
from hindsight_core.heads.sentences import RECORD
from hindsight_core.index.edges import MOST_MENTIONS, Edge, Edges
from hindsight_core.index.keywords import Postings
from hindsight_core.index.kin import Kin
from hindsight_core.index.sentences import Sentences
from hindsight_core.index.vectors import Vectors
from hindsight_core.models.entry import Form
from hindsight_core.models.values import MemoryType, Status
from hindsight_core.models.visibility import NEVER
from hindsight_core.text.names import name_key

TYPES: tuple[str, ...] = get_args(MemoryType)
FORMS: tuple[str, ...] = get_args(Form)
STATUSES: tuple[str, ...] = get_args(Status)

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
    last_confirmed_at: int | None
    superseded_at: int | None
    superseded_by: str | None
    names: str
    tags: str
    labels: str
    metadata: str
    links: str
    agent_id: str | None
    visibility: str
    trust: str
    importance: float
    confidence: float
    revision: int
    covered: bool
    demoted: bool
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
    **dict.fromkeys(("alive", "is_assistant", "dated", "covered", "demoted", "by_user"), np.bool_),
    **dict.fromkeys(("type", "form", "status"), np.int8),
    **dict.fromkeys(("speaker", "conversation", "scope", "metadata", "shape"), np.int32),
    **dict.fromkeys(("previous", "next", "last_named", "revision"), np.int32),
    **dict.fromkeys(("parent", "first_fact", "next_fact", "first_sentence", "sentence_count"), np.int32),
    **dict.fromkeys(("arrival", "said", "confirmed", "start", "end", "expires", "superseded"), np.int64),
    **dict.fromkeys(("length", "novelty", "importance", "confidence", "personal"), np.float32),
}


class BankTable:
    """Columns by row, in order of arrival. Row 0 is a placeholder for "no memory", and is never alive."""

    alive: NDArray[np.bool_]
    is_assistant: NDArray[np.bool_]
    dated: NDArray[np.bool_]  # its text says when it happened
    covered: NDArray[np.bool_]
    demoted: NDArray[np.bool_]
    by_user: NDArray[np.bool_]  # it has the trust of a user's own words
    type: NDArray[np.int8]
    form: NDArray[np.int8]
    status: NDArray[np.int8]
    speaker: NDArray[np.int32]
    conversation: NDArray[np.int32]  # 0 for a memory that belongs to none
    scope: NDArray[np.int32]
    metadata: NDArray[np.int32]
    shape: NDArray[np.int32]
    previous: NDArray[np.int32]
    next: NDArray[np.int32]
    last_named: NDArray[np.int32]  # the last entity in its text, other than its speaker
    revision: NDArray[np.int32]
    parent: NDArray[np.int32]  # the passage that a fact came from, or in which a belief was first stated
    first_fact: NDArray[np.int32]
    next_fact: NDArray[np.int32]  # of the same passage
    first_sentence: NDArray[np.int32]  # its place in `sentences`
    sentence_count: NDArray[np.int32]  # 0 unless the heads have read it
    arrival: NDArray[np.int64]  # the ledger's row number, which only rises
    said: NDArray[np.int64]
    confirmed: NDArray[np.int64]
    start: NDArray[np.int64]  # when it happened if that is known, else when it was said
    end: NDArray[np.int64]
    expires: NDArray[np.int64]
    superseded: NDArray[np.int64]
    length: NDArray[np.float32]  # in terms
    novelty: NDArray[np.float32]  # terms that were new to the bank
    importance: NDArray[np.float32]
    confidence: NDArray[np.float32]
    personal: NDArray[np.float32]  # the chance that it tells of its speaker's life

    def __init__(self, aliases: Mapping[str, str] | None = None) -> None:
        self.ids = [""]
        self.row_of: dict[str, int] = {}
        self.postings = Postings()
        self.edges = Edges()
        self.kin = Kin()
        self.sentences = Sentences()
        self.vectors = Vectors(np.float32)
        self.vectors.add(np.zeros((1, 0)))
        # By id, a memory's good feedback less its bad.
        self.votes: Mapping[str, int] = {}
        # Of the bank's settings, in microseconds.
        self.retention: int | None = None
        self.half_life: float | None = None
        self.aliases = aliases or {}
        self.speakers = Codes("")  # by name key
        self.entities = Codes("")  # by name key, after aliases
        self.mentions: list[array[int]] = [array("i")]  # rows, by entity code
        self.conversations = Codes("")
        # Tags and labels as JSON, and the agent to whom it is private.
        self.scopes: Codes[tuple[str, str, str | None]] = Codes(("[]", "[]", None))
        self.metadatas = Codes("{}")
        self._last_of: dict[int, int] = {}
        self._linked: set[tuple[int, Edge, int]] = set()
        self._buffers: dict[str, NDArray[Any]] = {name: np.zeros(1, kind) for name, kind in _COLUMNS.items()}
        self._resize(1)

    def __len__(self) -> int:
        return len(self.ids)

    def __getstate__(self) -> dict[str, Any]:
        """Without the columns, which are views of the buffers."""
        return {name: value for name, value in vars(self).items() if name not in self._buffers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._resize(len(self))

    @property
    def all_vectors(self) -> tuple[Vectors, Vectors]:
        """Those of the rows, and those of their sentences."""
        return self.vectors, self.sentences.packed

    def entity_code(self, key: str) -> int:
        """The entity that a name key stands for, or 0."""
        return self.entities.code.get(self.aliases.get(key, key), 0)

    def can_take(self, rows: Sequence[IndexRow]) -> bool:
        """False when a known memory's text has changed; that is rare, and the table then starts afresh."""
        known = ((self.row_of.get(row.id), row) for row in rows)
        return all(at is None or self.revision[at] == row.revision for at, row in known)

    def take(self, rows: Sequence[IndexRow]) -> None:
        """Add new memories and update known ones."""
        if new := [row for row in rows if row.id not in self.row_of]:
            self.vectors.add(np.array([np.frombuffer(row.vector, "<f4") for row in new]))
            self._resize(len(self) + len(new))
            for row in new:
                self._append(row)
        at = [self.row_of[row.id] for row in rows]
        self.status[at] = [STATUSES.index(row.status) for row in rows]
        self.scope[at] = [
            self.scopes.add((row.tags, row.labels, row.agent_id if row.visibility == "private" else None))
            for row in rows
        ]
        self.metadata[at] = [self.metadatas.add(row.metadata) for row in rows]
        self.said[at] = [row.mentioned_at for row in rows]
        self.confirmed[at] = [_either(row.last_confirmed_at, row.mentioned_at) for row in rows]
        self.dated[at] = [row.occurred_start is not None for row in rows]
        self.start[at] = [_either(row.occurred_start, row.mentioned_at) for row in rows]
        self.end[at] = [_either(row.occurred_end, row.mentioned_at) for row in rows]
        self.expires[at] = [_either(row.expires_at, NEVER) for row in rows]
        self.superseded[at] = [_either(row.superseded_at, NEVER) for row in rows]
        self.covered[at] = [row.covered for row in rows]
        self.by_user[at] = [row.trust == "user" for row in rows]
        self.demoted[at] = [row.demoted for row in rows]
        self.importance[at] = [row.importance for row in rows]
        self.confidence[at] = [row.confidence for row in rows]

    def link(self, rows: Sequence[IndexRow]) -> None:
        """Add what lies between memories, once all that they point to have been taken."""
        for row in sorted(rows, key=lambda row: row.form != "fact"):
            at, others = self.row_of[row.id], defaultdict(list)
            for kind, other, _ in json.loads(row.links):
                others[kind].append(other)
            if row.form in ("fact", "belief") and others["supports"]:
                self.kin.set(row.id, others["supports"], others["restates"], row.superseded_by)
                first = self.row_of.get(others["supports"][0], 0)
                if row.form == "fact" and first and not self.parent[at]:
                    self._adopt(first, at, row)
                self.parent[at] = self.parent[first] or first
            elif others["supports"]:
                self.kin.written_from[row.id] = others["supports"]
        for row in rows:
            at = self.row_of[row.id]
            pairs = [(other, Edge.CAUSES) for kind, other, _ in json.loads(row.links) if kind == "causes"]
            for other, kind in [*pairs, (row.superseded_by or "", Edge.SUPERSEDES)]:
                start = self.row_of.get(other, 0)
                self._link(start, kind, at)
                # Recall ranks passages, so it needs the same edge between them.
                self._link(int(self.parent[start] or start), kind, int(self.parent[at] or at))

    def read(self, memory_id: str, sentences: bytes, vectors: bytes) -> None:
        """Take what the heads say of a passage, in place of what they said before."""
        at, records = self.row_of.get(memory_id), np.frombuffer(sentences, RECORD)
        if at and len(records):
            self.sentences.rows[self.sentences_of(np.array([at]))] = 0
            self.first_sentence[at] = self.sentences.add(at, records, vectors)
            self.sentence_count[at] = len(records)
            self.personal[at] = records["chances"][~records["quoted"]][:, PERSONAL].max(initial=0) / 255

    def sentences_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """The places in `sentences` of the rows' sentences, row after row."""
        counts = self.sentence_count[rows]
        offsets = np.repeat(self.first_sentence[rows] - (np.cumsum(counts) - counts), counts)
        return np.asarray(offsets + np.arange(len(offsets)), np.intp)

    def can_drop(self, ids: Collection[str]) -> bool:
        """False when a fact goes and its passage stays, as the passage is indexed under the fact's words."""
        facts = (at for key in ids if (at := self.row_of.get(key)) and self.form[at] == FORMS.index("fact"))
        return all(self.ids[self.parent[at]] in ids for at in facts)

    def drop(self, memory_id: str) -> None:
        if (at := self.row_of.pop(memory_id, None)) is None:
            return
        self.alive[at] = False
        self.kin.drop(memory_id)
        for heir in self.postings.drop(at, self.alive):
            self.novelty[heir] += 1
        before, after = int(self.previous[at]), int(self.next[at])
        if before:
            self.next[before] = after
        if after:
            self.previous[after] = before
        elif self._last_of.get(conversation := int(self.conversation[at])) == at:
            self._last_of[conversation] = before

    def _append(self, row: IndexRow) -> None:
        at = self.row_of[row.id] = len(self.ids)
        self.ids.append(row.id)
        self.alive[at] = True
        self.arrival[at] = row.pk
        self.type[at] = TYPES.index(row.type)
        self.form[at] = FORMS.index(row.form)
        self.is_assistant[at] = row.role == "assistant"
        self.speaker[at] = self.speakers.add(name_key(row.speaker)) if row.speaker else 0
        self.revision[at] = row.revision
        self.shape[at] = row.shape
        terms = row.terms.split()
        self.length[at] = len(terms)
        self.novelty[at] = self.postings.add(at, terms)
        for code in self._named(row):
            self._mention(at, code)
            if self.entities.values[code] != self.speakers.values[self.speaker[at]]:
                self.last_named[at] = code
        if row.form == "passage":
            self._join_conversation(at, f"s{row.session_id}" if row.session_id else f"d{row.document_id}")

    def _named(self, row: IndexRow) -> list[int]:
        keys = dict.fromkeys(self.aliases.get(key, key) for key in map(name_key, json.loads(row.names)))
        codes = [self.entities.add(key) for key in keys if key]
        self.mentions += [array("i") for _ in range(len(self.entities.values) - len(self.mentions))]
        return codes

    def _adopt(self, passage: int, fact: int, row: IndexRow) -> None:
        """Index a passage under its fact's words, names and vector too."""
        self.next_fact[fact], self.first_fact[passage] = self.first_fact[passage], fact
        self.postings.also(passage, row.terms.split())
        for code in self._named(row):
            self._mention(passage, code)

    def _mention(self, at: int, code: int) -> None:
        rows = self.mentions[code]
        place = bisect_left(rows, at)
        if place == len(rows) or rows[place] != at:
            rows.insert(place, at)
            if len(rows) <= MOST_MENTIONS:
                self.edges.add(at, Edge.MENTIONS, -code)

    def _join_conversation(self, at: int, name: str) -> None:
        self.conversation[at] = conversation = self.conversations.add(name)
        if before := self._last_of.get(conversation, 0):
            self.previous[at], self.next[before] = before, at
        self._last_of[conversation] = at

    def _link(self, start: int, kind: Edge, end: int) -> None:
        if start and start != end and (start, kind, end) not in self._linked:
            self._linked.add((start, kind, end))
            self.edges.add(start, kind, end)

    def _resize(self, size: int) -> None:
        for name, old in self._buffers.items():
            if size > len(old):
                self._buffers[name] = np.zeros(size * 5 // 4 + 16, old.dtype)
                self._buffers[name][: len(old)] = old
            setattr(self, name, self._buffers[name][:size])


def _either(value: int | None, otherwise: int) -> int:
    return otherwise if value is None else value
