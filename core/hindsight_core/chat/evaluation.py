"""Checking a bank against the user's own questions: what reaches the prompt, and where the rest is lost."""

import time
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from pydantic import ConfigDict, field_validator

from hindsight_core.chat import block
from hindsight_core.engine import Engine
from hindsight_core.models.block import one_line
from hindsight_core.models.requests import BlockRequest, ChatOptions
from hindsight_core.models.values import Request, Strings, Text, Time
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.text.tokens import count_tokens

_DEEP, _ENDLESS = 200, 2**40
# In tokens: room for nearly all that those memories offer.
_ROOMY = 16_000
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
# The stages, in the order in which a text passes them.
NOT_STORED = "in no memory of the bank"
HIDDEN = "archived, expired, awaiting review or out of scope"
NOT_FOUND = f"not among recall's first {_DEEP}"
BELOW_FLOOR = "scored below the floor"
NO_ROOM = "no room in the block"
LEFT_OUT = "left out as a question, small talk, advice or a repeat"


class Case(Request):
    model_config = ConfigDict(extra="ignore")

    query: Text
    expected: tuple[Text, ...]
    # When it is asked, if not now.
    at: Time | None = None
    tags: Strings | None = None

    @field_validator("expected", mode="before")
    @classmethod
    def _as_texts(cls, given: object) -> object:
        """One text needs no list, and a whole number no quotes."""
        return [
            str(one) if type(one) is int else one
            for one in (given if isinstance(given, list | tuple) else [given])
        ]

    @field_validator("expected")
    @classmethod
    def _can_be_missed(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        if not texts or not all(map(_plain, texts)):
            raise ValueError("give at least one text, and no blank one, which would always be found")
        return tuple(dict.fromkeys(texts))


class Verdict(NamedTuple):
    found: list[str]
    # For each expected text that the block lacks, the stage that lost it.
    missed: dict[str, str]
    tokens: int
    milliseconds: float


def evaluate(engine: Engine, bank_id: str, case: Case, options: ChatOptions) -> Verdict:
    """A text counts whatever its letter case, spacing and style of quotes."""
    if (at := case.at) is not None:
        engine = replace(engine, now=lambda: at)
    options = options.model_copy(update={"tags": case.tags or options.tags})
    request, started = BlockRequest.of(dict(options) | {"query": case.query}), time.perf_counter()
    text = block.assemble(engine, bank_id, request).text
    milliseconds = 1000 * (time.perf_counter() - started)
    found = [wanted for wanted in case.expected if _holds(text, _plain(wanted))]
    trail = _Trail(engine, bank_id, request)
    missed = {wanted: trail.stage(_plain(wanted)) for wanted in case.expected if wanted not in found}
    return Verdict(found, missed, count_tokens(text), milliseconds)


@dataclass
class _Trail:
    """What each stage has for one question. Each is worked out once, and only if a miss needs it."""

    engine: Engine
    bank_id: str
    request: BlockRequest

    def stage(self, wanted: str) -> str:
        """The first that lacks the text."""
        score = next((score for text, score in self._recalled if wanted in text), None)
        if score is not None and score >= AUTOMATIC_FLOOR:
            return NO_ROOM if _holds(self._unbounded, wanted) else LEFT_OUT
        shown = [is_shown for text, is_shown in self._stored if wanted in text]
        if not any(shown):
            return HIDDEN if shown else NOT_STORED
        # The profile needs no score, only room.
        if _holds(self._unbounded, wanted):
            return NO_ROOM
        return NOT_FOUND if score is None else BELOW_FLOOR

    @cached_property
    def _stored(self) -> list[tuple[str, bool]]:
        with self.engine.ledger.read(self.bank_id) as reader:
            view = reader.view(self.engine.now(), self.request)
            return [(_plain(entry.text), view.shows(entry)) for entry in reader.everything()]

    @cached_property
    def _recalled(self) -> list[tuple[str, float]]:
        deep = {"limit": _DEEP, "max_tokens": _ENDLESS, "min_score": 0}
        found = block.search(self.engine, self.bank_id, self.request.query, self.request, **deep)
        return [(_plain(" ".join([memory.text, *memory.facts])), memory.score) for memory in found]

    @cached_property
    def _unbounded(self) -> str:
        roomy = self.request.model_copy(update={"max_tokens": max(_ROOMY, 2 * self.request.max_tokens)})
        return block.assemble(self.engine, self.bank_id, roomy).text


def _holds(block_text: str, wanted: str) -> bool:
    """The block's own headings don't count, or "user" and "today" would always be found."""
    lines = (line[2:] for line in block_text.split("\n") if line.startswith(("- ", "> ")))
    return wanted in _plain(" ".join(lines))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", one_line(text)).translate(_STRAIGHT_QUOTES)
    return " ".join(text.replace(" ↵ ", " ").casefold().split())
