"""A statement is one thing that one source says: a clause of a passage, or an extracted fact."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from typing import TypeAlias

from hindsight_core.models.entry import AGENT_NOTE, Entry
from hindsight_core.ports import BankReader
from hindsight_core.text.claims import Claim, read_claims

Key: TypeAlias = tuple[str, str]
VERDICTS = ("repeats", "conflicts")


@dataclass(frozen=True, eq=False)
class Statement:
    source: Entry
    # The passage in which it was said. A fact and its passage are one proof.
    turn: Entry
    quote: str
    text: str
    claim: Claim | None

    @property
    def key(self) -> Key:
        return key_of(self.source, self.quote)

    @property
    def said_at(self) -> datetime:
        return self.source.mentioned_at

    @property
    def order(self) -> tuple[datetime, int, int, int]:
        return self.said_at, self.turn.arrival, self.source.arrival, self.source.text.find(self.quote)

    @cached_property
    def topics(self) -> tuple[str, ...]:
        """The scope is part of each, so statements of different scopes never meet."""
        scope = (sorted(self.source.tags), self.source.private_to)
        # The same words are always a repeat, whether or not the rules can read them.
        keys = self.claim.topics if self.claim else (self.text.casefold(),)
        return tuple(blake2b(ascii((scope, key)).encode(), digest_size=8).hexdigest() for key in keys)


def key_of(source: Entry, quote: str) -> Key:
    return source.id, "" if source.form == "fact" else quote


def can_testify(entry: Entry) -> bool:
    """The agent's replies may only repeat what it was told, so only its deliberate notes count."""
    return (entry.type == "world" or entry.source == AGENT_NOTE) and entry.status in ("current", "superseded")


def has_verdict(entry: Entry) -> bool:
    return any(link.kind in VERDICTS for link in entry.links)


class Sources:
    """Passages and facts with their statements, each loaded and read once."""

    def __init__(self, reader: BankReader) -> None:
        self._reader = reader
        self.entries: dict[str, Entry] = {}
        self._statements: dict[str, list[Statement]] = {}

    def load(self, ids: Collection[str]) -> None:
        found = self._reader.entries(set(ids) - self.entries.keys())
        self.entries |= found
        turns = {
            turn for entry in found.values() if entry.form == "fact" for turn in entry.linked("supports")
        }
        self.entries |= self._reader.entries(turns - self.entries.keys())

    def statements(self, source_id: str) -> list[Statement]:
        if source_id not in self._statements:
            entry = self.entries.get(source_id)
            self._statements[source_id] = self._read(entry) if entry and can_testify(entry) else []
        return self._statements[source_id]

    def find(self, source_id: str, quote: str) -> Statement | None:
        """The statement that a link points to, if its source still makes it."""
        if (entry := self.entries.get(source_id)) is None or not can_testify(entry):
            return None
        found = next((x for x in self.statements(source_id) if x.key == key_of(entry, quote)), None)
        if found is None and entry.form == "passage" and entry.revision == 0 and quote in entry.text:
            # The rules of another release read this clause; the belief that it supports stays.
            return Statement(entry, entry, quote, quote, None)
        return found

    def _read(self, entry: Entry) -> list[Statement]:
        claims = read_claims(entry.text, entry.speaker).claims
        if entry.form == "passage" and not has_verdict(entry):
            return [Statement(entry, entry, claim.quote, claim.text, claim) for claim in claims]
        turn = self.entries.get(next(iter(entry.linked("supports")), ""), entry)
        return [Statement(entry, turn, entry.text, entry.text, claims[0] if len(claims) == 1 else None)]
