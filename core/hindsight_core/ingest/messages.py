"""From parsed messages and conversations, under their usual keys, to records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hindsight_core.ingest.source import Ids, Record, Source
from hindsight_core.ingest.timestamps import read_time
from hindsight_core.models.requests import RetainItem

# Keys as `_plain` leaves them. Of several that a record has, the first counts.
_TEXT = ("content", "text", "message", "body", "value")
_SPEAKER = ("speaker", "sendername", "authorname", "author", "from", "sender", "name", "username", "user")
_TIME = ("timestamp", "timestampms", "datetime", "createdat", "createtime", "sentat", "date", "time", "ts")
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


class Located(dict[str, Any]):
    """An object that knows its line in the file."""

    line = 0


def records_of(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    """`values` are messages, conversations or lists of either, each with its line."""
    walk = _Walk(source)
    for line, value in values:
        yield from walk.records(value, line, {})


class _Walk:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._ids = Ids()

    def records(self, node: object, line: int, outer: dict[str, Any]) -> Iterator[Record]:
        """`outer` holds what the enclosing conversation says for all its messages."""
        if isinstance(node, list):
            for child in node:
                inner = self._in_session(outer, child) if isinstance(child, list) else outer
                yield from self.records(child, line, inner)
            return
        if not isinstance(node, Mapping):
            raise self._source.error(line, f'expected an object like {{"content": "..."}}, not {node!r:.40}')
        line, fields = getattr(node, "line", line), _fields(node)
        given = {**outer, **_shared(fields)}
        if (children := _children(fields)) is None:
            try:
                record = self._record(line, fields, given)
            except ValueError as error:
                raise self._source.error(line, error) from None
            yield record
            return
        if isinstance(children, list) and _first(fields, _SESSION) is None and not _holds_lists(children):
            given = self._in_session(given, children, _first(fields, ("id", "uuid")))
        if not isinstance(children, list) or "content" in fields:
            given |= _who(fields)  # elsewhere, a name is the conversation's title
        yield from self.records(children, line, given)

    def _in_session(self, given: dict[str, Any], messages: list[Any], name: object = None) -> dict[str, Any]:
        """A conversation with no id is known by its opening, since exports put new ones first."""
        if "session_id" in given or not messages:
            return given
        opening = _fields(messages[0]) if isinstance(messages[0], Mapping) else {}
        key = self._ids.next(_canonical(name or [_first(opening, _TEXT), _when(opening)]))
        return {**given, "session_id": f"{self._source.document_id}#{key}"}

    def _record(self, line: int, fields: dict[str, Any], given: dict[str, Any]) -> Record:
        if not any(key in fields for key in (*_TEXT, "toolcalls")):
            has = ", ".join(list(fields)[:8]) or "no keys"
            raise ValueError(f"a record needs content, text or message, or a list of messages; it has {has}")
        content = _first(fields, _TEXT)
        if isinstance(content, Mapping):
            content = content.get("parts", content)
        if isinstance(content, Mapping) and not content.keys() & {"text", "type"}:
            raise ValueError("a message's content must be text or a list of parts")
        arguments = {**given, **_who(fields)}
        when, speaker = arguments.pop("timestamp", None), arguments.pop("speaker", None)
        message = {
            "content": str(content) if isinstance(content, int | float) else content,
            "role": arguments.pop("role", "user"),
            "name": speaker,
            "tool_calls": fields.get("toolcalls"),
            "tool_call_id": fields.get("toolcallid"),
        }
        # The file's own ids often start again in each conversation, so they are only part of ours.
        place = [_name(fields.get("id")), arguments.get("session_id"), arguments.get("document_id")]
        message["id"] = self._ids.next(_canonical([*message.values(), _name(when), *place]))
        message |= {"status": fields.get("status"), "is_error": fields.get("iserror")}
        if when is not None:
            message["timestamp"] = read_time(when, self._source.options.date_order)
        if "expires_at" in arguments:
            arguments["expires_at"] = read_time(arguments["expires_at"], self._source.options.date_order)
        return Record(line, message, arguments)


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


def _fields(node: Mapping[str, Any]) -> dict[str, Any]:
    return {_plain(key): value for key, value in node.items()}


def _first(fields: Mapping[str, Any], keys: Iterable[str]) -> Any:
    values = (fields.get(key) for key in keys)
    return next((x for x in values if x is not None and (not isinstance(x, str) or x.strip())), None)


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _name(value: object) -> Any:
    if isinstance(value, Mapping):
        value = _first(_fields(value), ("name", "displayname", "username", "role", "id"))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else value


def _children(fields: Mapping[str, Any]) -> Any:
    """The messages that an object holds, or None if it is itself one."""
    text = _first(fields, _TEXT)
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
    """As against one part of a message's content."""
    if not isinstance(value, Mapping):
        return False
    keys = _fields(value).keys()
    return "role" in keys or ("type" not in keys and bool(keys & {"content", *_SPEAKER}))


def _holds_lists(children: list[Any]) -> bool:
    first = children[0] if children else None
    return isinstance(first, list) or (
        isinstance(first, Mapping) and isinstance(_children(_fields(first)), list)
    )


def _when(fields: Mapping[str, Any]) -> Any:
    when, clock = _first(fields, _TIME), fields.get("time")
    if when is fields.get("date") and when and clock and ":" not in str(when):
        return f"{when} {clock}" if re.match(r"\s*\d\d?(:|\s*[apAP])", str(clock)) else clock
    return when


def _shared(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What a conversation may say once for all its messages."""
    found = {name: _first(fields, [_plain(name)]) for name in _ARGUMENTS}
    found |= {name: _name(found[name]) for name in ("document_id", "agent_id")}
    found |= {"session_id": _name(_first(fields, _SESSION)), "timestamp": _when(fields)}
    return {name: value for name, value in found.items() if value is not None}


def _who(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Exports put roles under `from` and people's names under `role`, so each is known by its value."""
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
    found = {"speaker": speaker, "role": role and _ROLES[role.lower()]}
    return {name: value for name, value in found.items() if value}
