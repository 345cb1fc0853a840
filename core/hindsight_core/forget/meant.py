"""Which memories a user means by a wish, such as "I owe 14k on two cards" by "my debts"."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.forget.choose import about
from hindsight_core.forget.wording import Wish, topic_words
from hindsight_core.models.entry import Entry
from hindsight_core.models.visibility import View
from hindsight_core.ports import Embedder, Floats
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.names import find_names, name_key

# To most embedders, all that people say of themselves is alike. So likeness is measured from the middle of
# these everyday topics and remarks, which also puts different embedders on about one scale.
_EVERYDAY = {
    "my work": "I have a meeting with the team on Monday",
    "my family": "my cousin is visiting next week",
    "my hobbies": "I like painting and long walks",
    "the weather": "it has been raining all day here",
    "my home": "We bought a new sofa for the living room.",
    "what I eat": "can you suggest something for dinner?",
    "the trip": "I'm flying to Oslo in June",
    "my money": "the bill was 40 more than last month",
    "me being ill": "I had a cold and stayed in bed",
    "my phone": "How do I turn off these notifications?",
}
_middles: dict[tuple[str, int], tuple[Floats, Floats]] = {}
# A memory is meant if it is this like the topic, and has this share of the best one's likeness.
_ALIKE, _BESIDE_THE_BEST = 0.3, 0.7
# With nothing else found, the best will do from this likeness, if it is so far ahead of the next.
_FAINTLY, _AHEAD = 0.12, 0.05
# So many passages to each side are searched for the rest of a turn.
_TURN_PASSAGES = 300
_GOES_ON = re.compile(r"(?i)\W*(?:\w+ )?(?:s?he|his|her)\b")

# A passage, and whether it is beyond doubt that it was meant.
Meant = tuple[Entry, bool]


def meant_by(engine: Engine, bank_id: str, wish: Wish, request: Entry, view: View) -> list[Meant]:
    """Earlier passages of the one who asks, and of the assistant in answer to them."""
    topics = {topic: _direction(engine.embedder, topic) for topic in wish.topics}
    with engine.ledger.read(bank_id) as reader:
        if wish.reach == "itself":
            return []
        if wish.reach == "last":
            return [(turn, True) for turn in _last_said(reader, request, wish.count)]
        where = {"session_id": request.session_id} if wish.reach == "conversation" else {}
        earlier = [
            entry
            for entry in reader.everything(form="passage", **where)
            if entry.arrival < request.arrival and view.shows(entry, under_summary=True)
        ]
        own = [entry for entry in earlier if _is_theirs(entry, request)]
        if not topics:
            return [(entry, wish.reach == "everything" or bool(request.session_id)) for entry in own]
        answers = [entry for entry in earlier if entry.role == "assistant"]
        found = (
            one for topic, towards in topics.items() for one in _on(reader, topic, towards, own, answers)
        )
        return [one for one in found if one[0].role != "assistant" or _answers_them(reader, one[0], request)]


def with_its_turn(reader: Reader, passage: Entry) -> list[Entry]:
    """A reply often repeats what it answers."""
    following = reader.turns_beside(passage, _TURN_PASSAGES, later=True) if passage.role == "user" else []
    return [passage, *takewhile(lambda turn: turn.role in ("assistant", "tool"), following)]


def opens_a_message(passage: Entry) -> bool:
    """The first passage of a chat message has its speaker's name before it."""
    return bool(passage.lead.strip())


def _last_said(reader: Reader, request: Entry, count: int) -> Iterator[Entry]:
    for turn in reader.turns_beside(request, _TURN_PASSAGES, later=False):
        if count and turn.speaker == request.speaker:
            yield turn
            count -= opens_a_message(turn) or turn.document_id != request.document_id


def _is_theirs(entry: Entry, request: Entry) -> bool:
    """What names no speaker is theirs too, unless it came from a file or a tool."""
    if entry.role in ("assistant", "tool"):
        return False
    is_unsigned = entry.speaker in (None, "user") and entry.source is None and entry.trust == "user"
    return entry.speaker == request.speaker or is_unsigned


def _answers_them(reader: Reader, answer: Entry, request: Entry) -> bool:
    asked = (turn for turn in reader.turns_beside(answer, _TURN_PASSAGES, later=False) if turn.role == "user")
    return _is_theirs(next(asked, request), request)


def _on(
    reader: Reader, topic: str, towards: tuple[Floats, Floats], own: list[Entry], answers: list[Entry]
) -> list[Meant]:
    words, names = topic_words(topic), find_names(f"about {topic}")
    if names and words <= topic_words(" ".join(names)) and (named := _naming(names, own, answers)):
        return named
    has_words = {entry.id for entry in (*own, *answers) if words <= set(entry.terms.split())}
    asked, usual = towards
    vectors = reader.vectors([entry.id for entry in own])
    likeness = {key: float(_unit(vector - usual) @ asked) for key, vector in vectors.items()}
    best, second, *_ = [*sorted(likeness.values(), reverse=True), 0.0, 0.0]
    least = max(_ALIKE, _BESIDE_THE_BEST * best)
    if has_words.isdisjoint(likeness) and best >= max(_FAINTLY, second + _AHEAD):
        least = min(least, best)
    meant = has_words | {key for key, value in likeness.items() if value >= least}
    return [(entry, entry.id in has_words) for entry in (*own, *answers) if entry.id in meant]


def _naming(names: list[str], own: list[Entry], answers: list[Entry]) -> list[Meant]:
    """The passages with any part of a name, and the turns that go on with "he" or "she"."""
    has_a_part = about({name_key(part) for name in names for part in name.split() if len(part) > 1})
    named = [entry for entry in (*own, *answers) if has_a_part(entry) and not _is_a_namesake(entry, names)]
    found = {entry.id: (entry, True) for entry in named}
    for before, entry in pairwise(own):
        if before.id in found and before.session_id == entry.session_id and _GOES_ON.match(entry.text):
            found.setdefault(entry.id, (entry, False))
    return list(found.values())


def _is_a_namesake(entry: Entry, names: list[str]) -> bool:
    """Whether it speaks only of an Ana Silva, when the request is about Ana Ruiz."""
    asked = [set(name_key(name).split()) for name in names]
    theirs = (set(name_key(name).split()) for name in entry.names)
    alike = [(one, other) for other in theirs for one in asked if one & other]
    return bool(alike) and not any(one <= other or other <= one for one, other in alike)


def _direction(embedder: Embedder, topic: str) -> tuple[Floats, Floats]:
    """How the topic differs from an everyday one, and the vector of an everyday remark."""
    vector = embedder.embed_query(topic)
    if (space := (embedder.name, len(vector))) not in _middles:
        topics = np.array([embedder.embed_query(everyday) for everyday in _EVERYDAY])
        remarks = embedder.embed_passages([f"user: {remark}" for remark in _EVERYDAY.values()])
        _middles[space] = topics.mean(axis=0), remarks.mean(axis=0)
    usual_topic, usual_remark = _middles[space]
    return _unit(vector - usual_topic), usual_remark


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
