"""Which of a user's standing requests still stand, given what they withdrew later."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hindsight_core.heads.model import head
from hindsight_core.models.entry import Entry
from hindsight_core.recall.excerpt import Span
from hindsight_core.text.terms import terms

_CLAUSE_BREAK = re.compile(r"[,;，；]\s*| (?:and|but|&|-|–|—) ")
# Words that requests share whatever they are about.
_OF_ANY = frozenset(
    terms("always never stop please pls keep use give answer reply response want need ok fine go back")
)
# A clause is a request in its own right from this chance. Below it, it may be only the reason for one.
_OWN_RIGHT = 0.3


@dataclass
class StandingRequest:
    """A sentence that makes a standing request, withdraws one, or does both."""

    memory_id: str
    span: Span
    makes: bool
    withdraws: bool
    text: str = ""
    # Its clauses that have been withdrawn.
    withdrawn: list[str] = field(default_factory=list)

    def clauses(self) -> list[str]:
        """Those that still stand."""
        return [
            part for part in _CLAUSE_BREAK.split(self.text) if part.strip() and part not in self.withdrawn
        ]


def standing(in_time: Sequence[StandingRequest], passages: Mapping[str, Entry]) -> list[StandingRequest]:
    """Newest first. A withdrawal that can't be matched stays beside the requests, for the reader to match."""
    kept: list[StandingRequest] = []
    for request in (request for request in in_time if request.memory_id in passages):
        request.text = passages[request.memory_id].text[slice(*request.span)]
        earlier = [other for other in kept if other.makes and other.memory_id != request.memory_id]
        target = _withdrawn_by(request, earlier) if request.withdraws else None
        if target is not None:
            named = [clause for clause in target.clauses() if _topic(clause) & _topic(request.text)]
            target.withdrawn += named
            if not named or all(
                head("sentence").read(clause)["rule"] < _OWN_RIGHT for clause in target.clauses()
            ):
                kept = [other for other in kept if other is not target and other.text != target.text]
        if request.makes or (target is None and earlier):
            kept.append(request)
    return kept[::-1]


def _withdrawn_by(withdrawal: StandingRequest, requests: Sequence[StandingRequest]) -> StandingRequest | None:
    shared = [len(_topic(withdrawal.text) & _topic(" ".join(request.clauses()))) for request in requests]
    if any(shared):
        return max(zip(requests[::-1], shared[::-1], strict=True), key=lambda pair: pair[1])[0]
    return None


def _topic(text: str) -> set[str]:
    return set(terms(text)) - _OF_ANY
