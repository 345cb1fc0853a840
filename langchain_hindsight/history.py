"""`HindsightChatMessageHistory`: a durable transcript whose messages also become memories."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, message_to_dict, messages_from_dict

from hindsight_core import Binding, Hindsight, InvalidInputError
from langchain_hindsight.messages import as_dicts

# How far back a tool result's call is looked for, when the two are added separately.
_CALL_REACH = 200


class HindsightChatMessageHistory(BaseChatMessageHistory):
    """One conversation, exactly as it was added. Nothing recalled is ever mixed in.

    >>> history = HindsightChatMessageHistory(client=Hindsight("./memory"), bank_id="alice", session_id="s1")
    >>> history.add_user_message("I'm vegetarian")

    Args:
        max_messages: Show only the newest messages. A tool result whose call falls outside is left out too.
        tags, agent_id: Put on the memories.
        on_error: With `"log"`, a fault of the store is logged and the chat goes on. `clear` always raises.
        options: Those of `Binding`, such as `speaker`.
    """

    def __init__(
        self,
        *,
        client: Hindsight,
        bank_id: str,
        session_id: str,
        max_messages: int | None = None,
        tags: Iterable[str] | None = None,
        agent_id: str | None = None,
        on_error: Literal["log", "raise"] = "log",
        **options: Any,
    ) -> None:
        super().__init__()
        self._binding = Binding(
            client, bank_id=bank_id, tags=tags, agent_id=agent_id, on_error=on_error, **options
        )
        if bank_id is None:
            raise InvalidInputError("HindsightChatMessageHistory needs a bank_id, such as the user's id")
        if max_messages is not None and (not isinstance(max_messages, int) or max_messages < 0):
            raise InvalidInputError(f"max_messages must be a whole number, 0 or more, not {max_messages!r}")
        # Adds nothing, but refuses a bad session_id now; during a chat that would only be logged.
        self._binding.remember(bank_id, [], session_id=session_id)
        self._bank_id = bank_id
        self._session_id = session_id
        self._max_messages = max_messages

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        with self._binding.guard("read the transcript"):
            messages = self._read(self._max_messages)
            return messages if self._max_messages is None else _without_orphans(messages)
        return []

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        messages = list(messages)
        records = [_record(message) for message in messages]
        earlier: list[BaseMessage] = []
        with self._binding.guard("write the transcript"):
            if len(_without_orphans(messages)) < len(messages):
                earlier = self._read(_CALL_REACH)
            self._binding.client.transcripts.append(self._bank_id, self._session_id, records)
        # Of the earlier messages only the tool calls are passed, for the new results to find.
        calls = as_dicts(
            (message for message in earlier if isinstance(message, AIMessage)), content="", id=None
        )
        self._binding.remember(self._bank_id, [*calls, *as_dicts(messages)], session_id=self._session_id)

    def clear(self) -> None:
        """Erase the transcript. The memories made from it stay."""
        self._binding.client.transcripts.delete(self._bank_id, self._session_id)

    async def aget_messages(self) -> list[BaseMessage]:
        with self._binding.guard("read the transcript"):
            return await self._binding.off_loop(lambda: self.messages)
        return []

    async def aadd_messages(self, messages: Sequence[BaseMessage]) -> None:
        with self._binding.guard("write the transcript"):
            await self._binding.off_loop(lambda: self.add_messages(messages))

    async def aclear(self) -> None:
        await self._binding.off_loop(self.clear)

    def _read(self, last: int | None) -> list[BaseMessage]:
        transcripts = self._binding.client.transcripts
        return messages_from_dict(transcripts.get(self._bank_id, self._session_id, last=last))


def _record(message: BaseMessage) -> Any:
    """An artifact that JSON can't carry becomes text, which is better than losing the turn."""
    return json.loads(json.dumps(message_to_dict(message), default=str, skipkeys=True))


def _without_orphans(messages: list[BaseMessage]) -> list[BaseMessage]:
    """Providers refuse a tool result that follows no call."""
    called = {
        call["id"] for message in messages if isinstance(message, AIMessage) for call in message.tool_calls
    }
    return [x for x in messages if not isinstance(x, ToolMessage) or x.tool_call_id in called]
