"""What the ledger asks of its database, be that SQLite or PostgreSQL."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Connection, Engine, PoolResetState, event
from sqlalchemy.engine.interfaces import DBAPIConnection

from hindsight_core.errors import StorageError

CLOSED = "this Hindsight is closed; make a new one to go on"


class UnavailableError(StorageError):
    """The disk, the network or another process is in the way, and the same call may work later."""


class Database(ABC):
    # For messages, so it holds no password.
    where: str
    file: Path | None = None
    # False for a store that keeps nothing.
    is_lasting = True

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """Sees the ledger as it is at its first statement."""

    @abstractmethod
    def write(self, bank_id: str | None = None) -> AbstractContextManager[Connection]:
        """Durable when the block ends, or not made at all. The bank's other writers wait.

        With no bank, others may write meanwhile, and only the rows that it changes or locks are its own.
        """

    @abstractmethod
    def write_alone(self) -> AbstractContextManager[Connection]:
        """Like `write`, with the writers of every bank shut out."""

    @abstractmethod
    def lock(self, connection: Connection, name: str) -> None:
        """Have writes that ask for the same name wait until this one ends."""

    @abstractmethod
    def close(self) -> None: ...

    # The rest is about a file of our own. A server looks after its files itself.

    def compact(self) -> bool:
        return True

    def vacuum(self) -> bool:
        return True

    def empty_log(self) -> bool:
        return True

    def megabytes(self) -> float:
        return 0.0


def always_rolling_back(engine: Engine) -> Engine:
    """After Ctrl-C just before a commit, SQLAlchemy would pool the connection with its locks still held."""
    event.listen(engine, "reset", _roll_back)
    return engine


def _roll_back(connection: DBAPIConnection, _record: object, state: PoolResetState) -> None:
    # Otherwise the pool does it. With no transaction open, it reaches neither disk nor server.
    if state.transaction_was_reset:
        connection.rollback()
