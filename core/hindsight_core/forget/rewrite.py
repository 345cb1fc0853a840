"""Taking a name or a secret out of every field of a bank that holds words, and keeping the rest."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from hindsight_core.engine import Engine
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry, Link
from hindsight_core.retain.passages import analyse
from hindsight_core.storage.tables import texts
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.indexing import embedding_text
from hindsight_core.text.redaction import Redactor

_FIELDS = (*texts.PLAIN["memories"], *texts.IN_JSON["memories"])


def throughout(change: Callable[[str], str]) -> texts.Rewrite:
    """The same for every string within a value."""

    def rewrite(value: Any) -> Any:
        if isinstance(value, dict):
            return {change(key): rewrite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(rewrite, value))
        return change(value) if isinstance(value, str) else value

    return rewrite


def rewritten(entries: Iterable[Entry], rewrite: texts.Rewrite) -> list[tuple[Entry, Entry]]:
    """Those that change, before and after."""
    pairs = []
    for entry in entries:
        fields = {name: rewrite(getattr(entry, name)) for name in _FIELDS if name != "links"}
        links = tuple(Link(link.kind, link.other, rewrite(link.quote)) for link in entry.links)
        if (after := replace(entry, **fields, links=links)) != entry:
            pairs.append((entry, after))
    return pairs


def redact_bank(engine: Engine, bank_id: str) -> dict[str, int]:
    """Take out the secrets that a bank already holds, and count them by kind."""
    counts: Counter[str] = Counter()

    def plan(reader: Reader) -> ChangeSet:
        redactor = Redactor(personal_data=reader.settings.redact_personal_data, counts=counts)
        changes = ChangeSet(scrubs=bool(texts.rewrite_beside_memories(reader, redactor.value)))
        # A belief is made again from its sources.
        own = (entry for entry in reader.everything() if entry.form != "belief" or entry.status == "archived")
        for before, after in rewritten(own, redactor.value):
            names = [name for name in after.names if name in before.names and name in after.text]
            if (after.text, after.context) != (before.text, before.context):
                after = analyse(replace(after, revision=after.revision + 1), names)
                after.vector = engine.embedder.embed_passages([embedding_text(after)])[0]
                changes.altered.add(after.id)
            changes.change(after)
            changes.revisit.add(after.id)
            changes.erases = True
        for head in reader.documents(
            {entry.document_id or "" for entry in changes.changed.values()}
        ).values():
            # The old fingerprint would confirm a guess at the secret.
            changes.documents[head.id] = replace(head, fingerprint="corrected")
        return changes

    engine.write(bank_id, plan)
    return dict(counts)
