"""Writes to the bank in batches, so that memory is bounded and an interrupted run keeps what it has done."""

import os
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindsight_core.client import Hindsight
from hindsight_core.ingest.items import Checked
from hindsight_core.ingest.notes import Note, linked_in
from hindsight_core.ingest.report import FileReport, IngestReport, Tally
from hindsight_core.ingest.revision import revise
from hindsight_core.ingest.source import KNOWN
from hindsight_core.models.requests import RetainItem

_ITEMS_AT_ONCE, _CHARS_AT_ONCE = 64, 1 << 18


@dataclass(frozen=True)
class Store:
    client: Hindsight
    bank_id: str

    def add(self, items: Iterable[Checked], tally: Tally, tick: Callable[[], None]) -> None:
        """Retain the items in batches, calling `tick` after each full one."""
        batch, size = [], 0
        for item, its_size in items:
            batch.append(item)
            size += its_size
            if len(batch) == _ITEMS_AT_ONCE or size >= _CHARS_AT_ONCE:
                self._retain(batch, tally)
                batch, size = [], 0
                tick()
        self._retain(batch, tally)

    def revise(
        self, note: Note, defaults: Mapping[str, Any], tally: Tally, tick: Callable[[float], None]
    ) -> None:
        """Bring a note up to date. Old wording is removed last, so an interruption leaves no gap."""
        shared = {**defaults, "update_mode": "append", "tags": [*note.tags, *defaults.get("tags", ())]}
        shared |= {"timestamp": note.date} if note.date else {}
        RetainItem.of({**shared, "content": ""})
        name, port = defaults["document_id"], self.client._ingest
        with port.read(self.bank_id) as reader:
            changes = revise(reader, name, note)
        tally.file.records = changes.known + len(changes.new)
        tally.skip(KNOWN, changes.known)
        for start in range(0, len(changes.new), _ITEMS_AT_ONCE):
            batch = changes.new[start : start + _ITEMS_AT_ONCE]
            said = [(new.context, {"id": new.id, "content": new.text}) for new in batch]
            items = [
                {
                    **shared,
                    "context": context,
                    "content": [message],
                    "entities": (*note.entities, *linked_in(message["content"])),
                }
                for context, message in said
            ]
            self._retain(items, tally)
            port.mark(self.bank_id, name, [mark for passage in batch for mark in passage.marks], ())
            for passage in batch:
                tally.redacted(passage.redacted)
            tick((start + len(batch)) / len(changes.new))
        if changes.marks:
            tally.file.memories_removed = port.mark(self.bank_id, name, changes.marks, changes.outdated)

    def prune(self, paths: Iterable[Path], found: Collection[str], report: IngestReport) -> None:
        """Erase the documents of files that were in these folders or archives and are gone."""
        within = tuple(os.path.join(path.resolve(), "") for path in paths)
        for document in self.client.documents.list(self.bank_id):
            if document.id.startswith(within) and document.id not in found and _is_gone(Path(document.id)):
                self.client._ingest.drop(self.bank_id, document.id)
                report.files.append(FileReport(document.id, memories_removed=len(document.memory_ids)))

    def _retain(self, items: list[dict[str, Any]], tally: Tally) -> None:
        # Retain would skip these too, but only after analysing them.
        keys = [(item["document_id"], item["content"][-1]["id"]) for item in items]
        with self.client._ingest.read(self.bank_id) as reader:
            seen = reader.seen(keys)
        fresh = [item for item, key in zip(items, keys, strict=True) if key not in seen]
        results = self.client.retain_batch(self.bank_id, fresh) if fresh else []
        stored = [result for result in results if result.memory_ids]
        tally.skip(KNOWN, len(items) - len(stored))
        for result in stored:
            tally.file.memories_added += len(result.memory_ids)
            tally.redacted(result.redacted)


def _is_gone(path: Path) -> bool:
    """False where it can't be told, as in a folder that may not be read or in a damaged archive."""
    try:
        # A member of an archive has the archive among its parents.
        packed = next((parent for parent in path.parents if parent.is_file()), None)
        if packed is None:
            path.stat()
            return False
        member = path.relative_to(packed)
        with zipfile.ZipFile(packed) as archive:
            return {member, *member.parents}.isdisjoint(map(Path, archive.namelist()))
    except (OSError, zipfile.BadZipFile) as error:
        return isinstance(error, FileNotFoundError)
