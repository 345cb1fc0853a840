"""The verb `feedback`: how a conversation or a memory turned out."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import islice

from hindsight_core.engine import Engine
from hindsight_core.errors import NotFoundError
from hindsight_core.models.changes import ADVISE, ChangeSet, NewJob
from hindsight_core.models.entry import Entry, new_id
from hindsight_core.models.requests import FeedbackRequest
from hindsight_core.models.times import to_micros
from hindsight_core.observations.lessons import WRITTEN, lesson_of, tallied
from hindsight_core.storage.tables import outcomes, prompts
from hindsight_core.storage.tables.codec import digest
from hindsight_core.storage.tables.commit import ensure_bank
from hindsight_core.storage.tables.outcomes import Outcome
from hindsight_core.storage.tables.reader import Reader

_MOST_TURNS = 60


def feedback(
    engine: Engine, bank_id: str, request: FeedbackRequest, may_write: Callable[[str], bool] = bool
) -> int:
    """How many memories it moved or made. `may_write` says in which other banks it may move lessons."""
    engine.prompts.save()
    with engine.ledger.read(bank_id) as reader:
        keyed, view = outcomes.digester(reader.connection), reader.view(engine.now(), request)
        targets: dict[str, list[str]] = {}
        if request.memory_id is not None:
            if not any(map(view.shows, reader.entries([request.memory_id]).values())):
                raise NotFoundError(
                    f"bank {bank_id!r} shows no memory {request.memory_id!r}; recall gives ids"
                )
            targets[bank_id] = [request.memory_id]
        elif request.session_id is not None:
            targets = prompts.shown_in(reader.connection, reader.state.pk, request.session_id)
        said = reader.in_time(newest_first=True, sessions=[request.session_id]) if request.session_id else ()
        turns = [turn.id for turn in islice(said, _MOST_TURNS) if turn.form == "passage" and view.shows(turn)]
    # Feedback on the same thing replaces the earlier, so that none counts twice.
    about = keyed(request.session_id or request.memory_id or new_id())
    given = Outcome(
        "", "good" if request.good else "bad", to_micros(engine.now()), keyed(bank_id), session=about
    )
    given = given._replace(source=keyed(turns[-1]) if turns else "")
    moved = 0
    for holder, ids in targets.items():
        if holder == bank_id or may_write(holder):
            plan = partial(_voted, engine, request, given, ids, holder != bank_id)
            moved += engine.write(holder, plan).notes["moved"]
    if request.note:
        _note(engine, bank_id, request, given)
    elif request.good is None:
        engine.write(bank_id, partial(_without_notes, engine, request, given))
    elif not request.good and turns and request.memory_id is None and engine.llm is not None:
        engine.write(bank_id, lambda _: ChangeSet(jobs=[NewJob(ADVISE, new_id(), tuple(turns))]))
    return moved + bool(request.note)


def _voted(
    engine: Engine,
    request: FeedbackRequest,
    given: Outcome,
    ids: Collection[str],
    is_shared: bool,
    reader: Reader,
) -> ChangeSet:
    """Of a shared bank only the lessons move, since its other memories are only read."""
    view = reader.view(engine.now(), request.in_shared_bank() if is_shared else request)
    found = [
        one
        for one in reader.entries(ids).values()
        if view.shows(one) and (one.form == "lesson" or not is_shared)
    ]
    connection, bank = reader.connection, reader.state.pk
    for one in found:
        outcomes.withdraw(
            connection, bank, ("good", "bad"), origin=given.origin, session=given.session, memory=one.id
        )
    if request.good is not None:
        outcomes.add(connection, bank, (given._replace(memory=one.id) for one in found))
    changes = tallied(reader, found) if found else ChangeSet()
    changes.notes["moved"] = len(found)
    return changes


def _note(engine: Engine, bank_id: str, request: FeedbackRequest, given: Outcome) -> None:
    note, query = (engine.redact([bank_id], text or "") for text in (request.note, request.query))
    scope = {"tags": request.tags or (), "agent_id": request.agent_id, "session_id": request.session_id}
    lesson = written(note, engine, context=query or None, **scope)
    engine.write(bank_id, partial(with_written, lesson, given._replace(source="")))


def written(text: str, engine: Engine, **fields: object) -> Entry:
    """A lesson in someone's own words, which is found by those and by its `context`."""
    key = digest(ascii((text.casefold(), *map(fields.get, ("tags", "context", "session_id")))))
    return lesson_of(
        text, engine, trust="agent", metadata={"lesson": "note"}, topics=(WRITTEN, key), **fields
    )


def with_written(lesson: Entry, given: Outcome, reader: Reader) -> ChangeSet:
    """The same words on the same thing are one more proof."""
    lesson = next(iter(reader.on_topics(lesson.topics[1:], 1)), lesson)
    outcomes.add(
        reader.connection, ensure_bank(reader, given.at).pk, [given._replace(memory=lesson.id, kind="noted")]
    )
    return tallied(reader, [lesson])


def _without_notes(engine: Engine, request: FeedbackRequest, given: Outcome, reader: Reader) -> ChangeSet:
    """Takes back the notes that were given on the same thing, as far as the caller may see them."""
    connection, bank, view = reader.connection, reader.state.pk, reader.view(engine.now(), request)
    same = {"origin": given.origin, "session": given.session}
    noted = outcomes.memories_with(connection, bank, ["noted"], **same)
    found = [one for one in reader.entries(noted).values() if view.shows(one)]
    for one in found:
        outcomes.withdraw(connection, bank, ["noted"], memory=one.id, **same)
    return tallied(reader, found) if found else ChangeSet()
