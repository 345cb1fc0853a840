"""Import: check and embed the whole file into a spool, and only then write it, in one transaction."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.errors import StorageError
from hindsight_core.maintenance.transfer import format as fmt
from hindsight_core.maintenance.transfer import load
from hindsight_core.maintenance.transfer.checks import Export
from hindsight_core.maintenance.transfer.files import Place, reading
from hindsight_core.maintenance.transfer.rows import Staged, staged
from hindsight_core.models.values import refuse_reserved
from hindsight_core.storage.search.vector_space import ALIKE, VectorSpace
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.indexing import embedding_text

_BATCH_LINES, _BATCH_CHARS = 256, 2**22


def import_bank(engine: Engine, place: Place, bank_id: str | None, store: Path | None) -> str:
    """Import a whole export, and return the id of the bank that it went into."""
    with reading(place, store) as records, _spool(store, on_disk=engine.ledger.database.is_lasting) as spool:
        export = Export(records)
        bank_id = bank_id or export.header.bank_id
        if bank_id != export.header.bank_id:
            refuse_reserved(bank_id)
        with engine.ledger.read(bank_id) as reader:
            load.require_empty(reader)  # fail now, and not only after hours of embedding
        vectors = _Vectors(engine.embedder, export.header.embedder)
        for batch in _batches(export.content()):
            spool.add([staged(number, line) for number, line in vectors.filled(batch)])
        with engine.ledger.database.write(bank_id) as connection:
            if vectors.made_by is not None:
                engine.embedder.admit(connection)
                if engine.embedder.name != vectors.made_by:
                    raise StorageError("the store's embedder changed during the import; import again")
            load.load(Reader(connection, bank_id), export, spool)
    engine.indexes.chroma.want(bank_id)
    return bank_id


def _batches(lines: Iterator[tuple[int, fmt.Line]]) -> Iterator[dict[int, fmt.Line]]:
    batch, size = {}, 0
    for number, line in lines:
        batch[number] = line
        if isinstance(line, fmt.MemoryLine | fmt.ItemLine | fmt.MessageLine):
            size += sum(len(value) for value in vars(line).values() if isinstance(value, str))
        if len(batch) == _BATCH_LINES or size > _BATCH_CHARS:
            yield batch
            batch, size = {}, 0
    yield batch


class _Vectors:
    def __init__(self, space: VectorSpace, theirs: fmt.EmbedderIdentity | None) -> None:
        self._space = space
        self._theirs = theirs
        self.made_by: str | None = None

    def filled(self, batch: dict[int, fmt.Line]) -> list[tuple[int, fmt.Line]]:
        """The lines, with a vector of this store's embedder in each memory."""
        memories = {number: line for number, line in batch.items() if isinstance(line, fmt.MemoryLine)}
        if memories:
            self.made_by = self.made_by or self._space.name
        lacking = {at: line for at, line in memories.items() if not self._reusable or line.vector is None}
        if lacking:
            vectors = self._space.embed_passages([embedding_text(line) for line in lacking.values()])
            for (number, line), vector in zip(lacking.items(), vectors, strict=True):
                batch[number] = line.model_copy(update={"vector": vector})
        return list(batch.items())

    @cached_property
    def _reusable(self) -> bool:
        """Whether the export's vectors fit our embedder. Samples are compared, as names can coincide."""
        if self._theirs is None or self._theirs.name != self._space.name:
            return False
        ours = self._space.embed_passages([sample.text for sample in self._theirs.samples])
        return all(
            vector.shape == sample.vector.shape and np.linalg.norm(vector - sample.vector) < ALIKE
            for vector, sample in zip(ours, self._theirs.samples, strict=True)
        )


class _Spool:
    """Batches in an unnamed file. No other process can write to it, so unpickling is safe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._batches = 0

    def add(self, batch: list[Staged]) -> None:
        try:
            pickle.dump(batch, self._file)
            self._file.flush()
        except OSError as error:
            raise StorageError(f"can't stage the import: {error.strerror}; check the store's disk") from error
        self._batches += 1

    def __iter__(self) -> Iterator[list[Staged]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._batches))


@contextmanager
def _spool(store: Path | None, *, on_disk: bool) -> Iterator[_Spool]:
    # A store that keeps nothing must put nothing on disk, and a size of 0 never spills.
    with tempfile.SpooledTemporaryFile(2**20 if on_disk else 0, dir=str(store) if store else None) as file:
        yield _Spool(file)
