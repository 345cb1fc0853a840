"""LangGraph's own checkpointer for the kind of connection that the store lends."""

import re
import sqlite3
from dataclasses import dataclass
from functools import cache
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from hindsight_core.errors import how_to_install

# Any number that no other program on the database is likely to lock.
_SET_UP_LOCK = 0x68696E6473696768
_NOT_IN_JSONB = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class _Boxed:
    """A value that the saver is to serialize, though it would put one of its type into JSONB."""

    value: object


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
        raise ImportError(f"checkpoints in PostgreSQL need an extra: {how_to_install('postgres')}") from error

    class ExactSaver(PostgresSaver):
        # Its indexes are built "concurrently", which can't be done inside our transaction.
        MIGRATIONS = [step.replace(" CONCURRENTLY", "") for step in PostgresSaver.MIGRATIONS]  # noqa: RUF012

        def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
            values = {
                k: _Boxed(x) if _jsonb_spoils(x) else x for k, x in checkpoint["channel_values"].items()
            }
            return super().put(config, checkpoint | {"channel_values": values}, metadata, new_versions)

        def _dump_blobs(self, thread_id: str, checkpoint_ns: str, values: Any, versions: Any) -> Any:
            values = {k: x.value if isinstance(x, _Boxed) else x for k, x in values.items()}
            return super()._dump_blobs(thread_id, checkpoint_ns, values, versions)

    return ExactSaver


def _jsonb_spoils(value: object) -> bool:
    """It refuses NUL and NaN, and gives back a large float as an int and an enum as its value."""
    if type(value) is str:
        return _NOT_IN_JSONB.search(value) is not None
    if type(value) is float:
        return not abs(value) < 1e16 or str(value) == "-0.0"
    return isinstance(value, str | int | float) and type(value) not in (int, bool)
