"""One bank's graph in Kuzu, in memory. All of our Cypher is in this module.

Where Kuzu has no wheel, its fork Ladybug is installed in its place, and takes the same calls.
"""

import tempfile
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.edges import Edges
from hindsight_core.models.entry import Entry
from hindsight_core.models.records import Entity
from hindsight_core.models.times import to_micros
from hindsight_core.storage.forks import no_fork
from hindsight_core.storage.search.headroom import memory_is_capped, need_addresses
from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.text.names import name_key

_MEGABYTE = 1 << 20
# One node table for memories and entities lets a single pattern follow every kind of edge.
_SCHEMA = "CREATE NODE TABLE Node(id INT32 PRIMARY KEY); CREATE REL TABLE Edge(FROM Node TO Node, kind INT8)"
_EXPAND = "MATCH (a:Node)-[e:Edge]->(b:Node) WHERE a.id IN $nodes RETURN a.id, e.kind, b.id"


def graph_engine() -> ModuleType:
    """Returns the module `kuzu` if it is installed, and otherwise `ladybug`."""
    name = "kuzu" if find_spec("kuzu") else "ladybug"
    try:
        with no_fork():
            engine = import_module(name)
    except ImportError as error:
        raise RuntimeError(f"no graph engine can be loaded ({error}); reinstall hindsight-memory") from error
    if not hasattr(engine, "Database"):
        # Ladybug Tools, which has nothing to do with graphs, installs a package of the same name.
        raise RuntimeError(f"{engine!r} is not the graph engine; rename it or use another environment")
    return engine


def open_database(path: Path | None, megabytes: int = 256) -> tuple[Any, Any]:
    """Returns a database, in memory if there is no path, and a connection to it. Close both."""
    engine = graph_engine()
    # Left alone, Kuzu takes 80% of the machine's memory and reserves 8 TB of addresses.
    database = engine.Database(
        path or ":memory:",
        buffer_pool_size=megabytes * _MEGABYTE,
        max_db_size=_MEGABYTE << (2 * megabytes - 1).bit_length(),
        max_num_threads=1,
    )
    return database, engine.Connection(database)


def copy_into(connection: Any, table: str, rows: NDArray[Any]) -> None:
    """Bulk load whole numbers. Anything but COPY slows down with the size of the graph."""
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
        file = Path(folder, "rows.csv")
        line = ",".join(["%d"] * rows.shape[1]) + "\n"
        file.write_text(line * len(rows) % tuple(rows.ravel().tolist()), "utf-8")
        quoted = file.as_posix().replace("'", "\\'")
        connection.execute(f"COPY {table} FROM '{quoted}' (header=false, auto_detect=false)")


class KuzuGraph:
    """Holds a bank's edges up to `mark`."""

    def __init__(self) -> None:
        megabytes = 64 if memory_is_capped() else 256
        # It reserves its pool, twice that for the database, and a heap for its thread.
        need_addresses((3 * megabytes + 128) * _MEGABYTE)
        with no_fork():
            self._database, self._connection = open_database(None, megabytes)
        self._connection.execute(_SCHEMA)
        with warnings.catch_warnings():
            # Kuzu deprecates preparing apart, but it saves a third of a query's time.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._expand = self._connection.prepare(_EXPAND)
        self.mark = 0
        self._lowest = self._highest = 0

    def catch_up(self, edges: Edges) -> None:
        new = edges.since(self.mark)
        if not len(new):
            return
        lowest, highest = min(self._lowest, int(new[:, 0].min())), max(self._highest, int(new[:, 0].max()))
        nodes = np.concatenate([np.arange(lowest, self._lowest), np.arange(self._highest, highest) + 1])
        with no_fork():
            if len(nodes):
                copy_into(self._connection, "Node", nodes[:, None])
            copy_into(self._connection, "Edge", new[:, [0, 2, 1]])
        self._lowest, self._highest = lowest, highest
        self.mark += len(new)

    def edges_from(self, nodes: NDArray[np.intp]) -> NDArray[np.intp]:
        with no_fork():
            rows = self._connection.execute(self._expand, {"nodes": nodes.tolist()}).get_all()
        return np.array(rows, np.intp).reshape(-1, 3)

    def close(self) -> None:
        self._connection.close()
        self._database.close()


_EXPORT_SCHEMA = """
CREATE NODE TABLE Memory(
    node INT64 PRIMARY KEY, id STRING, text STRING, type STRING, status STRING, speaker STRING,
    mentioned_at TIMESTAMP);
CREATE NODE TABLE Entity(node INT64 PRIMARY KEY, id STRING, name STRING);
CREATE REL TABLE MENTIONS(FROM Memory TO Entity);
CREATE REL TABLE FOLLOWS(FROM Memory TO Memory);
CREATE REL TABLE CAUSES(FROM Memory TO Memory);
CREATE REL TABLE SUPPORTS(FROM Memory TO Memory);
CREATE REL TABLE SUPERSEDES(FROM Memory TO Memory);
CREATE REL TABLE RELATES(FROM Entity TO Entity, predicate STRING, memory_id STRING)
"""
_ADD_MEMORIES = """UNWIND $rows AS row CREATE (:Memory {
    node: row.node, id: row.id, text: row.text, type: row.type, status: row.status, speaker: row.speaker,
    mentioned_at: to_timestamp(row.seconds)})"""
_ADD_ENTITIES = "UNWIND $rows AS row CREATE (:Entity {node: row.node, id: row.id, name: row.name})"
_ADD_RELATIONS = """COPY RELATES FROM (
    UNWIND $rows AS row RETURN row.subject, row.object, row.predicate, row.memory)"""


def export(path: Path, memories: Sequence[Entry], entities: Mapping[str, Entity]) -> None:
    """`entities` is by name key, aliases included. Text goes in as parameters, never through a file."""
    distinct = {entity.id: entity for entity in entities.values()}
    node = {
        name: number for names in (distinct, [x.id for x in memories]) for number, name in enumerate(names)
    }
    entity_node = {key: node[entity.id] for key, entity in entities.items()}
    memory_rows = [
        {name: getattr(x, name) or "" for name in ("id", "text", "type", "status", "speaker")}
        | {"node": node[x.id], "seconds": to_micros(x.mentioned_at) / 1e6}
        for x in memories
    ]
    relations = [
        {"subject": entity_node[one], "object": entity_node[two], "predicate": predicate, "memory": x.id}
        for x in memories
        for one, predicate, two in ((name_key(a), b, name_key(c)) for a, b, c in x.relations)
        if one in entity_node and two in entity_node
    ]
    entity_rows = [{"node": node[x.id], "id": x.id, "name": x.name} for x in distinct.values()]
    database, connection = open_database(path, megabytes=256 + len(memories) // 100)
    try:
        connection.execute(_EXPORT_SCHEMA)
        for statement, rows in ((_ADD_MEMORIES, memory_rows), (_ADD_ENTITIES, entity_rows)):
            for batch in in_batches(rows):
                connection.execute(statement, {"rows": batch})
        if relations:
            # All at once, because some releases of Ladybug crash when a COPY with parameters is repeated.
            connection.execute(_ADD_RELATIONS, {"rows": relations})
        for table, pairs in _edges(memories, node, entity_node).items():
            copy_into(connection, table, np.array(sorted(pairs)))
    finally:
        connection.close()
        database.close()


def _edges(
    memories: Sequence[Entry], node: dict[str, int], entity_node: dict[str, int]
) -> dict[str, set[tuple[int, int]]]:
    edges = defaultdict(set)
    last_of: dict[tuple[bool, str | None], int] = {}
    for memory in memories:
        here = node[memory.id]
        for key in entity_node.keys() & map(name_key, memory.names):
            edges["MENTIONS"].add((here, entity_node[key]))
        for link in memory.links:
            if link.kind in ("supports", "causes") and link.other in node:
                edges[link.kind.upper()].add((node[link.other], here))
        if memory.superseded_by and memory.superseded_by in node:
            edges["SUPERSEDES"].add((node[memory.superseded_by], here))
        if memory.form == "passage":
            conversation = (memory.session_id is None, memory.session_id or memory.document_id)
            if conversation in last_of:
                edges["FOLLOWS"].add((here, last_of[conversation]))
            last_of[conversation] = here
    return edges
