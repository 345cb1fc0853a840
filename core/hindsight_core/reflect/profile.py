"""The profile: the user's own sentences on how they want replies, what they can't have, and who they are.

It is read from the bank's sentences whenever it is asked for, so it holds nothing that could go stale.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.index.masks import passing
from hindsight_core.models.block import profile_frame
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import Filters, Scope
from hindsight_core.models.results import Profile, ProfileLine
from hindsight_core.models.times import to_micros
from hindsight_core.observations.reading import read_latest
from hindsight_core.recall.excerpt import Span, excerpted, spans_for
from hindsight_core.recall.present import Slot, TakenBack, slots_for, taken_back
from hindsight_core.recall.query import Question
from hindsight_core.recall.select import Texts, cautions
from hindsight_core.recall.sheet import Sheet
from hindsight_core.reflect.lasting import About, OwnSentences, Pick, users_own
from hindsight_core.reflect.requests import StandingRequest, standing
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens

# No line is shorter than this, in tokens. So many more sentences are considered, as some repeat others.
_SHORTEST, _SPARE = 12, 64
_PAGE = 32
# A sentence of which this share no longer holds is left out.
_MOSTLY = 0.6


def is_among(memory_id: str, span: Span, shown: Collection[tuple[str, Span]]) -> bool:
    """Whether the sentence is within one of the shown spans."""
    return any(key == memory_id and start <= span[0] and span[1] <= end for key, (start, end) in shown)


class Fitted(NamedTuple):
    profile: Profile
    sentences: set[tuple[str, Span]]
    tokens: int
    # Whether nothing was left out for lack of room.
    is_whole: bool


@dataclass
class Picks:
    """All that may go into one user's profile, the best first."""

    bank_id: str
    texts: Texts
    now: datetime
    slots: dict[str, Slot] = field(default_factory=dict)
    requests: list[StandingRequest] = field(default_factory=list)
    others: list[Pick] = field(default_factory=list)
    # Every sentence of the user's that makes or withdraws a request, whether or not that still stands.
    about_requests: set[tuple[str, Span]] = field(default_factory=set)
    # Texts that the prompt has anyway. Only a request, or what has changed since, is worth repeating.
    in_view: list[str] = field(default_factory=list)

    def fitted(
        self, room: int, *, core_only: bool = False, shown: Collection[tuple[str, Span]] = ()
    ) -> Fitted:
        """The best that fit in `room` tokens, less the sentences that are `shown` elsewhere."""
        sheet: Sheet[ProfileLine] = Sheet(room, with_speaker=False)
        said: list[set[str]] = []
        begun: set[bool] = set()
        for pick, entry, (outdated, later) in self._in_order(core_only):
            text, is_request = entry.text[slice(*pick.span)], pick.about == "request"
            words = set(terms(text))
            is_repeat = is_among(entry.id, pick.span, shown) or any(
                words and words <= other for other in said
            )
            is_repeat |= not (is_request or outdated or later) and any(text in seen for seen in self.in_view)
            if is_repeat or sum(len(quote) for quote in outdated if quote in text) > _MOSTLY * len(text):
                continue
            earlier = sheet.lines.get(key := (is_request, entry.id))
            ended = [*(earlier.outdated if earlier else ()), *outdated]
            line_for = partial(self._line, entry, earlier.about if earlier else pick.about, ended, later)
            frame = 0 if is_request in begun else count_tokens(profile_frame(is_request)) + 1
            if sheet.add(
                key, spans_for(entry.text, pick.span, bool(later) and not is_request), line_for, frame
            ):
                said.append(words)
                begun.add(is_request)
            elif sheet.is_full:
                break
        return Fitted(Profile(sheet.lines.values()), sheet.sentences, room - sheet.room, not sheet.refused)

    def _line(
        self, entry: Entry, about: About, outdated: list[str], later: list[tuple[str, str]], spans: list[Span]
    ) -> ProfileLine:
        fields = entry.public_fields(self.bank_id) | excerpted(entry, spans)
        within = [quote for quote in dict.fromkeys(outdated) if quote in fields["text"]]
        return ProfileLine(**fields, about=about, outdated=within, remarks=cautions(fields, later, self.now))

    def _in_order(self, core_only: bool) -> Iterator[tuple[Pick, Entry, TakenBack]]:
        """Each with its passage, and the parts of that which no longer hold."""
        wanted = [(Pick(one.memory_id, one.span, "request", True), one.withdrawn) for one in self.requests]
        wanted += [(pick, []) for pick in self.others if pick.is_core or not core_only]
        for start in range(0, len(wanted), _PAGE):
            page = wanted[start : start + _PAGE]
            entries = self.texts.get([pick.memory_id for pick, _ in page])
            for pick, withdrawn in page:
                if entry := entries.get(pick.memory_id):
                    outdated, later = taken_back(entry, self.slots[entry.id], self.texts)
                    is_request = pick.about == "request"
                    yield pick, entry, TakenBack(withdrawn if is_request else outdated, later)


def picks(
    engine: Engine,
    bank_id: str,
    scope: Scope,
    speaker: str | None,
    room: int,
    question: Question | None = None,
) -> Picks:
    """Standing requests, then hard constraints, then the rest by their bearing on the question or by age."""
    read_latest(engine, bank_id)
    bank, now = engine.bank(bank_id), engine.now()
    found = Picks(bank_id, Texts(bank.entries), now)
    speaker = speaker or engine.settings(bank_id).user_speaker
    with bank.search() as search:
        table = search.table
        visible = passing(table, Filters.of({name: getattr(scope, name) for name in Scope.model_fields}), now)
        mask = users_own(table, visible, speaker)
        if not mask.any():
            return found
        own = OwnSentences(table, mask, question)
        requests = own.requests()
        found.others = own.lasting(to_micros(now), room // _SHORTEST + _SPARE)
        ids = [one.memory_id for one in requests] + [one.memory_id for one in found.others]
        rows = np.array([table.row_of[key] for key in ids], np.intp)
        found.slots = slots_for(table, visible, rows, None)
    found.about_requests = {(request.memory_id, request.span) for request in requests}
    found.requests = standing(requests, found.texts.get([request.memory_id for request in requests]))
    return found
