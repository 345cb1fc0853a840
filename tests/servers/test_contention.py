"""Writers side by side, a server that is slow to answer, and a store of many banks."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from hindsight_core import StorageError
from hindsight_core.config import locate
from hindsight_core.forget import job as forgetting
from hindsight_core.models.changes import REVIEW
from hindsight_core.runtime.wiring import open_database
from hindsight_core.storage.tables import jobs, schema
from hindsight_core.storage.tables.mental_models import queue_once
from hindsight_core.storage.tables.reader import Reader
from tests.support.servers import run_sql


@pytest.fixture
def database(urls):
    with closing(open_database(locate(None, urls["database_url"]))) as opened:
        yield opened


@pytest.fixture
def still(node):
    """A node that does nothing in the background."""
    memory = node()
    memory._runtime.worker.stop()
    memory.retain("b", "Plums", session_id="s")
    return memory


def test_a_job_that_a_write_counts_on_does_not_start_before_it_commits(still, database):
    queue, kinds = jobs.JobQueue(database), {REVIEW: jobs.Batching()}
    with database.write("b") as connection:
        queue_once(Reader(connection, "b"), REVIEW)
    with database.write("b") as connection:
        queue_once(Reader(connection, "b"), REVIEW)
        assert queue.claim(kinds, hurry=True) is None
    assert queue.claim(kinds, hurry=True)
    assert queue.claim(kinds, hurry=True) is None


def test_writers_that_wait_leave_connections_for_readers(still, database, urls, eventually):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor(31) as pool:
        with database.write_alone():
            writes = [pool.submit(still.banks.create, f"bank {number}") for number in range(30)]
            eventually(lambda: run_sql(urls["database_url"], waiting)[0][0] >= 10)
            time.sleep(1)
            assert pool.submit(still.recall, "b", "Plums").result(10)
        assert all(write.result() for write in writes)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs a process that can be paused")
def test_calls_in_a_queue_do_not_each_wait_for_a_silent_server(postgres, still, eventually):
    def works():
        try:
            return still.banks.create("b")
        except StorageError:
            return False

    still._runtime.engine.ledger.database._drop_connections()
    postgres.process.send_signal(signal.SIGSTOP)
    try:
        started = time.monotonic()
        with ThreadPoolExecutor(6) as pool:
            assert not any([x.result() for x in [pool.submit(works) for _ in range(6)]])  # noqa: C419
        assert time.monotonic() - started < 10
    finally:
        postgres.process.send_signal(signal.SIGCONT)
    eventually(works)


def test_look_ups_read_few_rows_whatever_the_statistics_say_of_a_bank(still, urls):
    def copies(bank, count):
        changed = {"bank": bank, "id": "md5(random()::text)", "document_id": "md5(n::text)", "seq": "n"}
        names = [column.name for column in schema.memories.c if column.name != "pk"]
        return f"""
            INSERT INTO memories ({", ".join(names)}) SELECT {", ".join(changed.get(x, x) for x in names)}
            FROM (SELECT * FROM memories WHERE pk = 1) first, generate_series(1, {count}) n
        """

    still.banks.create("new")
    # An old, large bank, then many small ones, then a large one that the statistics know nothing of.
    steps = ["ALTER TABLE memories SET (autovacuum_enabled = off)", copies("1", 4000)]
    for step in [*steps, copies("10 + n / 3", 12_000), "ANALYZE", copies("2", 4000)]:
        run_sql(urls["database_url"], step)
    ledger, asked = still._runtime.engine.ledger, []
    for bank in ("b", "new"):
        with ledger.read(bank) as reader:
            event.listen(reader.connection, "before_cursor_execute", lambda *x: asked.append(x[2:4]))
            reader.vectors_after(4001 if bank == "b" else 0, 256)
            reader.entries([str(number) for number in range(400)])
            reader.of_documents(["x", "y", "z"])
    with ledger.database.read() as connection:
        for statement, parameters in asked:
            plan = connection.exec_driver_sql(f"EXPLAIN ANALYZE {statement}", parameters).scalars().all()
            assert not [x for x in plan if "Rows Removed" in x and int(x.split()[-1]) > 100], plan


def test_a_slow_search_for_what_has_expired_is_made_less_often(node, monkeypatch):
    searches = []
    monkeypatch.setattr(forgetting, "sweep", lambda *_: bool(searches.append(time.sleep(0.3))))
    memory = node()
    time.sleep(3.5)
    assert len(searches) <= 1
    memory.flush()
    assert searches
