"""The verb `retain`: split, embed, and commit together with the jobs that follow."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from hindsight_core.engine import Engine
from hindsight_core.models.changes import CONSOLIDATE, EXTRACT, SUMMARIZE, ChangeSet, NewJob, jobs_for
from hindsight_core.models.entry import Entry
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.results import RetainResult
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.values import refuse_reserved
from hindsight_core.ports import BankReader
from hindsight_core.retain.importance import HIGH
from hindsight_core.retain.pipeline import RetainBatch

log = logging.getLogger("hindsight_memory")


def retain(
    engine: Engine,
    bank_id: str,
    items: Sequence[RetainItem],
    *,
    also: Callable[[ChangeSet], None] | None = None,
) -> list[RetainResult]:
    """A result for each item. `also` adds to the change set, so a stored item commits with its memories."""
    if also is None:
        refuse_reserved(bank_id)
    settings = engine.settings(bank_id)
    batch = RetainBatch(items, settings, engine.now())
    if engine.importance is not None:
        batch.weigh(partial(_weighed, engine.importance, bank_id))

    def plan(reader: BankReader) -> ChangeSet:
        changes = batch.plan(reader)
        if any(entry.vector is None for entry in changes.added.values()):
            # Another writer changed the document since we looked.
            batch.embed(engine.embedder, changes)
            changes = batch.plan(reader)
        changes.jobs += _follow_ups(changes, batch.operation_id, settings, has_llm=engine.llm is not None)
        if also is not None:
            also(changes)
        return changes

    expected = None
    if batch.may_be_known:
        with engine.ledger.read(bank_id) as reader:
            expected = batch.plan(reader)
        if not expected and also is None:
            return batch.results
    batch.embed(engine.embedder, expected)
    engine.write(bank_id, plan)
    return batch.results


def _follow_ups(
    changes: ChangeSet, operation_id: str, settings: BankSettings, *, has_llm: bool
) -> list[NewJob]:
    jobs = jobs_for(CONSOLIDATE, operation_id, list(changes.added))
    for job in jobs_for(EXTRACT, operation_id, list(changes.added) if has_llm else []):
        jobs.append(replace(job, urgent=any(changes.added[added].importance >= HIGH for added in job.ids)))
    if changes.added and settings.summarize_every:
        jobs.append(NewJob(SUMMARIZE, operation_id))
    return jobs


def _weighed(judge: Callable[[Memory], float | None], bank_id: str, passage: Entry) -> float:
    """The user's function's weight for a passage. If that fails, the default, so that the text is kept."""
    try:
        weight = judge(passage.as_memory(bank_id))
        if weight is not None and not 0 <= weight <= 1:
            raise ValueError(f"it returned {weight!r}, which is not from 0 to 1")
    except Exception as error:
        log.warning("The importance function failed, and the default stands: %r", error)
        return passage.importance
    return passage.importance if weight is None else float(weight)
