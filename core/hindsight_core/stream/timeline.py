"""Looking back from a memory: the turns around it, its causes, and how its beliefs were revised."""

from collections.abc import Iterable
from itertools import takewhile

from hindsight_core.models.entry import Entry
from hindsight_core.models.visibility import View
from hindsight_core.ports import BankReader
from hindsight_core.retain.utterances import FAILED

_MOST_STEPS = 8
_MOST_CALLS = 5
_MOST_RELATED = 60


def related(reader: BankReader, start: Entry, around: int, view: View) -> list[tuple[str, Entry]]:
    """Passages, oldest first, each with how it bears on `start`."""
    found: dict[str, tuple[str, Entry]] = {}

    def note(relation: str, entries: Iterable[Entry]) -> list[Entry]:
        new = [entry for entry in entries if entry.id not in found and view.shows(entry, under_summary=True)]
        found.update((entry.id, (relation, entry)) for entry in new)
        return new

    layer = note("this" if start.form == "passage" else "source", _passages(reader, [start]))
    # For a summary, show only its originals, which already form a conversation.
    for _ in range(0 if start.form == "summary" else _MOST_STEPS):
        if not layer or len(found) > _MOST_RELATED:
            break
        said = layer + reader.facts_of([passage.id for passage in layer])
        causes = reader.entries({cause for entry in said for cause in entry.linked("causes")}).values()
        layer = note("cause", _passages(reader, causes))
        layer += note("revision", _passages(reader, _revisions(reader, said)))
    for _, entry in list(found.values()) if start.form != "summary" else ():
        for later in (False, True):
            note("nearby", reader.turns_beside(entry, around, later=later))
    return sorted(found.values(), key=lambda pair: (pair[1].mentioned_at, pair[1].arrival))


def failed_calls_after(reader: BankReader, passage: Entry) -> list[Entry]:
    """The tool calls that followed a passage within its turn, if any of them, or the passage, failed."""
    following = reader.turns_beside(passage, _MOST_CALLS, later=True)
    turn = takewhile(lambda entry: entry.role != "user", following)
    calls = [entry for entry in turn if entry.kind == "procedural"]
    return calls if any(FAILED in entry.text for entry in (passage, *calls)) else []


def _revisions(reader: BankReader, said: list[Entry]) -> list[Entry]:
    """The first statement of each belief that replaced one of theirs, or that one of theirs replaced."""
    beliefs = reader.beliefs_of([entry.id for entry in said])
    others = [*reader.entries({belief.superseded_by for belief in beliefs if belief.superseded_by}).values()]
    others += reader.dependents([belief.id for belief in beliefs], ["superseded_by"])
    return [*reader.entries({belief.links[0].other for belief in others}).values()]


def _passages(reader: BankReader, entries: Iterable[Entry]) -> list[Entry]:
    passages: dict[str, Entry] = {}
    layer = list(entries)
    while layer:
        passages |= {entry.id: entry for entry in layer if entry.form == "passage"}
        sources = {key for entry in layer if entry.form != "passage" for key in entry.linked("supports")}
        layer = [*reader.entries(sources).values()]
    return list(passages.values())
