"""What every adapter does around a turn, written once: recall before it, retain after it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar
from uuid import UUID

from hindsight_core.adapters.tools import Tool, Toolbox
from hindsight_core.chat.lines import query_for, worth_showing
from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.block import block_of, pages_block, rules_block
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import RecallRequest, Scope
from hindsight_core.models.values import Budget, check_id
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.stream.select import is_visible
from hindsight_core.stream.timeline import lesson_after

log = logging.getLogger("hindsight_memory")
T = TypeVar("T")
_LEADS = 2


class Binding:
    """A client tied to a scope and a policy for faults: the base on which adapters are built.

    >>> binding = Binding(client, tags=["work"])
    >>> block = binding.context("alice", "What should I cook tonight?")
    >>> binding.remember("alice", [{"role": "user", "content": "Thanks"}], session_id="s1")

    Args:
        bank_id: The bank of every call; without it, each run must supply a user id.
        tags: Put on what is retained, and all required of what is recalled.
        agent_id: Put on what is retained; lets recall see that agent's private memories.
        min_score: The relevance below which nothing is recalled; by default, one that keeps off-topic
            memories out.
        on_error: With `"log"`, a fault of the memory is logged and the chat goes on.
    """

    def __init__(
        self,
        client: Hindsight,
        *,
        bank_id: str | None = None,
        tags: Iterable[str] | None = None,
        agent_id: str | None = None,
        budget: Budget = "mid",
        max_tokens: int = 1024,
        min_score: float | None = None,
        on_error: Literal["log", "raise"] = "log",
    ) -> None:
        if not isinstance(client, Hindsight):
            raise InvalidInputError(f"client must be a Hindsight, not {type(client).__name__}")
        if on_error not in ("log", "raise"):
            raise InvalidInputError(f'on_error must be "log" or "raise", not {on_error!r}')
        self.client = client
        self._bank_id = None if bank_id is None else check_id(bank_id)
        self._raises = on_error == "raise"
        tuning = {
            "budget": budget,
            "max_tokens": max_tokens,
            "min_score": AUTOMATIC_FLOOR if min_score is None else min_score,
        }
        # Checked now: during a chat, a mistake here would only be logged.
        checked = RecallRequest.of({"query": "", "tags": tags, "agent_id": agent_id, **tuning})
        self._labels: dict[str, Any] = {"tags": checked.tags or None, "agent_id": agent_id}
        self.scope: dict[str, Any] = {**self._labels, "tags_match": "all_strict"}
        self.recall_options: dict[str, Any] = {**self.scope, **tuning}

    def bank(self, user_id: object = None) -> str:
        """The binding's own bank, or else the run's user. There is never a shared default."""
        if self._bank_id is not None:
            return self._bank_id
        if user_id is None or user_id == "":
            raise InvalidInputError(
                "there is no bank for this run: give the adapter a bank_id, or pass a user_id in the run's "
                'context or in config["configurable"], on a resume too'
            )
        return check_id(str(user_id) if isinstance(user_id, int | UUID) else user_id, "user_id")

    def context(
        self, bank_id: str, message: str, *, history: Sequence[Mapping[str, Any]] = (), reflect: bool = False
    ) -> str:
        """For the prompt: the bank's directives, its pinned mental models, and what bears on the message.

        `history` is the chat before the message, as far as the prompt shows it, in dicts of `role` and
        text `content`. It explains a follow-up, and what it already says is not recalled again. With
        `reflect`, a reasoned answer stands in place of the recalled lines.
        """
        blocks = []
        with self.guard("read directives and mental models"):
            blocks += self._standing(bank_id)
        with self.guard("recall"):
            query = query_for(message, history)
            if reflect:
                answer = self.client.reflect(bank_id, query, **self.scope)
                blocks.append(pages_block([("What memory says", answer.text)] if answer.based_on else []))
            else:
                found = self.client.recall(bank_id, query, **self.recall_options)
                shown = worth_showing(found.results, message, history)
                blocks.append(block_of([*shown, *self._lessons(bank_id, shown)]))
        return "\n".join(block for block in blocks if block)

    def tools(self, *, allow_forget: bool = False) -> list[Tool]:
        """retain, recall, reflect and read_mental_model within this scope; forget only on request."""
        return Toolbox(self, allow_forget).tools()

    async def off_loop(self, call: Callable[[], T], *, slow: bool = False) -> T:
        """Run any of these methods on the client's threads. One that may wait for an LLM is `slow`."""
        return await self.client._runtime.off_loop(call, slow=slow)

    def remember(
        self,
        bank_id: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        session_id: str,
        speaker: str | None = None,
    ) -> None:
        """Add chat messages to a conversation. One whose `id` was retained before is skipped."""
        document_id = check_id(f"chat:{check_id(session_id, 'session_id')}", "session_id")
        with self.guard("retain"):
            if messages:
                self.client.retain(
                    bank_id,
                    messages,
                    speaker=speaker,
                    session_id=session_id,
                    document_id=document_id,
                    update_mode="append",
                    **self._labels,
                )

    @contextmanager
    def guard(self, doing: str) -> Iterator[None]:
        """Apply the policy for faults to a block."""
        try:
            yield
        except Exception as error:
            if self._raises:
                raise
            log.warning("Memory failed to %s, and the chat goes on without it: %r", doing, error)

    def _lessons(self, bank_id: str, shown: Sequence[Memory]) -> list[Memory]:
        """A failed call and its fix seldom share words with their task, so they come along with it."""
        if not (leads := [memory.id for memory in shown[:_LEADS] if memory.session_id]):
            return []
        engine, scope = self.client._runtime.engine, Scope.of(self.scope)
        with engine.ledger.read(bank_id) as reader:
            calls = {x.id: x for lead in reader.entries(leads).values() for x in lesson_after(reader, lead)}
        return [
            call.as_memory(bank_id)
            for call in calls.values()
            if is_visible(call, scope.agent_id, engine.now())
            and scope.admits(call.tags, call.private_to)
            and all(call.id != memory.id for memory in shown)
        ]

    def _standing(self, bank_id: str) -> list[str]:
        tags, agent_id = self.scope["tags"] or (), self.scope["agent_id"]
        with self.client._runtime.engine.ledger.read(bank_id) as reader:
            # Most banks have neither, and this runs on every turn.
            if not reader.has_guidance():
                return []
        models = self.client.mental_models.list(bank_id, pinned=True, tags=tags or None, agent_id=agent_id)
        return [
            rules_block(directive.content for directive in self.client.directives.list(bank_id, tags=tags)),
            pages_block((model.name, model.content) for model in models if model.content and model.based_on),
        ]

    def __repr__(self) -> str:
        return f"Binding({self.client!r}, bank_id={self._bank_id!r})"
