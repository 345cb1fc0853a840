"""Copying a ledger, row for row, from SQLite into an empty one in PostgreSQL."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, delete, func, insert, select

from hindsight_core.errors import InvalidInputError, StorageError
from hindsight_core.storage.tables.schema import banks, collections, tables, thread_claims

_AT_ONCE = 500
_COPIED = [table for table in tables.sorted_tables if table not in (collections, thread_claims)]


def copy_ledger(
    source: Connection, target: Connection, progress: Callable[[int, int], None]
) -> dict[str, int]:
    """Reads every table back and compares it. Returns the count of rows by table."""
    if any(target.execute(select(table).limit(1)).first() for table in (banks, thread_claims)):
        raise InvalidInputError(
            "the database already holds a store, and nothing was changed; give an empty one, or bring "
            "banks over one by one with `export` and `import`"
        )
    if target.execute(select(collections).limit(1)).first():
        raise InvalidInputError(
            "the database has an erasure that has yet to reach Chroma, and nothing was changed; "
            "let `hindsight-memory worker` finish it, or give an empty one"
        )
    counts = {table.name: source.scalar(select(func.count()).select_from(table)) or 0 for table in _COPIED}
    done, total = 0, sum(counts.values())
    for table in _COPIED:
        target.execute(delete(table))
        for rows in _batches(source, table):
            target.execute(insert(table), [row._asdict() for row in rows])
            progress(done := done + len(rows), total)
        if "pk" in table.c:
            highest = select(func.coalesce(func.max(table.c.pk), 0) + 1).scalar_subquery()
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "pk"), highest, False)))
        if _checksum(source, table) != _checksum(target, table):
            raise StorageError(f"the copy of the table {table.name} differs from it; nothing was moved")
        target.exec_driver_sql(f'ANALYZE "{table.name}"')
    return counts


def copy_claims(claims: Sequence[tuple[str, str]], target: Connection) -> None:
    if rows := [{"thread_id": thread_id, "owner": owner} for thread_id, owner in claims]:
        target.execute(insert(thread_claims), rows)


def _batches(connection: Connection, table: Table) -> Iterator[Sequence[Row[Any]]]:
    ordered = select(table).order_by(*table.primary_key).execution_options(yield_per=_AT_ONCE)
    return connection.execute(ordered).partitions()


def _checksum(connection: Connection, table: Table) -> bytes:
    checksum = hashlib.blake2b()
    for rows in _batches(connection, table):
        for row in rows:
            for value in row:
                data = value if isinstance(value, bytes) else ascii(value).encode()
                checksum.update(len(data).to_bytes(8) + data)
    return checksum.digest()
