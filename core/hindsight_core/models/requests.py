"""One request model for each verb, shared by every surface."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, StrictBool, model_validator

from hindsight_core.models import values
from hindsight_core.models.values import Count, Fraction, Id, Request, Strings, Text, Time
from hindsight_core.models.where import Where


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _names(value: object) -> object:
    """Entities may also come as `{"name": ...}` or `{"text": ...}`."""
    if not isinstance(value, list | tuple):
        return value
    return [item.get("name", item.get("text")) if isinstance(item, Mapping) else item for item in value]


Types = Annotated[tuple[values.MemoryType, ...], BeforeValidator(_listed), Field(min_length=1)]


class RetainItem(Request):
    content: Any
    speaker: Id | None = None
    role: Id | None = None
    timestamp: Time | None = None
    session_id: Id | None = None
    document_id: Id | None = None
    update_mode: Literal["replace", "append"] = "replace"
    context: Text | None = None
    tags: Strings = ()
    metadata: values.Metadata = Field(default_factory=dict)
    entities: Annotated[Strings, BeforeValidator(_names)] = ()
    source: Text | None = None
    trust: values.Trust | None = None
    agent_id: Id | None = None
    visibility: values.Visibility = "shared"
    importance: Fraction | None = None
    kind: values.Kind | None = None
    expires_at: Time | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.visibility == "private" and self.agent_id is None:
            raise ValueError('visibility="private" needs an agent_id, or no call could see the memory')
        if self.update_mode == "append" and self.document_id is None:
            raise ValueError('update_mode="append" needs the document_id to append to')
        return self


class Scope(Request):
    """What a caller may see: memories whose tags match, and private ones only of `agent_id`."""

    tags: Strings | None = None
    tags_match: values.TagsMatch = "any"
    agent_id: Id | None = None

    def admits(self, tags: Collection[str], private_to: str | None, labels: Collection[str] = ()) -> bool:
        """`labels` can be asked for like tags, but a memory that has only labels is still untagged."""
        if private_to is not None and private_to != self.agent_id:
            return False
        if self.tags_match == "exact":
            return self.tags is None or set(tags) <= set(self.tags) <= {*tags, *labels}
        if not self.tags or (not tags and not self.tags_match.endswith("strict")):
            return True
        test = any if self.tags_match.startswith("any") else all
        return test(tag in tags or tag in labels for tag in self.tags)

    def in_shared_bank(self) -> Self:
        """The same, but admitting untagged memories: a handbook doesn't carry its readers' tags."""
        return self.model_copy(update={"tags_match": self.tags_match.removesuffix("_strict")})


class Filters(Scope):
    types: Types | None = None
    metadata: Annotated[Where, PlainValidator(Where, json_schema_input_type=dict[str, Any])] | None = None
    entities: Strings = ()
    after: Time | None = None
    before: Time | None = None
    as_of: Time | None = None


class RecallRequest(Filters):
    query: Text
    limit: Count | None = None
    max_tokens: Count = 4096
    budget: values.Budget = "mid"
    query_timestamp: Time | None = None
    min_score: Fraction = 0.0
    trace: bool = False


class ForgetRequest(Request):
    memory_id: Id | None = None
    document_id: Id | None = None
    session_id: Id | None = None
    entity: Id | None = None
    tags: Strings | None = None
    before: Time | None = None
    mode: Literal["erase", "archive", "demote"] = "erase"

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if self.tags == ():
            raise ValueError("tags is an empty list, which selects nothing; name a tag or leave it out")
        if not self.model_fields_set - {"mode"}:
            raise ValueError(
                "say what to forget: memory_id, document_id, session_id, entity, tags or before; "
                "to erase everything, use banks.delete"
            )
        return self


class Edit(Request):
    text: Text | None = None
    importance: Fraction | None = None
    kind: values.Kind | None = None

    @model_validator(mode="after")
    def _is_one_memory(self) -> Self:
        if self.text is not None and (not self.text.strip() or len(self.text) > 4000):
            raise ValueError("text must be 1 to 4,000 characters; to change more, retain the document again")
        return self


class FeedbackRequest(Scope):
    # None takes back the feedback that was given on the same thing.
    good: StrictBool | None = None
    session_id: Id | None = None
    memory_id: Id | None = None
    query: Annotated[Text, Field(max_length=4000)] | None = None
    note: Annotated[Text, Field(max_length=1000)] | None = None

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not (self.session_id or self.memory_id or (self.note or "").strip()):
            raise ValueError("say what the feedback is on: give a session_id, a memory_id or a note")
        return self


class SummarizeRequest(Request):
    last_n: Annotated[Count, Field(ge=1)] | None = None
    after: Time | None = None
    before: Time | None = None
    session_id: Id | None = None
    archive: bool = False


class ContextRequest(Scope):
    query: Text
    session_id: Id | None = None
    turns: Annotated[int, Field(ge=0, le=1000)] = 8
    max_tokens: Count = 2048
    budget: values.Budget = "mid"


class ProfileRequest(Scope):
    speaker: Id | None = None
    max_tokens: Count = 1024


class ChatOptions(Scope):
    """The options of `Binding`, which every adapter, wrapper and hook hands on to it."""

    speaker: Id | None = None
    types: Types | None = None
    limit: Count | None = None
    max_tokens: Count = 1024
    budget: values.Budget = "mid"
    # None for the floor of automatic recall.
    min_score: Fraction | None = None
    reflect: bool = False
    shared_banks: Strings = ()
    profile: bool = True
    # None for the run's own bank.
    lessons_bank: Id | None = None


class BlockRequest(ChatOptions):
    """What the prompt block is made for."""

    query: Text
    # The role and text of each earlier message that the prompt shows anyway.
    history: tuple[tuple[str | None, Text], ...] = ()
    session_id: Id | None = None
    # How many of that conversation's last passages to add, for a caller that keeps no history itself.
    turns: Count = 0
    # The names of the tools that the model has; None if they are unknown.
    tools: tuple[Text, ...] | None = None
    # Whether `max_tokens` bounds the directives and pinned pages too.
    bounds_all: bool = False


class Page(Request):
    limit: Count | None = None
    offset: Count = 0


class Listing(Page):
    types: Types | None = None
    status: values.Status | None = None
    document_id: Id | None = None
    session_id: Id | None = None
