"""What the verbs return."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from types import MappingProxyType
from typing import Literal, overload

from hindsight_core.models.block import block_of, profile_block
from hindsight_core.models.records import Memory, Record


class RetainResult(Record):
    """What was stored. `operation_id` names the background work, and is None if nothing was new."""

    document_id: str
    memory_ids: list[str]
    operation_id: str | None
    # How many of each kind of secret or personal datum were taken out, such as {"api_key": 1}.
    redacted: dict[str, int]


class RecalledMemory(Memory):
    """A memory with its relevance to the query, from 0 to 1."""

    score: float
    # What the LLM extracted from this passage, and the parts of it that no longer hold.
    facts: list[str] = []  # noqa: RUF012
    outdated: list[str] = []  # noqa: RUF012
    # What else a reader must know of it, such as a later sentence that may take it back.
    remarks: list[str] = []  # noqa: RUF012


class ProfileLine(Memory):
    """Some of a user's own sentences. `id` is that of the memory which they are from."""

    about: Literal["request", "constraint", "fact", "preference", "plan"]
    # The parts of it that no longer hold.
    outdated: list[str]
    remarks: list[str]


class Profile(list[ProfileLine]):
    """A list of `ProfileLine`: standing requests, then constraints, then the rest."""

    def to_prompt_string(self) -> str:
        """The profile as an adapter puts it in the prompt; empty if nothing is known."""
        requests = [line for line in self if line.about == "request"]
        return profile_block(requests, [line for line in self if line.about != "request"])


class ArmTrace(Record):
    """How many candidates each engine of one arm gave, such as `{"chroma": 48, "scan": 2}`."""

    served_by: dict[str, int]
    milliseconds: float


class ResultTrace(Record):
    """Why one result stands where it does."""

    id: str
    # Its place, from 1, in each arm that nominated it.
    arms: dict[str, int]
    # What each feature added to its relevance.
    features: dict[str, float]
    relevance: float
    # For each sentence of a person's message, the chances of the kinds that it may be of.
    heads: list[dict[str, float]] = []  # noqa: RUF012


class RecallTrace(Record):
    """The workings of one recall. Names of features and their values may change between releases."""

    terms: list[str]
    names: list[str]
    window: tuple[datetime, datetime] | None
    arms: dict[str, ArmTrace]
    candidates: int
    reranked: int
    results: list[ResultTrace]
    milliseconds: float
    # The chances of the kinds of message that the query may be.
    heads: dict[str, float] = {}  # noqa: RUF012


@dataclass(frozen=True)
class RecallResult:
    """Recalled memories, best first. It can be iterated, measured and indexed like a list."""

    results: list[RecalledMemory]
    trace: RecallTrace | None = None
    # By id, the ledger's row number, which orders memories that have one timestamp.
    _arrivals: Mapping[str, int] = field(default_factory=dict, repr=False, compare=False)

    def to_prompt_string(self) -> str:
        """A delimited timeline that fits `max_tokens`; empty when nothing was recalled."""
        return block_of(self._as_said(self.results))

    def _as_said(self, memories: Iterable[Memory]) -> list[Memory]:
        return sorted(memories, key=lambda memory: (memory.mentioned_at, self._arrivals.get(memory.id, 0)))

    def __iter__(self) -> Iterator[RecalledMemory]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> RecalledMemory: ...
    @overload
    def __getitem__(self, index: slice) -> list[RecalledMemory]: ...
    def __getitem__(self, index: int | slice) -> RecalledMemory | list[RecalledMemory]:
        return self.results[index]


class Forgettable(Memory):
    """A memory in a preview of `forget`.

    Unless it `is_sure`, it would stay, but may be about the same person.
    """

    reason: Literal["chosen", "derived", "another name", "follows a mention"]
    is_sure: bool


class ForgetPreview(list[Forgettable]):
    """A list of `Forgettable`.

    `blanked` counts, by kind, the records that would stay and lose only the name.
    """

    blanked: Mapping[str, int] = MappingProxyType({})


class Moment(Memory):
    """A passage on a timeline, and how it bears on the memory that was asked about."""

    relation: Literal["this", "source", "cause", "revision", "nearby"]


class Timeline(list[Moment]):
    """A list of `Moment`, oldest first."""

    def to_prompt_string(self) -> str:
        """A delimited timeline, in the form that recall gives."""
        return block_of(self)
