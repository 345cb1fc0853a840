"""Kills, full disks, damaged files, and exits without a goodbye."""

import sqlite3
import threading
from contextlib import closing
from unittest.mock import Mock

import pytest
from sqlalchemy import event

from hindsight_core import Hindsight, StorageError
from hindsight_core.config import locate
from hindsight_core.runtime.wiring import open_database
from hindsight_core.storage.sqlite.database import SqliteDatabase
from hindsight_core.storage.tables import jobs
from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.support.processes import run_python
from tests.support.scenarios import posix_only, scenario


def job_rows(folder, kind):
    with closing(sqlite3.connect(folder / "ledger.sqlite3")) as ledger:
        return ledger.execute("SELECT status, attempts FROM jobs WHERE kind = ?", (kind,)).fetchall()


@posix_only
@pytest.mark.parametrize("name", ["kills=6", "full-disk", "read-only", "index-damage=100"])
def test_nothing_acknowledged_is_lost(name):
    scenario(name)


@pytest.mark.parametrize("in_memory", [False, True])
def test_ctrl_c_in_the_middle_of_a_commit_stores_nothing_and_leaves_the_client_usable(
    open_memory, folder, monkeypatch, in_memory
):
    """At one fixed moment. `benchmarks/faults.py interrupts` tries random ones, which no seed can repeat."""
    memory = open_memory(":memory:" if in_memory else folder, embedder=HashEmbedder(), reranker=None)
    memory.retain("b", "before")
    memory.flush()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hindsight_core.storage.tables.jobs.enqueue", Mock(side_effect=KeyboardInterrupt))
        memory.retain("b", "interrupted")
    memory.retain("b", "after")
    assert [x.text for x in memory.memories.list("b")] == ["before", "after"]


@pytest.mark.both_back_ends
@pytest.mark.parametrize("in_memory", [False, True])
def test_ctrl_c_just_before_a_commit_leaves_no_transaction_open(folder, in_memory):
    with closing(open_database(locate(":memory:" if in_memory else folder, None))) as database:
        with pytest.raises(KeyboardInterrupt), database.write() as connection:
            jobs.enqueue_scrub(connection, "epoch")
            event.listen(connection, "commit", Mock(side_effect=KeyboardInterrupt))
        assert not jobs.JobQueue(database).any_open()


@posix_only
def test_threads_read_a_full_disk_side_by_side(folder):
    code = """
        import contextlib, pathlib, random, resource, time
        from concurrent.futures import ThreadPoolExecutor
        from hindsight_core import StorageError
        from hindsight_core.storage.tables import jobs
        from hindsight_core.storage.sqlite.database import SqliteDatabase
        database = SqliteDatabase(pathlib.Path(sys.argv[1]))
        with database.write() as connection:
            jobs.enqueue_scrub(connection, "epoch")
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        database.close()
        database = SqliteDatabase(pathlib.Path(sys.argv[1]))
        def use(seed):
            rng = random.Random(seed)
            for _ in range(300):
                time.sleep(rng.uniform(0, 0.008))  # so that a read often finds no other connection open
                assert jobs.JobQueue(database).any_open()
                if seed == 0:
                    with contextlib.suppress(StorageError), database.write():
                        pass
        with ThreadPoolExecutor(5) as pool:
            list(pool.map(use, range(5)))
    """
    run_python(code, folder)


DAMAGE = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: b"\x5a" * len(data),
    "last page": lambda data: data[:-8192] + b"\x5a" * 8192,
}


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("harm", DAMAGE)
def test_a_damaged_ledger_is_reported_and_left_untouched(quick, folder, harm, killed):
    quick.retain("b", "Plums are ripe")
    quick.close()
    ledger, log = folder / "ledger.sqlite3", folder / "ledger.sqlite3-wal"
    if killed:
        with closing(sqlite3.connect(ledger)) as connection:
            connection.executescript("INSERT INTO store VALUES ('note', 'only in the log')")
            left = {file: file.read_bytes() for file in (ledger, log)}
    else:
        left = {ledger: ledger.read_bytes()}
    left[ledger] = DAMAGE[harm](left[ledger])
    for file, data in left.items():
        file.write_bytes(data)
    with pytest.raises(StorageError, match=r"damaged.*backup"):
        Hindsight(folder)
    assert {file: file.read_bytes() for file in left} == left


@posix_only
def test_a_ledger_deleted_while_open_acknowledges_nothing(quick, folder):
    quick.retain("b", "Plums are ripe")
    (folder / "ledger.sqlite3").unlink()
    with pytest.raises(StorageError, match="gone"):
        quick.retain("b", "Pears too")


def test_a_read_left_half_way_pins_no_snapshot(folder):
    with closing(SqliteDatabase(folder)) as one, closing(SqliteDatabase(folder)) as two:
        with one.read() as connection:
            unfinished = connection.exec_driver_sql("SELECT name FROM sqlite_master")
            unfinished.fetchone()
        with two.write() as connection:
            jobs.enqueue_scrub(connection, "epoch")
        assert jobs.JobQueue(one).any_open()


def test_an_erasure_outlives_any_number_of_killed_workers(folder, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", -1)
    with closing(SqliteDatabase(folder)) as database:
        with database.write() as connection:
            jobs.enqueue_scrub(connection, "epoch")
        assert all(jobs.JobQueue(database).claim({jobs.SCRUB: jobs.Batching()}, hurry=True) for _ in range(9))


def test_an_exit_waits_for_no_llm_and_hands_back_its_jobs(folder):
    code = """
        import asyncio, contextlib, threading, time
        from hindsight_core.testing import ScriptedLLM
        calls = threading.Semaphore(0)
        memory = open_quick(llm=ScriptedLLM(lambda *_: (calls.release(), time.sleep(600))))
        memory.retain("b", "Ana has a dog called Zibbet")
        async def lose_patience():
            waiting = [*map(asyncio.create_task, (memory.aflush(), memory.areflect("b", "Ana's dog?")))]
            for _ in range(2):
                assert await asyncio.to_thread(calls.acquire, timeout=60)
        asyncio.run(lose_patience())
    """
    run_python(code, folder)
    assert job_rows(folder, "extract") == [("pending", 0)]


def test_an_exit_in_mid_indexing_is_quiet_and_loses_nothing(folder, open_memory):
    code = """
        import pathlib, time
        memory = open_quick()
        memory.retain_batch("b", [{"content": f"Ana's plum tree {n}"} for n in range(1500)])
        memory.recall("b", "Ana")
        for _ in range(6000):
            if list(pathlib.Path(sys.argv[1]).glob("chroma/*/*/mark.json")):
                break
            time.sleep(0.01)
    """
    run_python(code, folder)
    assert "running" not in dict(job_rows(folder, "consolidate"))
    assert open_memory(embedder=HashEmbedder()).banks.stats("b").by_type["world"] == 1500


def test_close_waits_for_no_llm(open_memory, folder):
    asked, released = threading.Event(), threading.Event()
    llm = ScriptedLLM(lambda *_: (asked.set(), released.wait(600)))
    memory = open_memory(embedder=HashEmbedder(), llm=llm)
    memory.retain("b", "Ana has a dog called Zibbet")
    assert any(memory.flush(0.1) and asked.is_set() for _ in range(600))
    memory.close()
    released.set()
    assert job_rows(folder, "extract") == [("pending", 0)]


def test_deleted_banks_leave_no_locks_or_index_folders(quick, folder):
    for bank in "abc":
        quick.retain(bank, "Plums are ripe")
    quick.flush()
    quick.banks.reindex("a")
    quick.flush()
    for bank in "abc":
        quick.banks.delete(bank)
    quick.flush()
    assert [*folder.glob("locks/*"), *folder.glob("chroma/*")] == []


@posix_only
def test_an_idle_client_is_not_busy():
    assert scenario("idle=2")["percent_of_a_core"] < 10
