"""Expired memories whose vectors are still in a large bank's index files.

Only a rebuild takes a vector out of those, so one rebuild serves all that expired within a day.
"""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import banks, expiries, memories

_LONGEST_WAIT = 86_400
# A rebuild waits until one memory in so many has expired.
_ONE_IN = 500


def may_wait(reader: Reader, count: int) -> bool:
    """Note that so many more have expired. False if the rebuild is due, or so small that it needn't wait."""
    connection, bank = reader.connection, reader.state.pk
    so_far = connection.scalar(select(expiries.c.count).filter_by(bank=bank)) or 0
    enough = select(memories.c.pk).filter_by(bank=bank).limit((so_far + count) * _ONE_IN + 1).subquery()
    if (connection.scalar(select(func.count()).select_from(enough)) or 0) <= (so_far + count) * _ONE_IN:
        return False
    if not connection.execute(update(expiries).filter_by(bank=bank).values(count=so_far + count)).rowcount:
        connection.execute(insert(expiries).values(bank=bank, count=count, since=int(time.time())))
    return True


def overdue(connection: Connection) -> Sequence[str]:
    """The ids of the banks that have waited long enough."""
    waiting = select(banks.c.id).join(expiries, expiries.c.bank == banks.c.pk)
    return connection.scalars(
        waiting.where(func.abs(expiries.c.since - int(time.time())) > _LONGEST_WAIT)
    ).all()


def settle(connection: Connection, bank: int) -> None:
    """The bank's index is about to be rebuilt."""
    connection.execute(delete(expiries).filter_by(bank=bank))
