"""Checking a bank against the user's own questions: what reaches the prompt, and where the rest is lost."""

import time
from dataclasses import replace
from typing import NamedTuple

from pydantic import ConfigDict, Field

from hindsight_core.chat import block
from hindsight_core.engine import Engine
from hindsight_core.models.requests import BlockRequest, ChatOptions
from hindsight_core.models.values import Request, Strings, Text, Time
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.text.tokens import count_tokens

_DEEP = 200
# The stages, in the order in which a text passes them.
NOT_STORED = "not in the bank"
HIDDEN = "archived, expired, awaiting review or out of scope"
NOT_FOUND = f"not among recall's first {_DEEP}"
BELOW_FLOOR = "scored below the floor"
NO_ROOM = "no room in the block"
LEFT_OUT = "left out as a question, small talk, advice or a repeat"


class Case(Request):
    model_config = ConfigDict(extra="ignore")

    query: Text
    expected: tuple[Text, ...] = Field(min_length=1)
    # When it is asked, if not now.
    at: Time | None = None
    tags: Strings | None = None


class Verdict(NamedTuple):
    found: list[str]
    # For each expected text that the block lacks, the stage that lost it.
    missed: dict[str, str]
    tokens: int
    milliseconds: float


def evaluate(engine: Engine, bank_id: str, case: Case, options: ChatOptions) -> Verdict:
    """A text counts whatever its letter case and spacing."""
    if (at := case.at) is not None:
        engine = replace(engine, now=lambda: at)
    options = options.model_copy(update={"tags": case.tags or options.tags})
    request, started = BlockRequest.of(dict(options) | {"query": case.query}), time.perf_counter()
    text = block.assemble(engine, bank_id, request).text
    milliseconds = 1000 * (time.perf_counter() - started)
    found = [wanted for wanted in case.expected if _plain(wanted) in _plain(text)]
    missed = {
        wanted: _stage(engine, bank_id, request, _plain(wanted))
        for wanted in case.expected
        if wanted not in found
    }
    return Verdict(found, missed, count_tokens(text), milliseconds)


def _stage(engine: Engine, bank_id: str, request: BlockRequest, wanted: str) -> str:
    with engine.ledger.read(bank_id) as reader:
        holding = [entry for entry in reader.everything() if wanted in _plain(entry.text)]
        is_shown = any(map(reader.view(engine.now(), request).shows, holding))
    if not is_shown:
        return HIDDEN if holding else NOT_STORED
    deep = block.search(engine, bank_id, request.query, request, limit=_DEEP, max_tokens=2**40, min_score=0)
    scores = [memory.score for memory in deep if wanted in _plain(memory.text)]
    if not scores or scores[0] < AUTOMATIC_FLOOR:
        return BELOW_FLOOR if scores else NOT_FOUND
    roomy = block.assemble(
        engine, bank_id, request.model_copy(update={"max_tokens": 25 * _DEEP + request.max_tokens})
    )
    return NO_ROOM if wanted in _plain(roomy.text) else LEFT_OUT


def _plain(text: str) -> str:
    return " ".join(text.replace(" ↵ ", " ").casefold().split())
