"""The verb `forget`, and the erasure of whole documents, banks and threads."""

import logging

from hindsight_core.engine import Engine
from hindsight_core.forget import pipeline
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import new_id
from hindsight_core.models.requests import ForgetRequest
from hindsight_core.models.times import to_micros
from hindsight_core.storage.tables import items, outcomes
from hindsight_core.storage.tables.jobs import enqueue_scrub
from hindsight_core.storage.tables.reader import NO_BANK, Reader

log = logging.getLogger("hindsight_memory")


def forget(engine: Engine, bank_id: str, request: ForgetRequest) -> int:
    """How many memories were erased, archived or demoted."""
    return engine.write(bank_id, lambda reader: pipeline.forget(reader, request)).notes[pipeline.FORGOTTEN]


def forget_for_agent(engine: Engine, bank_id: str, memory_id: str) -> bool:
    """False if the bank's `review_deletions` holds it back, archived."""
    is_held = engine.settings(bank_id).review_deletions
    request = ForgetRequest.of({"memory_id": memory_id, "mode": "archive" if is_held else "erase"})

    def plan(reader: Reader) -> ChangeSet:
        if is_held and reader.entries([memory_id]):
            held = outcomes.Outcome(memory_id, "held", to_micros(engine.now()), "0")
            outcomes.add(reader.connection, reader.state.pk, [held])
        return pipeline.forget(reader, request)

    engine.write(bank_id, plan)
    return not is_held


def delete_document(engine: Engine, bank_id: str, document_id: str) -> bool:
    """False if there was no such document."""
    request = ForgetRequest.of({"document_id": document_id})
    return bool(engine.write(bank_id, lambda reader: pipeline.forget(reader, request)))


def delete_bank(engine: Engine, bank_id: str) -> bool:
    """False if there was no such bank, and no thread of it."""
    had_threads = delete_threads(engine, bank_id=bank_id)
    state = engine.ledger.delete_bank(bank_id)
    engine.indexes.drop(bank_id)
    with engine.ledger.database.read() as connection:
        left = sorted(
            {found for found, _ in items.namespaces(connection, (), engine.now()) if bank_id in found}
        )
    if left:
        log.warning(
            "Bank %r is erased, but stored items under %s have banks of their own. To erase those, "
            "call items.delete(item.namespace, item.key) for each item of items.search(namespace).",
            bank_id,
            ", ".join(map(repr, left[:10])),
        )
    return had_threads or state is not NO_BANK


def delete_threads(engine: Engine, *, bank_id: str | None = None, thread_id: str | None = None) -> bool:
    """False if there were no such checkpoints."""
    deleted = engine.checkpoints.delete(bank_id=bank_id, thread_id=thread_id)
    # Check the file and not `deleted`, so that a call that was killed here scrubs when it is repeated.
    if engine.checkpoints.last_unscrubbed() is not None:
        with engine.ledger.database.write() as connection:
            enqueue_scrub(connection, new_id())  # an unused epoch, as no index is outdated
    return deleted
