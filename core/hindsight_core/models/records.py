"""What callers get back from a store."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from hindsight_core.models.values import Kind, MemoryType, Role, Status, Trust, Visibility


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Evidence(Record):
    """A source of a derived memory, with the words that support it."""

    id: str
    quote: str


class Memory(Record):
    """One thing remembered: a passage that was said, a fact drawn from it, or an observation."""

    id: str
    bank_id: str
    text: str
    type: MemoryType
    speaker: str | None
    role: Role | None
    session_id: str | None
    document_id: str | None
    context: str | None
    mentioned_at: datetime
    occurred_start: datetime | None
    occurred_end: datetime | None
    entities: list[str]
    tags: list[str]
    metadata: dict[str, Any]
    source: str | None
    trust: Trust
    agent_id: str | None
    visibility: Visibility
    importance: float
    kind: Kind
    status: Status
    superseded_at: datetime | None
    expires_at: datetime | None
    last_confirmed_at: datetime
    proof_count: int
    confidence: float
    evidence: list[Evidence]

    @property
    def _private_to(self) -> str | None:
        return self.agent_id if self.visibility == "private" else None


class Bank(Record):
    """One user's or agent's memory. Nothing crosses from one bank to another."""

    id: str
    created_at: datetime
    settings: dict[str, Any]

    @property
    def bank_id(self) -> str:
        return self.id


class Document(Record):
    """What one or more `retain` calls stored under a `document_id`."""

    id: str
    bank_id: str
    text: str
    tags: list[str]
    metadata: dict[str, Any]
    memory_ids: list[str]
    created_at: datetime
    updated_at: datetime

    @property
    def document_id(self) -> str:
        return self.id


class Entity(Record):
    """A person, place or thing that memories name."""

    id: str
    name: str
    aliases: list[str]
    mention_count: int


class Neighbor(Entity):
    """An entity, the memories in which it meets another, and what is stated between the two."""

    memory_ids: list[str]
    relations: list[tuple[str, str, str]]


class Revision(Record):
    """One step in a memory's history. `source_id` is the memory that brought it about."""

    event: Literal["said", "corrected", "formed", "strengthened", "weakened", "superseded"]
    at: datetime
    memory_id: str
    text: str
    source_id: str | None = None
    quote: str | None = None


class Usage(Record):
    """LLM work. `cost` is in US dollars, and None while no call had a known price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        priced = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(priced) if priced else None,
        )


class BankStats(Record):
    """The counts that `banks.stats` gives."""

    memories: int
    by_type: dict[str, int]
    documents: int
    entities: int
    pending_operations: int
    failed_operations: int
    usage: Usage


class Completion(Record):
    """An LLM's reply. `cut_off` says that it ended at the token limit, `blocked` that a filter stopped it."""

    text: str
    usage: Usage | None = None
    cut_off: bool = False
    blocked: bool = False


class Operation(Record):
    """The background work that one call set off."""

    id: str
    bank_id: str
    status: Literal["pending", "running", "completed", "failed", "cancelled"]
    error: str | None
    usage: Usage
    # What came of it, such as how many facts were kept and how many were dropped, and why.
    counts: dict[str, int]
    created_at: datetime


class Item(Record):
    """A JSON value kept exactly under a namespace and a key."""

    bank_id: str
    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    score: float | None = None
