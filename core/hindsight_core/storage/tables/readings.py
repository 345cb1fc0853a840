"""What the heads say of people's sentences, and which passages they have still to read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.storage.tables.schema import banks, memories, readings

# A person said it in a chat. Text with no speaker counts too, unless it is a document's: it has a source,
# or an id of the caller's and no conversation. The ids that we make have 16 characters.
_IS_CHAT = (
    (memories.c.form == "passage")
    & (memories.c.role == "user")
    & (func.coalesce(memories.c.source, "") != "git")
    & or_(
        memories.c.speaker.is_not(None),
        memories.c.source.is_(None)
        & or_(memories.c.session_id.is_not(None), memories.c.document_id.regexp_match("^[0-9a-f]{16}$")),
    )
)
_SINCE = (
    select(readings.c.pk, readings.c.memory, readings.c.sentences, readings.c.vectors, readings.c.revises)
    .where(readings.c.bank == bindparam("bank"), readings.c.pk > bindparam("mark"))
    .order_by(readings.c.pk)
)
_DUE = (
    select(readings.c.memory, readings.c.pk, func.length(readings.c.sentences).label("size"))
    .where(readings.c.is_due == literal(True), readings.c.bank == bindparam("bank"))
    .limit(bindparam("most"))
)
_OLDEST, _NEWEST = _DUE.order_by(readings.c.pk), _DUE.order_by(readings.c.pk.desc())
_OF = select(readings.c.memory, readings.c.sentences, readings.c.revises).where(
    readings.c.bank == bindparam("bank"), readings.c.memory.in_(bindparam("ids", expanding=True))
)


class Stored(NamedTuple):
    sentences: bytes = b""
    vectors: bytes = b""
    revises: str = ""
    is_due: bool = False


def start(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """Make the chat passages among these memories due. They must have no reading yet."""
    blank = select(memories.c.bank, memories.c.id, literal(True), literal(b""), literal(b""), literal(""))
    chosen = blank.where(_IS_CHAT, *conditions).order_by(memories.c.pk)
    connection.execute(
        insert(readings).from_select(["bank", "memory", "is_due", "sentences", "vectors", "revises"], chosen)
    )


def start_again(connection: Connection, bank: int, ids: Collection[str]) -> None:
    """Drop what was read of these memories, and make those that still exist due."""
    for batch in in_batches(ids):
        connection.execute(delete(readings).where(readings.c.bank == bank, readings.c.memory.in_(batch)))
        start(connection, memories.c.bank == bank, memories.c.id.in_(batch))


def make_all_due(connection: Connection, *, keep: bool) -> None:
    """With `keep`, each reading serves until it is replaced."""
    if keep:
        connection.execute(update(readings).values(is_due=True))
    else:
        connection.execute(delete(readings))
        start(connection)


def due(connection: Connection, bank: int, most: int, *, newest: bool) -> Sequence[Row[Any, Any, Any]]:
    """Passages that are due: `memory`, the `pk` of its row here, and the `size` of any reading of it."""
    return connection.execute(_NEWEST if newest else _OLDEST, {"bank": bank, "most": most}).all()


def of(connection: Connection, bank: int, ids: Collection[str]) -> dict[str, tuple[bytes, str]]:
    """For each of the passages that has been read, its sentences and what they revise."""
    rows = (row for batch in in_batches(ids) for row in connection.execute(_OF, {"bank": bank, "ids": batch}))
    return {row.memory: (row.sentences, row.revises) for row in rows if row.sentences}


def bank_with_some_due(connection: Connection) -> str | None:
    """The id of any such bank."""
    first = select(readings.c.bank).where(readings.c.is_due == literal(True)).limit(1).scalar_subquery()
    bank_id: str | None = connection.scalar(select(banks.c.id).where(banks.c.pk == first))
    return bank_id


def store(connection: Connection, bank: int, read: Mapping[int, Stored]) -> set[str]:
    """Replace the rows of these numbers, and say whose they were.

    One that is gone has been replaced since.
    """
    stored = set()
    for batch in in_batches(read):
        gone = delete(readings).where(readings.c.pk.in_(batch)).returning(readings.c.pk, readings.c.memory)
        rows = [
            {"bank": bank, "memory": memory} | read[pk]._asdict()
            for pk, memory in sorted(map(tuple, connection.execute(gone)))
        ]
        if rows:
            connection.execute(insert(readings), rows)
        stored |= {str(row["memory"]) for row in rows}
    return stored


def since(connection: Connection, bank: int, mark: int) -> Iterator[Sequence[Any]]:
    """The rows written after the one numbered `mark`, in batches."""
    statement = _SINCE if mark else _SINCE.execution_options(yield_per=2000)
    with connection.execute(statement, {"bank": bank, "mark": mark}) as result:
        yield from result.partitions(2000)
