"""Forget: choose, go down to the passages, and erase, archive or demote those. The rest follows."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from hindsight_core.forget.choose import choose, pattern_for, roots_of, within
from hindsight_core.forget.rewrite import rewritten, throughout
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import ForgetRequest
from hindsight_core.observations.aftermath import uncover
from hindsight_core.ports import BankReader
from hindsight_core.storage.tables import texts, transcripts
from hindsight_core.storage.tables.reader import Reader

FORGOTTEN, BLANKED = "forgotten", "blanked "
_BLANK = "[erased]"


def forget(reader: Reader, request: ForgetRequest) -> ChangeSet:
    chosen = choose(reader, request)
    roots = list(roots_of(reader, chosen).values())
    if request.mode == "erase":
        changes = erase(reader, roots)
        if request.model_fields_set <= {"document_id", "mode"}:
            # A stored item with no indexed text is a document with no memories.
            changes.removed_documents |= reader.documents([request.document_id or ""]).keys()
            changes.erases |= bool(changes.removed_documents)
        if request.session_id and request.model_fields_set <= {"session_id", "mode"}:
            changes.scrubs = transcripts.remove(reader, request.session_id)
        if request.entity:
            _blank_name(reader, request, request.entity, changes)
        return changes
    if request.mode == "demote":
        return _set(reader, [root for root in roots if not root.demoted], demoted=True)
    changes = archive(reader, roots)
    for belief in (entry for entry in chosen if entry.form == "belief"):
        # Kept, though nothing supports it now, so that it can be restored by its id.
        changes.change(replace(belief, status="archived", topics=(), superseded_by=None, superseded_at=None))
    return changes


def archive(reader: BankReader, roots: Collection[Entry]) -> ChangeSet:
    shown = [root for root in roots if root.status in ("current", "superseded") or root.summarised]
    changes = _set(reader, shown, status="archived", summarised=False)
    changes.hidden, changes.revisit = changes.revisit, set()
    uncover(reader, shown, changes)
    return changes


def _blank_name(reader: Reader, request: ForgetRequest, name: str, changes: ChangeSet) -> None:
    """A record with the name only in its history, metadata or title stays, without the name."""
    rewrite = throughout(partial(pattern_for(reader.spellings(name) | {name.lower()}).sub, _BLANK))
    left = (
        changes.changed.get(entry.id, entry)
        for entry in within(reader, request)
        if entry.id not in changes.removed
    )
    for entry in left:
        after = rewritten(entry, rewrite)
        if after != entry:
            changes.change(after)
            changes.revisit.add(after.id)
            changes.notes[BLANKED + "memories"] += 1
    if request.model_fields_set <= {"entity", "mode"}:
        changes.notes.update(BLANKED + table for table in texts.rewrite_beside_memories(reader, rewrite))
    changes.documents = {
        key: replace(head, metadata=rewrite(head.metadata)) for key, head in changes.documents.items()
    }
    changes.scrubs |= any(note.startswith(BLANKED) for note in changes.notes)


def erase(reader: BankReader, roots: Collection[Entry]) -> ChangeSet:
    changes = ChangeSet(removed={root.id for root in roots}, erases=bool(roots))
    heads = reader.documents({root.document_id for root in roots if root.document_id})
    # An item's value holds every passage made from it, so it goes whole.
    of_items = reader.of_documents(reader.items_among(heads))
    changes.removed |= {entry.id for entry in of_items if entry.form == "passage"}
    uncover(reader, roots, changes)
    for name, head in heads.items():
        if reader.has_passages(name, but=changes.removed):
            # The old fingerprint would confirm a guess at the erased text.
            changes.documents[name] = replace(head, fingerprint="partly erased")
        else:
            changes.removed_documents.add(name)
    changes.notes[FORGOTTEN] = len(changes.removed)
    return changes


def bring_back(reader: BankReader, entry: Entry, status: str) -> ChangeSet:
    """Make a memory of this status current, with its facts; for an archived one, also undo any demotion."""
    roots = roots_of(reader, [entry]).values()
    held = [root for root in roots if root.status == status]
    back = _set(reader, held, status="current", superseded_at=None)
    if status == "archived":
        for lifted in _set(reader, [root for root in roots if root.demoted], demoted=False).changed.values():
            back.change(replace(back.changed.get(lifted.id, lifted), demoted=False))
            back.revisit.add(lifted.id)
        for belief in reader.beliefs_of(back.revisit):
            if belief.status == "archived":
                back.change(replace(belief, status="current"))
    return back


def _set(reader: BankReader, roots: list[Entry], **values: Any) -> ChangeSet:
    changes = ChangeSet()
    for entry in (*roots, *reader.facts_of([root.id for root in roots])):
        changes.change(replace(entry, **values))
    changes.revisit = set(changes.changed)
    changes.notes[FORGOTTEN] = len(roots)
    return changes
