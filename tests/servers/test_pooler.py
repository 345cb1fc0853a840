"""The store behind PgBouncer in transaction mode, on a pool that it shares with the application."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from hindsight_core import StorageError
from hindsight_core.cli.app import main
from langgraph_hindsight import HindsightSaver
from tests.support.exports import exported
from tests.support.servers import PgBouncer, pgbouncer_program, run_sql

# All that a session can hold from one transaction to the next.
SESSION_STATE = """
SELECT 'setting', name, setting FROM pg_settings
UNION ALL SELECT 'prepared', name, statement FROM pg_prepared_statements
UNION ALL SELECT 'lock', objid::text, mode FROM pg_locks
    WHERE locktype = 'advisory' AND pid = pg_backend_pid()
UNION ALL SELECT 'cursor', name, statement FROM pg_cursors
UNION ALL SELECT 'temporary', relname, '' FROM pg_class WHERE relnamespace = pg_my_temp_schema()
UNION ALL SELECT 'channel', pg_listening_channels(), ''
UNION ALL SELECT 'role', current_user, ''
UNION ALL SELECT 'process', pg_backend_pid()::text, ''
"""
# What an application may have left on the pool. We must neither depend on it nor undo it.
THEIR_STATE = """
SET search_path = shop, public; SET lock_timeout = '7s'; SET synchronous_commit = off;
SET default_transaction_isolation = serializable; PREPARE theirs AS SELECT 1;
SELECT pg_advisory_lock_shared(42); CREATE TEMPORARY TABLE documents (thread_id text)
"""
THREAD = {"configurable": {"user_id": "alice", "thread_id": "1"}}


@pytest.fixture
def pool(urls, request):
    if pgbouncer_program() is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("PgBouncer is not installed")
    size = getattr(request, "param", 3)
    with PgBouncer(urls["database_url"], size) as pooler:
        yield Pool(pooler, size)


class Pool:
    """The pool as the application sees it."""

    def __init__(self, pooler, size):
        self.pooler, self.url, self._size = pooler, pooler.url, size

    def on_every_session(self, statement):
        """Returns the rows from all of the pool's sessions, as a set of rows for each."""
        with ExitStack() as clients:
            # Each keeps its transaction open, so the next one is given another session.
            cursors = [
                clients.enter_context(psycopg.connect(self.url)).execute(statement) for _ in range(self._size)
            ]
            return [set(cursor.fetchall()) if cursor.description else set() for cursor in cursors]

    @contextmanager
    def left_unchanged(self):
        before = self._state()
        yield
        assert self._state() ^ before == set()

    def _state(self):
        sessions = self.on_every_session(SESSION_STATE)
        processes = [next(name for kind, name, _ in rows if kind == "process") for rows in sessions]
        assert len(set(processes)) == self._size
        return {(process, *row) for process, rows in zip(processes, sessions, strict=True) for row in rows}


def graph_on(memory):
    builder = StateGraph(MessagesState).add_node("model", lambda _: {"messages": [AIMessage("Noted")]})
    return builder.add_edge(START, "model").compile(HindsightSaver(client=memory))


def use_everything(memory):
    """Statements run often enough that psycopg would prepare them, which it does after five times."""
    said = {"speaker": "Alice", "session_id": "s"}
    memory.retain("alice", "I live in Tartu", timestamp="2024-01-01", **said)
    memory.retain("alice", "I moved to Ghent", timestamp="2025-01-01", **said)
    graph = graph_on(memory)
    for number in range(8):
        memory.retain("alice", f"Crate {number} holds plums", document_id=f"crate {number}")
        assert f"Crate {number} " in memory.recall("alice", f"Crate {number} plums")[0].text
        memory.items.put(("alice", "notes"), str(number), {"text": f"Note {number}"})
        graph.invoke({"messages": f"Turn {number}"}, THREAD)
    assert not memory.flush(60)
    assert {operation.status for operation in memory.operations.list("alice")} == {"completed"}
    statuses = {found.text: found.status for found in memory.recall("alice", "Does Alice live in Tartu?")}
    assert statuses["I live in Tartu"] == "superseded"
    assert len(memory.items.search(("alice", "notes"), limit=20)) == 8
    assert len(graph.get_state(THREAD).values["messages"]) == 16

    memory.forget("alice", document_id="crate 3")
    assert not memory.flush(60)
    export = exported(memory, "alice")
    assert b"Crate 4" in export
    assert b"Crate 3" not in export
    memory.banks.import_(io.BytesIO(export), "copy")
    assert memory.documents.get("copy", "crate 4").text == "Crate 4 holds plums"

    # A transaction that fails, since after a rollback psycopg may drop all of a session's statements.
    with pytest.raises(StorageError, match="division by zero"), memory.threads.connect() as connection:
        connection.execute("SELECT 1 / 0")
    assert memory.banks.delete("alice")
    assert not graph.get_state(THREAD).values


def test_opening_a_store_changes_no_session(pool, node):
    with pool.left_unchanged():
        node(database_url=pool.url)


@pytest.mark.parametrize("pool", [1, 3], indirect=True)
@pytest.mark.parametrize("theirs", ["SELECT 1", THEIR_STATE], ids=["fresh", "used"])
def test_the_store_works_and_the_applications_sessions_are_unchanged(pool, node, theirs):
    pool.on_every_session(theirs)
    with pool.left_unchanged():
        use_everything(node(database_url=pool.url))


def test_our_settings_hold_on_every_session_whatever_the_application_has_set(pool, node):
    memory = node(database_url=pool.url)
    pool.on_every_session(THEIR_STATE)
    expected = {"lock_timeout": "1min", "synchronous_commit": "on", "transaction_isolation": "read committed"}
    for _ in range(6):
        with memory.threads.connect() as connection:
            assert {name: connection.execute(f"SHOW {name}").fetchone()[0] for name in expected} == expected


def test_nodes_that_share_the_pool_start_and_write_together(pool, node):
    def write(who):
        memory = node(database_url=pool.url)
        graph = graph_on(memory)
        for number in range(8):
            memory.retain("b", f"Crate {who}x{number}", document_id="log", update_mode="append")
            graph.invoke({"messages": "Hello"}, {"configurable": {"user_id": "b", "thread_id": who}})
        return memory

    with pool.left_unchanged(), ThreadPoolExecutor(4) as threads:
        memory, *_ = threads.map(write, "abcd")
        assert len(memory.documents.get("b", "log").memory_ids) == 32
        assert memory.threads.list("b") == list("abcd")


def test_a_folder_and_its_checkpoints_move_in_through_the_pool(pool, node, quick, folder, urls):
    quick.retain("alice", "Plums")
    for number in range(3):
        graph_on(quick).invoke({"messages": f"Turn {number}"}, THREAD)
    quick.close()
    with pool.left_unchanged():
        assert main(["migrate", "--path", str(folder), "--database-url", pool.url]) == 0
    assert run_sql(urls["database_url"], "SELECT text FROM memories") == [("Plums",)]
    assert len(graph_on(node(database_url=pool.url)).get_state(THREAD).values["messages"]) == 6


def test_a_client_goes_on_after_the_pooler_has_restarted(pool, node):
    memory = node(database_url=pool.url)
    memory.retain("b", "Plums")
    pool.pooler.stop()
    pool.pooler.start()
    memory.retain("b", "Figs")
    assert {found.text for found in memory.recall("b", "fruit")} == {"Plums", "Figs"}


def test_without_a_pooler_a_session_is_named_kept_alive_and_prepares_its_statements(node):
    with node().threads.connect() as connection:
        for _ in range(8):
            connection.execute("SELECT 'often'")
        connection.commit()
        assert ("SELECT 'often'",) in connection.execute("SELECT statement FROM pg_prepared_statements")
        expected = {"application_name": "hindsight-memory", "tcp_keepalives_idle": "10"}
        assert {name: connection.execute(f"SHOW {name}").fetchone()[0] for name in expected} == expected
        assert connection.execute("SELECT current_schema()").fetchone() == ("hindsight_memory",)
