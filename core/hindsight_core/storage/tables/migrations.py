"""Numbered, append-only steps from format 1 to today's. A new store starts at today's."""

import secrets
from collections.abc import Callable

from sqlalchemy import Connection, delete, insert, inspect, select
from sqlalchemy.schema import DropIndex

from hindsight_core.errors import StorageError
from hindsight_core.storage.tables import jobs, readings
from hindsight_core.storage.tables.schema import INDEXES_OF_FORMAT_2, banks, facts_of_store, tables

DIGEST_KEY = "digest_key"
# Format 2 only adds tables and indexes, so a store of format 1 that can't be written can still be read.
NEW_TABLES = tuple(tables.tables[name] for name in ("readings", "outcomes", "shown", "blocks", "expiries"))


def _to_format_2(connection: Connection) -> None:
    for table in NEW_TABLES:
        table.create(connection)
    for index in INDEXES_OF_FORMAT_2:
        connection.execute(DropIndex(index, if_exists=True))
        index.create(connection)
    readings.start(connection)
    for bank in connection.scalars(select(banks.c.pk)).all():
        jobs.enqueue_mending(connection, bank)


_STEPS: list[Callable[[Connection], None]] = [_to_format_2]
FORMAT_VERSION = 1 + len(_STEPS)


def read_fact(connection: Connection, key: str) -> str | None:
    value: str | None = connection.scalar(select(facts_of_store.c.value).where(facts_of_store.c.key == key))
    return value


def write_fact(connection: Connection, key: str, value: str) -> None:
    connection.execute(delete(facts_of_store).where(facts_of_store.c.key == key))
    connection.execute(insert(facts_of_store).values(key=key, value=value))


def stored_version(connection: Connection, where: str, schema: str | None = None) -> int:
    """0 for an empty database. A newer format, or someone else's database, is refused."""
    names = inspect(connection).get_table_names(schema)
    if not names:
        return 0
    version = read_fact(connection, "format_version") if facts_of_store.name in names else None
    if version is None or not version.isdecimal():
        raise StorageError(f"{where} is not a hindsight-memory store; choose another location")
    if int(version) > FORMAT_VERSION:
        raise StorageError(
            f"{where} has format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade hindsight-memory to open it"
        )
    return int(version)


def migrate(connection: Connection, where: str, schema: str | None = None) -> None:
    """Call inside `write_alone`, so that processes that start together migrate once."""
    version = stored_version(connection, where, schema)
    for step in _STEPS[version - 1 :] if version else [tables.create_all]:
        step(connection)
    if read_fact(connection, DIGEST_KEY) is None:
        write_fact(connection, DIGEST_KEY, secrets.token_hex(16))
    write_fact(connection, "format_version", str(FORMAT_VERSION))
