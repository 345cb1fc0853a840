"""The requests and records of reflect, mental models and directives."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, PlainValidator

from hindsight_core.config import limit
from hindsight_core.models.records import Record, Usage
from hindsight_core.models.requests import Page, Scope
from hindsight_core.models.values import Budget, Id, MemoryType, Request, Strings, Text

PAGE_TOKENS = 512


def _wording(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    limit("METADATA_BYTES").check(len(text.encode()), "its size in bytes")
    return text


def _schema(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value
    raise ValueError(f"must be a JSON Schema dict or a pydantic class, not {type(value).__name__}")


Wording = Annotated[Text, AfterValidator(_wording)]
ResponseSchema = Annotated[Any, PlainValidator(_schema, json_schema_input_type=dict[str, Any])]


class ReflectRequest(Scope):
    query: Text
    budget: Budget = "low"
    context: Text | None = None
    response_schema: ResponseSchema = None
    save: bool = False


class MentalModelRequest(Request):
    id: Id
    name: Id
    source_query: Wording
    tags: Strings = ()
    agent_id: Id | None = None
    max_tokens: Annotated[int, Field(ge=64, le=16384)] = PAGE_TOKENS
    pinned: bool = False

    @property
    def sees(self) -> Scope:
        return Scope.of({"tags": self.tags or None, "tags_match": "all_strict", "agent_id": self.agent_id})

    def is_open_to(self, scope: Scope) -> bool:
        """Whether the scope admits every memory that could ever go into this model."""
        if scope.tags_match == "exact" and scope.tags is not None:
            return False
        if scope.tags and not self.tags:
            return False
        return scope.admits(self.tags, self.agent_id)


class MentalModelListing(Page):
    pinned: bool | None = None
    tags: Strings | None = None
    agent_id: Id | None = None


class DirectiveRequest(Request):
    name: Id
    content: Wording
    priority: Annotated[int, Field(gt=-(2**31), lt=2**31)] = 0
    tags: Strings = ()
    is_active: bool = True


class DirectiveListing(Page):
    tags: Strings | None = None


class Citation(Record):
    """A memory or a mental model that an answer rests on."""

    id: str
    text: str
    type: MemoryType | Literal["mental_model"]


class ReflectTrace(Record):
    """The workings of one reflect."""

    # The question, then each further search that the model asked for.
    searches: list[str]
    # Ids of the memories and mental models that the answer could draw on, and of the directives in force.
    gathered: list[str]
    directives: list[str]
    dropped_citations: int
    # With `save=True`: the id of the stored insight, or why there is none.
    saved_id: str | None = None
    not_saved: str | None = None


class ReflectResult(Record):
    """An answer. Unless `generated`, no LLM wrote it: it lists what is known, or says that nothing is."""

    text: str
    based_on: list[Citation]
    structured_output: Any
    generated: bool
    usage: Usage
    trace: ReflectTrace


class MentalModelVersion(Record):
    """What a mental model said at one time."""

    content: str
    based_on: list[Citation]
    generated: bool
    refreshed_at: datetime


class MentalModel(Record):
    """A standing question with a maintained answer in Markdown."""

    id: str
    bank_id: str
    name: str
    source_query: str
    tags: list[str]
    agent_id: str | None
    max_tokens: int
    pinned: bool
    content: str
    based_on: list[Citation]
    is_stale: bool
    generated: bool
    refreshed_at: datetime | None


class Directive(Record):
    """A rule that reflect follows. Only `directives.create` makes one; retained text never does."""

    id: str
    bank_id: str
    name: str
    content: str
    priority: int
    tags: list[str]
    is_active: bool
    created_at: datetime
