"""A bank's rows as they are, table by table, for export and import."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Row, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from hindsight_core.models.settings import BankSettings
from hindsight_core.storage.tables import readings, schema
from hindsight_core.storage.tables.commit import renew_epoch, store_settings
from hindsight_core.storage.tables.reader import NO_BANK, Reader

# A bank counts as empty even with rows in these tables, which only record what it once held.
_TRACES = (schema.jobs, schema.removals, schema.shown, schema.blocks, schema.expiries)
_TABLES = schema.tables.tables


def rows(
    reader: Reader, name: str, *, order: str = "pk", at_once: int = 256, **among: Collection[object]
) -> Iterator[Row[Any]]:
    """The bank's rows of a table, read in batches. `among` gives the values allowed in a column."""
    table = _TABLES[name]
    conditions = (table.c[column].in_(values) for column, values in among.items())
    statement = select(table).where(table.c.bank == reader.state.pk, *conditions)
    statement = statement.order_by(*(table.c[column] for column in order.split()))
    yield from reader.connection.execute(statement.execution_options(yield_per=at_once))


def is_empty(reader: Reader) -> bool:
    """Whether the bank holds nothing, or doesn't exist."""
    tables = (table for table in schema.OF_A_BANK if table not in _TRACES)
    first_rows = (select(table.c.bank).where(table.c.bank == reader.state.pk).limit(1) for table in tables)
    return all(reader.connection.scalar(first) is None for first in first_rows)


def start_bank(reader: Reader, settings: BankSettings, created_at: int, seq: int) -> None:
    """Make a new or empty bank ready for rows that were written elsewhere."""
    connection = reader.connection
    if reader.state is not NO_BANK:
        # Its commits are numbered anew, so no index of it may go on from its mark.
        renew_epoch(connection, reader.state.epoch)
        for table in _TRACES:
            connection.execute(delete(table).where(table.c.bank == reader.state.pk))
    store_settings(reader, settings, created_at)
    ours = update(schema.banks).where(schema.banks.c.pk == reader.state.pk)
    connection.execute(ours.values(seq=seq, created_at=created_at))


def add_all(reader: Reader, by_table: Mapping[str, Sequence[dict[str, Any]]]) -> bool:
    """False, with nothing added, if a row's key is taken."""
    try:
        with reader.connection.begin_nested():
            for name, new in by_table.items():
                ours = [row | {"bank": reader.state.pk} for row in new]
                reader.connection.execute(insert(_TABLES[name]), ours)
    except IntegrityError:
        return False
    return True


def add_one(reader: Reader, name: str, row: dict[str, Any]) -> int:
    """Returns the new row's number. Keys that are no column of the table are passed over."""
    table = _TABLES[name]
    columns = {key: value for key, value in row.items() if key in table.c} | {"bank": reader.state.pk}
    return int(reader.connection.execute(insert(table).values(columns).returning(table.c.pk)).scalar_one())


def set_terms(reader: Reader, arrival: int, terms: str) -> None:
    """Replace the keywords of one memory, with no commit number of its own."""
    its_row = update(schema.memories).where(schema.memories.c.pk == arrival)
    reader.connection.execute(its_row.values(terms=terms))


def start_readings(reader: Reader) -> None:
    """Make the bank's chat passages due to be read by the heads."""
    readings.start(reader.connection, schema.memories.c.bank == reader.state.pk)
