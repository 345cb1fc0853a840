"""The lessons that a prompt gets: those of the tools at hand, and written ones that bear on the message."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice, takewhile

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.models.block import lesson_line, lessons_block
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import BlockRequest, RecallRequest
from hindsight_core.models.results import RecalledMemory
from hindsight_core.observations.lessons import OF_TOOLS, WRITTEN
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.pipeline import Search
from hindsight_core.recall.select import Scored
from hindsight_core.retain.utterances import FAILED
from hindsight_core.text.tokens import count_tokens

# Of the block's room.
_SHARE = 0.31
_MOST_CONSIDERED, _MOST_WRITTEN = 500, 3
# Below this confidence a lesson has faded.
_FADED = 0.45
_MOMENT = timedelta(minutes=10)
# What the closeness of the closest lesson to the message counts for, beside a confidence from 0 to 1.
_CLOSENESS = 1.0


def lessons_for(
    engine: Engine, bank_id: str, request: BlockRequest, search: Search, room: int
) -> list[RecalledMemory]:
    """The likeliest first, within a share of `room`."""
    if request.types is not None and "observation" not in request.types:
        return []
    banks = dict.fromkeys([request.lessons_bank or bank_id, bank_id])
    ranked = [
        pair for holder in banks for pair in _of_bank(engine, holder, request, search, holder != bank_id)
    ]
    left, chosen = int(room * _SHARE) - count_tokens(lessons_block([""])), []
    for _, lesson in sorted(ranked, key=lambda pair: -pair[0]):
        if (cost := count_tokens(lesson_line(lesson)) + 1) <= left:
            chosen.append(lesson)
            left -= cost
    return chosen


def _of_bank(
    engine: Engine, bank_id: str, request: BlockRequest, search: Search, is_shared: bool
) -> Iterator[tuple[float, RecalledMemory]]:
    with engine.ledger.read(bank_id) as reader:
        view = reader.view(search.now, request.in_shared_bank() if is_shared else request)
        held = reader.on_topics([OF_TOOLS, WRITTEN], _MOST_CONSIDERED)
        held = [lesson for lesson in held if view.shows(lesson) and lesson.confidence > _FADED]
        at_hand = [
            lesson
            for lesson in held
            if OF_TOOLS in lesson.topics
            and (request.tools is None or lesson.metadata["tool"] in request.tools)
            and (lesson.metadata["lasts"] or search.now - (lesson.last_confirmed_at or search.now) < _MOMENT)
        ]
        vectors = reader.vectors([lesson.id for lesson in at_hand])
        cited = reader.entries([link.other for lesson in at_hand for link in lesson.links[-1:]])
    closeness = np.array([vectors[lesson.id] @ search.question.vector for lesson in at_hand])
    for lesson, close in zip(at_hand, closeness, strict=True):
        worth = lesson.confidence + _CLOSENESS * (close - closeness.min()) / (np.ptp(closeness) + 0.02)
        # In the user's own bank, the call that last worked says more than the names of its arguments.
        worked = [
            x.quote
            for x in lesson.links[-1:]
            if FAILED not in x.quote and view.shows(cited.get(x.other, lesson))
        ]
        remarks = [
            lesson.metadata.get("advice"),
            *(quote.partition("). Result")[0][:160] + ")" for quote in worked),
        ]
        yield worth - (not lesson.metadata["lasts"]) - lesson.demoted, _line(bank_id, lesson, remarks)
    if written := {lesson.id for lesson in held if WRITTEN in lesson.topics}:
        only = RecallRequest.of({"query": "", "types": ["observation"], "metadata": {"lesson": "note"}})
        asked = search.request.model_copy(update={"types": only.types, "metadata": only.metadata})
        among = replace(search, request=asked, shared=[bank_id] * is_shared, rankings=[]).among(
            [engine.bank(bank_id)]
        )
        by_words: dict[str, Scored] = {}
        for found in islice(takewhile(lambda one: one.score >= AUTOMATIC_FLOOR, among), 4 * _MOST_WRITTEN):
            if found.entry.id in written:
                by_words.setdefault(found.entry.text.casefold(), found)
        for found in islice(by_words.values(), _MOST_WRITTEN):
            yield 1 + found.score, _line(bank_id, found.entry, [])


def _line(bank_id: str, lesson: Entry, remarks: list[str | None]) -> RecalledMemory:
    return RecalledMemory(
        **lesson.public_fields(bank_id), score=lesson.confidence, remarks=[*filter(None, remarks)]
    )
