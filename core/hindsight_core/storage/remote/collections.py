"""The ledger's record of each collection on the Chroma server: its mark, and who may write it just now.

A row is written before its collection is made and deleted after it, so an erasure always finds it.
"""

from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, cast, delete, extract, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from hindsight_core.models.entry import new_id
from hindsight_core.storage.database import Database
from hindsight_core.storage.search.vector_index import Mark
from hindsight_core.storage.tables.jobs import LEASE_SECONDS
from hindsight_core.storage.tables.reader import BankState
from hindsight_core.storage.tables.schema import banks, collections

# The server's clock, which all nodes share.
_NOW = cast(extract("epoch", func.clock_timestamp()) * 1_000_000, BigInteger)
_FIELDS = [collections.c[name] for name in ("chroma_id", *Mark._fields, "complete")]


class Key(NamedTuple):
    epoch: str
    erasures: int

    @classmethod
    def of(cls, state: BankState) -> "Key":
        return cls(state.epoch, state.erasures)

    @property
    def name(self) -> str:
        return f"hindsight-{self.epoch}-{self.erasures}"


class Collection(NamedTuple):
    chroma_id: str = ""
    mark: Mark = Mark()
    # Whether it holds all that the bank did at `mark.seq`.
    complete: bool = False


def find(connection: Connection, key: Key) -> Collection:
    row = connection.execute(select(*_FIELDS).where(*_at(key))).first()
    return Collection() if row is None else _collection(row)


def lease(database: Database, key: Key) -> tuple[str, Collection] | None:
    """Take the lease to write a collection, and return it with the record. None if another node has it."""
    held = {"lease": new_id(), "leased_until": _NOW + LEASE_SECONDS * 1_000_000}
    taking = insert(collections).values(key._asdict() | _columns(Collection()) | held)
    taking = taking.on_conflict_do_update(
        index_elements=collections.primary_key, set_=held, where=collections.c.leased_until < _NOW
    )
    with database.write() as connection:
        row = connection.execute(taking.returning(collections.c.lease, *_FIELDS)).first()
    return None if row is None else (row.lease, _collection(row))


def release(database: Database, key: Key, lease: str, collection: Collection) -> None:
    """Does nothing if the lease has passed to another node, which goes on from the mark that it found."""
    ours = update(collections).where(*_at(key), collections.c.lease == lease)
    with database.write() as connection:
        connection.execute(ours.values(_columns(collection) | {"leased_until": 0}))


def outdated(database: Database, epoch: str) -> list[Key]:
    """The keys of the collections from before the bank's last erasure, or of all if the epoch is over."""
    joined = collections.outerjoin(banks, banks.c.epoch == collections.c.epoch)
    keys = select(collections.c.epoch, collections.c.erasures).select_from(joined)
    over = or_(banks.c.pk.is_(None), collections.c.erasures < banks.c.erasures)
    with database.read() as connection:
        return [Key(*row) for row in connection.execute(keys.where(collections.c.epoch == epoch, over))]


def remove(database: Database, key: Key) -> None:
    with database.write() as connection:
        connection.execute(delete(collections).where(*_at(key)))


def _at(key: Key) -> tuple[ColumnElement[bool], ...]:
    return collections.c.epoch == key.epoch, collections.c.erasures == key.erasures


def _columns(collection: Collection) -> dict[str, Any]:
    return {"chroma_id": collection.chroma_id, "complete": collection.complete} | collection.mark._asdict()


def _collection(row: Any) -> Collection:
    return Collection(row.chroma_id, Mark(row.arrival, row.seq, row.size), row.complete)
