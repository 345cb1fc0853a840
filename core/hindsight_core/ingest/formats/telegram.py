"""Telegram Desktop's `result.json`: one chat, or an account's chats under `chats.list`."""

from collections.abc import Iterator
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import members
from hindsight_core.ingest.source import NOT_SHOWN, FileRecord, Source

_LISTS = ("chats", "left_chats")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    if not isinstance(value, dict):
        return False
    messages = value["messages"][:5] if isinstance(value.get("messages"), list) else []
    is_chat = any(members(one).get("type") in ("message", "service") and "date" in one for one in messages)
    return is_chat or any(isinstance(members(value.get(name)).get("list"), list) for name in _LISTS)


def read(value: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    chats = [chat for name in _LISTS for chat in members(value.get(name)).get("list") or ()] or [value]
    for chat in map(members, chats):
        name = f"telegram:{chat.get('id') or chat.get('name')}"
        arguments = {"session_id": name, "source": "telegram", "context": str(chat.get("name") or "") or None}
        for message in map(members, chat.get("messages") or ()):
            text = message.get("text", "")
            parts = [
                part.get("text") if isinstance(part, dict) else part
                for part in (text if isinstance(text, list) else [text])
            ]
            if message.get("type") == "service":
                source.tally.skip(NOT_SHOWN)
            elif message.get("type") != "message" or not all(isinstance(part, str) for part in parts):
                source.tally.problem(
                    line, f"message {message.get('id')} of {name} has a form that isn't known"
                )
            else:
                words = "".join(map(str, parts)) or str(members(message.get("poll")).get("question") or "")
                # Whoever forwards a message didn't say it.
                who = message.get("forwarded_from") or message.get("from") or message.get("from_id")
                said = {
                    "content": words,
                    "name": who and str(who),
                    "timestamp": message.get("date_unixtime") or message.get("date"),
                }
                yield FileRecord(line, said, arguments, str(message.get("id")))
