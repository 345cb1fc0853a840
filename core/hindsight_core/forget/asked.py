"""Forgetting because the user asks for it in the chat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from hindsight_core.engine import Engine
from hindsight_core.forget import pipeline
from hindsight_core.forget.choose import about
from hindsight_core.heads.model import SENTENCE, head
from hindsight_core.heads.sentences import read_message
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RecallRequest, Scope
from hindsight_core.models.times import to_micros
from hindsight_core.recall.pipeline import Search
from hindsight_core.recall.query import embedded, parse
from hindsight_core.recall.weights import weights_for
from hindsight_core.storage.tables import outcomes
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.names import find_names
from hindsight_core.text.terms import terms

_FORGET = SENTENCE.index("forget")
# From these chances a sentence is read closely, is acted on, and may erase for good.
_POSSIBLE, _ASKS, _SURE = 0.1, 0.55, 0.85
# The words of the asking itself, which say nothing of what is to go.
_OF_ASKING = frozenset(
    terms(
        "forget forgetting remember remembering delete erase remove wipe scrub clear drop purge "
        "save store keep record "
        "memory memories note notes know said say told tell telling mention mentioned shared ever everything "
        "anything stuff thing things bit part info information detail details please pls plz just "
        "earlier yesterday "
        "last previous message chat conversation want like rather oh ok okay actually also btw dont "
        "never u ur "
        "abt thx thanks sorry whole get rid longer need off anymore bring pretend heard gave asked"
    )
)
_THIS_MESSAGE = re.compile(
    r"(?i)\b(?:this|following|next bit)\b[^:]{0,30}(?::|,? but |[-–—,] )|\boff the record\b"
)
_CANDIDATES, _REPLY_PASSAGES = 200, 12
# With no word in common, the best match needs this score.
_CLOSE = 0.2


@dataclass(frozen=True)
class Asked:
    """A request to forget. With no `topic`, it is about its own message, or else the one before."""

    topic: str
    is_about_itself: bool
    is_sure: bool


def request_in(engine: Engine, message: str) -> Asked | None:
    """Only the speaker's own sentences can ask."""
    ((records, _),) = read_message([("", message)], head("sentence"), None)
    if not (records["chances"][:, _FORGET] > 255 * _POSSIBLE).any():
        return None
    fitted = head("sentence", engine.embedder.name)
    embed = None if fitted.by_dimension is None else engine.embedder.embed_passages
    ((records, _),) = read_message([("", message)], fitted, embed)
    chances = records["chances"][:, _FORGET] * ~records["quoted"] / 255
    if chances.max() < _ASKS:
        return None
    record = records[chances.argmax()]
    sentence = message[record["start"] : record["end"]]
    is_whole = len(records) == 1
    topic = (
        ""
        if _THIS_MESSAGE.search(sentence)
        else " ".join(x for x in sentence.split() if set(terms(x)) - _OF_ASKING)
    )
    tells_more = len(set(terms(message)) - _OF_ASKING) > 1 or (not is_whole and "this" in sentence.lower())
    return Asked(topic, not topic and tells_more, bool(chances.max() > _SURE))


def meant_by(
    engine: Engine, bank_id: str, asked: Asked, scope: Scope, speaker: str | None
) -> tuple[list[Entry], bool]:
    """What this speaker and the assistant said on the topic, and whether it has all of the topic's words."""
    now, words = engine.now(), set(terms(asked.topic)) - _OF_ASKING
    fields = {name: getattr(scope, name) for name in Scope.model_fields}
    request = RecallRequest.of(fields | {"query": asked.topic, "types": ["world", "experience"]})
    question = embedded(parse(f"What did I say about my {asked.topic}?", now), engine.embedder)
    search = Search(request, question, weights_for(engine.embedder.name), engine.reranker, now, ())
    found = [
        one
        for one in islice(search.among([engine.bank(bank_id)]), _CANDIDATES)
        if one.entry.form == "passage"
        and (one.entry.role == "assistant" or one.entry.speaker in (speaker or "user", "user", None))
        and head("sentence").read(one.entry.text)["forget"] < _ASKS
    ]
    shares = [len(words.intersection(terms(one.entry.text))) / len(words) for one in found]
    best = max(shares, default=0)
    names = find_names(f"about {asked.topic}")
    is_named = about({part.lower() for name in names for part in name.split()})
    only_a_name = bool(names) and words <= set(terms(" ".join(names)))
    chosen = [
        one.entry
        for one, share in zip(found, shares, strict=True)
        if share == best >= 0.5 or (only_a_name and is_named(one.entry))
    ]
    own = [one for one in found if one.entry.role == "user"][:1]
    if not any(entry.role == "user" for entry in chosen) and not only_a_name:
        return chosen + [one.entry for one in own if one.score >= _CLOSE], False
    return chosen, best == 1


def honour(engine: Engine, bank_id: str, new: Sequence[Entry]) -> None:
    """Act on any request among the passages that a turn has just added."""
    for passage in (
        one for one in new if one.role == one.trust == "user" and one.speaker and one.status == "current"
    ):
        if (asked := request_in(engine, passage.text)) is not None:
            _act(engine, bank_id, passage, asked)


def _act(engine: Engine, bank_id: str, request: Entry, asked: Asked) -> None:
    scope = Scope.of({"tags": request.tags, "tags_match": "all_strict", "agent_id": request.agent_id})
    setting = engine.settings(bank_id).forget_requests
    found: list[Entry] = []
    is_exact = asked.is_about_itself
    if asked.topic and setting != "ignore":
        found, is_exact = meant_by(engine, bank_id, asked, scope, request.speaker)
    mode = "archive" if setting == "erase" and not (asked.is_sure and is_exact) else setting

    def plan(reader: Reader) -> ChangeSet:
        view, meant = reader.view(engine.now(), scope), [*reader.entries([one.id for one in found]).values()]
        if not (asked.topic or asked.is_about_itself):
            before = reader.turns_beside(request, _REPLY_PASSAGES, later=False)
            meant += [turn for turn in before if turn.speaker == request.speaker][:1]
        meant = [one for one in meant if one.arrival < request.arrival]
        asking = [*reader.entries([request.id]).values()]
        going = {
            one.id: one
            for turn in (*meant, *asking)
            for one in _with_its_reply(reader, turn)
            if view.shows(one)
        }
        count = len(meant) + asked.is_about_itself
        session = outcomes.digester(reader.connection)(request.session_id)
        done = {"mode": mode, "count": count, "tags": request.tags}
        notice = outcomes.Outcome("", "forgot", to_micros(view.now), "", session=session, detail=done)
        outcomes.add(reader.connection, reader.state.pk, [notice])
        if mode == "ignore":
            return ChangeSet()
        return (pipeline.erase if mode == "erase" else pipeline.archive)(reader, going.values())

    engine.write(bank_id, plan)


def _with_its_reply(reader: Reader, passage: Entry) -> list[Entry]:
    """A reply often repeats what it answers."""
    following = reader.turns_beside(passage, _REPLY_PASSAGES, later=True) if passage.role == "user" else []
    return [passage, *takewhile(lambda turn: turn.role == "assistant", following)]
