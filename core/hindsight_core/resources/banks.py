"""`memory.banks`"""

import builtins
import json
import logging
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from hindsight_core.config import store_folder
from hindsight_core.errors import InvalidInputError, NotFoundError
from hindsight_core.forget.rewrite import redact_bank
from hindsight_core.forget.run import delete_bank
from hindsight_core.maintenance import health
from hindsight_core.maintenance.transfer.export import records_of
from hindsight_core.maintenance.transfer.files import Place, write_records
from hindsight_core.maintenance.transfer.import_ import import_bank
from hindsight_core.models.changes import EXTRACT, ChangeSet, jobs_for
from hindsight_core.models.entry import new_id
from hindsight_core.models.health import Finding, Health
from hindsight_core.models.records import Bank, BankStats, Operation
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.times import to_micros
from hindsight_core.models.values import check_id
from hindsight_core.providers.embedders import resolve_embedder
from hindsight_core.resources.base import Resource, page
from hindsight_core.resources.ports import UpkeepPort
from hindsight_core.storage.sqlite import files as sqlite_store
from hindsight_core.storage.tables import catalog
from hindsight_core.storage.tables.commit import store_settings
from hindsight_core.storage.tables.migrations import write_fact
from hindsight_core.storage.tables.reader import DEFAULTS, NO_BANK, Reader, default_settings

log = logging.getLogger("hindsight_memory")


class Banks(Resource):
    """Banks as wholes: their settings, upkeep, export and erasure."""

    def list(self, *, limit: int | None = None, offset: int = 0) -> list[Bank]:
        with self._engine.ledger.database.read() as connection:
            return catalog.list_banks(connection, page(limit, offset))

    def get(self, bank_id: str) -> Bank:
        with self._read(bank_id) as reader:
            return catalog.bank_of(existing(reader).state)

    def create(self, bank_id: str, **settings: Any) -> Bank:
        """The same as `update`: a bank is made by its first write, whichever that is."""
        return self.update(bank_id, **settings)

    def update(self, bank_id: str, **settings: Any) -> Bank:
        """Change the given settings; None restores a default. They apply to what is processed from now on."""

        def plan(reader: Reader) -> ChangeSet:
            store_settings(reader, reader.settings.updated(settings), to_micros(self._engine.now()))
            return ChangeSet()

        self._engine.ledger.write(check_id(bank_id), plan)
        self._warn_of_idle(self._engine.settings(bank_id), settings)
        return self.get(bank_id)

    def update_defaults(self, **settings: Any) -> dict[str, Any]:
        """Change the settings with which new banks of this store start, and return them all."""
        database = self._engine.ledger.database
        with database.write() as connection:
            database.lock(connection, DEFAULTS)
            defaults = default_settings(connection).updated(settings)
            write_fact(connection, DEFAULTS, defaults.to_stored())
        self._warn_of_idle(defaults, settings)
        return dict(json.loads(json.dumps(defaults.model_dump())))

    def extract(self, bank_id: str) -> Operation | None:
        """Have the LLM read, in the background, what was retained without one. None if there is nothing."""
        if self._engine.llm is None:
            raise InvalidInputError(
                'extracting needs an LLM; pass one, as in Hindsight(llm="openai/gpt-5.4-mini")'
            )
        operation_id = new_id()

        def plan(reader: Reader) -> ChangeSet:
            return ChangeSet(jobs=jobs_for(EXTRACT, operation_id, catalog.unread(existing(reader))))

        self._engine.ledger.write(check_id(bank_id), plan)
        with self._read(bank_id) as reader:
            return next(iter(catalog.list_operations(reader, page(), operation_id)), None)

    def stats(self, bank_id: str) -> BankStats:
        """What the bank holds, and what LLM work it has taken."""
        with self._read(bank_id) as reader:
            return catalog.stats(existing(reader), self._view(reader))

    def delete(self, bank_id: str) -> bool:
        """Erase the bank and everything in it. False if there was none."""
        self._runtime.deferred.wait(check_id(bank_id))
        return delete_bank(self._engine, bank_id)

    def redact(self, bank_id: str) -> dict[str, int]:
        """Take out, for good, the secrets that the bank already holds, and count the places by kind."""
        return redact_bank(self._engine, self.get(bank_id).id)

    def reindex(
        self,
        bank_id: str | None = None,
        *,
        embedder: object = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """Rebuild the indexes of one bank, or of all, from the ledger.

        With `embedder`, move the whole store to it, calling `progress(done, total)` on the way.
        Other writers wait meanwhile, and an interruption leaves the store as it was.
        """
        if embedder is None:
            for name in [self.get(bank_id).id] if bank_id is not None else [bank.id for bank in self.list()]:
                self._engine.ledger.renew_epoch(name)
                self._engine.indexes.chroma.want(name)
        elif bank_id is None or [bank.id for bank in self.list(limit=2)] == [bank_id]:
            self._engine.embedder.move_to(resolve_embedder(embedder), progress or (lambda done, total: None))
        else:
            raise InvalidInputError("a store's banks share one embedder; leave bank_id out to move them all")

    def export(self, bank_id: str, path: Place) -> None:
        """Write the whole bank, as it is at one moment, as JSON Lines to a file or an open stream.

        A file is replaced whole or not at all, and only its owner can read it.
        """
        with self._read(bank_id) as reader:
            write_records(path, records_of(existing(reader)), self._folder)

    def import_(self, path: Place, bank_id: str | None = None) -> Bank:
        """Make a bank from an export, by default under the id that it had: all of it or, on an error, none.

        The bank must be new or empty. If this store has another embedder, the texts are embedded again.
        """
        wanted = None if bank_id is None else check_id(bank_id)
        return self.get(import_bank(self._engine, path, wanted, self._folder))

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the whole store into a new or empty folder, which then opens as a store. Writers go on."""
        if not isinstance(folder, str | os.PathLike) or (target := store_folder(folder)) is None:
            raise InvalidInputError(f"folder must be the path of a new or empty folder, not {folder!r:.60}")
        sqlite_store.back_up(self._engine.ledger.database, self._engine.checkpoints, target)

    def health(self, bank_id: str, *, repair: bool = False) -> Health:
        """Check a bank. With `repair`, first make the repairs that lose nothing."""
        before = self._examine(bank_id) if repair else []
        if before:
            health.repair(self._engine.ledger.database, bank_id, before, self._engine.now())
            upkeep = UpkeepPort(self._runtime)
            upkeep.finish_jobs()
            upkeep.index(bank_id)
        self._engine.prompts.save()
        findings = self._examine(bank_id)
        with self._read(bank_id) as reader:
            return health.report(reader, findings, before, self._engine.now())

    @property
    def _folder(self) -> Path | None:
        file = self._engine.ledger.database.file
        return file.parent if file else None

    def _warn_of_idle(self, settings: BankSettings, given: Collection[str]) -> None:
        if self._engine.llm is None and (
            idle := [name for name in settings.idle_without_llm() if name in given]
        ):
            log.warning("%s will do nothing until a client with an LLM opens this store.", ", ".join(idle))

    def _examine(self, bank_id: str) -> builtins.list[Finding]:
        with self._read(bank_id) as reader:
            state = existing(reader).state
        mark = self._engine.indexes.chroma.indexed_up_to(state)
        with self._read(bank_id) as reader:
            return health.examine(existing(reader), mark, self._engine.now(), self._engine.llm is not None)


def existing(reader: Reader) -> Reader:
    if reader.state is NO_BANK:
        raise NotFoundError(f"there is no bank {reader.bank_id!r}; a bank is made by its first retain")
    return reader
