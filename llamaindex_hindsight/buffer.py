"""The chat buffer, in plain lists.

LlamaIndex's default is an in-memory SQLite database, which costs each conversation a thread that
nothing closes, and each turn several queries.
"""

from llama_index.core.llms import ChatMessage
from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore, MessageStatus
from pydantic import PrivateAttr

_ACTIVE = MessageStatus.ACTIVE


class ListChatStore(AsyncDBChatStore):
    """Messages are copied in and out, because agents edit the ones that they hold."""

    _rows: dict[str, list[tuple[MessageStatus, ChatMessage]]] = PrivateAttr(default_factory=dict)

    async def get_messages(
        self,
        key: str,
        status: MessageStatus | None = _ACTIVE,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[ChatMessage]:
        found = [message for state, message in self._rows.get(key, ()) if status in (None, state)]
        return [_copy(message) for message in found[offset:][:limit]]

    async def count_messages(self, key: str, status: MessageStatus | None = _ACTIVE) -> int:
        return sum(status in (None, state) for state, _ in self._rows.get(key, ()))

    async def add_message(self, key: str, message: ChatMessage, status: MessageStatus = _ACTIVE) -> None:
        await self.add_messages(key, [message], status)

    async def add_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = _ACTIVE
    ) -> None:
        self._rows.setdefault(key, []).extend([(status, _copy(message)) for message in messages])

    async def set_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = _ACTIVE
    ) -> None:
        self._rows[key] = [(status, _copy(message)) for message in messages]

    async def delete_message(self, key: str, idx: int) -> ChatMessage | None:
        rows = self._rows.get(key, [])
        return rows.pop(idx)[1] if 0 <= idx < len(rows) else None

    async def delete_messages(self, key: str, status: MessageStatus | None = None) -> None:
        self._rows[key] = [row for row in self._rows.get(key, ()) if status not in (None, row[0])]

    async def delete_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        return [self._rows[key].pop(at)[1] for at in reversed(self._oldest(key, n))][::-1]

    async def archive_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        rows, oldest = self._rows.get(key, []), self._oldest(key, n)
        for at in oldest:
            rows[at] = (MessageStatus.ARCHIVED, rows[at][1])
        return [_copy(rows[at][1]) for at in oldest]

    async def get_keys(self) -> list[str]:
        return list(self._rows)

    def _oldest(self, key: str, count: int) -> list[int]:
        return [at for at, (state, _) in enumerate(self._rows.get(key, ())) if state == _ACTIVE][:count]


def _copy(message: ChatMessage) -> ChatMessage:
    blocks = [block.model_copy() for block in message.blocks]
    return message.model_copy(update={"blocks": blocks, "additional_kwargs": {**message.additional_kwargs}})
