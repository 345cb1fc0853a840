"""What the heads say of people's sentences, and which passages they have still to read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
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
    select(readings.c.pk, readings.c.memory, readings.c.sentences, readings.c.vectors)
    .where(readings.c.bank == bindparam("bank"), readings.c.pk > bindparam("mark"))
    .order_by(readings.c.pk)
)
_DUE = (
    select(readings.c.memory, readings.c.pk)
    .where(readings.c.is_due == literal(True), readings.c.bank == bindparam("bank"))
    .order_by(readings.c.pk.desc())
    .limit(bindparam("most"))
)


def start(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """Make the chat passages among these memories due. They must have no reading yet."""
    blank = select(memories.c.bank, memories.c.id, literal(True), literal(b""), literal(b""))
    chosen = blank.where(_IS_CHAT, *conditions).order_by(memories.c.pk)
    connection.execute(
        insert(readings).from_select(["bank", "memory", "is_due", "sentences", "vectors"], chosen)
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


def due(connection: Connection, bank: int, most: int) -> dict[str, int]:
    """The newest passages that are due: each one's id, with the number of its row here."""
    return {row.memory: row.pk for row in connection.execute(_DUE, {"bank": bank, "most": most})}


def bank_with_some_due(connection: Connection) -> str | None:
    """The id of any such bank."""
    first = select(readings.c.bank).where(readings.c.is_due == literal(True)).limit(1).scalar_subquery()
    bank_id: str | None = connection.scalar(select(banks.c.id).where(banks.c.pk == first))
    return bank_id


def store(connection: Connection, bank: int, read: Mapping[int, tuple[bytes, bytes]]) -> None:
    """Replace the rows of these numbers. One that is gone was of a passage since erased or corrected."""
    for batch in in_batches(read):
        gone = delete(readings).where(readings.c.pk.in_(batch)).returning(readings.c.pk, readings.c.memory)
        rows = [
            {
                "bank": bank,
                "memory": memory,
                "is_due": False,
                "sentences": read[pk][0],
                "vectors": read[pk][1],
            }
            for pk, memory in sorted(connection.execute(gone).tuples())
        ]
        if rows:
            connection.execute(insert(readings), rows)


def since(connection: Connection, bank: int, mark: int) -> Iterator[Sequence[Any]]:
    """The rows written after the one numbered `mark`, in batches."""
    statement = _SINCE if mark else _SINCE.execution_options(yield_per=2000)
    with connection.execute(statement, {"bank": bank, "mark": mark}) as result:
        yield from result.partitions(2000)
