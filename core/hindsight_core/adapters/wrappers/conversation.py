"""The memory's side of a wrapped call: recall before it, and retain behind its back."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from uuid import uuid4

from hindsight_core.adapters.binding import Binding
from hindsight_core.adapters.placement import tool_names
from hindsight_core.adapters.wrappers.dialects import Arguments, Dialect
from hindsight_core.adapters.wrappers.said import Said
from hindsight_core.adapters.wrappers.turns import SentMessages, WrappedTurn, WrappedTurns
from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError
from hindsight_core.models.values import check_id

# A retry any later recalls afresh, since what was recalled may have been forgotten meanwhile.
_RETRY_SECONDS = 60.0


class WrappedChat:
    """What a wrapper and its copies share."""

    def __init__(
        self, bank_id: str, memory: Hindsight | None, session_id: str | None, **options: Any
    ) -> None:
        self.bank_id = check_id(bank_id)
        self.session_id = uuid4().hex if session_id is None else check_id(session_id, "session_id")
        check_id(f"chat:{self.session_id}", "session_id")
        known = inspect.signature(Binding).parameters.keys() - {"client", "bank_id"}
        for name in sorted(options.keys() - known):
            raise InvalidInputError(
                f"{name} is not an option of a wrapper; it takes {', '.join(sorted(known))}"
            )
        if memory is not None and not isinstance(memory, Hindsight):
            raise InvalidInputError(f"memory must be a Hindsight, not {type(memory).__name__}")
        self.binding = Binding(Hindsight() if memory is None else memory, **options)
        self.turns = WrappedTurns()
        self._faults: list[Exception] = []

    def catch_up(self) -> None:
        """Wait for earlier calls to be stored. Under `on_error="raise"`, their fault is raised here."""
        with self.binding.guard("retain"):
            self.binding.client._calls.await_deferred(self.bank_id)
        if self._faults:
            raise self._faults.pop(0)

    def store(self, turn: WrappedTurn, messages: list[dict[str, Any]]) -> None:
        def write() -> None:
            try:
                with self.binding.guard("retain"):
                    # The store would skip them too, but only after reading a long turn's every result again.
                    new = [message for message in messages if message["id"] not in turn.stored]
                    self.binding._remember(self.bank_id, new, self.session_id)
                    turn.stored.update(message["id"] for message in filter(_has_something, new))
            except Exception as error:
                self._faults.append(error)

        self.binding.client._calls.defer(self.bank_id, write)


def _has_something(message: dict[str, Any]) -> bool:
    return message["role"] == "tool" or "tool_calls" in message or bool(message["content"].strip())


class ModelCall:
    """One request to a model, from its arguments to the end of its reply."""

    def __init__(self, conversation: WrappedChat, dialect: Dialect, arguments: Arguments) -> None:
        self._conversation = conversation
        self._dialect = dialect
        self.guard = conversation.binding.guard
        given = arguments.get(dialect.messages_key)
        if isinstance(given, Iterable) and not isinstance(given, str | dict):
            arguments = {**arguments, dialect.messages_key: list(given)}
        self._arguments = arguments
        self._open: tuple[WrappedTurn, SentMessages] | None = None

    def prepare(self) -> Arguments:
        """The arguments to send."""
        self._conversation.catch_up()
        with self.guard("recall"):
            block = self._recall()
            if self._open is not None:
                return self._dialect.prepared(self._arguments, block, self._open[0].rounds)
        return self._arguments

    async def aprepare(self) -> Arguments:
        with self.guard("recall"):
            return await self._conversation.binding.off_loop(self.prepare)
        return self._arguments

    def answered(self, response: object) -> None:
        self._keep(lambda: self._dialect.reply(response), even_without=True)

    def stream_opened(self) -> None:
        """The user's message is kept now, since nothing tells us when a stream is abandoned."""
        self._keep(lambda: None, even_without=True)

    def stream_gave(self, event: object) -> None:
        self._keep(lambda: self._dialect.feed(event))

    def stream_ended(self) -> None:
        self._keep(self._dialect.at_end)

    def stream_failed(self) -> None:
        self._open = None

    def _recall(self) -> str:
        conversation = self._conversation
        previous = str(self._arguments.get("previous_response_id") or "")
        request = SentMessages.of(self._dialect.messages(self._arguments), previous)
        if not (request.asked or request.since):
            return ""
        turn = conversation.turns.find(
            request,
            has_past=bool(request.history or previous),
            server_appends=bool(self._arguments.get("conversation")),
        )
        self._open = turn, request
        is_retry = turn.reply is None and time.monotonic() - turn.recalled_at < _RETRY_SECONDS
        if turn.block is None or not (request.since or is_retry):
            history = [*(conversation.turns.answered_by(previous) if previous else ()), *request.history]
            shown = [{"role": x.role, "content": x.text} for x in history]
            turn.block = conversation.binding.context(
                conversation.bank_id,
                request.question,
                history=[*shown, *_own_words(turn, request)],
                session_id=conversation.session_id,
                tools=tool_names(self._arguments.get("tools")),
            )
            turn.recalled_at = time.monotonic()
        return turn.block

    def _keep(self, find_reply: Callable[[], Said | None], *, even_without: bool = False) -> None:
        if self._open is None:
            return
        # Cleared first, so that a fault is met once and not at every event of a stream.
        (turn, request), self._open = self._open, None
        with self.guard("retain"):
            reply = find_reply()
            messages = list(turn.sent(request)) if even_without else []
            if reply is not None:
                turn.reply = reply
                turn.calls.update(reply.calls)
                messages.append(turn.answer((request.prefill + reply.text).strip(), request.since))
            if messages:
                self._conversation.store(turn, messages)
            if reply is None:
                self._open = turn, request


def _own_words(turn: WrappedTurn, request: SentMessages) -> Iterator[dict[str, str]]:
    """A turn that is tried again must not recall itself. With no role, these don't shape the query."""
    for said in (*request.asked, *([turn.reply] if turn.reply else ())):
        yield {"content": said.text}
