"""Slack's export: a folder for each channel, with a file for each day, and the names in `users.json`."""

import html
import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, TypeGuard

from hindsight_core.ingest.formats.exported import members
from hindsight_core.ingest.source import NOT_SHOWN, FileRecord, Source

_SAID = (None, "thread_broadcast", "file_share", "me_message", "bot_message", "file_comment")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]{1,2000})(?:\|([^<>]{0,2000}))?>")


def fits(value: object) -> TypeGuard[dict[str, Any]]:
    return isinstance(value, dict) and value.get("type") == "message" and "ts" in value


def read(message: dict[str, Any], line: int, source: Source) -> Iterator[FileRecord]:
    if message.get("subtype") not in _SAID:
        source.tally.skip(NOT_SHOWN)
        return
    if "names" not in source.carried:
        source.carried["names"] = _names(source)
    names, user = source.carried["names"], str(message.get("user") or "")
    who = names.get(user) or _name_in(members(message.get("user_profile"))) or message.get("username")
    if (
        not who
        and user
        and source.carried.setdefault("unknown", user) == user
        and not source.carried.get("told")
    ):
        source.carried["told"] = True
        source.tally.problem(
            line, f"{user} is kept by id, having no name in users.json; ingest the whole export"
        )

    def shown(found: re.Match[str]) -> str:
        sign, target, label = found.groups()
        if not sign:
            return f"{label} ({target})" if label and label not in target else target
        return f"{'#' if sign == '#' else '@'}{names.get(target) or label or target}"

    channel = PurePath(source.document_id).parent.name
    text = html.unescape(_MARKUP.sub(shown, str(message.get("text") or "")))
    thread = f":{message['thread_ts']}" if message.get("thread_ts") else ""
    arguments = {"session_id": f"slack:{channel}{thread}", "source": "slack", "context": f"#{channel}"}
    yield FileRecord(
        line, {"content": text, "name": who or user or None, "timestamp": message["ts"]}, arguments
    )


def _names(source: Source) -> dict[str, str]:
    for path in ("../users.json", "users.json") if source.beside else ():
        try:
            with source.beside(path) as file:  # type: ignore[misc]
                users = [members(user) for user in json.load(file)]
        except (OSError, ValueError, TypeError):
            continue
        return {str(user.get("id")): _name_in(user | members(user.get("profile"))) for user in users}
    return {}


def _name_in(profile: dict[str, Any]) -> str:
    return str(profile.get("real_name") or profile.get("display_name") or profile.get("name") or "")
