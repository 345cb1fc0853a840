"""Between records and the ledger's rows."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from itertools import islice
from typing import Any, TypeVar

from hindsight_core.models.entry import Entry, Link
from hindsight_core.models.times import from_micros, offset_of, to_micros

T = TypeVar("T")

ENTRY_COLUMNS = tuple(field.name for field in fields(Entry) if field.name not in ("vector", "arrival"))
_TIMES = (
    "mentioned_at",
    "occurred_start",
    "occurred_end",
    "superseded_at",
    "expires_at",
    "last_confirmed_at",
)
_STRINGS = ("names", "tags", "labels", "topics")
_TUPLES = ("relations", "aliases", "corrections")
_JSON = (*_STRINGS, *_TUPLES, "metadata", "links")
_IN_NO_ID = re.compile("[\x00\ud800-\udfff]")

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def row_of(entry: Entry) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in ENTRY_COLUMNS}
    row["utc_offset"] = offset_of(entry.mentioned_at)
    for name in _TIMES:
        row[name] = row[name] and to_micros(row[name])
    for name in _JSON:
        row[name] = to_json(row[name])
    if entry.vector is not None:
        row["vector"] = entry.vector.astype("<f4").tobytes()
    return row


def entry_of(row: Mapping[Any, Any]) -> Entry:
    values = dict(row)
    offset = values.pop("utc_offset")
    for name in _TIMES:
        if values[name] is not None:
            try:
                values[name] = from_micros(values[name], offset)
            except OverflowError:  # datetime.max as "never", seen from east of Greenwich
                values[name] = from_micros(values[name], -86399 if values[name] > 0 else 86399)
    for name in _STRINGS:
        values[name] = () if values[name] == "[]" else tuple(json.loads(values[name]))
    for name in _TUPLES:
        values[name] = () if values[name] == "[]" else tuple(map(tuple, json.loads(values[name])))
    values["arrival"] = values.pop("pk")
    values["metadata"] = {} if values["metadata"] == "{}" else json.loads(values["metadata"])
    links = values["links"]
    values["links"] = () if links == "[]" else tuple(Link(*link) for link in json.loads(links))
    return Entry(**values)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def sought(given: str) -> str:
    """A caller's id, made safe to look up. Characters that a database refuses never occur in our own ids."""
    return _IN_NO_ID.sub("\ufffd", str(given))


def namespace_key(namespace: tuple[str, ...]) -> str:
    """A form in which a namespace's key starts with the key of each of its prefixes, and of no other."""
    return "".join(f"{json.dumps(label)}," for label in namespace)


def namespace_of(key: str) -> tuple[str, ...]:
    return tuple(json.loads(f"[{key[:-1]}]"))


def in_batches(values: Collection[T]) -> Iterator[list[T]]:
    """Lists short enough to be the parameters of one statement."""
    remaining = iter(values)
    while batch := list(islice(remaining, 500)):
        yield batch
