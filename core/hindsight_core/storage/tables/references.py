"""What a memory refers to, and whether that is still there."""

from collections.abc import Collection

from sqlalchemy import select

from hindsight_core.models.entry import Entry
from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import tables


def referred_to(entry: Entry) -> list[str]:
    return [link.other for link in entry.links] + ([entry.superseded_by] if entry.superseded_by else [])


def present_among(reader: Reader, ids: Collection[str], name: str = "memories") -> set[str]:
    """Those of the ids that the bank has in the table of that name."""
    table = tables.tables[name]
    ours = select(table.c.id).where(table.c.bank == reader.state.pk)
    batches = (ours.where(table.c.id.in_(batch)) for batch in in_batches(ids))
    return {found for batch in batches for found in reader.connection.scalars(batch)}
