"""A bank's health, and the repairs that lose nothing. Both need only the ledger: no model is loaded."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain, islice

from hindsight_core.models.changes import CONSOLIDATE, REVIEW, ChangeSet, jobs_for
from hindsight_core.models.entry import EVIDENCE, new_id
from hindsight_core.models.health import Finding, FindingKind, Health
from hindsight_core.models.times import to_micros
from hindsight_core.recall.query import TO_MULTILINGUAL
from hindsight_core.recall.weights import weights_for
from hindsight_core.reflect.freshness import standing_of
from hindsight_core.storage.database import Database
from hindsight_core.storage.search.recorded_embedder import recorded_embedder
from hindsight_core.storage.tables import integrity, outcomes, prompts
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.storage.tables.commit import commit, renew_epoch
from hindsight_core.storage.tables.jobs import JobQueue, enqueue
from hindsight_core.storage.tables.reader import NO_BANK, Reader
from hindsight_core.storage.tables.references import present_among, referred_to
from hindsight_core.text.languages import language_of

_EXAMPLES, _SAMPLE = 5, 200
# Fewer writes or reads than this in a month show nothing.
_ENOUGH = 20
_STALE_AFTER = timedelta(days=180)
_REPAIR = "repair (`doctor --repair`, or `banks.health(..., repair=True)`)"
_FAULTS: dict[FindingKind, str] = {
    "unreadable_memories": "restore the store from a backup",
    "dangling_links": f"{_REPAIR}; if a source or document itself is lost, restore from a backup",
    "wrong_lookups": _REPAIR,
    "bad_vectors": "embed again: `reindex --embedder NAME`, or `banks.reindex(embedder=...)`",
    "failed_jobs": f"see the error in `operations.get`, remove its cause, then {_REPAIR}",
}
_NOTICES: dict[FindingKind, str] = {
    "index_lag": "none needed, as recall scans these meanwhile; `reindex` or a repair catches up",
    "duplicates": "none needed, as recall shows one; `forget` the copies, and retain with a document_id",
    "conflicts": "read `memories.history`, then correct the belief or `forget` what disputes it",
    "stale_beliefs": f"not confirmed for {_STALE_AFTER.days} days: ask again, or correct or archive them",
    "stale_mental_models": "`flush()` with the LLM that wrote them, or `mental_models.refresh`",
    "held_deletions": "an agent asked to erase these: `forget` one to approve, or `memories.restore` it",
    "idle_settings": "these do nothing without an LLM: set HINDSIGHT_MEMORY_LLM or pass llm=, or unset them",
    "wrong_embedder": f"much of this bank isn't English, which its embedder needs. {TO_MULTILINGUAL}",
}


def examine(reader: Reader, indexed_up_to: int, now: datetime, has_llm: bool) -> list[Finding]:
    """Faults first. `indexed_up_to` is the last row that the vector index holds."""
    counts: dict[FindingKind, int] = defaultdict(int)
    examples: dict[FindingKind, list[str]] = defaultdict(list)
    for kind, key in chain(
        integrity.faults(reader), _others(reader, indexed_up_to, now), _set_up(reader, has_llm)
    ):
        counts[kind] += 1
        examples[kind] += [key] if counts[kind] <= _EXAMPLES else []
    return _paused_jobs(reader) + [
        Finding(kind=kind, is_fault=kind in _FAULTS, count=counts[kind], examples=examples[kind], cure=cure)
        for kind, cure in (_FAULTS | _NOTICES).items()
        if kind in counts
    ]


def report(reader: Reader, findings: list[Finding], before_repair: list[Finding], now: datetime) -> Health:
    """The bank's health. A finding from before the repair that is now gone counts as repaired."""
    left = {finding.kind for finding in findings}
    repaired = [finding for finding in before_repair if finding.kind not in left]
    ok = not any(finding.is_fault for finding in findings)
    use = {"written": integrity.written_since(reader, now - timedelta(days=30))}
    use |= prompts.blocks_of_late(reader.connection, reader.state.pk)
    return Health(
        bank_id=reader.bank_id, ok=ok, findings=findings, repaired=repaired, use=use, advice=[*_advice(use)]
    )


def _advice(use: dict[str, int]) -> Iterator[str]:
    reads = use["given"] + use["searches"]
    if use["written"] >= _ENOUGH and not reads:
        yield "It is written and never recalled: check that reading uses the same bank id as writing."
    if reads >= _ENOUGH and not use["written"]:
        yield "It is recalled and never written: unless it is a handbook, check that turns are kept."
    if use["given"] >= _ENOUGH and use["empty"] > 0.9 * use["given"]:
        yield "Its blocks are nearly all empty: check that tags, agent_id and speaker match what is kept."
    if use["given"] >= _ENOUGH and use["full"] > 0.5 * use["given"]:
        yield "Its blocks are mostly full: `hindsight-memory eval` shows whether more max_tokens would help."


def _set_up(reader: Reader, has_llm: bool) -> Iterator[tuple[FindingKind, str]]:
    held = reader.entries(
        [one.memory for one in outcomes.find(reader.connection, reader.state.pk, kind="held")]
    )
    yield from (("held_deletions", key) for key, entry in held.items() if entry.status == "archived")
    yield from (("idle_settings", name) for name in reader.settings.idle_without_llm() if not has_llm)
    embedder = recorded_embedder(reader.connection)
    if embedder and weights_for(embedder.name).latin_only:
        with suppress(ValueError, TypeError, OverflowError):  # a memory that is reported as unreadable
            latest = list(islice(reader.in_time(newest_first=True), _SAMPLE))
            foreign = [entry.id for entry in latest if language_of(entry.text)]
            yield from (("wrong_embedder", key) for key in foreign if 4 * len(foreign) > len(latest))


def repair(database: Database, bank_id: str, findings: list[Finding], now: datetime) -> None:
    """Mends rows at once, and queues the rest as jobs."""
    kinds = {finding.kind for finding in findings}
    with database.write(bank_id) as connection:
        reader = Reader(connection, bank_id)
        if reader.state is NO_BANK:
            return
        if kinds & {"dangling_links", "wrong_lookups"}:
            sources_are_whole = _refile(reader, now)
            renew_epoch(connection, reader.state.epoch)
            # Replay the beliefs, which may have used the wrong look-ups. Don't if a source is lost:
            # that would drop its belief, which holds the last copy of those words.
            if sources_are_whole:
                replays = jobs_for(CONSOLIDATE, new_id(), integrity.source_ids(reader))
                enqueue(connection, reader.state.pk, replays)
        if "stale_mental_models" in kinds:
            stored.queue_once(reader, REVIEW)
        failed = integrity.failed_operations(reader)
    for operation_id in failed:
        JobQueue(database).retry(bank_id, operation_id)


def _paused_jobs(reader: Reader) -> list[Finding]:
    """One finding or none. Its cure is the jobs' own reasons, which name the model and what to do."""
    paused = integrity.paused_operations(reader)
    if not paused:
        return []
    examples, cure = list(paused)[:_EXAMPLES], " ".join(dict.fromkeys(paused.values()))
    return [Finding(kind="paused_jobs", is_fault=True, count=len(paused), examples=examples, cure=cure)]


def _refile(reader: Reader, now: datetime) -> bool:
    """Rewrite the faulty memories' links and look-ups. False if one is unreadable or lost its source."""
    found = list(integrity.faults(reader))
    unreadable = {key for kind, key in found if kind == "unreadable_memories"}
    whole = not unreadable
    for batch in in_batches({key for kind, key in found if kind != "bad_vectors"} - unreadable):
        changes, entries = ChangeSet(), reader.entries(batch).values()
        present = present_among(reader, {other for entry in entries for other in referred_to(entry)})
        for entry in entries:
            # Keep links to lost sources, since their quotes may be all that is left of them.
            kept = tuple(link for link in entry.links if link.other in present or link.kind in EVIDENCE)
            whole &= all(link.other in present for link in kept)
            changes.change(replace(entry, links=kept))
        commit(reader, changes, to_micros(now))  # which writes their look-ups anew
    integrity.drop_stray_look_ups(reader)
    return whole


def _others(reader: Reader, indexed_up_to: int, now: datetime) -> Iterator[tuple[FindingKind, str]]:
    yield from integrity.notices(reader, indexed_up_to, now - _STALE_AFTER)
    changed = integrity.last_change(reader)
    for model in stored.find(reader):
        # Only the embedder can tell if a newer memory matters, so the model counts as stale until a review.
        with suppress(ValueError, TypeError):  # it cites a memory that is reported as unreadable
            if changed > model.checked_seq or standing_of(reader, model, now).basis_changed:
                yield "stale_mental_models", model.request.id
