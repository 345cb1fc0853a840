"""Forgetting because the user asks for it in the chat."""

from collections.abc import Iterator, Sequence
from itertools import islice

from hindsight_core.engine import Engine
from hindsight_core.forget import pipeline
from hindsight_core.forget.meant import meant_by, opens_a_message, with_its_turn
from hindsight_core.forget.wording import Wish, wish_in
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RetainItem, Scope
from hindsight_core.models.times import to_micros
from hindsight_core.retain.run import retain
from hindsight_core.storage.tables import outcomes
from hindsight_core.storage.tables.reader import Reader

_LOOK_BACK = 8


def honour(engine: Engine, bank_id: str, new: Sequence[Entry], session_id: str | None) -> None:
    """Act on any request among the passages that a turn has just added.

    If none is the user's, their last message is read again: this may be a retry, after a fault that came
    between storing the request and acting on it.
    """
    if session_id is not None and not any(passage.role == "user" for passage in new):
        new = _last_said(engine, bank_id, session_id)
    for first, *rest in _messages(new):
        if first.role == first.trust == "user" and first.speaker and first.status == "current":
            text = first.text + "".join(more.lead + more.text for more in rest)
            if wish := wish_in(text, engine.embedder):
                _act(engine, bank_id, [first, *rest], wish)


def _last_said(engine: Engine, bank_id: str, session_id: str) -> Sequence[Entry]:
    with engine.ledger.read(bank_id) as reader:
        recent = islice(reader.in_time(newest_first=True, sessions=[session_id]), _LOOK_BACK)
        own = [one for one in recent if one.form == "passage" and one.role == "user" and one.source is None]
    messages = list(_messages(own[::-1]))
    return messages[-1] if messages else []


def _messages(passages: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    starts = [at for at, passage in enumerate(passages) if at == 0 or opens_a_message(passage)]
    return (passages[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))


def _act(engine: Engine, bank_id: str, message: list[Entry], wish: Wish) -> None:
    request = message[0]
    scope = Scope.of({"tags": request.tags, "tags_match": "all_strict", "agent_id": request.agent_id})
    with engine.ledger.read(bank_id) as reader:
        setting, view = reader.settings.forget_requests, reader.view(engine.now(), scope)
    meant = [] if setting == "ignore" else meant_by(engine, bank_id, wish, request, view)
    is_certain = wish.is_sure and all(is_certain for _, is_certain in meant)
    mode = "archive" if setting == "erase" and not is_certain else setting

    def plan(reader: Reader) -> ChangeSet:
        earlier = reader.entries([entry.id for entry, _ in meant]).values()
        asking = reader.entries([passage.id for passage in message]).values()
        turns = (one for passage in (*earlier, *asking) for one in with_its_turn(reader, passage))
        going = {one.id: one for one in turns if view.shows(one, under_summary=True)}
        count = sum(entry.id in going for entry in earlier) + (wish.reach not in ("topic", "last"))
        session = outcomes.digester(reader.connection)(request.session_id)
        done = {"mode": mode, "count": count, "tags": request.tags}
        notice = outcomes.Outcome("", "forgot", to_micros(view.now), "", session=session, detail=done)
        outcomes.add(reader.connection, reader.state.pk, [notice])
        if mode == "ignore":
            return ChangeSet()
        return (pipeline.erase if mode == "erase" else pipeline.archive)(reader, going.values())

    engine.write(bank_id, plan)
    if wish.news and mode != "ignore":
        same = ("speaker", "role", "session_id", "tags", "agent_id", "visibility", "expires_at")
        item = {name: getattr(request, name) for name in same} | {"timestamp": request.mentioned_at}
        retain(engine, bank_id, [RetainItem.of(item | {"content": wish.news})])
