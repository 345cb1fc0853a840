"""What prompts have held, for feedback and for the check-up.

Gathered in memory, so that a recall writes nothing.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection, delete, func, insert, select, update

from hindsight_core.errors import StorageError
from hindsight_core.storage.database import Database
from hindsight_core.storage.tables.codec import digest, in_batches
from hindsight_core.storage.tables.schema import banks, blocks, shown

_DAY = 86_400
_KEEP_DAYS = 30
_SAVE_SECONDS = 5
COUNTS = ("given", "empty", "full", "searches")


class PromptLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._saved_at = time.monotonic()
        # By bank: each conversation's memories with the bank that holds them, and the counts of blocks.
        self._shown: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def note(self, bank_id: str, session_id: str | None, held: Iterable[tuple[str, str]]) -> None:
        """`held` has the bank and id of each memory in a block."""
        if session_id is not None:
            session = digest(session_id)
            with self._lock:
                self._shown[bank_id] |= {(session, memory): holder for holder, memory in held}

    def count(self, bank_id: str, **happened: bool) -> None:
        """Add one to each of the `COUNTS` that is given as true."""
        with self._lock:
            self._counts[bank_id].update(name for name, holds in happened.items() if holds)

    def save(self, *, urgent: bool = True) -> None:
        """Where the store can't be written, what was noted is dropped."""
        with self._lock:
            if not self._counts or not (urgent or time.monotonic() - self._saved_at > _SAVE_SECONDS):
                return
            held, counts, self._saved_at = self._shown, self._counts, time.monotonic()
            self._shown, self._counts = defaultdict(dict), defaultdict(Counter)
        for bank_id in counts.keys() | held.keys():
            with suppress(StorageError), self._database.write(bank_id) as connection:
                _save(connection, bank_id, held[bank_id], counts[bank_id])


def _save(
    connection: Connection, bank_id: str, held: dict[tuple[str, str], str], counts: Counter[str]
) -> None:
    named = select(banks.c.id, banks.c.pk).where(banks.c.id.in_({bank_id, *held.values()}))
    pks, now = {row.id: row.pk for row in connection.execute(named)}, int(time.time())
    if (bank := pks.get(bank_id)) is None:
        return
    today = update(blocks).filter_by(bank=bank, day=now // _DAY)
    if not connection.execute(
        today.values({name: blocks.c[name] + counts[name] for name in COUNTS})
    ).rowcount:
        connection.execute(
            insert(blocks).values(bank=bank, day=now // _DAY, **{x: counts[x] for x in COUNTS})
        )
        connection.execute(delete(shown).filter_by(bank=bank).where(shown.c.at < now - _KEEP_DAYS * _DAY))
    for session in {session for session, _ in held}:
        ids = [memory for its, memory in held if its == session and held[its, memory] in pks]
        for batch in in_batches(ids):
            connection.execute(
                delete(shown).filter_by(bank=bank, session=session).where(shown.c.memory.in_(batch))
            )
            same = {"bank": bank, "session": session, "at": now}
            connection.execute(
                insert(shown), [same | {"memory": x, "holder": pks[held[session, x]]} for x in batch]
            )


def shown_in(connection: Connection, bank: int, session_id: str) -> dict[str, list[str]]:
    """By bank, the ids that a conversation's prompts held."""
    found = defaultdict(list)
    rows = select(banks.c.id, shown.c.memory).join(shown, shown.c.holder == banks.c.pk)
    for bank_id, memory in connection.execute(
        rows.where(shown.c.bank == bank, shown.c.session == digest(session_id))
    ):
        found[bank_id].append(memory)
    return found


def blocks_of_late(connection: Connection, bank: int) -> dict[str, int]:
    """The bank's searches and blocks in the last month, and how many blocks were empty or full."""
    sums = select(*(func.coalesce(func.sum(blocks.c[name]), 0) for name in COUNTS)).where(
        blocks.c.bank == bank
    )
    row = connection.execute(sums.where(blocks.c.day > time.time() // _DAY - _KEEP_DAYS)).one()
    return dict(zip(COUNTS, map(int, row), strict=True))
