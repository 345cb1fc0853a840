"""One bank's graph in Kuzu, in memory. All of our Cypher is in this module."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.edges import Edges
from hindsight_core.storage.forks import no_fork

_MEGABYTE = 1 << 20
# One node table for memories and entities lets a single pattern follow every kind of edge.
_SCHEMA = "CREATE NODE TABLE Node(id INT32 PRIMARY KEY); CREATE REL TABLE Edge(FROM Node TO Node, kind INT8)"
_EXPAND = "MATCH (a:Node)-[e:Edge]->(b:Node) WHERE a.id IN $nodes RETURN a.id, e.kind, b.id"


def open_database(path: Path | None) -> tuple[Any, Any]:
    with no_fork():
        import kuzu

    # Left alone, Kuzu takes 80% of the machine's memory and reserves 8 TB of addresses.
    database = kuzu.Database(
        path or ":memory:", buffer_pool_size=256 * _MEGABYTE, max_db_size=512 * _MEGABYTE, max_num_threads=1
    )
    return database, kuzu.Connection(database)


def copy_into(connection: Any, table: str, rows: NDArray[Any]) -> None:
    """Bulk load whole numbers. Anything but COPY slows down with the size of the graph."""
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
        file = Path(folder, "rows.csv")
        line = ",".join(["%d"] * rows.shape[1]) + "\n"
        file.write_text(line * len(rows) % tuple(rows.ravel().tolist()))
        quoted = file.as_posix().replace("'", "\\'")
        connection.execute(f"COPY {table} FROM '{quoted}' (header=false, auto_detect=false)")


class KuzuGraph:
    """Holds a bank's edges up to `mark`."""

    def __init__(self) -> None:
        self._database, self._connection = open_database(None)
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
