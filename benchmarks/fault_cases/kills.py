"""Kills at random times, and in the middle of indexing, compacting, erasing and migrating."""

import random
import re
import signal
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.fault_cases.children import FORK, HANG_SECONDS, in_child, open_quick, served, sql
from hindsight_core.resources.documents import Documents
from hindsight_core.storage.search.chroma import ChromaIndex
from hindsight_core.storage.sqlite import database
from hindsight_core.storage.tables import jobs, migrations

# Where each phase runs, and how many seconds into it a kill may come.
PHASES = {
    "chroma": (ChromaIndex, "apply", 0.004),
    "compaction": (database.SqliteDatabase, "vacuum", 0.004),
    "erasure": (Documents, "delete", 0.01),
    "migration": (database, "migrate", 0.01),
}
# The phase that each kill waits for, in turn.
AIMS = (None, "erasure", "migration", "chroma", None, "compaction")
DOCUMENTS = 30
LOCKER = re.compile(rb"My locker is \d+\.")


def _steps(seed):
    """What a victim does, in order: a document and its new text, or None to erase it."""
    rng = random.Random(seed)
    for step in range(5000):
        text = f"I like tea. My locker is {seed * 5000 + step}."
        yield f"d{rng.randrange(DOCUMENTS)}", None if rng.random() < 0.15 else text


def _victim(folder, seed, acknowledged, inside):
    def watched(method, flag):
        def call(*arguments):
            flag.value = 1
            try:
                return method(*arguments)
            finally:
                flag.value = 0

        return call

    for phase, (owner, name, _) in PHASES.items():
        setattr(owner, name, watched(getattr(owner, name), inside[phase]))
    jobs.LEASE_SECONDS = 0.3  # so that the next victim takes over this one's jobs
    memory = open_quick(folder)

    def hurry():
        for _ in range(5000):
            memory.flush(0.05)

    ThreadPoolExecutor(1).submit(hurry)
    for document, text in _steps(seed):
        if text is None:
            memory.documents.delete("b", document)
        else:
            memory.retain("b", text, document_id=document, speaker="Ana")
        acknowledged.value += 1
        time.sleep(0.005 if acknowledged.value % 8 else 0.1)


def _back_to_format_1(folder):
    """Without the tables that format 2 added, the store is migrated again when it is next opened."""
    drops = "".join(f"DROP TABLE {table.name};" for table in migrations.NEW_TABLES)
    with closing(sqlite3.connect(folder / "ledger.sqlite3", timeout=60)) as ledger:
        ledger.executescript(f"""
            BEGIN; {drops}
            UPDATE store SET value = '1' WHERE key = 'format_version'; COMMIT;
        """)


def _wait_until(is_so, seconds):
    give_up = time.monotonic() + seconds
    while not is_so() and time.monotonic() < give_up:
        time.sleep(0.0005)


def _kill(folder, seed, aim, rng):
    """How many steps the victim had acknowledged, and the phases that it was in."""
    acknowledged, inside = FORK.RawValue("i"), {phase: FORK.RawValue("i") for phase in PHASES}
    victim = FORK.Process(target=_victim, args=(folder, seed, acknowledged, inside))
    victim.start()
    # By steps and not by time, so that a busy machine gets as far.
    steps = 0 if aim == "migration" else rng.randrange(16)
    _wait_until(lambda: acknowledged.value >= steps, 30)
    if aim:
        _wait_until(lambda: inside[aim].value, 3)
    time.sleep(rng.uniform(0, PHASES[aim][2] if aim else 0.1))
    victim.kill()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL
    return acknowledged.value, {f"in_{phase}": flag.value for phase, flag in inside.items()}


def _lockers(texts):
    return {locker for text in texts for locker in LOCKER.findall(text.encode())}


def _documents(folder):
    jobs.LEASE_SECONDS = 0.3
    with open_quick(folder) as memory:
        found = {x.id: x.text for x in memory.documents.list("b")}
        recalled = memory.recall("b", "locker")
        assert bool(recalled) == bool(found)
        shown = _lockers(map(repr, (*recalled, *memory.memories.list("b"))))
        assert shown == _lockers(found.values()), "a memory outlived its document"
    assert sql(folder, "PRAGMA integrity_check") == [("ok",)]
    return found


def kills(folder, count):
    """After each kill the store holds what was acknowledged, and at the end no file holds what was erased."""
    rng, expected, erased, figures = random.Random(5), {}, [], Counter()
    for seed in range(count):
        aim = AIMS[seed % len(AIMS)]
        if aim == "migration":
            _back_to_format_1(folder)
        acknowledged, phases = _kill(folder, seed, aim, rng)
        figures.update(phases | {"acknowledged": acknowledged})
        steps = _steps(seed)
        for document, text in (next(steps) for _ in range(acknowledged)):
            if text is None and expected.get(document):
                erased.append(expected[document])
            expected[document] = text
        allowed = [{k: v for k, v in x.items() if v} for x in (expected, expected | dict([next(steps)]))]
        expected = in_child(_documents, folder)
        assert expected in allowed, f"kill {seed} lost a write, or undid an erasure"
    with open_quick(folder) as memory:
        memory.recall("b", "locker")  # only a bank in use is indexed
        assert not memory.flush(HANG_SECONDS)
        assert served(memory, "b", "locker") >= {"chroma"}
        [tea] = [x for x in memory.memories.list("b", types=["observation"]) if "tea" in x.text]
        assert tea.proof_count == len(expected)
    assert sql(folder, "SELECT kind, error FROM jobs WHERE status = 'failed'") == []
    on_disk = {x for file in folder.rglob("*") if file.is_file() for x in LOCKER.findall(file.read_bytes())}
    assert on_disk >= _lockers(expected.values())
    assert on_disk.isdisjoint(_lockers(erased)), "a file holds what was erased"
    return dict(figures) | {"erased": len(erased)}
