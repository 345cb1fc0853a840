"""One bank's indexes in this process. Each answers up to its mark, and an exact scan covers the rest."""

import logging
import threading
import time
from collections.abc import Callable

import numpy as np

from hindsight_core.errors import StorageError
from hindsight_core.index.table import FORMS, BankTable, IndexRow
from hindsight_core.models.revisions import revisions_from
from hindsight_core.ports import Floats, Hits, Mask, Rows
from hindsight_core.storage.search.kuzu import KuzuGraph
from hindsight_core.storage.search.table_files import Loaded, TableFiles, dump
from hindsight_core.storage.search.vector_index import VectorIndexes
from hindsight_core.storage.tables import outcomes, readings, saved_tables
from hindsight_core.storage.tables.entities import aliases_of
from hindsight_core.storage.tables.reader import NO_BANK, Reader

log = logging.getLogger("hindsight_memory")

# Below this share of the bank, a filter would throw away most of what Chroma finds.
_NARROW = 0.25
_RETRY_SECONDS = 60
# Rows of the ledger. So many take a new process a tenth of a second.
_WORTH_SAVING = 1000
# No recall waits for more edges than this to be loaded: it scans them, and upkeep loads them.
_EDGES_AT_ONCE = 20_000
_KUZU_FAULTS = (RuntimeError, OSError, MemoryError, ImportError)


class OpenBank:
    """The `BankSearch` of recall. Hold `turn` while using it."""

    _warned = False

    def __init__(
        self, chroma: VectorIndexes, room_for_graph: Callable[[], bool], files: TableFiles | None
    ) -> None:
        self.turn = threading.RLock()
        self.table = BankTable()
        self.state = NO_BANK
        self.graph: KuzuGraph | None = None
        self.used_at = time.monotonic()
        # The commit at which the table was built from the ledger, and the rows read since it was last saved.
        self._built_at = self._unsaved = 0
        self._files = files
        self._chroma = chroma
        self._room_for_graph = room_for_graph
        self._graph_retry_at = float("-inf")

    def catch_up(self, reader: Reader) -> None:
        """Bring the table up to the reader's commit, rebuilding it if it can't be updated."""
        mark, self.state = self.state, NO_BANK  # so that a failure half way leads to a fresh start
        aliases = aliases_of(reader).main_key
        if mark is NO_BANK and self._files and (loaded := self._files.load(reader)):
            self.close_graph()
            self.table, self._built_at, seq = loaded
            mark, self._unsaved = reader.state._replace(seq=seq), 0
        mostly_dead = len(self.table) > 1000 + 2 * len(self.table.row_of)
        outdated = reader.state.epoch != mark.epoch or aliases != self.table.aliases or mostly_dead
        if outdated or not self._follow(reader, mark.seq):
            self.close_graph()
            self.table, self._built_at, self._unsaved = BankTable(aliases), reader.state.seq, 0
            self._follow(reader, 0)
        self._leave_erased_file(reader)
        if reader.state is not NO_BANK:
            self.table.votes = outcomes.votes(reader.connection, reader.state.pk)
            self.table.retention = reader.settings.retention_micros
            self.table.half_life = (days := reader.settings.half_life_days) and days * 86_400_000_000
        self.state = reader.state

    @property
    def reads_a_file(self) -> bool:
        return any(vectors.is_on_disk for vectors in self.table.all_vectors)

    def _leave_erased_file(self, reader: Reader) -> None:
        if (
            self.reads_a_file
            and saved_tables.read(reader.connection, reader.state.epoch).erased_at > self._built_at
        ):
            for vectors in self.table.all_vectors:
                vectors.leave_file()

    def take_readings(self, reader: Reader) -> None:
        """Add what the heads have read since the last call. That is no commit of the bank's."""
        table = self.table
        for rows in readings.since(reader.connection, reader.state.pk, table.sentences.mark):
            for row in rows:
                table.read(row.memory, row.sentences, row.vectors)
                table.kin.revise(row.memory, revisions_from(row.revises))
            table.sentences.mark = rows[-1].pk
            self._unsaved += len(rows)

    def save(self) -> None:
        """Save the table for the next process, if that spares it enough work. Don't hold `turn`."""
        state, built_at = self.state, self._built_at
        if not self._files or state is NO_BANK or self._unsaved < max(_WORTH_SAVING, len(self.table) // 20):
            return
        self._unsaved = 0
        try:
            with self._files.saving(state, built_at) as file, self.turn:
                # With a commit meanwhile, which may have erased, the table could be left reading a draft.
                if (self.state, self._built_at) != (state, built_at):
                    raise StorageError("the table has changed meanwhile")
                dump(Loaded(self.table, built_at, self.state.seq), file)
        except (StorageError, OSError) as error:
            log.debug("A bank's table was not saved: %r", error)

    def nearest(self, vector: Floats, count: int, mask: Mask) -> Hits:
        table = self.table
        # A belief's vector is a copy of its first source's, so Chroma doesn't hold it.
        indexable = table.alive & (table.form != FORMS.index("belief"))
        in_chroma = mask & indexable
        share = np.count_nonzero(in_chroma) / max(int(np.count_nonzero(indexable)), 1)
        ids: list[str] = []
        mark = 0
        if share >= _NARROW:
            ids, mark = self._chroma.nearest(self.state, vector, int(count / share * 1.1) + 1)
        in_chroma[np.searchsorted(table.arrival, mark, side="right") :] = False
        found = np.array([table.row_of.get(memory_id, 0) for memory_id in ids], np.intp)
        found = found[in_chroma[found]]
        if len(found) < min(count, int(np.count_nonzero(in_chroma))) * 0.9:
            found, in_chroma = found[:0], np.zeros_like(mask)
        rest = np.flatnonzero(mask & ~in_chroma)
        if len(rest) > count:
            rest = rest[np.argpartition(-table.vectors.cosines(vector, rest), count)[:count]]
        rows = np.sort(np.concatenate([found, rest]))
        rows = rows[np.argsort(-(table.vectors[rows] @ vector), kind="stable")[:count]]
        served = int(np.count_nonzero(in_chroma[rows]))
        return Hits(rows, {"chroma": served, "scan": len(rows) - served})

    def edges_from(self, nodes: Rows) -> Hits:
        if self.graph is None and len(self.table.edges) <= _EDGES_AT_ONCE and self._room_for_graph():
            self.load_graph()
        found = np.zeros((0, 3), np.intp)
        if self.graph and len(nodes):
            try:
                found = self.graph.edges_from(nodes)
            except _KUZU_FAULTS as error:
                self._do_without_graph(error)
        rest = self.table.edges.since(self.graph.mark if self.graph else 0)
        edges = np.concatenate([found, rest[np.isin(rest[:, 0], nodes)]])
        return Hits(edges[np.lexsort(edges.T[::-1])], {"kuzu": len(found), "scan": len(edges) - len(found)})

    def load_graph(self) -> None:
        if time.monotonic() < self._graph_retry_at or not len(self.table.edges):
            return
        try:
            self.graph = self.graph or KuzuGraph()
            self.graph.catch_up(self.table.edges)
        except _KUZU_FAULTS as error:
            self._do_without_graph(error)
        except BaseException:
            self.close_graph()  # Ctrl-C may have left it with edges past its mark
            raise

    def close_graph(self) -> None:
        if self.graph is not None:
            graph, self.graph = self.graph, None
            graph.close()

    def _do_without_graph(self, error: Exception) -> None:
        # Warn only once, since one cause tends to repeat in every bank.
        level, OpenBank._warned = logging.DEBUG if OpenBank._warned else logging.WARNING, True
        log.log(level, "Kuzu can't hold a bank's graph; recall scans its edges. Cause: %r", error)
        self._graph_retry_at = time.monotonic() + _RETRY_SECONDS
        self.close_graph()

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
            self._unsaved += len(rows)
            linking += [row for row in rows if row.links != "[]" or row.superseded_by]
        self.table.link(linking)
        return True
