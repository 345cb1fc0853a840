"""What the ledger knows of the file in which a bank's table is saved."""

import json
from typing import NamedTuple

from sqlalchemy import Connection, delete

from hindsight_core.storage.tables.migrations import read_fact, write_fact
from hindsight_core.storage.tables.schema import facts_of_store


class Saved(NamedTuple):
    # The last commit that took words away. A table that was built before it may hold traces of them.
    erased_at: int = 0
    # Of the only file that may be loaded; empty if there is none.
    checksum: str = ""


def read(connection: Connection, epoch: str) -> Saved:
    return Saved(*json.loads(read_fact(connection, _key(epoch)) or "[]"))


def write(connection: Connection, epoch: str, saved: Saved) -> None:
    write_fact(connection, _key(epoch), json.dumps(saved))


def drop(connection: Connection, epoch: str) -> None:
    connection.execute(delete(facts_of_store).where(facts_of_store.c.key == _key(epoch)))


def _key(epoch: str) -> str:
    return f"table {epoch}"
