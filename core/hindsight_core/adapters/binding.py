"""What every adapter does around a turn, written once: recall before it, retain after it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, TypeVar
from uuid import UUID

from hindsight_core.adapters.remote.client import Remote
from hindsight_core.adapters.tools import Tool, Toolbox
from hindsight_core.client import Hindsight
from hindsight_core.errors import HindsightError, InvalidInputError
from hindsight_core.models.entry import Entry, Link
from hindsight_core.models.messages import Message, MessageReader, field_of
from hindsight_core.models.requests import BlockRequest, ChatOptions, Scope
from hindsight_core.models.results import RecalledMemory, RecallResult
from hindsight_core.models.values import Budget, MemoryType, check_id
from hindsight_core.recall.floor import AUTOMATIC_FLOOR

log = logging.getLogger("hindsight_memory")
T = TypeVar("T")
# So many of the last messages are compared with what is recalled.
_HISTORY = 200
_ODD_CONTENT = (InvalidInputError, TypeError, RecursionError)


class Binding:
    """A client tied to a scope and a policy for faults: the base on which adapters are built.

    Every adapter and wrapper takes these options, with the same meaning.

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
        speaker: The user's name, put on those of their messages that have none.
        types: The only types of memory to recall.
        limit: The most memories to recall.
        reflect: Give a reasoned answer in place of the recalled memories.
        shared_banks: Further banks to recall from, such as a handbook. They are never written to, and
            `tags` are not required of their untagged memories.
        profile: Whether the prompt gets the user's profile and standing requests.
        lessons_bank: Where lessons from failed tool calls are written and read, so that a team's agents
            share them. Only masked errors go there. By default, the run's own bank.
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
        speaker: str | None = None,
        types: Iterable[MemoryType] | None = None,
        limit: int | None = None,
        reflect: bool = False,
        shared_banks: Iterable[str] | None = None,
        profile: bool = True,
        lessons_bank: str | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name in ChatOptions.model_fields}
        if not isinstance(client, Hindsight):
            raise InvalidInputError(f"client must be a Hindsight, not {type(client).__name__}")
        if on_error not in ("log", "raise"):
            raise InvalidInputError(f'on_error must be "log" or "raise", not {on_error!r}')
        self.client = client
        self._bank_id = None if bank_id is None else check_id(bank_id)
        self._raises = on_error == "raise"
        # Checked now: during a chat, a mistake here would only be logged.
        options = ChatOptions.of(given | {"tags_match": "all_strict"})
        self._options = options = options.model_copy(update={"tags": options.tags or None})
        self.scope: dict[str, Any] = {name: getattr(options, name) for name in Scope.model_fields}
        floor = AUTOMATIC_FLOOR if min_score is None else min_score
        self.recall_options: dict[str, Any] = self.scope | {
            "budget": budget,
            "max_tokens": max_tokens,
            "min_score": floor,
        }
        self.recall_options |= options.model_dump(include={"types", "limit"}, exclude_none=True)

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
        self,
        bank_id: str,
        message: str,
        *,
        history: Sequence[Mapping[str, Any]] = (),
        reflect: bool = False,
        session_id: str | None = None,
        tools: Iterable[str] | None = None,
    ) -> str:
        """For the prompt: directives, pinned mental models, the profile, and what bears on the message.

        `history` is the chat before the message, as far as the prompt shows it, in dicts of `role` and
        `content`. It explains a follow-up, and what it already says is not recalled again. With `reflect`,
        a reasoned answer stands in place of the recalled lines. `session_id` names this conversation, so
        that the one before can be picked up. An empty message gets only what is in every prompt. `tools`
        names those that the model has, and so the lessons that it gets; with None, the likeliest are shown.
        """
        tools = [tools] if isinstance(tools, str) else None if tools is None else list(tools)
        with self.guard("recall"):
            request = self._request(message, history, reflect=reflect, session_id=session_id, tools=tools)
            return self.client._chat.before(check_id(bank_id), request)
        # The standing part needs no model, so it may be there when recall is not.
        with self.guard("read directives and mental models"):
            request = self._request("", (), reflect=reflect, session_id=session_id, tools=tools)
            return self.client._chat.before(check_id(bank_id), request)
        return ""

    def recall(self, bank_id: str, query: str, **options: Any) -> RecallResult:
        """For a retriever: what bears on the query, with further `options` of `Hindsight.recall`.

        With `reflect`, the one result is the reasoned answer. A fault is raised.
        """
        chat, ours = self.client._chat, ChatOptions.of(self._current())
        if not ours.reflect:
            return chat.search(check_id(bank_id), query, ours, **options)
        answer = chat.answer(check_id(bank_id), query, ours)
        cited = tuple(Link("supports", source.id, source.text) for source in answer.based_on)
        insight = Entry(
            text=answer.text,
            type="observation",
            source="reflect",
            mentioned_at=datetime.now(UTC),
            links=cited,
        )
        return RecallResult([RecalledMemory(**insight.public_fields(bank_id), score=1)] if cited else [])

    def latest(self, bank_id: str, session_id: str, count: int) -> list[dict[str, str]]:
        """A conversation's last messages, oldest first, as dicts of `id`, `role` and `content`.

        A fault is raised.
        """
        return self.client._chat.latest(check_id(bank_id), session_id, count, ChatOptions.of(self._current()))

    def tools(self, *, allow_forget: bool = False) -> list[Tool]:
        """retain, recall, reflect and read_mental_model within this scope; forget only on request."""
        return Toolbox(self, allow_forget).tools()

    async def off_loop(self, call: Callable[[], T], *, slow: bool = False) -> T:
        """Run any of these methods on the client's threads. One that may wait for an LLM is `slow`."""
        return await self.client._calls.off_loop(call, slow=slow or self._options.reflect)

    def remember(
        self,
        bank_id: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        session_id: str,
        speaker: str | None = None,
    ) -> None:
        """Add chat messages to a conversation. One that was retained before under its `id` is skipped.

        Other words under a known `id` are an edit: the earlier words and their answer are archived.
        Long tool results are shortened. Calls of our own tools and handoffs between agents are left out.
        """
        check_id(f"chat:{check_id(session_id, 'session_id')}", "session_id")
        with self.guard("retain"):
            self._remember(bank_id, messages, session_id, speaker)

    @contextmanager
    def guard(self, doing: str) -> Iterator[None]:
        """Apply the policy for faults to a block."""
        try:
            yield
        except Exception as error:
            if self._raises:
                raise
            log.warning("Memory failed to %s, and the chat goes on without it: %r", doing, error)

    def _begin(
        self, bank_id: str, message: str, said: Sequence[Mapping[str, Any]], *, session_id: str, **asked: Any
    ) -> str:
        """`context`, and then `remember` for what was just `said`, which must have ids."""
        if isinstance(self.client, Remote):
            # One request. If it fails, the two calls below find out which half did, and report it.
            with suppress(HindsightError, ValueError):
                reader = MessageReader()
                read = [one for given in said for one in reader.read(given)]
                request = self._request(message, session_id=session_id, **asked)
                return self.client._chat.begin(check_id(bank_id), read, session_id, request)
        block = self.context(bank_id, message, session_id=session_id, **asked)
        self.remember(bank_id, said, session_id=session_id)
        return block

    def _request(
        self,
        message: str,
        history: Sequence[Mapping[str, Any]] = (),
        *,
        reflect: bool = False,
        **asked: object,
    ) -> BlockRequest:
        said = [pair for given in history[-_HISTORY:] for pair in _role_and_text(given)]
        return BlockRequest.of(
            self._current(query=message, history=said, reflect=reflect or self._options.reflect, **asked)
        )

    def _remember(
        self, bank_id: str, messages: Sequence[object], session_id: str, speaker: str | None = None
    ) -> None:
        reader, options = (
            MessageReader(),
            ChatOptions.of(self._current(speaker=speaker or self._options.speaker)),
        )
        if not messages:
            return
        read: list[Message] = []
        faults: list[Exception] = []
        for given in messages:
            try:
                read += reader.read(given)
            except ValueError as error:
                faults.append(error)
                # Most often it is the name or the time that is wrong, and the words can still be kept.
                with suppress(ValueError):
                    read += reader.read({key: field_of(given, key) for key in ("role", "content", "id")})
        keep = partial(self.client._chat.after, check_id(bank_id), session_id=session_id, options=options)
        try:
            keep(read)
        except _ODD_CONTENT:
            # One at a time, so that no message is lost for what is wrong with another.
            for message in read:
                try:
                    keep([message])
                except _ODD_CONTENT as error:
                    faults.append(error)
        if faults:
            raise InvalidInputError(f"the rest of the turn was kept, but not all of it: {faults[0]}")

    def _current(self, **changes: object) -> dict[str, Any]:
        """The options as they are now: `scope` and `recall_options` are public, and may have been changed."""
        public = (self.recall_options | self.scope).items()
        return (
            dict(self._options)
            | {name: value for name, value in public if name in ChatOptions.model_fields}
            | changes
        )

    def __repr__(self) -> str:
        return f"Binding({self.client!r}, bank_id={self._bank_id!r})"


def _role_and_text(given: Mapping[str, Any]) -> list[tuple[str | None, str]]:
    """Nothing for a tool's result, or for what can't be read: history only refines the search."""
    with suppress(ValueError):
        return [
            (message.role, message.text) for message in MessageReader().read(given) if message.role != "tool"
        ]
    return []
