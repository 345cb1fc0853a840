"""From records to checked retain items: read the time, give an id, fill in defaults, and validate."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.ingest.decoding import BAD_BYTES, UNDECODABLE
from hindsight_core.ingest.report import Tally
from hindsight_core.ingest.source import NO_TEXT, NOT_SHOWN, FileRecord, digest
from hindsight_core.models.requests import RetainItem
from hindsight_core.retain.utterances import utterances_of
from hindsight_core.storage.sqlite.counter import SpillingCounter
from hindsight_core.text.redaction import Redactor

ReadTime = Callable[[object], datetime]


class Checked(NamedTuple):
    item: dict[str, Any]
    size: int


def items_of(
    records: Iterable[FileRecord], defaults: Mapping[str, Any], read_time: ReadTime, tally: Tally
) -> Iterator[Checked]:
    """The records as checked retain items. A bad record is reported and left out."""
    held: Checked | None = None
    with closing(SpillingCounter()) as repeats:
        for record in records:
            try:
                own, says_something = _checked(record, defaults, read_time, repeats)
            except ValueError as error:
                # For a commit or an exported conversation, the id is more helpful than a line number.
                name = record.arguments.get("document_id") if "id" in record.message else None
                where = f" (in {name})" if name else ""
                tally.problem(record.line, str(error).removeprefix("content[0]: ") + where)
                continue
            tally.file.records += 1
            (message,) = own.item["content"]
            # Retain pairs a tool's result with its call only within one item.
            if held and held.item["session_id"] == own.item["session_id"] and _has(message, "tool_result"):
                held.item["content"].append(message)
                held = Checked(held.item, held.size + own.size)
            elif says_something or _has(message, "tool_use"):
                yield from [held] if held else []
                held = own
            else:
                tally.skip(NOT_SHOWN if message.get("role") == "system" else NO_TEXT)
    yield from [held] if held else []


def _checked(
    record: FileRecord, defaults: Mapping[str, Any], read_time: ReadTime, repeats: SpillingCounter
) -> tuple[Checked, bool]:
    message, arguments = dict(record.message), dict(record.arguments)
    written = json.dumps([message, arguments], ensure_ascii=False)
    if UNDECODABLE in written:
        raise ValueError(BAD_BYTES)
    for holder, name in ((message, "timestamp"), (arguments, "expires_at")):
        if holder.get(name) is not None:
            holder[name] = read_time(holder[name])
    if "id" not in message:
        # The file's own ids often start again in each conversation, so they are only part of ours.
        said = map(message.get, ("content", "role", "name", "tool_calls", "tool_call_id", "timestamp"))
        place = [record.own_id, arguments.get("session_id"), arguments.get("document_id")]
        # Stores remember these ids: if they were made another way, every file would be ingested afresh.
        key = digest(json.dumps([*said, *place], sort_keys=True, default=datetime.timestamp))
        message["id"] = f"{key}-{repeats.add(key)}"
    item = {**defaults, **arguments, "update_mode": "append", "content": [message]}
    if "trust" in arguments and "id" in record.message:
        item.pop("speaker", None)  # an attachment
    checked = RetainItem.of(item)
    if "tags" in defaults:
        item["tags"] = list(dict.fromkeys([*checked.tags, *defaults["tags"]]))
        checked = RetainItem.of(item)
    return Checked(item, len(written)), bool(utterances_of(checked, Redactor(secrets=False)))


def _has(message: Mapping[str, Any], kind: str) -> bool:
    parts = message["content"] if isinstance(message["content"], list) else []
    in_parts = any(isinstance(part, dict) and part.get("type") == kind for part in parts)
    return in_parts or bool(message.get("tool_call_id" if kind == "tool_result" else "tool_calls"))
