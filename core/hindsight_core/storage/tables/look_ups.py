"""The rows that the look-up tables must hold of a memory."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table

from hindsight_core.models.entry import Entry
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables.schema import aliases, links, mentions, topics
from hindsight_core.text.names import name_key

LOOK_UPS = (mentions, links, topics, aliases)
# In place of a memory's id, in the alias that a merge makes.
BY_THE_USER = ""


def look_up_rows(entry: Entry) -> Iterator[tuple[Table, dict[str, Any]]]:
    """Each row less its `bank`."""
    ours = {"memory": entry.id}
    # A belief only repeats the names of its sources.
    named = {} if entry.form == "belief" else {name_key(name): name for name in entry.names}
    yield from ((mentions, ours | {"key": key, "name": name}) for key, name in named.items())
    linked: set[tuple[str, str]] = {(link.kind, link.other) for link in entry.links}
    linked |= {("superseded_by", entry.superseded_by)} if entry.superseded_by else set()
    yield from ((links, ours | {"kind": kind, "other": other}) for kind, other in linked)
    said = to_micros(entry.mentioned_at)
    yield from ((topics, ours | {"topic": topic, "said": said}) for topic in entry.topics)
    renamed = {name_key(alias): {"name": alias, "stands_for": main} for alias, main in entry.aliases}
    yield from ((aliases, ours | {"key": key} | names) for key, names in renamed.items())
