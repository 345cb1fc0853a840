"""The tools that an agent may call, defined once for every framework and for MCP."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from hindsight_core.errors import InvalidInputError, NotFoundError
from hindsight_core.models.block import CLOSING, OPENING, line_of, pages_block
from hindsight_core.models.entry import AGENT_NOTE
from hindsight_core.models.query import Query
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import ChatOptions, FeedbackRequest, Scope
from hindsight_core.models.values import Request

if TYPE_CHECKING:
    from hindsight_core.adapters.binding import Binding

_MOST_LISTED = 100


class RetainArguments(Request):
    content: str = Field(description="Sentences that make sense alone, with names in place of pronouns.")


class RecallArguments(Request):
    query: str = Field(description="A question or some keywords.")
    after: str | None = Field(None, description="Only what happened on or after this ISO date.")
    before: str | None = Field(None, description="Only what happened before this ISO date.")
    entity: str | None = Field(None, description="Only memories that mention this name.")
    limit: int = Field(10, ge=1, le=_MOST_LISTED, description="The most memories to return.")


class ReflectArguments(Request):
    query: str = Field(description="The question to think through.")


class ForgetArguments(Request):
    memory_id: str = Field(description="The id that recall showed for the memory.")


class MentalModelArguments(Request):
    name: str | None = Field(None, description="The page's name or id. Leave out to list the pages.")


class TaggedRetainArguments(RetainArguments):
    tags: list[str] = Field([], description="Labels by which to filter later.")


class TaggedRecallArguments(RecallArguments):
    tags: list[str] = Field([], description="Only memories that have all of these labels.")


class ListArguments(Request):
    tags: list[str] = Field([], description="Only memories that have all of these labels.")
    limit: int = Field(20, ge=1, le=_MOST_LISTED, description="The most memories to return.")
    offset: int = Field(0, ge=0, le=1_000_000, description="How many of the newest to skip.")


class ProfileArguments(Request):
    speaker: str | None = Field(None, description="The user's name, if the bank has several people.")


class TimelineArguments(ForgetArguments):
    around: int = Field(2, ge=0, le=20, description="How many turns to show on each side.")


class CorrectArguments(ForgetArguments):
    text: str = Field(description="What the memory should say instead.")


class FeedbackArguments(Request):
    good: bool = Field(description="Whether it helped.")
    memory_id: str | None = Field(None, description="The memory that helped or misled.")
    session_id: str | None = Field(None, description="The conversation that went well or badly.")
    note: str | None = Field(None, description="What to do next time. It becomes a lesson.")
    query: str | None = Field(None, description="The task that the note is about.")


class NewMentalModelArguments(Request):
    name: str = Field(description="The page's title.")
    source_query: str = Field(description="The question that the page answers.")


@dataclass(frozen=True)
class Definition:
    """A tool, apart from any client. `Toolbox` has a method of the same name."""

    name: str
    description: str
    arguments: type[Request]
    effect: Literal["reads", "adds", "erases"] = "reads"
    may_wait_for_llm: bool = False


RETAIN = Definition(
    "retain",
    "Save a fact, a decision or what worked to long-term memory, for later conversations.",
    RetainArguments,
    "adds",
)
RECALL = Definition(
    "recall", "Search long-term memory for what was said or done in earlier conversations.", RecallArguments
)
REFLECT = Definition(
    "reflect",
    "Answer a broad question by reasoning over long-term memory. Slower than recall.",
    ReflectArguments,
    may_wait_for_llm=True,
)
READ_MENTAL_MODEL = Definition(
    "read_mental_model", "Read a maintained page of knowledge, or list the pages.", MentalModelArguments
)
FORGET = Definition(
    "forget",
    "Erase one memory for good, when the user asks for that. Find its id with recall first.",
    ForgetArguments,
    "erases",
)
LIST_MEMORIES = Definition(
    "list_memories", "List the latest memories with their ids. To search, use recall.", ListArguments
)
CREATE_MENTAL_MODEL = Definition(
    "create_mental_model",
    "Start a page of knowledge that answers a standing question, and is kept up to date from memory.",
    NewMentalModelArguments,
    "adds",
)
PROFILE = Definition(
    "profile",
    "Read what is known of the user: how they want replies, what they can't have, and who they are.",
    ProfileArguments,
)
# An MCP client has no code of its own around the tools, so it gets more of them, and tags.
SERVED = (
    replace(RETAIN, arguments=TaggedRetainArguments),
    replace(RECALL, arguments=TaggedRecallArguments),
    REFLECT,
    FORGET,
    LIST_MEMORIES,
    READ_MENTAL_MODEL,
    CREATE_MENTAL_MODEL,
    PROFILE,
    Definition("timeline", "Show where a memory was said, with its causes and revisions.", TimelineArguments),
    Definition("correct", "Correct the text of one memory that is wrong.", CorrectArguments, "adds"),
    Definition(
        "feedback",
        "Say whether a memory or a conversation went well, or note a lesson for next time.",
        FeedbackArguments,
        "adds",
    ),
    Definition(
        "preview_forget", "Show all that forgetting one memory would erase. Nothing changes.", ForgetArguments
    ),
)


@dataclass(frozen=True)
class Tool:
    """A tool in no framework's form. `arguments` is its pydantic model."""

    name: str
    description: str
    arguments: type[BaseModel]
    _run: Callable[[str, Mapping[str, Any]], str]

    def __call__(self, bank_id: str, arguments: Mapping[str, Any]) -> str:
        """Text for the model. Its own mistakes come back as text too, so that it can try again."""
        return self._run(bank_id, arguments)


class Toolbox:
    def __init__(self, binding: Binding, allow_forget: bool, may_write: Callable[[str], bool] = bool) -> None:
        """`may_write` says in which other banks feedback may move lessons."""
        self._may_write = may_write
        self._binding = binding
        self._client = binding.client
        self._allow_forget = allow_forget

    def tools(self) -> list[Tool]:
        """For an adapter, where the model never picks the bank."""
        offered = [RETAIN, RECALL, REFLECT, READ_MENTAL_MODEL, *([FORGET] if self._allow_forget else [])]
        return [self._tool(definition) for definition in offered]

    def run(self, definition: Definition, bank_id: str, arguments: Mapping[str, Any]) -> str:
        """Mistakes and faults are raised."""
        method: Callable[[str, Request], str] = getattr(self, definition.name)
        return method(bank_id, definition.arguments.of(arguments))

    def retain(self, bank_id: str, given: RetainArguments) -> str:
        labels: dict[str, Any] = self._labels() | {"tags": self._tags(given)}
        result = self._client.retain(bank_id, given.content, role="assistant", source=AGENT_NOTE, **labels)
        return "Saved." if result.memory_ids else "Nothing was saved: that text came from memory."

    def recall(self, bank_id: str, given: RecallArguments) -> str:
        # No floor: the model asked, and can judge relevance for itself.
        options = ChatOptions.of(self._binding._current(min_score=0, tags=self._tags(given)))
        found = self._client._chat.search(
            bank_id,
            given.query,
            options,
            limit=given.limit if options.limit is None else min(given.limit, options.limit),
            after=given.after or None,
            before=given.before or None,
            entities=[given.entity] if given.entity else None,
        )
        if not found:
            return "Nothing in memory matches."
        return _with_ids(found._as_said(found)) if self._allow_forget else found.to_prompt_string()

    def list_memories(self, bank_id: str, given: ListArguments) -> str:
        end = given.offset + given.limit
        query = Query().sort_by("mentioned_at", descending=True).limit(end + 1)
        if tags := self._tags(given):
            query = query.with_tag(*tags)
        found = self._client.query(bank_id, query, agent_id=self._binding.scope["agent_id"])
        if not (shown := found[given.offset : end]):
            return "There are no memories to list."
        more = f"\nThere are older ones: use offset {end}." if len(found) > end else ""
        return _with_ids(reversed(shown)) + more

    def reflect(self, bank_id: str, given: ReflectArguments) -> str:
        answer = self._client._chat.answer(bank_id, given.query, ChatOptions.of(self._binding._current()))
        return pages_block([(given.query, answer.text)])

    def profile(self, bank_id: str, given: ProfileArguments) -> str:
        known = self._client.profile(bank_id, speaker=given.speaker or None, **self._labels())
        return known.to_prompt_string() or "Nothing is known of the user yet."

    def read_mental_model(self, bank_id: str, given: MentalModelArguments) -> str:
        models = self._client.mental_models.list(bank_id, **self._labels())
        wanted = (given.name or "").casefold()
        for model in models:
            if wanted in (model.id.casefold(), model.name.casefold()):
                note = " (may be out of date)" if model.is_stale else ""
                return pages_block([(model.name + note, model.content or "Nothing is known yet.")])
        listed = ", ".join(repr(model.name) for model in models) or "none"
        return f"{'There is no such page. ' if wanted else ''}Pages: {listed}."

    def create_mental_model(self, bank_id: str, given: NewMentalModelArguments) -> str:
        pages = self._client.mental_models
        # Pages are read by name, so a second one of that name could never be read.
        if any(x.name.casefold() == given.name.casefold() for x in pages.list(bank_id, **self._labels())):
            raise InvalidInputError(f"there is already a page {given.name!r}; read it, or use another name")
        page = pages.create(bank_id, given.name, given.source_query, **self._labels())
        return "Created.\n" + pages_block([(page.name, page.content or "Nothing is known yet.")])

    def forget(self, bank_id: str, given: ForgetArguments) -> str:
        is_erased = self._client._chat.forget(bank_id, self._own(bank_id, given))
        return "Forgotten." if is_erased else "Hidden. It is erased once the operator approves."

    def preview_forget(self, bank_id: str, given: ForgetArguments) -> str:
        going = self._client.memories.preview_forget(bank_id, memory_id=self._own(bank_id, given))
        return _with_ids(filter(self._sees, going))

    def timeline(self, bank_id: str, given: TimelineArguments) -> str:
        options = {"around": given.around, "agent_id": self._binding.scope["agent_id"]}
        return _with_ids(
            filter(self._sees, self._client.memories.timeline(bank_id, self._own(bank_id, given), **options))
        )

    def correct(self, bank_id: str, given: CorrectArguments) -> str:
        memory = self._client.memories.update(bank_id, self._own(bank_id, given), text=given.text)
        return f"Corrected (id {memory.id})."

    def feedback(self, bank_id: str, given: FeedbackArguments) -> str:
        request = FeedbackRequest.of(dict(given) | self._binding.scope)
        self._client._chat.feedback(bank_id, request, self._may_write)
        return "Noted."

    def _sees(self, memory: Memory) -> bool:
        return Scope.of(self._binding.scope).admits(memory.tags, memory._private_to)

    def _own(self, bank_id: str, given: ForgetArguments) -> str:
        """The memory's id, if it lies within the scope."""
        try:
            memory = self._client.memories.get(bank_id, given.memory_id)
        except NotFoundError:
            memory = None
        if memory is None or not self._sees(memory):
            raise NotFoundError("There is no memory with that id. Use recall to find it.")
        return memory.id

    def _labels(self) -> dict[str, Any]:
        return {name: self._binding.scope[name] for name in ("tags", "agent_id")}

    def _tags(self, given: Request) -> list[str] | None:
        """The model's tags come on top of the scope's, so they can only narrow it."""
        return (
            list(dict.fromkeys([*(self._binding.scope["tags"] or ()), *getattr(given, "tags", ())])) or None
        )

    def _tool(self, definition: Definition) -> Tool:
        def run(bank_id: str, given: Mapping[str, Any]) -> str:
            with self._binding.guard(definition.name):
                try:
                    return self.run(definition, bank_id, given)
                except InvalidInputError as mistake:
                    return f"Error: {mistake}"
                except NotFoundError as missing:
                    return str(missing)
            return "Memory is unavailable just now. Go on without it."

        return Tool(definition.name, definition.description, definition.arguments, run)


def _with_ids(memories: Iterable[Memory]) -> str:
    return "\n".join([OPENING, *(f"{line_of(memory)} (id {memory.id})" for memory in memories), CLOSING])
