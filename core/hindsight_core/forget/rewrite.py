"""Taking a name or a secret out of every field of a bank that holds words, and keeping the rest."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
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
from hindsight_core.text.secrets import MARK

_FIELDS = (*texts.PLAIN["memories"], *texts.IN_JSON["memories"])
_KEY_BEGUN = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[^-]|-(?!----))*+\Z")
_REST_OF_KEY = re.compile(r"[\w+/=\s\\]*+-----END [A-Z ]{0,40}-----|(?:\s*+[\w+/=\\]{16,}+)++(?:\s+\S+\Z)?")


def throughout(change: Callable[[str], str]) -> texts.Rewrite:
    """The same for every string within a value."""

    def rewrite(value: Any) -> Any:
        if isinstance(value, dict):
            return {change(key): rewrite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(rewrite, value))
        return change(value) if isinstance(value, str) else value

    return rewrite


def rewritten(entry: Entry, rewrite: texts.Rewrite) -> Entry:
    """The memory with each field that holds words put through `rewrite`."""
    fields = {name: rewrite(getattr(entry, name)) for name in _FIELDS if name != "links"}
    links = tuple(Link(link.kind, link.other, rewrite(link.quote)) for link in entry.links)
    return replace(entry, **fields, links=links)


def _redacted(entries: Iterable[Entry], redactor: Redactor) -> Iterator[tuple[Entry, Entry]]:
    """Those that change, before and after. A private key may run on through several passages."""
    within_a_key: dict[str | None, bool] = {}
    for before in entries:
        entry = before
        if before.form == "passage":
            rest = _REST_OF_KEY.match(before.text) if within_a_key.get(before.document_id) else None
            goes_on = rest is not None and rest.end() == len(before.text) and not rest[0].endswith("-----")
            within_a_key[before.document_id] = goes_on or bool(_KEY_BEGUN.search(before.text))
            if rest:
                redactor.counts["private_key"] += 1
                entry = replace(before, text=f"{MARK}private_key]{before.text[rest.end() :]}")
        after = rewritten(entry, redactor.value)
        if after != before:
            yield before, after


def redact_bank(engine: Engine, bank_id: str) -> dict[str, int]:
    """Take out the secrets that a bank already holds, and count them by kind."""
    counts: Counter[str] = Counter()

    def plan(reader: Reader) -> ChangeSet:
        redactor = Redactor(personal_data=reader.settings.redact_personal_data, counts=counts)
        changes = ChangeSet(scrubs=bool(texts.rewrite_beside_memories(reader, redactor.value)))
        # A belief is made again from its sources.
        own = (entry for entry in reader.everything() if entry.form != "belief" or entry.status == "archived")
        for before, after in _redacted(own, redactor):
            if before.form == "summary" and not changes.altered.isdisjoint(before.linked("supports")):
                # It may hold a part of the secret that no pattern finds, so it is left to be written anew.
                continue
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
