"""The only place that chooses implementations."""

import importlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from hindsight_core.config import Location
from hindsight_core.engine import Engine
from hindsight_core.errors import InvalidInputError, ModelError
from hindsight_core.extract import advice, judge_job
from hindsight_core.extract.job import ExtractJobs
from hindsight_core.forget import job as forgetting
from hindsight_core.models.changes import (
    ADVISE,
    BATCH_SIZES,
    CONSOLIDATE,
    EXTRACT,
    JUDGE,
    MEND,
    REVIEW,
    SUMMARIZE,
    TALLY,
)
from hindsight_core.models.times import parse_time
from hindsight_core.observations import job as consolidation
from hindsight_core.observations import lessons, reading
from hindsight_core.observations.aftermath import aftermath
from hindsight_core.ports import Floats, Reranker
from hindsight_core.providers.embedders import resolve_embedder, resolve_reranker
from hindsight_core.providers.llm import Gateway, LiteLLM, resolve_llm
from hindsight_core.providers.local import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from hindsight_core.reflect.mental_models import REFRESH, Refresher
from hindsight_core.runtime.embedder_guard import EmbedderGuard
from hindsight_core.runtime.worker import Handler, Lane, Worker
from hindsight_core.storage.checkpoints import Checkpoints
from hindsight_core.storage.database import Database
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.chroma_pool import ChromaPool, mark_on_disk
from hindsight_core.storage.search.indexes import Indexes
from hindsight_core.storage.search.vector_index import VectorIndexes
from hindsight_core.storage.search.vector_space import VectorSpace
from hindsight_core.storage.sqlite.checkpoints import SqliteCheckpoints
from hindsight_core.storage.sqlite.database import SqliteDatabase
from hindsight_core.storage.tables import jobs, usage
from hindsight_core.storage.tables.jobs import Batching, JobQueue
from hindsight_core.storage.tables.prompts import PromptLog
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.stream import job as summaries

log = logging.getLogger("hindsight_memory")

# Seconds between two searches for what has expired, which recall hides meanwhile.
_LONGEST_REST = 60


@dataclass(frozen=True, repr=False)
class Setup:
    """The constructor's arguments, kept so that a forked child can wire itself afresh."""

    location: Location
    llm: Any
    embedder: Any
    reranker: Any
    clock: Any
    importance: Any = None


def wire(setup: Setup) -> tuple[Engine, Worker]:
    """Open the store, and return its engine and a worker that has not started yet."""
    now = _clock(setup.clock)
    given = None if setup.embedder is None else resolve_embedder(setup.embedder)
    reranker = _reranker(setup.reranker)
    llm = resolve_llm(setup.llm)
    if isinstance(llm, LiteLLM):
        # The host may well use it too, and two threads that import parts of one package can fail each other.
        importlib.import_module("openai")
    database = open_database(setup.location)
    try:
        space = VectorSpace(database, given, lambda name: resolve_embedder(name or DEFAULT_EMBEDDER))
        ledger, queue = Ledger(database, space, now, aftermath), JobQueue(database)
        indexes = Indexes(ledger, space, _chroma(setup.location, ledger), setup.location.folder)
    except BaseException:
        database.close()
        raise
    gateway = None if llm is None else Gateway(llm, partial(usage.spent_today, database))
    checkpoints = _checkpoints(setup.location, database)
    engine = Engine(
        ledger,
        indexes,
        queue,
        space,
        reranker,
        gateway,
        now,
        checkpoints,
        PromptLog(database),
        setup.importance,
    )

    looked_at = sweep_at = time.monotonic()

    def sweep(urgent: bool) -> bool:
        """Erase what has expired. The search can be slow, so rest 20 times as long as it took."""
        nonlocal sweep_at
        if (started := time.monotonic()) < sweep_at and not urgent:
            return False
        more = forgetting.sweep(engine)
        sweep_at = started + (0 if more else min(20 * (time.monotonic() - started), _LONGEST_REST))
        return more

    def upkeep(*, urgent: bool = False) -> bool:
        nonlocal looked_at
        engine.prompts.save(urgent=urgent)
        if urgent or time.monotonic() - looked_at > 60:
            looked_at = time.monotonic()
            summaries.queue_timed(engine)
        return sweep(urgent) | reading.tend(engine) | engine.indexes.tend(urgent=urgent)

    return engine, Worker(queue, _lanes(engine), upkeep)


def open_database(location: Location) -> Database:
    if location.database_url is None:
        return SqliteDatabase(location.folder)
    from hindsight_core.storage.remote.postgres import PostgresDatabase

    return PostgresDatabase(location.database_url, location.name)


def indexed_up_to(location: Location, reader: Reader) -> int:
    """The last row in the bank's stored Chroma index, for a caller that has no client."""
    if location.folder is not None:
        return mark_on_disk(location.folder, reader.state)
    from hindsight_core.storage.remote import collections

    return collections.find(reader.connection, collections.Key.of(reader.state)).mark.arrival


def check_chroma(location: Location) -> None:
    """Raises StorageError if the location has a Chroma server that can't be used."""
    if location.chroma_url is not None:
        from hindsight_core.storage.remote.chroma_api import ChromaApi

        with closing(ChromaApi(location.chroma_url)) as api:
            api.check()


def _chroma(location: Location, ledger: Ledger) -> VectorIndexes:
    if location.database_url is None:
        return ChromaPool(ledger, location.folder)
    from hindsight_core.storage.remote.chroma_api import ChromaApi
    from hindsight_core.storage.remote.chroma_server import ChromaServer, NoChromaServer

    if location.chroma_url is None:
        return NoChromaServer(ledger)
    return ChromaServer(ledger, ChromaApi(location.chroma_url))


def _checkpoints(location: Location, database: Database) -> Checkpoints:
    if location.database_url is None:
        return SqliteCheckpoints(location.folder)
    from hindsight_core.storage.remote.postgres_checkpoints import PostgresCheckpoints

    return PostgresCheckpoints(database)


def _lanes(engine: Engine) -> list[Lane]:
    guard, extraction = EmbedderGuard(engine), ExtractJobs(engine)
    refresher, database = Refresher(engine), engine.ledger.database
    # Compacting takes about 10 ms a megabyte, so this wait keeps it to a few percent of the time.
    compacting = Batching(5000, lambda: 1 + database.megabytes() / 2)
    consolidating = Batching(BATCH_SIZES[CONSOLIDATE], 0.25, widen=jobs.most_proofs_of_late)
    local = {
        jobs.SCRUB: Handler(partial(forgetting.scrub, engine), Batching(size=200, seconds=0.5)),
        jobs.COMPACT: Handler(partial(forgetting.compact, engine), compacting),
        CONSOLIDATE: Handler(partial(consolidation.run, engine), consolidating),
        MEND: Handler(partial(consolidation.mend, engine), Batching(BATCH_SIZES[MEND])),
        TALLY: Handler(partial(lessons.run_tally, engine), Batching(size=200)),
        REVIEW: guard.handler(refresher.run_review, Batching(size=200, seconds=2)),
    }
    # On one thread, or several would write the same summary.
    summarizing = {SUMMARIZE: guard.handler(partial(summaries.run, engine, {}), Batching(size=1, seconds=1))}
    if engine.llm is None:
        return [Lane(local | summarizing)]
    remote = {
        EXTRACT: guard.handler(extraction.run, Batching(BATCH_SIZES[EXTRACT], seconds=4.5)),
        JUDGE: guard.handler(partial(judge_job.run, engine), Batching()),
        ADVISE: guard.handler(partial(advice.run, engine), Batching()),
        REFRESH: guard.handler(refresher.run_refresh, Batching(size=1, seconds=4.5)),
    }
    extracting = Lane(remote, engine.llm.max_concurrency, waits_on_network=True)
    return [Lane(local), extracting, Lane(summarizing, waits_on_network=True)]


def _clock(clock: Any) -> Callable[[], datetime]:
    if clock is None:
        return lambda: datetime.now(UTC)
    read = clock if callable(clock) else getattr(clock, "now", None)
    if not callable(read):
        raise InvalidInputError(
            f"clock must be a function that returns a datetime, not {type(clock).__name__}"
        )
    return lambda: parse_time(read())


def _reranker(spec: Any) -> Reranker | None:
    if spec is None:
        return None
    return _IfAvailable(resolve_reranker(spec)) if spec == DEFAULT_RERANKER else resolve_reranker(spec)


class _IfAvailable:
    """Wraps the default reranker, so that recall goes on without it if it can't be loaded."""

    def __init__(self, reranker: Reranker) -> None:
        self._reranker: Reranker | None = reranker
        self.name = DEFAULT_RERANKER

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        if (reranker := self._reranker) is not None:
            try:
                return reranker.score(query, texts)
            except ModelError as error:
                log.warning("Recall goes on without the reranker; reranker=None silences this. %s", error)
                self._reranker = None
        return np.zeros(0, np.float32)
