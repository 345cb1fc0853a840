"""One bank's vectors in Chroma: ids and vectors, never text."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hindsight_core.models.entry import new_id
from hindsight_core.storage.forks import no_fork
from hindsight_core.storage.search import headroom, seal
from hindsight_core.storage.search.vector_index import BATCH, HNSW, Batch, Mark

if TYPE_CHECKING:
    from hindsight_core.ports import Floats

# Chroma refuses more than 5,461.
_LARGEST_BATCH = 5000
_MARK_FILE = "mark.json"
_PREALLOCATED = ("data_level0.bin", "length.bin")

# What its library, threads and their heaps reserve: for the first index, and for each further one.
_FIRST_ADDRESSES, _MORE_ADDRESSES = 768 * headroom.MEGABYTE, 384 * headroom.MEGABYTE

_loaded = False
_forked_after_use = False


def usable() -> bool:
    """Chroma hangs in a child of a process that has used it, so such a child scans."""
    return not _forked_after_use


def loaded() -> bool:
    return _loaded


def need_room(folder: Path | None) -> None:
    """Raises OSError unless one more index fits."""
    headroom.need_addresses(_MORE_ADDRESSES if _loaded else _FIRST_ADDRESSES)
    if folder is not None:
        headroom.need_disk(folder)


def load() -> Any:
    """Import and return chromadb. That takes a second, so no verb waits for it."""
    global _loaded
    with no_fork():
        import chromadb

    _loaded = True
    return chromadb


def _after_fork() -> None:
    global _forked_after_use
    _forked_after_use = _forked_after_use or "chromadb_rust_bindings" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def mark_in(folder: Path) -> Mark:
    """Raises OSError, ValueError or TypeError if it is damaged."""
    file = folder / _MARK_FILE
    return Mark(*json.loads(file.read_bytes())) if file.exists() else Mark()


class ChromaIndex:
    """`folder=None` keeps it in memory. The caller sees to it that one thread of one process uses it."""

    def __init__(self, folder: Path | None) -> None:
        chromadb = load()
        settings = chromadb.Settings(anonymized_telemetry=False, _env_file=None)
        self._folder = folder
        if folder is not None and folder.exists():
            seal.unseal(folder)
        self._name = "memories" if folder else f"memories-{new_id()}"
        self._client = (
            chromadb.PersistentClient(folder, settings) if folder else chromadb.EphemeralClient(settings)
        )
        try:
            self._collection = self._client.get_or_create_collection(
                self._name, embedding_function=None, configuration={"hnsw": HNSW}
            )
            self.mark = self._read_mark()
            # Chroma loads its files at the first read of a vector, which must follow their check at once.
            self._collection.get(limit=1, include=["embeddings"])
            self._blank_spare_room()
            self._stamps = seal.stamps(folder) if folder else {}
        except BaseException:
            self._client.close()
            raise

    @property
    def batch_size(self) -> int:
        """Counting an index and saving its ids take longer as it grows, so its batches grow too."""
        return min(max(BATCH, self.mark.size // 50), _LARGEST_BATCH)

    def nearest(self, vector: Floats, count: int) -> list[str]:
        reply = self._collection.query(query_embeddings=vector[None], n_results=count, include=[])
        return list(reply["ids"][0])

    def apply(self, batch: Batch) -> None:
        """Write the batch, and move the mark past it."""
        changed = bool(batch.ids or batch.removed)
        if changed:
            headroom.need_addresses(0)
        if changed and self._folder is not None:
            # A write cut short by a full disk would be sealed as if it were whole.
            headroom.need_disk(self._folder, max(size for size, _ in self._stamps.values()))
        # A memory can be removed twice between two marks, and Chroma refuses an id that is given twice.
        removed = list(dict.fromkeys(batch.removed))
        for start in range(0, len(removed), BATCH):
            self._collection.delete(ids=removed[start : start + BATCH])
        if batch.ids:
            self._collection.upsert(ids=batch.ids, embeddings=batch.vectors)
            if not self.mark.size:
                self._blank_spare_room()
        self.mark = Mark(batch.arrival, batch.seq, self._collection.count() if changed else self.mark.size)
        if changed and self._folder is not None:
            draft = self._folder / f"{_MARK_FILE}.new"
            draft.write_text(json.dumps(self.mark), "utf-8")
            draft.replace(self._folder / _MARK_FILE)
            self._stamps = seal.stamps(self._folder)

    def is_intact(self) -> bool:
        """False once someone has changed or deleted a file under us."""
        try:
            return self._folder is None or seal.stamps(self._folder) == self._stamps
        except OSError:
            return False

    def close(self, *, keep: bool = True) -> None:
        """Only an index that is closed with `keep` can be opened again."""
        keep = keep and self.is_intact()
        if self._folder is None:
            self._client.delete_collection(self._name)
        self._client.close()
        if keep and self._folder is not None:
            seal.seal(self._folder)

    def _blank_spare_room(self) -> None:
        """Chroma fills a new index's files with uninitialised memory, which can hold what was just erased.

        It reads none of that, and writes real vectors there only together with its metadata file.
        """
        for file in self._folder.glob("*/*.bin") if self._folder else ():
            if file.name in _PREALLOCATED and not file.with_name("index_metadata.pickle").exists():
                with file.open("r+b") as spare:
                    spare.write(bytes(file.stat().st_size))

    def _read_mark(self) -> Mark:
        mark = mark_in(self._folder) if self._folder else Mark()
        if self._collection.count() < mark.size:
            raise ValueError("the index holds fewer vectors than its mark says")
        return mark
