"""A full disk, a read-only folder, and damaged index files."""

import os
import random
import resource
import shutil
import time

from benchmarks.fault_cases.children import HANG_SECONDS, collect_warnings, notes, open_quick, said, served
from hindsight_core import StorageError

NOBODY = 65534


def _refusal(call, *arguments):
    try:
        call(*arguments)
    except StorageError as error:
        return str(error)
    return ""


def _recovers(memory, written):
    memory.retain("b", "Plums again")
    assert said(memory, "b") == [*written, "Plums again"]
    for _ in range(200):
        if not memory.flush(HANG_SECONDS) and "chroma" in served(memory, "b", "plums"):
            assert memory.banks.stats("b").failed_operations == 0
            return
        time.sleep(0.5)
    raise AssertionError("the index didn't come back")


def full_disk(folder, size):
    """No file may grow past `size`, and then none may be written at all."""
    warnings, written, unlimited = collect_warnings(), ["Ana likes plums"], resource.RLIM_INFINITY
    memory = open_quick(folder)
    memory.retain("b", written[0])
    memory.flush()
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, unlimited))
    for number in range(100_000):
        if message := _refusal(memory.retain, "b", text := f"I own {number} plums"):
            break
        written.append(text)
    assert "space" in message
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, unlimited))
    for reopen in (False, True):
        if reopen:
            memory.close()
            memory = open_quick(folder)
        memory.flush()
        for _ in range(10):
            assert memory.recall("b", "Ana's plums")
            message = _refusal(memory.retain, "b", "No room")
            assert "space" in message, message
            time.sleep(0.05)
    resource.setrlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    _recovers(memory, written)
    assert len(warnings) <= 8, warnings
    return {"acknowledged": len(written), "warnings": len(warnings)}


def read_only(folder, count):
    def chmod(folders, files):
        for path in (folder, *folder.rglob("*")):
            path.chmod(folders if path.is_dir() else files)

    warnings, written = collect_warnings(), [f"I own {number} plums" for number in range(count)]
    # Whatever is imported on first use is imported now, since another user may not reach it.
    with open_quick(folder.with_name("rehearsal")) as memory:
        memory.retain("b", "Ana likes plums")
        memory.recall("b", "Ana")
        memory.flush()
    if os.getuid() == 0:  # permissions don't bind root
        os.chown(folder.parent, NOBODY, NOBODY)
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    with open_quick(folder) as memory:
        for text in written:
            memory.retain("b", text)
            memory.flush() if text is written[0] else None
    chmod(0o500, 0o400)
    try:
        assert "writable" in _refusal(open_quick, folder / "new")
        memory = open_quick(folder)
        memory.flush()
        for _ in range(10):
            assert memory.recall("b", "plums")
            assert "writable" in _refusal(memory.retain, "b", "Not allowed")
            time.sleep(0.05)
    finally:
        chmod(0o700, 0o600)
    _recovers(memory, written)
    assert len(warnings) <= 4, warnings
    return {"warnings": len(warnings)}


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "garbage": lambda file: file.write_bytes(random.Random(3).randbytes(file.stat().st_size or 99)),
}


def index_damage(folder, size):
    """Each file in each way, with the store closed and open. Chroma saves its HNSW files at 1,000 vectors."""
    warnings, items = collect_warnings(), notes(random.Random(4), size)
    probes = [item["content"] for item in items[:: size // 4]]

    def check(memory):
        assert [memory.recall("b", text, limit=1).results[0].text for text in probes] == probes

    with open_quick(folder) as memory:
        memory.retain_batch("b", items)
        memory.flush()
    with open_quick(folder) as memory:
        assert served(memory, "b", probes[0]) == {"chroma"}, "a sound index is used as it is"
        memory.flush()
    assert warnings == []
    sound = shutil.copytree(folder / "chroma", folder.with_name("sound"))
    files = sorted(x.relative_to(sound) for x in sound.rglob("*") if x.is_file())
    cases = [(file, harm, is_open) for file in files for harm in DAMAGE for is_open in (False, True)]
    # A short run takes every seventh case, which still reaches all kinds.
    cases = [case for case in cases if not (case[2] and case[0].name == "seal.json")][
        :: 1 if size >= 1000 else 7
    ]
    for file, harm, is_open in cases:
        shutil.rmtree(folder / "chroma")
        shutil.copytree(sound, folder / "chroma")
        if not is_open:
            DAMAGE[harm](folder / "chroma" / file)
        with open_quick(folder) as memory:
            if is_open:
                check(memory)
                DAMAGE[harm](folder / "chroma" / file)
            check(memory)
            memory.flush()
            check(memory)
            assert served(memory, "b", probes[0]) == {"chroma"}, (file, harm, is_open)
    return {"files": [file.name for file in files], "cases": len(cases)}
