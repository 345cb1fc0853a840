"""What must follow a commit, in the same transaction, for derived memories to stay true to their sources."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from hindsight_core.models.changes import EXTRACT, SUMMARIZE, ChangeSet, NewJob, jobs_for
from hindsight_core.models.entry import EVIDENCE, Entry, new_id
from hindsight_core.models.values import Status
from hindsight_core.observations.pipeline import consolidate
from hindsight_core.observations.standing import settle
from hindsight_core.observations.statements import has_verdict
from hindsight_core.ports import BankReader

_WRITTEN_FROM = (*EVIDENCE, "borrows")


def aftermath(reader: BankReader, done: ChangeSet) -> Iterator[ChangeSet]:
    """The change sets that follow from `done`. Commit each before asking for the next."""
    lost = done.removed | done.altered
    new_facts = {entry.id for entry in done.added.values() if entry.form == "fact"}
    revisit = done.revisit | done.altered | done.hidden | new_facts
    shaken: dict[str, Entry] = {}
    if lost:
        step, shaken = _without(reader, lost)
        revisit |= step.revisit
        yield step
    if done.hidden:
        relying = reader.dependents(done.hidden)
        shaken |= {entry.id: entry for entry in relying if entry.form == "belief"}
        still_shown = (entry for entry in relying if entry.id not in done.hidden)
        written = [entry for entry in still_shown if entry.form in ("insight", "summary")]
        removed = {entry.id for entry in written}
        step = ChangeSet(removed=removed, withdrawn=done.hidden | removed, jobs=_summarize_again(written))
        uncover(reader, written, step)
        # A lesson stays, but stops quoting the call.
        for lesson in (entry for entry in relying if entry.form == "lesson" and entry.id not in done.hidden):
            step.change(replace(lesson, links=tuple(x for x in lesson.links if x.other not in done.hidden)))
        yield step
        if step.removed:
            yield _without(reader, step.removed)[0]
    if revisit or shaken:
        step, sources = consolidate(reader, revisit, shaken.values())
        yield step
        # What was written from a belief may hold the words of any source that it had.
        if outdated := step.removed | shaken.keys():
            yield _without(reader, outdated)[0]
        yield settle(reader, sources | revisit)


def _without(reader: BankReader, lost: Collection[str]) -> tuple[ChangeSet, dict[str, Entry]]:
    """Remove what a model wrote with any lost memory in view. Also returns the beliefs that relied on one."""
    step, gone, frontier = ChangeSet(), set(lost), set(lost)
    dependents: dict[str, Entry] = {}
    while frontier:
        found = reader.dependents(frontier)
        dependents |= {entry.id: entry for entry in found}
        frontier = {entry.id for entry in found if _is_written_from(entry, frontier)} - gone
        step.removed |= frontier
        gone |= frontier
    for entry in dependents.values():
        if not _is_replayed(entry) and entry.id not in step.removed:
            step.change(replace(entry, links=tuple(link for link in entry.links if link.other not in gone)))
            step.revisit |= {entry.id} if has_verdict(entry) else set()
    removed = [dependents[memory_id] for memory_id in step.removed]
    _read_again(reader, step, [entry for entry in removed if entry.form == "fact"])
    uncover(reader, removed, step)
    step.jobs += _summarize_again(removed)
    step.withdrawn = gone
    return step, {key: entry for key, entry in dependents.items() if _is_replayed(entry) and key not in gone}


def uncover(reader: BankReader, going: Collection[Entry], changes: ChangeSet) -> None:
    """Add to the changes that what the summaries among `going` stood for comes back."""
    summaries = {entry.id: entry for entry in going if entry.form == "summary"}
    ids = {source for summary in summaries.values() for source in summary.linked("supports")}
    others = (
        x for x in reader.dependents(ids, ["supports"]) if x.form == "summary" and x.id not in summaries
    )
    ids -= {source for other in others if other.status == "current" for source in other.linked("supports")}
    for entry in (*reader.entries(ids).values(), *reader.facts_of(ids)):
        if (entry := changes.changed.get(entry.id, entry)).summarised and entry.id not in changes.removed:
            changes.change(uncovered(entry))


def uncovered(entry: Entry) -> Entry:
    """The memory as it is with no summary standing for it."""
    shown: Status = "superseded" if entry.superseded_at else "current"
    return replace(entry, summarised=False, status=shown if entry.status == "archived" else entry.status)


def _is_replayed(entry: Entry) -> bool:
    """Whether it is a live belief, the only kind of memory that can be rebuilt from its other sources."""
    return entry.form == "belief" and entry.status != "archived"


def _is_written_from(entry: Entry, sources: set[str]) -> bool:
    return (
        entry.form != "passage"
        # A tool's lesson holds none of one call's values, and lasts while it has any proof.
        and not (entry.form == "lesson" and entry.trust == "tool")
        and not _is_replayed(entry)
        and any(link.kind in _WRITTEN_FROM and link.other in sources for link in entry.links)
    )


def _summarize_again(removed: list[Entry]) -> list[NewJob]:
    """Jobs to rewrite removed summaries."""
    summaries = (entry for entry in removed if entry.form == "summary")
    return [NewJob(SUMMARIZE, new_id(), tuple(summary.linked("supports"))) for summary in summaries]


def _read_again(reader: BankReader, step: ChangeSet, removed_facts: list[Entry]) -> None:
    passages = reader.entries({turn for fact in removed_facts for turn in fact.linked("supports")})
    for passage in passages.values():
        step.change(replace(step.changed.get(passage.id, passage), extracted=False))
    step.revisit |= passages.keys()
    in_order = sorted(passages, key=lambda passage_id: passages[passage_id].arrival)
    step.jobs += jobs_for(EXTRACT, new_id(), in_order)
