"""From ranked candidates to results: no repeats, and no more than the budgets allow."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindsight_core.models.block import CLOSING, OPENING, line_of
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RecallRequest
from hindsight_core.models.results import RecalledMemory
from hindsight_core.text.shape import Shape
from hindsight_core.text.tokens import count_tokens

_CLAUSE_PUNCTUATION = re.compile(r"[.,!;]+(?=\s|$)|[。，！；]+")
# A long memory that doesn't fit leaves room for shorter ones, but not for a long way down the list.
_MOST_SKIPPED = 5
_LATER_CHARS, _MOST_LATER = 300, 2


@dataclass(frozen=True)
class Scored:
    bank_id: str
    entry: Entry
    score: float
    facts: list[str]
    outdated: list[str]
    # Its words that may no longer hold, each with the later sentence that says why.
    later: Sequence[tuple[str, str]] = ()


class Texts:
    """Loads entries from the ledger once each. What the ledger no longer has is left out."""

    def __init__(self, load: Callable[[Collection[str]], dict[str, Entry]]) -> None:
        self._load = load
        self._known: dict[str, Entry | None] = {}

    def get(self, ids: Sequence[str]) -> dict[str, Entry]:
        if missing := [memory_id for memory_id in ids if memory_id not in self._known]:
            self._known |= dict.fromkeys(missing) | self._load(missing)
        return {memory_id: entry for memory_id in ids if (entry := self._known[memory_id])}


def pack(
    candidates: Iterable[Scored], request: RecallRequest, now: datetime
) -> tuple[list[RecalledMemory], dict[str, int]]:
    """The results, and by id the order in which they arrived in the ledger."""
    results: list[RecalledMemory] = []
    arrivals = {}
    room = request.max_tokens - count_tokens(f"{OPENING}\n{CLOSING}")
    said: set[Hashable] = set()
    skipped = 0
    for candidate in candidates if request.limit != 0 else ():
        if candidate.score < request.min_score or skipped > _MOST_SKIPPED:
            break
        if (statement := _statement(candidate.entry)) in said:
            continue
        said.add(statement)
        fields = candidate.entry.public_fields(candidate.bank_id)
        memory = RecalledMemory(
            **fields,
            remarks=cautions(fields, candidate.later, now),
            score=candidate.score,
            facts=candidate.facts,
            outdated=candidate.outdated,
        )
        if (cost := count_tokens(line_of(memory)) + 1) > room:
            skipped += 1
            continue
        room -= cost
        results.append(memory)
        arrivals[memory.id] = candidate.entry.arrival
        if len(results) == request.limit:
            break
    return results, arrivals


def cautions(shown: Mapping[str, Any], later: Iterable[tuple[str, str]], now: datetime) -> list[str]:
    """What keeps a reader from taking a line, given by its fields, for the present state of things."""
    whys = dict.fromkeys(why for quote, why in later if quote in shown["text"])
    remarks = [f'but later: "{why[:_LATER_CHARS]}"' for why in list(whys)[-_MOST_LATER:]]
    start, end = shown["occurred_start"], shown["occurred_end"]
    if start and end and shown["mentioned_at"] < start and end < now:
        remarks.append("a plan then; that time has passed")
    return remarks


def _statement(entry: Entry) -> Hashable:
    """Equal for the same words by the same speaker, unless they tell of events on different days."""
    words = " ".join(_CLAUSE_PUNCTUATION.sub(" ", entry.text.casefold()).split())
    day = entry.occurred_start or (entry.mentioned_at if entry.shape & Shape.PAST_TENSE else None)
    return entry.speaker, entry.type == "experience", words, day and day.date()
