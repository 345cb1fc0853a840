"""One bank's indexes in this process. Each answers up to its mark, and an exact scan covers the rest."""

import logging
import threading
import time
from collections.abc import Callable

import numpy as np

from hindsight_core.index.table import FORMS, BankTable, IndexRow
from hindsight_core.ports import Floats, Hits, Mask, Rows
from hindsight_core.storage.chroma_pool import ChromaPool
from hindsight_core.storage.entities import aliases_of
from hindsight_core.storage.kuzu import KuzuGraph
from hindsight_core.storage.reader import NO_BANK, Reader

log = logging.getLogger("hindsight_memory")

# Below this share of the bank, a filter would throw away most of what Chroma finds.
_NARROW = 0.25


class OpenBank:
    """The `BankSearch` of recall. Hold `turn` while using it."""

    def __init__(self, chroma: ChromaPool, room_for_graph: Callable[[], bool]) -> None:
        self.turn = threading.RLock()
        self.table = BankTable()
        self.state = NO_BANK
        self.graph: KuzuGraph | None = None
        self.used_at = time.monotonic()
        self._chroma = chroma
        self._room_for_graph = room_for_graph
        self._graph_failed = False

    def catch_up(self, reader: Reader) -> None:
        mostly_dead = len(self.table) > 1000 + 2 * len(self.table.row_of)
        mark, self.state = self.state, NO_BANK  # so that a failure half way leads to a fresh start
        aliases = aliases_of(reader).main_key
        outdated = reader.state.epoch != mark.epoch or aliases != self.table.aliases or mostly_dead
        if outdated or not self._follow(reader, mark.seq):
            self.close_graph()
            self.table = BankTable(aliases)
            self._follow(reader, 0)
        self.table.retention = reader.settings.retention_micros if reader.state is not NO_BANK else None
        self.state = reader.state

    def nearest(self, vector: Floats, count: int, mask: Mask) -> Hits:
        table = self.table
        # A belief's vector is a copy of its first source's, so Chroma doesn't hold it.
        indexable = table.alive & (table.form != FORMS.index("belief"))
        in_chroma = mask & indexable
        share = np.count_nonzero(in_chroma) / max(int(np.count_nonzero(indexable)), 1)
        ids, mark = (
            self._chroma.nearest(self.state, vector, int(count / share * 1.1) + 1)
            if share >= _NARROW
            else ([], 0)
        )
        in_chroma[np.searchsorted(table.arrival, mark, side="right") :] = False
        found = np.array([table.row_of.get(memory_id, 0) for memory_id in ids], np.intp)
        found = found[in_chroma[found]]
        if len(found) < min(count, int(np.count_nonzero(in_chroma))) * 0.9:
            found, in_chroma = found[:0], np.zeros_like(mask)
        rest = np.flatnonzero(mask & ~in_chroma)
        # Picking rows out copies them, which only pays for a few.
        cosines = (
            table.vectors[rest] @ vector
            if len(rest) < len(table) * _NARROW
            else (table.vectors @ vector)[rest]
        )
        if len(rest) > count:
            rest = rest[np.argpartition(-cosines, count)[:count]]
        rows = np.sort(np.concatenate([found, rest]))
        rows = rows[np.argsort(-(table.vectors[rows] @ vector), kind="stable")[:count]]
        served = int(np.count_nonzero(in_chroma[rows]))
        return Hits(rows, {"chroma": served, "scan": len(rows) - served})

    def edges_from(self, nodes: Rows) -> Hits:
        if self.graph is None and self._room_for_graph():
            self.load_graph()
        found = self.graph.edges_from(nodes) if self.graph and len(nodes) else np.zeros((0, 3), np.intp)
        rest = self.table.edges.since(self.graph.mark if self.graph else 0)
        edges = np.concatenate([found, rest[np.isin(rest[:, 0], nodes)]])
        return Hits(edges[np.lexsort(edges.T[::-1])], {"kuzu": len(found), "scan": len(edges) - len(found)})

    def load_graph(self) -> None:
        if self._graph_failed or not len(self.table.edges):
            return
        try:
            self.graph = self.graph or KuzuGraph()
            self.graph.catch_up(self.table.edges)
        except (RuntimeError, OSError) as error:
            log.warning("Kuzu can't hold this bank's graph; recall scans its edges. Cause: %r", error)
            self._graph_failed = True
            self.close_graph()

    def close_graph(self) -> None:
        if self.graph is not None:
            graph, self.graph = self.graph, None
            graph.close()

    def _follow(self, reader: Reader, seq: int) -> bool:
        if seq == reader.state.seq:
            return True
        removed = set(reader.removed_since(seq) if seq else ())
        if not self.table.can_drop(removed):
            return False
        for memory_id in removed:
            self.table.drop(memory_id)
        linking: list[IndexRow] = []
        for rows in reader.changed_since(seq):
            if not self.table.can_take(rows):
                return False
            self.table.take(rows)
            linking += [row for row in rows if row.links != "[]" or row.superseded_by]
        self.table.link(linking)
        return True
