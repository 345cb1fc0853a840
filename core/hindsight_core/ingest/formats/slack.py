"""Slack's export: a folder for each channel, with a file for each day, and the names in `users.json`."""

import html
import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import listed, members
from hindsight_core.ingest.source import NOT_SHOWN, FileRecord, Source

_SAID = (None, "thread_broadcast", "file_share", "me_message", "bot_message", "file_comment")
_OF_THE_APP = (
    "channel_",
    "group_",
    "bot_",
    "app_",
    "huddle_",
    "reminder_",
    "pinned_",
    "unpinned_",
    "tombstone",
)
_LISTS_OF_USERS = ("../users.json", "users.json", "../org_users.json", "../../../org_users.json")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]{1,2000})(?:\|([^<>]{0,2000}))?>")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    return isinstance(value, dict) and value.get("type") == "message" and "ts" in value


def read(message: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    kind = message.get("subtype")
    if kind not in _SAID:
        if message.get("text") and not str(kind).startswith(_OF_THE_APP):
            source.tally.problem(line, f"message {message['ts']} is a {kind!r:.40}, and was left out")
        else:
            source.tally.skip(NOT_SHOWN)
        return
    if "names" not in source.carried:
        source.carried["names"] = _names(source)
    names, user = source.carried["names"], str(message.get("user") or "")
    who = names.get(user) or _name_in(members(message.get("user_profile")))
    who = who or message.get("username") or _name_in(members(message.get("bot_profile")))
    if user and not who and not source.carried.get("told"):
        source.carried["told"] = True
        source.tally.problem(
            line, f"{user} is kept by id, having no name in users.json; ingest the whole export"
        )

    def shown(found: re.Match[str]) -> str:
        sign, target, label = found.groups()
        if not sign:
            return f"{label} ({target})" if label and label not in target else label or target
        return f"{'#' if sign == '#' else '@'}{names.get(target) or label or target}"

    channel = PurePath(source.document_id).parent.name
    texts, attached = [message.get("text")], list(map(members, listed(message.get("attachments"))))
    # A bot speaks through its attachments. A person's are previews, or what someone else said.
    if message.get("bot_id") or kind == "bot_message":
        texts += [one.get(key) for one in attached for key in ("pretext", "title", "text")]
    else:
        source.tally.skip("previews of links and of shared messages", len(attached))
    text = html.unescape(_MARKUP.sub(shown, "\n".join(str(one) for one in texts if one)))
    thread = f":{message['thread_ts']}" if message.get("thread_ts") else ""
    arguments = {"session_id": f"slack:{channel}{thread}", "source": "slack", "context": f"#{channel}"}
    yield FileRecord(
        line, {"content": text, "name": who or user or None, "timestamp": message["ts"]}, arguments
    )


def _names(source: Source) -> dict[str, str]:
    for path in _LISTS_OF_USERS if source.beside else ():
        try:
            with source.beside(path) as file:  # type: ignore[misc]
                users = [members(user) for user in json.load(file)]
        except (OSError, ValueError, TypeError):
            continue
        return {str(user.get("id")): _name_in(user | members(user.get("profile"))) for user in users}
    return {}


def _name_in(profile: dict[str, Any]) -> str:
    return str(profile.get("real_name") or profile.get("display_name") or profile.get("name") or "")
