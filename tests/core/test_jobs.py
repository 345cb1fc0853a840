"""The queue and the worker, with handlers that misbehave on purpose."""

import pytest

from hindsight_core.config import locate
from hindsight_core.errors import TryLaterError
from hindsight_core.models.changes import NewJob
from hindsight_core.runtime import worker as worker_module
from hindsight_core.runtime.wiring import open_database
from hindsight_core.runtime.worker import Handler, Lane, Worker
from hindsight_core.storage.tables import jobs
from hindsight_core.storage.tables.jobs import Batching, JobQueue, LeaseLostError

pytestmark = pytest.mark.both_back_ends

ONE_AT_A_TIME = {"work": Batching()}


@pytest.fixture
def database(folder):
    database = open_database(locate(folder))
    yield database
    database.close()


def queue_with(database, *ids, kind="work"):
    with database.write() as connection:
        jobs.enqueue(connection, 1, [NewJob(kind, f"op-{name}", (name,)) for name in ids])
    return JobQueue(database)


def statuses(database):
    with database.read() as connection:
        return [
            tuple(row) for row in connection.exec_driver_sql("SELECT status, error FROM jobs ORDER BY pk")
        ]


def work_through(queue, run, monkeypatch, size=1):
    monkeypatch.setattr(worker_module, "_back_off", lambda failures: 0)
    worker = Worker(queue, [Lane({"work": Handler(run, Batching(size, 60))})], lambda urgent=False: False)
    worker.start()
    try:
        return worker.flush(60)
    finally:
        worker.stop()


def test_a_job_that_always_fails_ends_with_its_reason_and_takes_no_other_with_it(database, monkeypatch):
    queue = queue_with(database, "good", "bad", "fine")

    def run(claim):
        if "bad" in claim.ids:
            raise KeyError("bad")
        queue.finish(claim)

    assert not work_through(queue, run, monkeypatch, size=10)
    assert statuses(database) == [("completed", None), ("failed", "KeyError: 'bad'"), ("completed", None)]


def test_an_outage_uses_up_no_attempts(database, monkeypatch):
    queue, attempts = queue_with(database, "a"), []

    def run(claim):
        attempts.append(claim.attempts)
        if len(attempts) < 10:
            raise TryLaterError("down")
        queue.finish(claim)

    work_through(queue, run, monkeypatch)
    assert (attempts, statuses(database)) == ([1] * 10, [("completed", None)])


def test_a_dead_workers_job_is_taken_over_and_commits_once(database, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", -1)
    queue = queue_with(database, "a")
    first, second = (queue.claim(ONE_AT_A_TIME, hurry=True) for _ in range(2))
    with pytest.raises(LeaseLostError):
        queue.finish(first)
    queue.finish(second)
    assert queue.claim(ONE_AT_A_TIME, hurry=True) is None


def test_a_job_that_kills_five_workers_fails(database, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", -1)
    queue = queue_with(database, "a")
    assert [bool(queue.claim(ONE_AT_A_TIME, hurry=True)) for _ in range(6)] == [True] * 5 + [False]
    assert statuses(database) == [("failed", "the worker stopped during each of 5 attempts")]


def test_a_process_leaves_alone_what_it_cannot_run(database, monkeypatch):
    queue = queue_with(database, "a", kind="other")
    assert work_through(queue, queue.finish, monkeypatch)
    assert statuses(database) == [("pending", None)]
