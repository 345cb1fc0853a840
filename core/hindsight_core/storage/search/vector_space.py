"""Binds a store to the embedder that made its vectors."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol, runtime_checkable

import numpy as np
from sqlalchemy import Connection, bindparam, func, select, update

from hindsight_core.errors import EmbedderMismatchError, ModelError
from hindsight_core.models.values import CUSTOM_PREFIX, ROLES_SUFFIX
from hindsight_core.ports import Embedder, Floats
from hindsight_core.storage.database import Database
from hindsight_core.storage.tables import readings
from hindsight_core.storage.tables.commit import renew_epoch
from hindsight_core.storage.tables.migrations import read_fact, write_fact
from hindsight_core.storage.tables.schema import banks, memories
from hindsight_core.text.indexing import embedding_text

EMBEDDER_FACT = "embedder"
# Embedders are told apart by their vectors for these texts, since two functions may share a name.
PROBES = ("The quick ferry left the harbour at nine.", "She likes tea, dogs and music.", "记忆 42 %")
# Unit vectors this close have a cosine of 0.98, which leaves room for quantisation.
ALIKE = 0.2


@runtime_checkable
class _Adaptable(Protocol):
    def for_store(self, recorded: str) -> Embedder:
        """The form of this embedder that suits a store whose vectors were made under that name."""


class VectorSpace:
    """The store's embedder, which refuses to work if it isn't the recorded one."""

    def __init__(
        self, database: Database, given: Embedder | None, by_name: Callable[[str | None], Embedder]
    ) -> None:
        self._database = database
        self._given = given
        self._by_name = by_name
        self._embedder: Embedder | None = None
        self._probes: Floats | None = None
        self._accepted: str | None = None
        self._dimensions = 0
        if given is not None and self._recorded() is not None:
            # A remote embedder may be down just now; the check is then made on first use.
            with suppress(ModelError):
                self._ready()

    @property
    def name(self) -> str:
        return self._ready().name

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        embedder = self._ready()
        if self._accepted is None:
            self._probe()  # now, so that recording it needs no model call inside a transaction
        return self._sized(embedder.embed_passages(texts))

    def embed_query(self, text: str) -> Floats:
        return self._sized(self._ready().embed_query(text))

    def check(self, connection: Connection) -> bool:
        """Refuse if another process has set or changed the embedder. False if the store has none yet."""
        recorded = read_fact(connection, EMBEDDER_FACT)
        if recorded is not None and recorded != self._accepted and self._embedder is not None:
            self._accept(recorded)
        return recorded is not None

    def admit(self, connection: Connection) -> None:
        """Call in any transaction that writes vectors."""
        if not self.check(connection):
            self._database.lock(connection, EMBEDDER_FACT)
            if not self.check(connection):
                self._record(connection)

    def move_to(self, embedder: Embedder, progress: Callable[[int, int], None]) -> None:
        """Embed every memory again, in one transaction: a failure leaves the store as it was."""
        fresh = VectorSpace(self._database, None, self._by_name)
        fresh._embedder = embedder
        fresh._probe()
        column = memories.c
        texts = select(
            column.pk, column.text, column.speaker, column.form, column.context, column.source
        ).order_by(column.pk)
        rewrite = update(memories).where(memories.c.pk == bindparam("which"))
        with self._database.write_alone() as connection:
            total, done, last = connection.scalar(select(func.count()).select_from(memories)) or 0, 0, 0
            while rows := connection.execute(texts.where(memories.c.pk > last).limit(256)).all():
                vectors = embedder.embed_passages([embedding_text(row) for row in rows]).astype("<f4")
                blobs = {row.pk: vector.tobytes() for row, vector in zip(rows, vectors, strict=True)}
                connection.execute(rewrite, [{"which": pk, "vector": blob} for pk, blob in blobs.items()])
                done, last = done + len(rows), rows[-1].pk
                progress(done, total)
            for epoch in connection.scalars(select(banks.c.epoch)).all():
                renew_epoch(connection, epoch)
            readings.make_all_due(connection, keep=False)
            fresh._record(connection)
        vars(self).update(vars(fresh))

    def _recorded(self) -> str | None:
        with self._database.read() as connection:
            return read_fact(connection, EMBEDDER_FACT)

    def _ready(self) -> Embedder:
        if self._embedder is None:
            recorded = self._recorded()
            chosen = VectorSpace(self._database, None, self._by_name)
            chosen._embedder = self._choose(recorded)
            if recorded is not None:
                chosen._accept(recorded)
            self._accepted, self._dimensions = chosen._accepted, chosen._dimensions
            self._embedder = chosen._embedder
        return self._embedder

    def _choose(self, recorded: str | None) -> Embedder:
        name = json.loads(recorded)["name"] if recorded else None
        if name is not None and isinstance(self._given, _Adaptable):
            return self._given.for_store(name)
        if self._given is not None:
            return self._given
        if name is not None and name.startswith(CUSTOM_PREFIX):
            raise _mismatch(name, "none was given")
        return self._by_name(name)

    def _probe(self) -> Floats:
        if self._probes is None:
            self._probes = self._ready().embed_passages(PROBES)
        return self._probes

    def _record(self, connection: Connection) -> None:
        probes = self._probe()
        self._accepted = json.dumps({"name": self.name, "probes": probes.astype(float).round(5).tolist()})
        self._dimensions = probes.shape[1]
        write_fact(connection, EMBEDDER_FACT, self._accepted)

    def _accept(self, recorded: str) -> None:
        fact = json.loads(recorded)
        theirs, same_name = np.array(fact["probes"], np.float32), fact["name"] == self.name
        # With and without a prefix, some models' vectors are close enough to pass the probes.
        if not same_name and fact["name"].removesuffix(ROLES_SUFFIX) == self.name.removesuffix(ROLES_SUFFIX):
            raise _mismatch(fact["name"], f"{self.name} gives other vectors")
        if not same_name or self.name.startswith(CUSTOM_PREFIX):
            ours = self._probe()
            alike = ours.shape == theirs.shape and np.linalg.norm(ours - theirs, axis=1).max() < ALIKE
            if not alike or not (same_name or ours.any()):
                raise _mismatch(fact["name"], f"{self.name} gives other vectors")
        self._accepted, self._dimensions = recorded, theirs.shape[1]

    def _sized(self, vectors: Floats) -> Floats:
        wanted = self._dimensions or self._probe().shape[1]
        if vectors.size and vectors.shape[-1] != wanted:
            raise ModelError(f"the embedder gave {vectors.shape[-1]} dimensions where the store has {wanted}")
        return vectors


def _mismatch(recorded: str, problem: str) -> EmbedderMismatchError:
    return EmbedderMismatchError(
        f"this store's vectors were made by the embedder {recorded}, and {problem}. Pass that one as "
        "embedder=, or re-embed the store: `hindsight-memory reindex --embedder NAME`, or in Python "
        "Hindsight(path).banks.reindex(embedder=...)"
    )
