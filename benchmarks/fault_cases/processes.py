"""Kills, interrupts, and many processes on one store."""

import asyncio
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from benchmarks.fault_cases.children import (
    FORK,
    HANG_SECONDS,
    Child,
    collect_warnings,
    in_child,
    notes,
    open_quick,
    said,
    served,
    sql,
)
from hindsight_core.storage.tables import jobs

BANKS = ("one", "two")


def _chatter(memory, name, seconds):
    """Four threads write and recall. Returns what was written, and the slowest write."""
    warnings, until, commits, finish = collect_warnings(), time.monotonic() + seconds, [], jobs.finish

    def counted(connection, claim):
        finish(connection, claim)
        # Part of the job's transaction, so there is a row for each time that it commits.
        for pk in claim.pks:
            connection.exec_driver_sql("INSERT INTO commits VALUES (?)", (pk,))

    def talk(thread):
        for number in range(100_000):
            bank, word, started = BANKS[number % 2], f"{name}t{thread}n{number}", time.monotonic()
            memory.retain(bank, f"Parcel {word} reached Ana. I own box {word}.", tags=[word])
            commits.append((bank, word, time.monotonic() - started))
            assert any(word in x.text for x in memory.recall(bank, word, tags=[word], limit=3))
            assert memory.recall(bank, "Which parcel reached Ana?", limit=3)
            if time.monotonic() > until:
                return

    jobs.finish = counted
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, range(4)))
    memory.flush(HANG_SECONDS)
    assert warnings == []
    return commits


def _check_all_seen(memory, writes):
    assert not memory.flush(HANG_SECONDS)
    for bank in BANKS:
        words = [text.split()[1] for text in said(memory, bank) if text.startswith("Parcel")]
        assert sorted(words) == sorted(word for where, word, _ in writes if where == bank)
    for bank, word, _ in random.Random(0).sample(writes, min(len(writes), 20)):
        assert memory.recall(bank, word, tags=[word], tags_match="all_strict")


def _tally(folder, writes):
    rows = sql(folder, "SELECT status, (SELECT count(*) FROM commits WHERE job = pk) FROM jobs")
    assert {status for status, _ in rows} == {"completed"}
    assert max(times for _, times in rows) == 1
    return {"writes": len(writes), "jobs": len(rows), "slowest_write_s": round(max(x[2] for x in writes), 2)}


def crowd(folder, seconds):
    open_quick(folder).close()
    sql(folder, "CREATE TABLE commits (job INTEGER)")
    done = FORK.Barrier(4)

    def member(name):
        with open_quick(folder) as memory:
            mine = _chatter(memory, name, seconds)
            inboxes = [x for x in range(4) if f"p{x}" != name]
            for inbox in inboxes:
                post[inbox].put(mine)
            others = [x for _ in inboxes for x in post[int(name[1])].get(timeout=HANG_SECONDS)]
            _check_all_seen(memory, mine + others)
            done.wait(HANG_SECONDS)
            return mine

    post = [FORK.Queue() for _ in range(4)]
    children = [Child(member, f"p{n}") for n in range(4)]
    return _tally(folder, [write for child in children for write in child.result()])


_inherited = None


def _pooled(number):
    _inherited.retain("pool", f"Pooled note {number}")
    return bool(_inherited.recall("one", "Ana"))


def prefork(folder, seconds):
    global _inherited
    _inherited = memory = open_quick(folder)
    for bank in BANKS:
        memory.retain(bank, "Ana met Bob in Ghent")
    memory.flush()
    assert (served(memory, "one", "Ana"), served(memory, "one", "Ana", "graph")) == ({"chroma"}, {"kuzu"})
    sql(folder, "CREATE TABLE commits (job INTEGER)")
    children = [Child(_chatter, memory, f"p{n}", seconds) for n in range(4)]
    writes = [write for child in children for write in child.result()]
    _check_all_seen(memory, writes)
    figures = _tally(folder, writes)
    with FORK.Pool(3) as pool:
        assert all(pool.map_async(_pooled, range(12)).get(HANG_SECONDS))

    async def together():
        await asyncio.gather(*(memory.aretain("pool", f"Async note {n}") for n in range(20)))
        return await asyncio.gather(*(memory.arecall("pool", "note") for _ in range(10)))

    assert all(asyncio.run(together()))
    assert len(said(memory, "pool")) == 32
    return figures


def creation(folder, rounds):
    def join(path, gate, number):
        gate.wait(HANG_SECONDS)
        with open_quick(path) as memory:
            memory.retain("b", f"Note {number}")

    for path in (folder / str(number) for number in range(rounds)):
        gate = FORK.Barrier(6)
        for child in [Child(join, path, gate, number) for number in range(6)]:
            child.result()
        with open_quick(path) as memory:
            assert len(said(memory, "b")) == 6
    return {"processes": 6}


def overlap(folder, size):
    rng = random.Random(1)
    queries = [" ".join(x["content"].split()[:4]) for x in notes(rng, 40)]

    def top_tens(memory, engine):
        assert served(memory, "b", queries[0]) == {engine}
        return [{x.id for x in memory.recall("b", query, limit=10)} for query in queries]

    with open_quick(folder) as memory:
        memory.retain_batch("b", notes(rng, size))
        memory.flush()
        ours, theirs = top_tens(memory, "chroma"), in_child(lambda: top_tens(open_quick(folder), "scan"))
    share = sum(len(a & b) for a, b in zip(ours, theirs, strict=True)) / sum(map(len, ours))
    assert share >= 0.95
    return {"overlap": round(share, 3)}


def interrupts(folder, count):
    """Ctrl-C at a random moment of a verb, on disk and in memory."""
    rng, landed = random.Random(2), 0
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for path in (folder, ":memory:"):
        with open_quick(path) as memory, ThreadPoolExecutor(1) as other_thread:
            memory.retain("b", "Ana met Bob")
            memory.flush()
            memory.recall("b", "Ana")
            for number in range(count):
                landed += 1
                with suppress(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.0001, 0.012))
                    memory.retain("b", f"Ana lost key {number}")
                    memory.recall("b", "Ana")
                    memory.flush(0.002)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    landed -= 1
                other_thread.submit(memory.retain, "b", f"Kept {number}").result(30)
                assert f"Kept {number}" in [x.text for x in memory.recall("b", f"Kept {number}")]
            assert not memory.flush(HANG_SECONDS)
            assert sum(text.startswith("Kept") for text in said(memory, "b")) == count
    return {"landed": landed}


def idle(folder, seconds):
    with open_quick(folder) as memory:
        for bank in "abcd":
            memory.retain(bank, "Ana met Bob")
            memory.recall(bank, "Ana")
        memory.flush()
        started = time.process_time()
        time.sleep(seconds)
        return {"percent_of_a_core": round(100 * (time.process_time() - started) / seconds, 2)}
