"""What the pipelines need from the outside, as Protocols."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hindsight_core.index.table import BankTable
    from hindsight_core.models.changes import DocumentHead
    from hindsight_core.models.entry import Entry
    from hindsight_core.models.records import Completion, Usage
    from hindsight_core.models.settings import BankSettings

T = TypeVar("T")
Floats: TypeAlias = "NDArray[np.float32]"
Rows: TypeAlias = "NDArray[np.intp]"
Mask: TypeAlias = "NDArray[np.bool_]"


@runtime_checkable
class Embedder(Protocol):
    """Turns texts into vectors. Must be safe to call from several threads."""

    @property
    def name(self) -> str:
        """Identifies the vector space. A store records it and refuses any other."""

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        """One row for each text."""

    def embed_query(self, text: str) -> Floats:
        """One vector, to be compared with those of passages."""


@runtime_checkable
class Reranker(Protocol):
    """Reads a query together with each text. Must be safe to call from several threads."""

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """One logit for each text, higher for more relevant; or none at all, to abstain."""


@runtime_checkable
class LLM(Protocol):
    """A chat model. Must be safe to call from several threads."""

    def complete(
        self, messages: Sequence[Mapping[str, str]], *, schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion | str:
        """Reply to messages of `role` and `content`, with JSON that fits `schema` if there is one."""


class Asker(Protocol):
    """The LLM as pipelines use it: replies are repaired, checked, retried and counted."""

    @property
    def prompt_tokens(self) -> int:
        """The most that one call's messages may hold."""

    @property
    def usage(self) -> Usage:
        """What has been spent through this object."""

    def ask(
        self,
        messages: Sequence[Mapping[str, str]],
        schema: Mapping[str, Any],
        parse: Callable[[Any], T],
        *,
        max_tokens: int,
    ) -> T:
        """`parse` gets the reply's JSON, and refuses it with a ValueError.

        Raises `ReplyCutOffError` at the token limit, `BlockedError` at a safety filter,
        `LLMUnavailableError` in an outage, and otherwise `LLMError` once the retries are used up.
        """


class BankReader(Protocol):
    """One bank's ledger at one moment."""

    @property
    def settings(self) -> BankSettings: ...

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        """Those of the ids that exist."""

    def documents(self, ids: Collection[str]) -> dict[str, DocumentHead]: ...

    def of_documents(self, ids: Collection[str]) -> list[Entry]:
        """Every memory of the documents, in order of arrival."""

    def everything(self, **equal: object) -> Iterator[Entry]:
        """Those with these values in their columns, in order of arrival, and not all held at once."""

    def in_time(self, *, newest_first: bool, sessions: Collection[str] | None = None) -> Iterator[Entry]:
        """By when they were said, and then by arrival; read only as far as the caller goes."""

    def turns_beside(self, passage: Entry, count: int, *, later: bool) -> list[Entry]:
        """Up to `count` passages on one side of it in its conversation, nearest first."""

    def has_passages(self, document_id: str, *, but: Collection[str]) -> bool:
        """Whether the document has any other than these."""

    def items_among(self, document_ids: Collection[str]) -> set[str]:
        """Those of the documents that stand for a stored item."""

    def spellings(self, entity: str) -> set[str]:
        """The name keys of an entity, given by name or id, and of its aliases."""

    def dependents(self, ids: Collection[str], kinds: Collection[str] | None = None) -> list[Entry]:
        """Memories with a link of one of these kinds to any of the ids; `superseded_by` counts as a kind."""

    def facts_of(self, ids: Collection[str]) -> list[Entry]:
        """The facts that were extracted from these passages."""

    def beliefs_of(self, ids: Collection[str]) -> list[Entry]:
        """The beliefs that these passages or facts are evidence for."""

    def on_topics(self, topics: Collection[str], most: int) -> list[Entry]:
        """The latest beliefs on each topic."""

    def vectors(self, ids: Collection[str]) -> dict[str, Floats]: ...

    def readings(self, ids: Collection[str]) -> dict[str, tuple[bytes, str]]:
        """For the passages that the heads have read: their sentences' records, and what those revise."""

    def seen(self, messages: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those pairs of document id and message id that were retained before."""


@dataclass(frozen=True)
class Hits:
    """What an index found, and how much of it each engine gave."""

    found: Rows
    served_by: dict[str, int]


class BankSearch(Protocol):
    """One bank's indexes, caught up with the ledger. They don't change while the caller holds them."""

    @property
    def table(self) -> BankTable: ...

    def nearest(self, vector: Floats, count: int, mask: Mask) -> Hits:
        """The `count` rows of the mask that are closest to the vector, closest first."""

    def edges_from(self, nodes: Rows) -> Hits:
        """Every edge that leaves the nodes, as sorted rows of start, kind and end. Ends may be dead."""


class SearchableBank(Protocol):
    """One bank as recall sees it."""

    @property
    def id(self) -> str:
        """Only to label results with."""

    def search(self) -> AbstractContextManager[BankSearch]:
        """Other recalls on the bank wait while this is held, so call no model inside it."""

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        """From the ledger as it is now, against which every index hit is checked."""
