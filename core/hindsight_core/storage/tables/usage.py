"""What LLM calls have cost, by bank and UTC day and by job. Like jobs, it runs on the machine's clock."""

import time

from sqlalchemy import Connection, Executable, func, insert, select, update

from hindsight_core.models.records import Usage
from hindsight_core.storage.database import Database
from hindsight_core.storage.tables.reader import BankState, Reader
from hindsight_core.storage.tables.schema import banks, jobs
from hindsight_core.storage.tables.schema import usage as days

_TOTALS = select(*(func.sum(days.c[name]) for name in ("calls", "input_tokens", "output_tokens", "cost")))


def record(database: Database, bank: BankState, usage: Usage, job: int | None = None) -> None:
    """Add to the bank's day, and to the job with that `pk`. Does nothing if the bank is gone."""
    day = _today()
    row = (days.c.bank == bank.pk, days.c.day == day)
    with database.write(bank.id) as connection:
        if connection.scalar(select(banks.c.pk).where(banks.c.pk == bank.pk)) is None:
            return
        total = (_total(connection, _TOTALS.where(*row)) + usage).model_dump()
        if not connection.execute(update(days).where(*row).values(total)).rowcount:
            connection.execute(insert(days).values(bank=bank.pk, day=day, **total))
        if job is not None:
            before = connection.scalar(select(jobs.c.usage).where(jobs.c.pk == job))
            after = Usage.model_validate_json(before) + usage if before else usage
            connection.execute(update(jobs).where(jobs.c.pk == job).values(usage=after.model_dump_json()))


def spent_today(database: Database) -> int:
    """Tokens in and out, over all banks."""
    with database.read() as connection:
        return _total(connection, _TOTALS.where(days.c.day == _today())).total_tokens


def of_bank(reader: Reader) -> Usage:
    return _total(reader.connection, _TOTALS.where(days.c.bank == reader.state.pk))


def _total(connection: Connection, statement: Executable) -> Usage:
    *counts, cost = connection.execute(statement).one()
    calls, read, written = (int(count or 0) for count in counts)
    return Usage(calls=calls, input_tokens=read, output_tokens=written, cost=cost)


def _today() -> int:
    return int(time.time() // 86400)
