"""Erases what has outlived its `expires_at` or its bank's retention period. Recall hides it until then."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import partial

from sqlalchemy import or_, select

from hindsight_core.forget.pipeline import erase
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.times import to_micros
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import banks, memories

_AT_ONCE = 500
# Facts and beliefs go with their passages.
_ROOTS = memories.c.form.in_(("passage", "insight", "summary"))


def sweep(ledger: Ledger, now: datetime) -> bool:
    """Erase a batch, and say whether more may be waiting."""
    micros = to_micros(now)
    expired, outlived = memories.c.expires_at <= micros, memories.c.mentioned_at <= micros - banks.c.retention
    both = select(banks.c.id, memories.c.pk).join(memories, memories.c.bank == banks.c.pk).where(_ROOTS)

    def plan(pks: Collection[int], reader: Reader) -> ChangeSet:
        still = reader.connection.execute(both.where(memories.c.pk.in_(pks), or_(expired, outlived))).all()
        return erase(reader, reader.entries_where(memories.c.pk.in_([row.pk for row in still])))

    due = defaultdict(list)
    with ledger.database.read() as connection:
        for conditions in ([expired], [banks.c.retention.is_not(None), outlived]):
            for bank_id, pk in connection.execute(both.where(*conditions).limit(_AT_ONCE)):
                due[bank_id].append(pk)
    return any([ledger.write(bank_id, partial(plan, pks)) for bank_id, pks in due.items()])  # noqa: C419
