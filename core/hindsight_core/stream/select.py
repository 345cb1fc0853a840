"""Running a `Query`: filter, keep the last, sort, and limit."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.entry import Entry
from hindsight_core.models.query import Terms
from hindsight_core.models.visibility import View
from hindsight_core.ports import BankReader
from hindsight_core.text.names import name_key


def matching(reader: BankReader, terms: Terms, view: View, *, only_passages: bool = False) -> list[Entry]:
    """The entries that pass the filters, oldest first. It stops reading once it has enough."""
    passes = _test(reader, terms, view)
    field, descending = terms.sort or ("mentioned_at", False)
    most = terms.last_n if terms.last_n is not None else terms.limit if field == "mentioned_at" else None
    newest_first = terms.last_n is not None or descending
    entries = reader.in_time(newest_first=newest_first, sessions=next(iter(terms.sessions), None))
    entries = (entry for entry in entries if entry.form == "passage" or not only_passages)
    found = list(islice(_once(reader, entries, passes), None if terms.meaning is not None else most))
    return found[::-1] if newest_first else found


def arranged(entries: list[Entry], terms: Terms, scores: dict[str, float] | None) -> list[Entry]:
    """The entries after `last_n`, sorting and `limit`. With `scores`, only those that have one."""
    field, descending = terms.sort or (("score", True) if scores is not None else ("mentioned_at", False))
    if scores is not None:
        entries = [entry for entry in entries if entry.id in scores]
    elif field == "score":
        raise InvalidInputError('sort_by("score") needs semantic_similarity')
    if terms.last_n is not None:
        entries = entries[max(len(entries) - terms.last_n, 0) :]

    def key(entry: Entry) -> Any:
        value = (scores or {})[entry.id] if field == "score" else getattr(entry, field)
        return entry.mentioned_at if value is None else value

    # Reversed whole, so that of equals the newest comes first too.
    return sorted(entries, key=key)[:: -1 if descending else 1][: terms.limit]


def _once(reader: BankReader, entries: Iterable[Entry], passes: Callable[[Entry], bool]) -> Iterator[Entry]:
    """The passages and summaries that pass. A fact is included only if its passage doesn't pass."""
    for entry in entries:
        if entry.type != "observation" and passes(entry):
            passages = reader.entries(entry.linked("supports") if entry.form == "fact" else ())
            if not any(map(passes, passages.values())):
                yield entry


def _test(reader: BankReader, terms: Terms, view: View) -> Callable[[Entry], bool]:
    entities = [reader.spellings(name) for name in terms.entities]

    def passes(entry: Entry) -> bool:
        return (
            view.shows(entry)
            and (terms.after is None or (entry.occurred_end or entry.mentioned_at) >= terms.after)
            and (terms.before is None or (entry.occurred_start or entry.mentioned_at) < terms.before)
            and entry.importance >= terms.min_importance
            and all(tag in entry.tags or tag in entry.labels for tag in terms.tags)
            and all(entry.source in choice for choice in terms.sources)
            and all(entry.session_id in choice for choice in terms.sessions)
            and all(entry.kind in choice for choice in terms.kinds)
            and all(not keys.isdisjoint(map(name_key, entry.names)) for keys in entities)
        )

    return passes
