"""A statement is one thing that one source says: a clause of a passage, or an extracted fact."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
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
        return self.source.id, self.quote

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


def can_testify(entry: Entry) -> bool:
    """Whether it can support a belief. An agent's notes can, but not its replies, which may only echo."""
    is_witness = entry.form in ("passage", "fact") and (entry.type == "world" or entry.source == AGENT_NOTE)
    return is_witness and (entry.status in ("current", "superseded") or entry.summarised)


def has_verdict(entry: Entry) -> bool:
    return any(link.kind in VERDICTS for link in entry.links)


class Sources:
    """Passages and facts with their statements, each loaded and read once."""

    def __init__(self, reader: BankReader) -> None:
        self._reader = reader
        self.entries: dict[str, Entry] = {}
        self._statements: dict[str, list[Statement]] = {}
        # Kept no longer than the sources themselves, so that no erased text lingers.
        self.read_claims = cache(read_claims)

    def load(self, ids: Collection[str]) -> None:
        found = self._reader.entries(set(ids) - self.entries.keys())
        self.entries |= found
        facts = (entry for entry in found.values() if entry.form == "fact")
        turns = {turn for fact in facts for turn in fact.linked("supports")}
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
        # A verdict may name a whole fact by the words that the fact was drawn from.
        made = self.statements(source_id)
        found = next((said for said in made if quote == said.quote or _is_whole_fact(said)), None)
        if found is None and entry.form == "passage" and entry.revision == 0 and quote in entry.text:
            # Another release's rules found this clause. Keep the belief that it supports.
            return Statement(entry, entry, quote, quote, None)
        return found

    def _read(self, entry: Entry) -> list[Statement]:
        reading = self.read_claims(entry.text, entry.speaker, entry.mentioned_at.year)
        claims = reading.claims
        turn = self.entries.get(next(iter(entry.linked("supports")), ""), entry)
        by_clause = entry.form == "passage" or (len(claims) > 1 and reading.covered)
        if by_clause and not has_verdict(entry):
            distinct = {claim.quote: claim for claim in claims}.values()
            return [Statement(entry, turn, claim.quote, claim.text, claim) for claim in distinct]
        return [Statement(entry, turn, entry.text, entry.text, claims[0] if len(claims) == 1 else None)]


def _is_whole_fact(statement: Statement) -> bool:
    return statement.source.form == "fact" and statement.quote == statement.source.text
