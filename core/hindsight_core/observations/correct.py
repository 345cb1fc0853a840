"""A user's correction of one memory."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from hindsight_core.models.changes import ChangeSet, DocumentHead
from hindsight_core.models.entry import EVIDENCE, Entry, Link, new_id
from hindsight_core.models.times import to_micros
from hindsight_core.ports import BankReader
from hindsight_core.retain.passages import analyse


def corrected(entry: Entry, text: str, now: datetime) -> Entry:
    """The entry to store, still without its vector.

    A belief can't be edited, as it follows from its sources. Its correction is a new statement with the
    highest trust, which overrules them.
    """
    if entry.form != "belief":
        past = (*entry.corrections, (to_micros(now), entry.text))
        fixed = replace(entry, text=text, corrections=past, revision=entry.revision + 1)
        fixed.relations, fixed.aliases = (), ()
        if entry.form != "passage":
            fixed.links = tuple(link for link in entry.links if link.kind not in ("repeats", "conflicts"))
        return analyse(fixed)
    overruled = entry.links[0]
    statement = Entry(
        text=text,
        type="world",
        speaker=entry.speaker,
        role="user",
        source="correction",
        kind="semantic",
        document_id=new_id(),
        mentioned_at=max(now, entry.last_confirmed_at or now),
        links=(Link("conflicts", overruled.other, overruled.quote),),
        extracted=True,
        **{name: getattr(entry, name) for name in ("tags", "metadata", "agent_id", "visibility")},
    )
    return analyse(statement)


def plan_correction(reader: BankReader, before: Entry, after: Entry) -> ChangeSet:
    """The changes that store `after`, which is an edit of `before` or a statement that overrules it."""
    changes = ChangeSet()
    if after.id != before.id:
        changes.add(after)
        head = DocumentHead(id=after.document_id or "", tags=after.tags, metadata=after.metadata)
        changes.documents[head.id] = head
        changes.revisit.add(after.id)
        return changes
    changes.change(after)
    changes.altered.add(after.id)
    changes.erases = True  # Chroma holds the old text's vector
    for head in reader.documents([after.document_id or ""] if after.form == "passage" else []).values():
        # The document is no longer what was retained, so retaining that again must replace it.
        changes.documents[head.id] = replace(head, fingerprint="corrected")
    return changes


def regrade(reader: BankReader, entry: Entry, values: Mapping[str, Any]) -> ChangeSet:
    """Set importance or kind. A belief takes them from its sources; a passage hands them to its facts."""
    targets = [entry]
    if entry.form == "belief":
        targets = [*reader.entries([link.other for link in entry.links if link.kind in EVIDENCE]).values()]
    elif entry.form == "passage":
        targets += reader.facts_of([entry.id])
    changed = {target.id: replace(target, **values) for target in targets}
    return ChangeSet(changed=changed, revisit=set(changed))
