"""A memory's history, worked out from its evidence and successors. It isn't stored, so it can't leak."""

from datetime import datetime

from hindsight_core.models.entry import Entry
from hindsight_core.models.records import Revision
from hindsight_core.models.times import from_micros
from hindsight_core.ports import BankReader


def history(reader: BankReader, entry: Entry) -> list[Revision]:
    """Oldest first. For a passage or a fact: its corrections, and the history of its beliefs."""
    if entry.form == "belief":
        events, beliefs = [], [entry]
    else:
        wordings = [text for _, text in entry.corrections] + [entry.text]
        events = [_event("said", entry.mentioned_at, entry, text=wordings[0])]
        for (at, _), text in zip(entry.corrections, wordings[1:], strict=True):
            events.append(_event("corrected", from_micros(at), entry, text=text))
        beliefs = reader.beliefs_of([entry.id, *(fact.id for fact in reader.facts_of([entry.id]))])
    for belief in _lineage(reader, beliefs):
        events += _events_of(reader, belief)
    return sorted(events, key=lambda event: event.at)


def _lineage(reader: BankReader, beliefs: list[Entry]) -> list[Entry]:
    known: dict[str, Entry] = {}
    while beliefs := [belief for belief in beliefs if belief.id not in known]:
        known |= {belief.id: belief for belief in beliefs}
        later = reader.entries({belief.superseded_by for belief in beliefs if belief.superseded_by})
        beliefs = [*later.values(), *reader.dependents([belief.id for belief in beliefs], ["superseded_by"])]
    return sorted(known.values(), key=lambda belief: (belief.mentioned_at, belief.superseded_at is None))


def _events_of(reader: BankReader, belief: Entry) -> list[Revision]:
    sources = reader.entries({link.other for link in belief.links})
    events: list[Revision] = []
    for link in belief.links:
        if link.kind != "restates" and (source := sources.get(link.other)):
            what = "weakened" if link.kind == "disputes" else "strengthened" if events else "formed"
            events.append(_event(what, source.mentioned_at, belief, source_id=source.id, quote=link.quote))
    if belief.superseded_at:
        events.append(_event("superseded", belief.superseded_at, belief, source_id=belief.superseded_by))
    return events


def _event(what: str, at: datetime, entry: Entry, **more: str | None) -> Revision:
    fields = {"event": what, "at": at, "memory_id": entry.id, "text": entry.text}
    return Revision.model_validate(fields | more)
