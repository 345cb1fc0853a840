"""From parsed messages and conversations, under their usual keys, to records."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from hindsight_core.ingest.source import FileRecord, ForeignError, Source, digest
from hindsight_core.models.requests import RetainItem
from hindsight_core.storage.sqlite.counter import SpillingCounter

# Keys as `plain` leaves them. Of several that a record has, the first counts.
TEXT_KEYS = (
    *("content", "text", "message", "body", "value", "messagetext", "note", "notes", "comment"),
    *("内容", "消息"),
)
_SPEAKER = (
    *("speaker", "sendername", "authorname", "author", "from", "sender", "name", "username", "user", "who"),
    *("发送者", "发言人"),
)
_TIME = (
    *("timestamp", "timestampms", "datetime", "createdat", "createtime", "sentat"),
    *("date", "time", "ts", "created", "sent", "when"),
)
_SESSION = ("sessionid", "session", "conversationid", "threadid", "chatid")
_LISTS = ("messages", "chatmessages", "conversations", "conversation", "sessions", "turns")
_WRAPPERS = ("items", "data", "records", "results", "history")
_READ_HERE = ("content", "speaker", "role", "timestamp", "session_id", "update_mode")
_ARGUMENTS = [name for name in RetainItem.model_fields if name not in _READ_HERE]

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "bot", "chatbot", "model", "agent"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
# As a speaker, "Ai" is a name, and an "agent" or a "developer" may well be a person.
_ROLES_AS_SPEAKERS = ("user", "human", "assistant", "gpt", "bot", "system", "tool")
_SAME_AS = {"日期": "date", "时间": "time", "角色": "role", "标签": "tags", "tag": "tags"}
_OF_A_MESSAGE = ("id", "role", "type", "toolcalls", "toolcallid", "status", "iserror")
KEYS = {*TEXT_KEYS, *_SPEAKER, *_TIME, *_SESSION, *_OF_A_MESSAGE}
KEYS |= {name.replace("_", "") for name in _ARGUMENTS}
_KNOWN_PART = re.compile(
    r"^(?:input_|output_)?text$|tool|image|audio|video|file|document|think|reason|refusal"
)
_STRAYS_HELD = 1000


class Walk:
    """Finds the messages in one file's values: messages, conversations, or lists of either."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._repeats = SpillingCounter()
        # Problems are held back until the first message, since the file may not be a chat at all.
        self._strays: list[tuple[int, str]] | None = []

    def finish(self) -> None:
        """Raises ForeignError if the file held something, but no message."""
        if self._strays:
            line, problem = self._strays[0]
            raise ForeignError(f"no messages were found: {problem}", line)

    def close(self) -> None:
        self._repeats.close()

    def _stray(self, line: int, problem: str) -> None:
        if self._strays is None:
            self._source.tally.problem(line, problem)
            return
        self._strays.append((line, problem))
        if len(self._strays) == _STRAYS_HELD:
            self.finish()

    def records(self, node: object, line: int, outer: dict[str, Any]) -> Iterator[FileRecord]:
        """`outer` holds what the enclosing conversation says for all its messages."""
        if isinstance(node, list):
            for child in node:
                inner = self._in_session(outer, child) if isinstance(child, list) else outer
                yield from self.records(child, line, inner)
            return
        if not isinstance(node, Mapping):
            self._stray(line, f'expected an object like {{"content": "..."}}, not {node!r:.40}')
            return
        line, fields = getattr(node, "line", line), _fields(node)
        given = {**outer, **_shared(fields)}
        if (children := _children(fields)) is None:
            yield from self._record(line, node, fields, given)
            return
        if isinstance(children, list) and _first(fields, _SESSION) is None and not _holds_lists(children):
            given = self._in_session(given, children, _first(fields, ("id", "uuid")))
        if not isinstance(children, list) or "content" in fields:
            given |= _who(fields)  # elsewhere, a name is the conversation's title
        yield from self.records(children, line, given)

    def _in_session(self, given: dict[str, Any], messages: list[Any], name: object = None) -> dict[str, Any]:
        """`given` with a session id. An unnamed chat is known by its first message, as its place varies."""
        if "session_id" in given or not messages:
            return given
        opening = _fields(messages[0]) if isinstance(messages[0], Mapping) else {}
        key = digest(json.dumps(name or [_first(opening, TEXT_KEYS), _when(opening)], sort_keys=True))
        key = f"{key}-{self._repeats.add(key)}"
        return {**given, "session_id": f"{self._source.document_id}#{key}"}

    def _record(
        self, line: int, keys: Iterable[str], fields: dict[str, Any], given: dict[str, Any]
    ) -> Iterator[FileRecord]:
        if not any(key in fields for key in (*TEXT_KEYS, "toolcalls")):
            has = ", ".join(list(keys)[:8]) or "no keys"
            self._stray(line, f"a record needs content, text or message, or a list of messages; it has {has}")
            return
        content = _first(fields, TEXT_KEYS)
        if isinstance(content, Mapping):
            content = content.get("parts", content)
        if isinstance(content, Mapping) and not content.keys() & {"text", "type"}:
            self._stray(line, "a message's content must be text or a list of parts")
            return
        for stray in self._strays or ():
            self._source.tally.problem(*stray)
        self._strays = None
        content, fields = self._of_tools(self._joined(content, line), fields)
        arguments = {**given, **_who(fields)}
        message = {
            "content": str(content).strip() if isinstance(content, str | int | float) else content,
            "role": arguments.pop("role", None),
            "name": arguments.pop("speaker", None),
            "timestamp": arguments.pop("timestamp", None),
            "tool_calls": fields.get("toolcalls") or None,
            "tool_call_id": fields.get("toolcallid") or None,
            "status": fields.get("status"),
            "is_error": fields.get("iserror"),
        }
        yield FileRecord(line, message, arguments, _name(fields.get("id")))

    def _joined(self, content: Any, line: int) -> Any:
        """A sentence may come in pieces, some of them styled. A part that isn't understood is reported."""
        parts = [part for part in content if isinstance(part, Mapping)] if isinstance(content, list) else []
        unknown = [part for part in parts if not _KNOWN_PART.search(str(part.get("type", "text")))]
        if unknown and all(isinstance(part.get("text"), str) for part in parts):
            return "".join(part["text"] if isinstance(part, Mapping) else str(part) for part in content)
        for part in unknown:
            self._source.tally.problem(
                line, f"a part of the type {part['type']!r:.40} was left out of this message"
            )
        return content

    def _of_tools(self, content: Any, fields: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """ShareGPT gives a tool's call and its result as turns of their own."""
        who = plain(str(_first(fields, ("from", "role"))))
        others = {key: value for key, value in fields.items() if key not in ("from", "role")}
        if who in ("observation", "functionresponse", "toolresponse"):
            return content, others | {"role": "tool", "toolcallid": "call"}
        if who not in ("functioncall", "toolcall"):
            return content, fields
        try:
            call = json.loads(content)
            call = dict(call[0] if isinstance(call, list) and len(call) == 1 else call)
        except (ValueError, TypeError):
            call = {"arguments": content}
        return "", others | {"role": "assistant", "toolcalls": [call | {"id": "call"}]}


@lru_cache(maxsize=256)
def _short_plain(key: str) -> str:
    key = re.sub(r"\((?:utc|gmt)\)|[\s_.:*/#\u200b\ufeff-]", "", unicodedata.normalize("NFKC", key).lower())
    return _SAME_AS.get(key, key)


def plain(key: str) -> str:
    """A key or a column's name, whatever its case, spacing and punctuation."""
    return _short_plain(key) if len(key) < 100 else key


def _fields(node: Mapping[str, Any]) -> dict[str, Any]:
    return {plain(key): value for key, value in node.items()}


def _first(fields: Mapping[str, Any], keys: Iterable[str]) -> Any:
    values = (fields[key] for key in keys if fields.get(key) is not None)
    return next((value for value in values if not isinstance(value, str) or value.strip()), None)


def _name(value: object) -> Any:
    if isinstance(value, Mapping):
        value = _first(_fields(value), ("name", "displayname", "username", "role", "id"))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else value


def _children(fields: Mapping[str, Any]) -> Any:
    """The messages that an object holds, or None if it is itself one."""
    text = _first(fields, TEXT_KEYS)
    for key in _LISTS if text is not None else (*_LISTS, *_WRAPPERS):
        if isinstance(found := fields.get(key), list) and (found or text is None):
            return found
    if isinstance(text, list):
        return text if any(map(_is_message, text)) else None
    if _is_message(text):
        return text
    wrapped = _first(fields, (*_LISTS, *_WRAPPERS))
    return wrapped if text is None and isinstance(wrapped, Mapping) else None


def _is_message(value: object) -> bool:
    """Whether the value is a whole message, and not a part of one's content."""
    if not isinstance(value, Mapping):
        return False
    keys = _fields(value).keys()
    return "role" in keys or ("type" not in keys and bool(keys & {"content", *_SPEAKER}))


def _holds_lists(children: list[Any]) -> bool:
    first = children[0] if children else None
    return isinstance(_children(_fields(first)) if isinstance(first, Mapping) else first, list)


def _when(fields: Mapping[str, Any]) -> Any:
    when, clock = _first(fields, _TIME), fields.get("time")
    if when is fields.get("date") and when and clock and ":" not in str(when):
        return f"{when} {clock}" if re.match(r"\s*\d\d?(:|\s*[apAP])", str(clock)) else clock
    return when


def _shared(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What a conversation may say once for all its messages."""
    found = {name: _first(fields, [plain(name)]) for name in _ARGUMENTS}
    found |= {name: _name(found[name]) for name in ("document_id", "agent_id")}
    found |= {"session_id": _name(_first(fields, _SESSION)), "timestamp": _when(fields)}
    return {name: value for name, value in found.items() if value is not None}


def _who(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The speaker and role. Exports mix up their keys, so each is recognised by its value."""
    author = _first(fields, _SPEAKER)
    speaker, role = _name(author), _name(_first(fields, ["role"]))
    if role is None and isinstance(author, Mapping):
        role = author.get("role")
    if role is None and fields.get("type") in ("human", "ai", "system", "tool"):
        role = fields["type"]
    if str(speaker).lower() in _ROLES_AS_SPEAKERS or speaker in ("ai", "AI"):
        speaker, role = None, role or speaker
    if role is not None and str(role).lower() not in _ROLES:
        speaker, role = speaker or role, "user"
    found = {"speaker": speaker, "role": role and _ROLES[str(role).lower()]}
    return {name: value for name, value in found.items() if value}
