"""What every adapter does around a turn, written once: recall before it, retain after it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal
from uuid import UUID

from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.values import Budget, check_id
from hindsight_core.recall.floor import AUTOMATIC_FLOOR

log = logging.getLogger("hindsight_memory")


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

    def context(self, bank_id: str, message: str) -> str:
        """The block to put in the prompt for the user's message; empty when nothing is relevant."""
        with self.guard("recall"):
            return self.client.recall(bank_id, message, **self.recall_options).to_prompt_string()
        return ""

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

    def __repr__(self) -> str:
        return f"Binding({self.client!r}, bank_id={self._bank_id!r})"
