"""Telegram Desktop's `result.json`: one chat, or an account's chats under `chats.list`."""

from collections.abc import Iterator
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import listed, members
from hindsight_core.ingest.source import NOT_SHOWN, FileRecord, Source

_LISTS = ("chats", "left_chats")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    if not isinstance(value, dict):
        return False
    messages = map(members, listed(value.get("messages"))[:5])
    is_chat = any(one.get("type") in ("message", "service") and "date" in one for one in messages)
    return is_chat or any(isinstance(members(value.get(name)).get("list"), list) for name in _LISTS)


def read(value: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    chats = [members(chat) for name in _LISTS for chat in listed(members(value.get(name)).get("list"))]
    messages = [(chat, members(one)) for chat in chats or [value] for one in listed(chat.get("messages"))]
    size = source.bytes_read
    for done, (chat, message) in enumerate(messages):
        # The file is one value, which has been read whole, so its progress is told by its messages.
        source.bytes_read = size * done // len(messages)
        name = f"telegram:{chat.get('id') or chat.get('name')}"
        arguments = {"session_id": name, "source": "telegram", "context": str(chat.get("name") or "") or None}
        if message.get("type") == "service":
            source.tally.skip(NOT_SHOWN)
        elif message.get("type") != "message" or (text := _text(message)) is None:
            source.tally.problem(line, f"message {message.get('id')} of {name} has a form that isn't known")
        else:
            when = message.get("date_unixtime") or message.get("date")
            said = {"content": text, "name": _who(message), "timestamp": when}
            yield FileRecord(line, said, arguments, str(message.get("id")))


def _text(message: dict[str, Any]) -> str | None:
    """A sentence with a styled word comes in pieces. None if one of them has no text."""
    text = message.get("text") or ""
    parts = [part.get("text") if isinstance(part, dict) else part for part in listed(text) or [text]]
    if not all(isinstance(part, str) for part in parts):
        return None
    poll = members(message.get("poll"))
    lines = ["".join(map(str, parts)), poll.get("question")]
    lines += [members(answer).get("text") for answer in listed(poll.get("answers"))]
    lines += [message.get("place_name"), message.get("address")]
    lines.append(" ".join(map(str, members(message.get("contact_information")).values())))
    return "\n".join(str(one) for one in lines if one)


def _who(message: dict[str, Any]) -> str | None:
    """Whoever forwards a message didn't say it. A deleted account has no name."""
    if "forwarded_from" in message:
        return str(message["forwarded_from"] or "someone else")
    who = message.get("from") or message.get("from_id")
    return str(who) if who else None
