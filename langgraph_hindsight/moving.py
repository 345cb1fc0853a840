"""Copies checkpoints from SQLite to PostgreSQL, for `hindsight-memory migrate`."""

import sqlite3
from dataclasses import dataclass
from typing import Any

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT
from langgraph.checkpoint.serde.types import _DeltaSnapshot

from hindsight_core import StorageError
from langgraph_hindsight.databases import saver_on, set_up

_CHECKPOINTS = "SELECT thread_id, checkpoint_ns, checkpoint_id FROM checkpoints"
_WRITES = """
SELECT thread_id, checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, value FROM writes
"""


@dataclass(frozen=True)
class _Packed:
    kind: int | str
    data: bytes


class _AsIs:
    """Leaves the application's objects packed: their classes can't be imported here, and needn't be."""

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        if data[0] != "msgpack":
            return _Packed(*data)
        return ormsgpack.unpackb(data[1], ext_hook=self._kept, option=ormsgpack.OPT_NON_STR_KEYS)

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        # The saver tells this one kind apart, so it alone has to be of its real class.
        if isinstance(obj, _DeltaSnapshot):
            obj = _Packed(EXT_DELTA_SNAPSHOT, obj.value)
        options = ormsgpack.OPT_NON_STR_KEYS | ormsgpack.OPT_PASSTHROUGH_DATACLASS
        return "msgpack", ormsgpack.packb(obj, lambda x: ormsgpack.Ext(x.kind, x.data), options)

    def _kept(self, kind: int, data: bytes) -> Any:
        return _DeltaSnapshot(data) if kind == EXT_DELTA_SNAPSHOT else _Packed(kind, data)


def copy_checkpoints(source: sqlite3.Connection, target: Any) -> int:
    """Reads each one back and compares it. Returns how many there are."""
    set_up(target)
    serde, count = _AsIs(), 0
    old, new = saver_on(source, serde), saver_on(target, serde)
    with target.cursor() as cursor:
        cursor.executemany(PostgresSaver.UPSERT_CHECKPOINT_WRITES_SQL, source.execute(_WRITES))
    for thread_id, namespace, checkpoint_id in source.execute(_CHECKPOINTS):
        thread = {"thread_id": thread_id, "checkpoint_ns": namespace}
        config: RunnableConfig = {"configurable": thread | {"checkpoint_id": checkpoint_id}}
        found = old.get_tuple(config)
        if found is None or not isinstance(found.checkpoint, dict):
            raise StorageError(f"nothing was moved, as thread {thread_id!r} is not in LangGraph's msgpack")
        parent = found.parent_config or {"configurable": thread}
        new.put(parent, found.checkpoint, found.metadata, found.checkpoint["channel_versions"])
        if _contents(new.get_tuple(config), serde) != _contents(found, serde):
            raise StorageError(f"nothing was moved, as the copy of thread {thread_id!r} differs from it")
        count += 1
    return count


def _contents(found: CheckpointTuple | None, serde: _AsIs) -> object:
    if found is None:
        return None
    # As text and bytes, since NaN equals nothing.
    writes = sorted((task, name, repr(value)) for task, name, value in found.pending_writes or ())
    values = {name: serde.dumps_typed(value) for name, value in found.checkpoint["channel_values"].items()}
    return {**found.checkpoint, "channel_values": values}, found.metadata, found.parent_config, writes
