"""How things turned out: the proofs of lessons, and feedback."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, insert, select

from hindsight_core.models.changes import TALLY, NewJob
from hindsight_core.models.entry import new_id
from hindsight_core.storage.tables import jobs
from hindsight_core.storage.tables.codec import in_batches
from hindsight_core.storage.tables.migrations import DIGEST_KEY, read_fact
from hindsight_core.storage.tables.schema import outcomes

# A call failed; another then worked in its place; the same call worked; someone wrote the lesson; feedback;
# the user asked in the chat for something to be forgotten, and the model is still to be told;
# an agent's deletion awaits approval.
Kind = Literal["failed", "fixed", "passed", "noted", "good", "bad", "forgot", "held"]
Digest = Callable[[object], str]

_VOTES = (
    select(outcomes.c.memory, func.sum(case((outcomes.c.kind == "good", 1), else_=-1)))
    .where(outcomes.c.bank == bindparam("bank"), outcomes.c.kind.in_(("good", "bad")))
    .group_by(outcomes.c.memory)
)


class Outcome(NamedTuple):
    memory: str
    kind: Kind
    at: int
    origin: str
    source: str = ""
    session: str = ""
    call: str = ""
    detail: dict[str, Any] = {}  # noqa: RUF012


def digester(connection: Connection) -> Digest:
    """Keyed by the store, so that nobody with a bank's export can test a guess at a customer's id."""
    key = (read_fact(connection, DIGEST_KEY) or "").encode()
    return lambda value: hashlib.blake2b(ascii(value).encode(), key=key, digest_size=10).hexdigest()


def add(connection: Connection, bank: int, new: Iterable[Outcome]) -> None:
    if rows := [one._asdict() | {"bank": bank, "detail": json.dumps(one.detail)} for one in new]:
        connection.execute(insert(outcomes), rows)


def find(connection: Connection, bank: int, **equal: str) -> list[Outcome]:
    """Those with these values, oldest first."""
    columns = select(*(outcomes.c[name] for name in Outcome._fields)).filter_by(bank=bank, **equal)
    rows = connection.execute(columns.order_by(outcomes.c.pk + 0))
    return [Outcome(*row)._replace(detail=json.loads(row.detail)) for row in rows]


def withdraw(connection: Connection, bank: int, kinds: Collection[Kind], **equal: str) -> set[str]:
    """Delete those of these kinds and values, and say which memories they were about."""
    chosen = delete(outcomes).filter_by(bank=bank, **equal).where(outcomes.c.kind.in_(kinds))
    return set(connection.scalars(chosen.returning(outcomes.c.memory)))


def memories_with(connection: Connection, bank: int, kinds: Collection[Kind], **equal: str) -> set[str]:
    """The memories that have an outcome of these kinds and values."""
    chosen = select(outcomes.c.memory).filter_by(bank=bank, **equal).where(outcomes.c.kind.in_(kinds))
    return set(connection.scalars(chosen))


def votes(connection: Connection, bank: int) -> dict[str, int]:
    """By memory, its good feedback less its bad."""
    return {memory: int(total) for memory, total in connection.execute(_VOTES, {"bank": bank})}


def drop_with(connection: Connection, bank: int, bank_id: str, removed: Collection[str] | None) -> None:
    """Delete what these memories, or with None the whole bank, gave to any bank or got from one."""
    if removed is not None and not removed:
        return
    digest = digester(connection)
    theirs = outcomes.c.origin == digest(bank_id)
    conditions: list[ColumnElement[bool]] = [theirs] if removed is None else []
    for batch in in_batches(removed or ()):
        connection.execute(delete(outcomes).where(outcomes.c.bank == bank, outcomes.c.memory.in_(batch)))
        conditions.append(theirs & outcomes.c.source.in_([*map(digest, batch)]))
    shaken: dict[int, set[str]] = defaultdict(set)
    for condition in conditions:
        for row in connection.execute(
            delete(outcomes).where(condition).returning(outcomes.c.bank, outcomes.c.memory)
        ):
            shaken[row.bank].add(row.memory)
    for holder, ids in shaken.items():
        jobs.enqueue(connection, holder, [NewJob(TALLY, new_id(), tuple(ids))])
