"""The banks that are open in this process: a few, by recent use."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from hindsight_core.errors import StorageError
from hindsight_core.storage.database import UnavailableError
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.open_bank import OpenBank
from hindsight_core.storage.search.table_files import TableFiles
from hindsight_core.storage.search.vector_index import VectorIndexes
from hindsight_core.storage.search.vector_space import VectorSpace
from hindsight_core.storage.tables.reader import NO_BANK

_MOST_BANKS = 128
_MOST_ROWS = 200_000
_MOST_GRAPHS = 4
_IDLE_SECONDS = 10
# Each load into Kuzu costs milliseconds and some memory for good, so new edges go in by the hundred.
_EDGES_A_LOAD = 400


class Indexes:
    def __init__(
        self, ledger: Ledger, space: VectorSpace, chroma: VectorIndexes, folder: Path | None
    ) -> None:
        self._files = TableFiles(ledger, folder) if folder else None
        self.chroma = chroma
        self._ledger = ledger
        self._space = space
        self._banks: dict[str, OpenBank] = {}  # most recently used last
        self._listing = threading.Lock()

    @contextmanager
    def open(self, bank_id: str) -> Iterator[OpenBank]:
        """The bank's indexes, holding every commit that any process had made before the call."""
        with self._listing:
            bank = self._banks.pop(bank_id, None) or OpenBank(self.chroma, self._room_for_graph, self._files)
            self._banks[bank_id] = bank
        with bank.turn:
            bank.used_at = time.monotonic()
            grew = self._catch_up(bank_id, bank)
            yield bank
        if grew:
            self._trim()

    def knows(self, bank_id: str) -> bool:
        return bank_id in self._banks

    def tend(self, *, urgent: bool = False) -> bool:
        """One round of upkeep. True when there is more to do."""
        self._drop_erased()
        recent = self._listed()
        for place, (bank_id, bank) in enumerate(recent):
            stays = len(recent) - place <= _MOST_GRAPHS
            idle = time.monotonic() - bank.used_at > _IDLE_SECONDS
            with bank.turn:
                if not stays and (urgent or idle):
                    bank.close_graph()
                elif stays and (urgent or not idle) and (bank.graph or self._room_for_graph()):
                    self._catch_up(bank_id, bank)
                    if urgent or not bank.graph or len(bank.table.edges) - bank.graph.mark >= _EDGES_A_LOAD:
                        bank.load_graph()
            if idle:
                bank.save()
        return self.chroma.tend(urgent=urgent)

    def discard_outdated(self, epochs: Collection[str]) -> None:
        """Raises StorageError if any index has to stay for now, having removed the others."""
        errors = []
        for epoch in dict.fromkeys(epochs):
            try:
                if self._files:
                    self._files.discard(epoch)
                self.chroma.discard_outdated(epoch)
            except StorageError as error:
                errors.append(error)
                if isinstance(error, UnavailableError):
                    break
        if errors:
            raise errors[0]

    def drop(self, bank_id: str) -> None:
        with self._listing:
            bank = self._banks.pop(bank_id, None)
        if bank is not None:
            with bank.turn:
                bank.close_graph()

    def close(self) -> None:
        for bank_id, bank in self._listed():
            bank.save()
            self.drop(bank_id)
        self.chroma.close()

    def _catch_up(self, bank_id: str, bank: OpenBank) -> bool:
        with self._ledger.read(bank_id) as reader:
            is_behind = reader.state != bank.state
            if reader.state.epoch != bank.state.epoch:
                self._space.check(reader.connection)
            if is_behind:
                bank.catch_up(reader)
            bank.take_readings(reader)
        return is_behind

    def _drop_erased(self) -> None:
        """Drop from memory what another process has erased, even in banks that nobody is recalling from."""
        held = {bank_id: state for bank_id, bank in self._listed() if (state := bank.state) is not NO_BANK}
        states = self._ledger.states([state.epoch for state in held.values()]) if held else {}
        for bank_id, state in held.items():
            if state.epoch not in states:
                self.drop(bank_id)
                continue
            now, bank = states[state.epoch], self._banks.get(bank_id)
            # Any commit may have had a saved table deleted.
            if bank and (now.erasures != state.erasures or (now != state and bank.reads_a_file)):
                with bank.turn:
                    self._catch_up(bank_id, bank)

    def _listed(self) -> list[tuple[str, OpenBank]]:
        with self._listing:
            return list(self._banks.items())

    def _room_for_graph(self) -> bool:
        return sum(bank.graph is not None for _, bank in self._listed()) < _MOST_GRAPHS

    def _trim(self) -> None:
        banks = self._listed()
        rows = sum(len(bank.table) for _, bank in banks)
        for dropped, (bank_id, bank) in enumerate(banks[:-1]):
            if len(banks) - dropped <= _MOST_BANKS and rows <= _MOST_ROWS:
                break
            rows -= len(bank.table)
            self.drop(bank_id)
