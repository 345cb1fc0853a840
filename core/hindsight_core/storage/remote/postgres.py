"""Connections and transactions on the ledger's schema in PostgreSQL.

Writers of different banks run side by side. Those of one bank take turns at an advisory lock, which gives
each bank the single order of commits that SQLite gives the whole store.

Behind a pooler, nothing of ours may outlast its transaction: no setting, lock or prepared statement.
"""

import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from queue import SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection, QueuePool, create_engine, exc

from hindsight_core.errors import InvalidInputError, StorageError, how_to_install
from hindsight_core.storage.database import CLOSED, Database, UnavailableError, always_rolling_back
from hindsight_core.storage.forks import close_before_fork, no_fork
from hindsight_core.storage.tables.migrations import FORMAT_VERSION, migrate, stored_version
from hindsight_core.storage.tables.schema import OF_A_BANK

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as error:
    raise InvalidInputError(f"database_url needs psycopg: {how_to_install('postgres')}") from error

# A schema of our own, as the application's database may well have a table named `documents` or `jobs`.
SCHEMA = "hindsight_memory"
_KEPT, _MOST = 8, 20
# Writers may wait long for a lock, and must leave connections for readers and for renewing leases.
_MOST_WRITERS = 12
# A failure to connect that took longer stands for this long, so that a queue of calls fails as one.
_SILENCE_SECONDS = 1.0
_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
# So that a host that has vanished is noticed in seconds. The URL may say otherwise.
_DEFAULTS = {
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
# These end with the transaction, because a pooler then gives the session to the application.
# - Naming pg_temp last keeps the application's temporary tables from hiding ours.
# - Of all plans we want the one that visits the fewest rows, even if its table was small when it was made.
_SETTINGS = f"""
SET LOCAL search_path = {SCHEMA}, pg_temp; SET LOCAL lock_timeout = '60s';
SET LOCAL enable_seqscan = off; SET LOCAL cpu_tuple_cost = 100;
SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0
"""
# Only for a session that is ours alone.
# - The search path serves a checkpointer that commits by itself on the connection that we lend it.
# - The keep-alives free the locks of a node that has vanished.
# - The name is not sent on connecting, because PgBouncer would pass it on to clients that have none.
_OWN_SESSION = f"""
SET search_path = {SCHEMA};
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
SELECT set_config('application_name', 'hindsight-memory', false)
WHERE current_setting('application_name') = ''
"""
_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
# A statement must see what was committed while it waited for a lock. An acknowledged write must be on disk.
_WRITE = f"""
BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS};
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
"""


class PostgresDatabase(Database):
    def __init__(self, url: str, where: str) -> None:
        self._options = _options_of(url)
        self.where = where
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            hide_parameters=True,
            use_native_hstore=False,
            poolclass=QueuePool,
            pool_size=_KEPT,
            max_overflow=_MOST - _KEPT,
            pool_use_lifo=True,
        )
        self._engine = always_rolling_back(engine)
        # A busy bank's writers queue here, where they hold no connection that a reader needs.
        self._turns: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
        # Not a semaphore, whose own lock Ctrl-C can leave held.
        self._permits: SimpleQueue[int] = SimpleQueue()
        for permit in range(_MOST_WRITERS):
            self._permits.put(permit)
        self._silent_until = float("-inf")
        self._closed = False
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise
        close_before_fork(self._drop_connections)

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(_READ, nullcontext())

    def write(self, bank_id: str | None = None) -> AbstractContextManager[Connection]:
        if bank_id is None:
            return self._transaction(_WRITE, nullcontext())
        key = _key(f"bank {bank_id}")
        locks = f"SELECT pg_advisory_xact_lock_shared({_STORE}); SELECT pg_advisory_xact_lock({key})"
        return self._transaction(_WRITE, self._turn(key), locks)

    def write_alone(self) -> AbstractContextManager[Connection]:
        return self._transaction(_WRITE, nullcontext(), f"SELECT pg_advisory_xact_lock({_STORE})")

    def lock(self, connection: Connection, name: str) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key(name)})")

    def close(self) -> None:
        self._closed = True
        with no_fork():
            self._drop_connections()

    @contextmanager
    def _turn(self, key: int) -> Iterator[None]:
        with self._turns.setdefault(key, threading.RLock()):
            permit = self._permits.get()
            try:
                yield
            finally:
                self._permits.put(permit)

    def _drop_connections(self) -> None:
        # The engine's own `dispose` would orphan the connections that are in use, and leave them open.
        self._engine.pool.dispose()

    def _connect(self) -> psycopg.Connection[Any]:
        if (started := time.monotonic()) < self._silent_until:
            raise psycopg.OperationalError("no connection could be made a moment ago")
        try:
            # Transactions are begun by hand, each with its own isolation level.
            connection = psycopg.connect(**self._options, autocommit=True)
        except psycopg.OperationalError:
            if time.monotonic() - started > _SILENCE_SECONDS:
                self._silent_until = time.monotonic() + _SILENCE_SECONDS
            raise
        try:
            if _is_direct(connection):
                connection.execute(_OWN_SESSION)
            else:
                # A prepared statement would stay in a session that the pooler gives to others.
                connection.prepare_threshold = None
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self) -> None:
        with self.read() as connection:
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise StorageError(f"{self.where} has the encoding {encoding}; give a database in UTF8")
            if stored_version(connection, self.where, SCHEMA) == FORMAT_VERSION:
                return
        with self.write_alone() as connection:
            # "IF NOT EXISTS" would need the right to create it even where an administrator has done so.
            if connection.exec_driver_sql(f"SELECT to_regnamespace('{SCHEMA}')").scalar() is None:
                connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
            if stored_version(connection, self.where, SCHEMA) == FORMAT_VERSION:
                return  # a node that started with us has done it, and may be reading by now
            # Without the schema's name, a temporary table of the application's could pass for one of ours.
            migrate(connection.execution_options(schema_translate_map={None: SCHEMA}), self.where, SCHEMA)
            # With statistics, a large bank that they miss is taken for a small one and read whole to find one
            # id, and an old one for a reason to walk the whole table. Without, one plan fits every bank.
            for table in OF_A_BANK:
                connection.exec_driver_sql(f'ALTER TABLE "{table.name}" ALTER bank SET STATISTICS 0')

    @contextmanager
    def _transaction(
        self, begin: str, turn: AbstractContextManager[object], locks: str = ""
    ) -> Iterator[Connection]:
        outcome = "nothing of this call was stored"
        with no_fork(), turn:
            if self._closed:
                raise StorageError(CLOSED)
            try:
                with self._begun(begin) as connection:
                    if locks:
                        connection.exec_driver_sql(locks)
                    yield connection
                    if begin == _WRITE:
                        outcome = "the write may have been stored, so repeat it with the same document_id"
                    # A read too, since psycopg drops its prepared statements at a rollback.
                    connection.commit()
            except (exc.DBAPIError, psycopg.Error) as error:
                raise self._explained(getattr(error, "orig", error), outcome) from error
            except exc.TimeoutError as error:
                raise UnavailableError(
                    f"{self.where}: all {_MOST} connections stay busy; {outcome}"
                ) from error
            finally:
                if self._closed:
                    self._drop_connections()  # this one was in use when the others were closed

    def _begun(self, begin: str, *, again: bool = True) -> Connection:
        connection = self._engine.connect()
        try:
            connection.exec_driver_sql(begin)
        except BaseException as error:
            connection.close()
            # An idle connection that a restart has cut. SQLAlchemy now renews all of them.
            if again and isinstance(error, exc.DBAPIError) and error.connection_invalidated:
                return self._begun(begin, again=False)
            raise
        return connection

    def _explained(self, error: Exception, outcome: str) -> StorageError:
        # The lines after the first may quote a row.
        cause = f"{self.where}: {str(error).strip().partition(chr(10))[0]}"
        if isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return StorageError(f"{cause}; use a shorter id or name; {outcome}")
        if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
            return UnavailableError(f"{cause}; check the server and the URL; {outcome}")
        return StorageError(f"{cause}; {outcome}")


def _is_direct(connection: psycopg.Connection[Any]) -> bool:
    """Returns whether the connection has a server process to itself.

    A pooler that shares processes has none to name when a client connects, so it makes up a process id.
    """
    found = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
    return found == (connection.info.backend_pid,)


def _key(name: str) -> int:
    digest = hashlib.blake2b(name.encode("utf-8", "surrogatepass"), digest_size=8, person=b"hindsight")
    return int.from_bytes(digest.digest()) >> 1


_STORE = _key("store")


def _options_of(url: str) -> dict[str, Any]:
    scheme, _, rest = url.partition("://")
    try:
        given = conninfo_to_dict(f"postgresql://{rest}") if scheme in _SCHEMES else None
    except (psycopg.Error, ValueError):
        given = None
    # Not the parser's own message, which quotes the password. An "@" in the host is a part of one.
    if given is None or "@" in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
        raise InvalidInputError(
            "database_url must look like postgresql://user:password@host:5432/database, with any "
            "@ / ? # or % in the password percent-encoded, and only libpq's parameters"
        )
    timeout = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "3")}
    return _DEFAULTS | timeout | given | {"client_encoding": "UTF8"}
