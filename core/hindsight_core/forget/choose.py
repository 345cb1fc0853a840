"""From a caller's selectors to the memories in which the thing was said."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator

from hindsight_core.models.entry import EVIDENCE, ROOTS, Entry
from hindsight_core.models.requests import ForgetRequest
from hindsight_core.ports import BankReader
from hindsight_core.text.names import name_key


def choose(reader: BankReader, request: ForgetRequest) -> list[Entry]:
    """Selectors join with AND."""
    is_about = about(reader.spellings(request.entity)) if request.entity else lambda entry: True
    return [entry for entry in within(reader, request) if is_about(entry)]


def within(reader: BankReader, request: ForgetRequest) -> Iterator[Entry]:
    """The memories that match every selector but `entity`."""
    candidates: Iterable[Entry]
    if request.memory_id is not None:
        candidates = reader.entries([request.memory_id]).values()
    elif request.document_id is not None:
        candidates = reader.of_documents([request.document_id])
    elif request.session_id is not None:
        candidates = reader.in_time(newest_first=False, sessions=[request.session_id])
    else:
        # A belief goes when its last source does, and not because its first one was chosen.
        candidates = (entry for entry in reader.everything() if entry.form != "belief")
    return (
        entry
        for entry in candidates
        if request.document_id in (None, entry.document_id)
        and set(request.tags or ()) <= {*entry.tags, *entry.labels}
        and (request.before is None or (entry.occurred_start or entry.mentioned_at) < request.before)
        and request.session_id in (None, entry.session_id)
    )


def roots_of(reader: BankReader, entries: Iterable[Entry]) -> dict[str, Entry]:
    """A fact or belief would only form again, so forgetting it means forgetting its passages."""
    roots: dict[str, Entry] = {}
    layer = list(entries)
    while layer:
        roots |= {entry.id: entry for entry in layer if entry.form in ROOTS}
        derived = (entry for entry in layer if entry.form in ("fact", "belief"))
        sources = {link.other for entry in derived for link in entry.links if link.kind in EVIDENCE}
        layer = [*reader.entries(sources).values()]
    return roots


def pattern_for(keys: Collection[str]) -> re.Pattern[str]:
    """Finds the names in any letter case, and as JSON escapes them."""
    # Only letters of scripts that put spaces between words can make a name part of a longer word.
    letter = r"[0-9a-z\u00c0-\u052f]"

    def spelled(char: str) -> str:
        forms = {
            char,
            unicodedata.normalize("NFD", char),
            *(json.dumps(x)[1:-1] for x in (char, char.upper())),
        }
        return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"

    spellings = (
        (rf"(?:(?<!{letter})|(?<=\\[nrt])|(?<=\\u[0-9a-f]{{4}}))" if re.match(letter, key) else "")
        + r"(?:\s|\\[nrt])+".join("".join(map(spelled, word)) for word in key.split())
        + (f"(?!{letter})" if re.match(letter, key[-1]) else "")
        for key in sorted(filter(None, keys), key=len, reverse=True)
    )
    return re.compile("|".join(spellings) or "(?!)", re.IGNORECASE)


def about(keys: Collection[str]) -> Callable[[Entry], bool]:
    """Rules miss some names, such as one in lower case, so the text itself is searched as well."""
    in_text = pattern_for(keys)

    def is_about(entry: Entry) -> bool:
        if any(name_key(name) in keys for name in (*entry.names, entry.speaker or "")):
            return True
        text = unicodedata.normalize("NFKC", f"{entry.text}\n{entry.context or ''}")
        return bool(in_text.search(text.casefold()))

    return is_about
