"""A bank's ledger and indexes, bound to that bank, for pipelines that must not see another."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass

from hindsight_core.models.entry import Entry
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.indexes import Indexes
from hindsight_core.storage.search.open_bank import OpenBank
from hindsight_core.storage.tables.reader import NO_BANK


@dataclass(frozen=True)
class BoundBank:
    id: str
    ledger: Ledger
    indexes: Indexes

    def exists(self) -> bool:
        if self.indexes.knows(self.id):
            return True
        with self.ledger.read(self.id) as reader:
            return reader.state is not NO_BANK

    def search(self) -> AbstractContextManager[OpenBank]:
        return self.indexes.open(self.id)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        with self.ledger.read(self.id) as reader:
            return reader.entries(ids)
