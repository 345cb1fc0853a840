"""The tools that an agent may call, defined once for every framework. The model never picks the bank."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, Field

from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError, NotFoundError
from hindsight_core.models.block import CLOSING, OPENING, line_of, pages_block
from hindsight_core.models.entry import AGENT_NOTE
from hindsight_core.models.requests import Scope
from hindsight_core.models.values import Request

_DESCRIPTIONS = {
    "retain": "Save a fact, a decision or what worked to long-term memory, for later conversations.",
    "recall": "Search long-term memory for what was said or done in earlier conversations.",
    "reflect": "Answer a broad question by reasoning over long-term memory. Slower than recall.",
    "read_mental_model": "Read a maintained page of knowledge, or list the pages.",
    "forget": "Erase one memory for good, when the user asks for that. Find its id with recall first.",
}


class RetainArguments(Request):
    content: str = Field(description="Sentences that make sense alone, with names in place of pronouns.")


class RecallArguments(Request):
    query: str = Field(description="A question or some keywords.")
    after: str | None = Field(None, description="Only what happened on or after this ISO date.")
    before: str | None = Field(None, description="Only what happened before this ISO date.")
    entity: str | None = Field(None, description="Only memories that mention this name.")
    limit: int = Field(10, ge=1, le=100, description="The most memories to return.")


class ReflectArguments(Request):
    query: str = Field(description="The question to think through.")


class ForgetArguments(Request):
    memory_id: str = Field(description="The id that recall showed for the memory.")


class MentalModelArguments(Request):
    name: str | None = Field(None, description="The page's name or id. Leave out to list the pages.")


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


class Bound(Protocol):
    client: Hindsight
    scope: dict[str, Any]
    recall_options: dict[str, Any]

    def guard(self, doing: str) -> AbstractContextManager[None]: ...


class Toolbox:
    def __init__(self, binding: Bound, allow_forget: bool) -> None:
        self._binding = binding
        self._client = binding.client
        self._allow_forget = allow_forget

    def tools(self) -> list[Tool]:
        offered = [
            self._tool(self.retain, RetainArguments),
            self._tool(self.recall, RecallArguments),
            self._tool(self.reflect, ReflectArguments),
            self._tool(self.read_mental_model, MentalModelArguments),
        ]
        return [*offered, self._tool(self.forget, ForgetArguments)] if self._allow_forget else offered

    def retain(self, bank_id: str, given: RetainArguments) -> str:
        labels = {name: self._binding.scope[name] for name in ("tags", "agent_id")}
        result = self._client.retain(bank_id, given.content, role="assistant", source=AGENT_NOTE, **labels)
        return "Saved." if result.memory_ids else "Nothing was saved: that text came from memory."

    def recall(self, bank_id: str, given: RecallArguments) -> str:
        found = self._client.recall(
            bank_id,
            given.query,
            limit=given.limit,
            after=given.after or None,
            before=given.before or None,
            entities=[given.entity] if given.entity else None,
            # No floor: the model asked, and can judge relevance for itself.
            **{name: value for name, value in self._binding.recall_options.items() if name != "min_score"},
        )
        if not found:
            return "Nothing in memory matches."
        if not self._allow_forget:
            return found.to_prompt_string()
        in_time = sorted(found, key=lambda memory: memory.mentioned_at)
        return "\n".join([OPENING, *(f"{line_of(memory)} (id {memory.id})" for memory in in_time), CLOSING])

    def reflect(self, bank_id: str, given: ReflectArguments) -> str:
        return pages_block(
            [(given.query, self._client.reflect(bank_id, given.query, **self._binding.scope).text)]
        )

    def read_mental_model(self, bank_id: str, given: MentalModelArguments) -> str:
        scope = self._binding.scope
        models = self._client.mental_models.list(bank_id, tags=scope["tags"], agent_id=scope["agent_id"])
        wanted = (given.name or "").casefold()
        for model in models:
            if wanted in (model.id.casefold(), model.name.casefold()):
                note = " (may be out of date)" if model.is_stale else ""
                return pages_block([(model.name + note, model.content or "Nothing is known yet.")])
        listed = ", ".join(repr(model.name) for model in models) or "none"
        return f"{'There is no such page. ' if wanted else ''}Pages: {listed}."

    def forget(self, bank_id: str, given: ForgetArguments) -> str:
        try:
            memory = self._client.memories.get(bank_id, given.memory_id)
        except NotFoundError:
            memory = None
        private_to = memory.agent_id if memory and memory.visibility == "private" else None
        if memory is None or not Scope.of(self._binding.scope).admits(memory.tags, private_to):
            return "There is no memory with that id. Use recall to find it."
        self._client.forget(bank_id, memory_id=memory.id)
        return "Forgotten."

    def _tool(self, method: Callable[[str, Any], str], arguments: type[Request]) -> Tool:
        def run(bank_id: str, given: Mapping[str, Any]) -> str:
            with self._binding.guard(method.__name__):
                try:
                    return method(bank_id, arguments.of(given))
                except InvalidInputError as mistake:
                    return f"Error: {mistake}"
            return "Memory is unavailable just now. Go on without it."

        return Tool(method.__name__, _DESCRIPTIONS[method.__name__], arguments, run)
