"""From a path to checked retain items: name the document, decode, choose a reader, and validate."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest import json_file, json_lines, plain_text
from hindsight_core.ingest.decoding import decode
from hindsight_core.ingest.source import Options, Record, Source, digest
from hindsight_core.ingest.timestamps import DATE_ORDERS
from hindsight_core.models.requests import RetainItem
from hindsight_core.retain.messages import turns_of

Reader = Callable[[Source], Iterable[Record]]

READERS: dict[str, Reader] = {
    ".json": json_file.read,
    ".jsonl": json_lines.read,
    ".ndjson": json_lines.read,
    ".md": plain_text.read,
    ".markdown": plain_text.read,
}
_LOOKS_LIKE_JSON = re.compile(r'[\s\[]*\{\s*"')
# Leaves room, within the limit on an id, for a conversation's suffix.
_LONGEST_PATH = 400


def read_file(
    path: Path, options: Options | None = None, document_ids: Callable[[], Iterable[str]] = tuple
) -> list[dict[str, Any]]:
    """Items for `retain_batch`, all valid. Retaining them a second time adds nothing.

    `document_ids` lists the bank's documents, among which a file with several hard links is looked for.
    """
    options = options or Options()
    if options.date_order not in (None, *DATE_ORDERS):
        raise InvalidInputError(f"--date-order must be dmy, mdy or ymd, not {options.date_order!r}")
    try:
        if path.is_dir():
            raise InvalidInputError(f"{path} is a folder; name the files in it, as in {path / '*.md'}")
        data = path.read_bytes()
        document_id = _document_id(path, data, document_ids)
    except OSError as error:
        raise InvalidInputError(f"{path} can't be read: {error.strerror}") from None
    source = Source(str(path), document_id, decode(data, str(path), options.encoding), options)
    by_content = json_lines.read if _LOOKS_LIKE_JSON.match(source.text) else plain_text.read
    reader = READERS.get(path.suffix.lower()) or READERS.get(path.resolve().suffix.lower(), by_content)
    return list(_items(source, reader(source), path.name))


def _document_id(path: Path, data: bytes, document_ids: Callable[[], Iterable[str]]) -> str:
    if not path.is_file():
        return f"stream:{digest(data)}"  # a pipe's name says nothing of what comes through it
    if path.stat().st_nlink > 1:
        for known in document_ids():
            with suppress(OSError, ValueError):
                if os.path.isabs(known) and path.samefile(known):
                    return known
    name = str(path.resolve()).encode("utf-8", "backslashreplace").decode()
    return name if len(name) <= _LONGEST_PATH else f"{digest(name)}:{name[-200:]}"


def _items(source: Source, records: Iterable[Record], name: str) -> Iterator[dict[str, Any]]:
    defaults = {key: value for key, value in source.options.defaults.items() if value is not None}
    shared = {"document_id": source.document_id, "session_id": source.document_id, "source": name, **defaults}
    item: dict[str, Any] | None = None
    for record in records:
        own = {**shared, **record.arguments, "update_mode": "append", "content": [record.message]}
        try:
            checked = RetainItem.of(own)
            turns_of(checked)
        except ValueError as error:
            raise source.error(record.line, str(error).removeprefix("content[0]: ")) from None
        if "tags" in defaults:
            own["tags"] = list(dict.fromkeys([*checked.tags, *defaults["tags"]]))
        # Retain pairs a tool's result with its call only within one item.
        if item and item["session_id"] == own["session_id"] and _is_tool_result(record.message):
            item["content"].append(record.message)
            continue
        if item:
            yield item
        item = own
    if item:
        yield item


def _is_tool_result(message: dict[str, Any]) -> bool:
    parts = message["content"] if isinstance(message["content"], list) else []
    in_parts = any(isinstance(part, dict) and part.get("type") == "tool_result" for part in parts)
    return in_parts or bool(message.get("tool_call_id"))
