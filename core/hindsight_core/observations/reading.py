"""Having the heads read the chat passages that are due, and storing what they say."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.errors import EmbedderMismatchError, ModelError, StorageError
from hindsight_core.heads import model
from hindsight_core.heads.sentences import ReadPassage, announces, is_meant, read_message
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import ABOUT_PREFIX, Entry
from hindsight_core.models.revisions import Revises, revisions_as_text
from hindsight_core.observations.revising import revisions_in
from hindsight_core.ports import Floats
from hindsight_core.storage.tables import readings
from hindsight_core.storage.tables.migrations import read_fact, write_fact
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.indexing import embedding_text

_AT_ONCE, _LATEST = 64, 16
_VERSION_FACT = "heads"
# A message is split only where a passage is full, so a shorter passage ends its message.
_FULL_PASSAGE_CHARS = 60
# How many passages on each side of one are looked at, to find the rest of its message.
_REACH = 24
# This process lacks the store's embedder, or can't load it. The passages stay due for one that can.
NO_EMBEDDER = (EmbedderMismatchError, ModelError)


def read_due(engine: Engine, bank_id: str, most: int = _AT_ONCE) -> bool:
    """Read the oldest passages that are due. True if more may be."""
    with engine.reading:
        with engine.ledger.read(bank_id) as reader:
            due = readings.due(reader.connection, reader.state.pk, most, newest=False)
        _read(engine, bank_id, due, is_final=True)
    return len(due) == most


def read_latest(engine: Engine, bank_id: str) -> None:
    """For a reader that can't wait for the worker. Where the store can't be written, it does without."""
    with suppress(StorageError, ModelError):
        with engine.ledger.read(bank_id) as reader:
            due = readings.due(reader.connection, reader.state.pk, _LATEST, newest=True)
        # While older ones are due, what these take back can't be known yet.
        is_final = len(due) < _LATEST
        _read(engine, bank_id, [row for row in due if is_final or not row.size], is_final=is_final)


def _read(engine: Engine, bank_id: str, due: Sequence[Any], *, is_final: bool) -> None:
    if not due:
        return
    with engine.ledger.read(bank_id) as reader:
        passages = reader.entries([row.memory for row in due])
        messages = [(message, _said_before(reader, message[0])) for message in _messages_of(reader, passages)]
        facts = reader.facts_of([key for key, passage in passages.items() if passage.extracted])
        known = {embedding_text(passages[key]): vector for key, vector in reader.vectors(passages).items()}
        had = reader.readings(passages)
    fitted = model.head("sentence", engine.embedder.name)

    def embed(texts: list[str]) -> Floats:
        new = [text for text in texts if text not in known]
        known.update(zip(new, engine.embedder.embed_passages(new) if new else (), strict=True))
        return np.array([known[text] for text in texts])

    read: dict[str, ReadPassage] = {}
    embedding = None if fitted.by_dimension is None else embed
    for message, before in messages:
        texts = [(passage.lead, passage.text) for passage in message]
        results = read_message(
            texts, fitted, embedding, bool(before) and announces(before, fitted, embedding)
        )
        read |= {passage.id: result for passage, result in zip(message, results, strict=True)}
    _relabel(read, passages, facts)
    revises = revisions_in(engine, bank_id, passages, read) if is_final else {}
    rows = {row.pk: _stored(read.get(row.memory), revises.get(row.memory, []), is_final) for row in due}

    def plan(reader: Reader) -> ChangeSet:
        if read_fact(reader.connection, _VERSION_FACT) is None:
            engine.ledger.database.lock(reader.connection, _VERSION_FACT)
            write_fact(reader.connection, _VERSION_FACT, model.version())
        stored = readings.store(reader.connection, reader.state.pk, rows)
        # Their beliefs may have been worked out before this was known.
        bearing = (key for key in stored if key in revises or key in had or not _is_all_own(read.get(key)))
        return ChangeSet(revisit=set(bearing))

    engine.ledger.write(bank_id, plan)


def _is_all_own(read: ReadPassage | None) -> bool:
    return read is None or bool(is_meant(read.records).all())


def _said_before(reader: Reader, passage: Entry) -> str:
    """The speaker's message before this one, which may have said that a text or a role-play would follow."""
    turns = reader.turns_beside(passage, 2, later=False) if passage.session_id is not None else ()
    return next((turn.text for turn in turns if turn.role == "user"), "")


def tend(engine: Engine) -> bool:
    """Read a batch of an older store's or an imported bank's passages. True if more may be due."""
    database = engine.ledger.database
    with database.read() as connection:
        read_by, bank_id = read_fact(connection, _VERSION_FACT), readings.bank_with_some_due(connection)
    if read_by is not None and read_by != model.version():
        with database.write_alone() as connection:
            readings.make_all_due(connection, keep=True)
            write_fact(connection, _VERSION_FACT, model.version())
        return True
    if bank_id is not None:
        # On a full disk they stay due too, and the writer has been told of the fault.
        with suppress(StorageError, *NO_EMBEDDER):
            read_due(engine, bank_id)
            return True
    return False


def _relabel(read: dict[str, ReadPassage], passages: dict[str, Entry], facts: Sequence[Entry]) -> None:
    """Where an LLM has said what kind a sentence is, its labels replace the heads'. Quoted stays quoted."""
    given: dict[tuple[str, int], set[str]] = defaultdict(set)
    for fact in facts:
        labels = {topic.removeprefix(ABOUT_PREFIX) for topic in fact.topics}.intersection(model.SENTENCE)
        for link in (
            link for link in fact.links if labels and link.kind == "supports" and link.other in read
        ):
            records, start = read[link.other].records, passages[link.other].text.find(link.quote)
            overlaps = (records["start"] < start + len(link.quote)) & (records["end"] > start) & (start >= 0)
            for at in np.flatnonzero(overlaps).tolist():
                given[link.other, at] |= labels
    for (memory_id, at), labels in given.items():
        read[memory_id].records["chances"][at] = [255 * (label in labels) for label in model.SENTENCE]


def _messages_of(reader: Reader, passages: dict[str, Entry]) -> list[list[Entry]]:
    """The whole message of each passage, once. What a pasted text is shows only at its start or its end."""
    messages, placed = [], set[str]()
    for passage in sorted(passages.values(), key=lambda passage: passage.arrival):
        if passage.id in placed:
            continue
        message = [*_rest_of_message(reader, passage, later=False)[::-1], passage]
        message += _rest_of_message(reader, passage, later=True)
        placed.update(part.id for part in message)
        messages.append(message)
    return messages


def _rest_of_message(reader: Reader, passage: Entry, *, later: bool) -> list[Entry]:
    """On one side of the passage, nearest first."""
    rest: list[Entry] = []
    may_go_on = len(passage.text) >= _FULL_PASSAGE_CHARS if later else not passage.lead.strip()
    # Most messages are one passage, which a look at one neighbour shows.
    for count in (1, _REACH) if may_go_on else ():
        for other in reader.turns_beside(passage, count, later=later):
            if not (_continues(passage, other) if later else _continues(other, passage)):
                return rest
            rest.append(passage := other)
    return rest


def _continues(first: Entry, second: Entry) -> bool:
    same = all(
        getattr(first, name) == getattr(second, name)
        for name in ("document_id", "speaker", "role", "mentioned_at")
    )
    return same and not second.lead.strip() and len(first.text) >= _FULL_PASSAGE_CHARS


def _stored(read: ReadPassage | None, revises: list[Revises], is_final: bool) -> readings.Stored:
    if read is None:
        return readings.Stored()
    vectors = b"" if read.vectors is None else read.vectors.tobytes()
    return readings.Stored(read.records.tobytes(), vectors, revisions_as_text(revises), not is_final)
