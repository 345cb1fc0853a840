"""A statement is one thing that one source says: a clause of a passage, or an extracted fact."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property
from hashlib import blake2b
from typing import TypeAlias

import numpy as np

from hindsight_core.heads.model import head
from hindsight_core.heads.sentences import RECORD, is_meant, read_message
from hindsight_core.models.entry import AGENT_NOTE, Entry
from hindsight_core.models.revisions import Revises, revisions_from
from hindsight_core.ports import BankReader
from hindsight_core.text.claims import Claim, read_claims
from hindsight_core.text.shape import Shape, shape_of
from hindsight_core.text.terms import terms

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
    # The earlier sentences that the heads are sure it ends.
    ends: tuple[Revises, ...] = ()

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
        self._readings: dict[str, tuple[bytes, str]] = {}
        self._statements: dict[str, list[Statement]] = {}
        # Kept no longer than the sources themselves, so that no erased text lingers.
        self.read_claims = cache(read_claims)

    def load(self, ids: Collection[str]) -> None:
        found = self._reader.entries(set(ids) - self.entries.keys())
        self.entries |= found
        facts = (entry for entry in found.values() if entry.form == "fact")
        turns = {turn for fact in facts for turn in fact.linked("supports")}
        found |= self._reader.entries(turns - self.entries.keys())
        self.entries |= found
        self._readings |= self._reader.readings([key for key, entry in found.items() if entry.role == "user"])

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
        return next((said for said in made if quote == said.quote or _is_whole_fact(said)), None)

    def overruled_by(self, statement: Statement) -> list[tuple[Statement, str]]:
        """The statements on which it has a verdict, an LLM's, the user's or the heads', each with that."""
        links = [link for link in statement.source.links if link.kind in VERDICTS]
        self.load({link.other for link in links} | {revises.earlier for revises in statement.ends})
        found = [(self.find(link.other, link.quote), link.kind) for link in links]
        if statement.source.corrections and statement.source is not statement.turn:
            # The user has corrected what was made of these words, so the words themselves count no more.
            drawn_from = " ".join(link.quote for link in statement.source.links if link.kind == "supports")
            made = self.statements(statement.turn.id)
            found += [
                (one, "conflicts") for one in made if one.quote in drawn_from or drawn_from in one.quote
            ]
        for revises in statement.ends:
            if (earlier := self.entries.get(revises.earlier)) and earlier.revision == revises.revision:
                sentence = earlier.text[slice(*revises.earlier_span)]
                made = [one for one in self.statements(earlier.id) if one.quote in sentence]
                named = [one for one in made if set(terms(one.quote)) & set(terms(statement.quote))]
                found += [(one, "conflicts") for one in (made if len(made) == 1 else named)]
        return [
            (other, kind) for other, kind in found if other and other.source.scope == statement.source.scope
        ]

    def _read(self, entry: Entry) -> list[Statement]:
        reading = self.read_claims(entry.text, entry.speaker, entry.mentioned_at.year)
        claims = reading.claims
        turn = self.entries.get(next(iter(entry.linked("supports")), ""), entry)
        if entry.form == "fact" and not entry.corrections:
            quotes = (link.quote for link in entry.links if link.kind == "supports")
            if any(self._is_anothers(turn, quote, by_form=True) for quote in quotes):
                return []
        by_clause = entry.form == "passage" or (len(claims) > 1 and reading.covered)
        if not by_clause or has_verdict(entry):
            return [Statement(entry, turn, entry.text, entry.text, claims[0] if len(claims) == 1 else None)]
        distinct = {claim.quote: claim for claim in claims if not self._is_anothers(entry, claim.quote)}
        made = [Statement(entry, turn, quote, claim.text, claim) for quote, claim in distinct.items()]
        for revises in revisions_from(self._readings.get(entry.id, (b"", ""))[1]):
            if revises.ends:
                made = self._with_ending(made, entry, revises)
        return made

    def _with_ending(self, made: list[Statement], entry: Entry, revises: Revises) -> list[Statement]:
        """A sentence that the rules can't read is a statement too, if it ends one that they can."""
        self.load([revises.earlier])
        earlier, sentence = self.entries.get(revises.earlier), entry.text[slice(*revises.later_span)]
        if earlier is None or not self.read_claims(earlier.text, earlier.speaker).claims:
            return made
        own = next((one for one in reversed(made) if one.quote in sentence), None)
        ending = own or Statement(entry, entry, sentence, sentence, None)
        return [*(one for one in made if one is not own), replace(ending, ends=(*ending.ends, revises))]

    def _is_anothers(self, passage: Entry, quote: str, *, by_form: bool = False) -> bool:
        """Whether the words are pasted or made up; or, unless `by_form`, a figure of speech."""
        if passage.form != "passage" or passage.role != "user" or passage.source == "correction":
            return False
        if passage.id in self._readings:
            records = np.frombuffer(self._readings[passage.id][0], RECORD)
        else:
            ((records, _),) = read_message([("", passage.text)], head("sentence"), None)
        # Much that is true of other people and things reads as `other`, so that counts only with an "I".
        own = (
            is_meant(records) if Shape.FIRST_PERSON in shape_of(quote) and not by_form else ~records["quoted"]
        )
        at = passage.text.find(quote)
        return at >= 0 and not own[(records["start"] < at + len(quote)) & (records["end"] > at)].any()


def _is_whole_fact(statement: Statement) -> bool:
    return statement.source.form == "fact" and statement.quote == statement.source.text
