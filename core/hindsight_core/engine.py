"""Joins pipelines to storage: each verb's steps, written once and synchronously."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from hindsight_core.errors import InvalidInputError, StorageError, TryLaterError
from hindsight_core.forget.pipeline import FORGOTTEN, forget
from hindsight_core.models.changes import CONSOLIDATE, EXTRACT, SUMMARIZE, ChangeSet, NewJob, jobs_for
from hindsight_core.models.entry import Entry, new_id
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import ForgetRequest, RecallRequest, RetainItem
from hindsight_core.models.results import RecallResult, RetainResult
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.values import refuse_reserved
from hindsight_core.ports import Asker, Reranker
from hindsight_core.providers.llm import Gateway
from hindsight_core.recall.pipeline import recall
from hindsight_core.retain.admission import redactor_for
from hindsight_core.retain.pipeline import Retention
from hindsight_core.storage.bound import BoundBank
from hindsight_core.storage.checkpoints import Checkpoints
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.indexes import Indexes
from hindsight_core.storage.search.vector_space import VectorSpace
from hindsight_core.storage.tables import usage
from hindsight_core.storage.tables.jobs import Claim, JobQueue, enqueue_scrub
from hindsight_core.storage.tables.reader import NO_BANK, Reader
from hindsight_core.text.importance import HIGH
from hindsight_core.text.redaction import Redactor

log = logging.getLogger("hindsight_memory")


@dataclass(frozen=True)
class Engine:
    ledger: Ledger
    indexes: Indexes
    queue: JobQueue
    embedder: VectorSpace
    reranker: Reranker | None
    llm: Gateway | None
    now: Callable[[], datetime]
    checkpoints: Checkpoints
    importance: Callable[[Memory], float | None] | None = None

    def bank(self, bank_id: str) -> BoundBank:
        return BoundBank(bank_id, self.ledger, self.indexes)

    def settings(self, bank_id: str) -> BankSettings:
        with self.ledger.read(bank_id) as reader:
            return reader.settings

    def redact(self, bank_ids: Sequence[str], text: str) -> str:
        """For text on its way to an embedder or an LLM. Settings are read only if anything is found."""
        if Redactor(personal_data=True).text(text) != text:
            for bank_id in bank_ids:
                text = redactor_for(self.settings(bank_id)).text(text)
        return text

    def write(
        self, bank_id: str, plan: Callable[[Reader], ChangeSet], claim: Claim | None = None
    ) -> ChangeSet:
        changes = self.ledger.write(bank_id, plan, claim)
        self.indexes.chroma.want(bank_id)
        return changes

    def asker(self, bank_id: str, claim: Claim | None = None) -> Asker:
        """The LLM, with what it spends put down to the bank and to the job, if there is one."""
        if self.llm is None:
            raise InvalidInputError('this needs an LLM; pass one, as in Hindsight(llm="openai/gpt-5-mini")')
        with self.ledger.read(bank_id) as reader:
            record = partial(
                usage.record, self.ledger.database, reader.state, job=claim.pks[0] if claim else None
            )
        return self.llm.asker(record, background=claim is not None)

    def retain(
        self,
        bank_id: str,
        items: Sequence[RetainItem],
        *,
        also: Callable[[ChangeSet], None] | None = None,
    ) -> list[RetainResult]:
        """`also` adds to the change set, so that a stored item and its memories commit together."""
        if also is None:
            refuse_reserved(bank_id)
        settings = self.settings(bank_id)
        retention = Retention(items, settings, self.now())
        if self.importance is not None:
            retention.weigh(partial(_weighed, self.importance, bank_id))

        def plan(reader: Reader) -> ChangeSet:
            changes = retention.plan(reader)
            if any(entry.vector is None for entry in changes.added.values()):
                # Another writer changed the document since we looked.
                retention.embed(self.embedder, changes)
                changes = retention.plan(reader)
            changes.jobs += self._follow_ups(changes, retention.operation_id, settings)
            if also is not None:
                also(changes)
            return changes

        expected = None
        if retention.may_be_known:
            with self.ledger.read(bank_id) as reader:
                expected = retention.plan(reader)
            if not expected and also is None:
                return retention.results
        retention.embed(self.embedder, expected)
        self.write(bank_id, plan)
        return retention.results

    def _follow_ups(self, changes: ChangeSet, operation_id: str, settings: BankSettings) -> list[NewJob]:
        jobs = jobs_for(CONSOLIDATE, operation_id, list(changes.added))
        for job in jobs_for(EXTRACT, operation_id, list(changes.added) if self.llm else []):
            jobs.append(replace(job, urgent=any(changes.added[x].importance >= HIGH for x in job.ids)))
        if changes.added and settings.summarize_every:
            jobs.append(NewJob(SUMMARIZE, operation_id))
        return jobs

    def recall(self, bank_ids: Sequence[str], request: RecallRequest) -> RecallResult:
        banks = [bank for bank in map(self.bank, bank_ids) if bank.exists()]
        # Far more than recall reads, so that a key in that part is seen whole.
        text = (
            request.query
            if len(request.query) < 40_000
            else f"{request.query[:20_000]} {request.query[-20_000:]}"
        )
        if (query := self.redact(bank_ids, text)) != request.query:
            request = request.model_copy(update={"query": query})
        return recall(banks, request, self.embedder, self.reranker, self.now())

    def forget(self, bank_id: str, request: ForgetRequest) -> int:
        return self.write(bank_id, lambda reader: forget(reader, request)).notes[FORGOTTEN]

    def delete_document(self, bank_id: str, document_id: str) -> bool:
        request = ForgetRequest.of({"document_id": document_id})
        return bool(self.write(bank_id, lambda reader: forget(reader, request)))

    def delete_bank(self, bank_id: str) -> bool:
        had_threads = self.delete_threads(bank_id=bank_id)
        state = self.ledger.delete_bank(bank_id)
        self.indexes.drop(bank_id)
        return had_threads or state is not NO_BANK

    def delete_threads(self, *, bank_id: str | None = None, thread_id: str | None = None) -> bool:
        deleted = self.checkpoints.delete(bank_id=bank_id, thread_id=thread_id)
        # Asked of the file, so that repeating a call that was killed just here still scrubs.
        if self.checkpoints.last_unscrubbed() is not None:
            with self.ledger.database.write() as connection:
                enqueue_scrub(connection, new_id())  # an epoch of no bank, as no index is outdated
        return deleted

    def run_consolidate(self, claim: Claim) -> None:
        self.write(claim.bank_id, lambda reader: ChangeSet(revisit=set(claim.ids)), claim)

    def run_scrub(self, claim: Claim) -> None:
        with _until_done(claim):
            self.indexes.discard_outdated(claim.ids)
            if not (self.ledger.database.empty_log() and self.checkpoints.scrub()):
                raise StorageError("a reader still holds old pages")
        self.queue.finish(claim)

    def run_compact(self, claim: Claim) -> None:
        with _until_done(claim):
            if not self.ledger.database.compact():
                raise StorageError("a reader still holds old pages")
        self.queue.finish(claim)


def _weighed(judge: Callable[[Memory], float | None], bank_id: str, passage: Entry) -> float:
    """The text is worth more than its weight, so a fault of the user's function doesn't fail the write."""
    try:
        weight = judge(passage.as_memory(bank_id))
        if weight is not None and not 0 <= weight <= 1:
            raise ValueError(f"it returned {weight!r}, which is not from 0 to 1")
    except Exception as error:
        log.warning("The importance function failed, and the default stands: %r", error)
        return passage.importance
    return passage.importance if weight is None else float(weight)


@contextmanager
def _until_done(claim: Claim) -> Iterator[None]:
    """An erasure is never given up. After a while it is tried seldom, so that `flush` can return."""
    try:
        yield
    except (StorageError, OSError) as error:
        raise TryLaterError(str(error), 0.25 if claim.delays < 40 else 30) from error
