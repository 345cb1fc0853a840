"""LangGraph's own checkpointer for the kind of connection that the store lends."""

import sqlite3
from functools import cache
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

# Any number that no other program on the database is likely to lock.
_SET_UP_LOCK = 0x68696E6473696768


def saver_on(connection: Any, serde: SerializerProtocol) -> BaseCheckpointSaver[str]:
    """For a connection that `set_up` has seen, or another to the same database."""
    if not isinstance(connection, sqlite3.Connection):
        saver: BaseCheckpointSaver[str] = _postgres_saver()(connection, serde=serde)
        return saver
    in_sqlite = SqliteSaver(connection, serde=serde)
    in_sqlite.is_setup = True
    return in_sqlite


def set_up(connection: Any) -> None:
    """Make or migrate LangGraph's tables. Nodes that start together take turns."""
    if isinstance(connection, sqlite3.Connection):
        SqliteSaver(connection).setup()
    else:
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_SET_UP_LOCK,))
        _postgres_saver()(connection).setup()


@cache
def _postgres_saver() -> Any:
    try:
        from langgraph.checkpoint.postgres import PostgresSaver
    except ImportError as error:
        raise ImportError(
            'checkpoints in PostgreSQL need an extra: pip install "hindsight-memory[langgraph,postgres]"'
        ) from error
    # Its indexes are built "concurrently", which can't be done inside our transaction.
    steps = [step.replace(" CONCURRENTLY", "") for step in PostgresSaver.MIGRATIONS]
    return type("PostgresSaver", (PostgresSaver,), {"MIGRATIONS": steps})
