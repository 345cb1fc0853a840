"""Numbered, append-only steps from an empty database to today's format.

Step 1 builds the tables of schema.py. The first change to a released table must copy today's
definitions into step 1, so that it keeps meaning what it meant.
"""

from collections.abc import Callable

from sqlalchemy import Connection, delete, insert, inspect, select

from hindsight_core.errors import StorageError
from hindsight_core.storage.tables.schema import facts_of_store, tables

_STEPS: list[Callable[[Connection], None]] = [tables.create_all]
FORMAT_VERSION = len(_STEPS)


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
    for step in _STEPS[stored_version(connection, where, schema) :]:
        step(connection)
    write_fact(connection, "format_version", str(FORMAT_VERSION))
