"""A large bank's table is saved for the next process. It is checked, and erasure reaches it."""

import os
import pickle
import shutil
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path

import pytest

from hindsight_core.index import vectors
from hindsight_core.storage.search import open_bank, table_files
from hindsight_core.storage.tables import expiries
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.testing import HashEmbedder
from tests.support.disk import files_holding

START = datetime(2026, 3, 1, tzinfo=UTC)
SAID = ["I live in Ghent.", "I like figs.", "Ana keeps bees in Lille.", "I live in Oslo.", "I like figs."]
WORD = "zq7731xv"


@pytest.fixture
def now():
    return [START]


@pytest.fixture(params=["vectors in memory", "vectors on disk"])
def reopen(open_memory, monkeypatch, now, request):
    if request.param == "vectors on disk":
        if not hasattr(os, "pread"):
            pytest.skip("they are always in memory on this system")
        monkeypatch.setattr(vectors, "_MOST_IN_MEMORY", 0)
    monkeypatch.setattr(open_bank, "_WORTH_SAVING", 5)
    return lambda: open_memory(embedder=HashEmbedder(16), reranker=None, clock=lambda: now[-1])


@pytest.fixture
def rebuilds(monkeypatch):
    """Gains an item whenever a table is built from the whole of a bank."""
    noted, changed_since = [], Reader.changed_since

    def noting(reader, seq):
        noted.extend([] if seq else [reader.bank_id])
        return changed_since(reader, seq)

    monkeypatch.setattr(Reader, "changed_since", noting)
    return noted


@pytest.fixture
def saved(reopen, folder):
    with reopen() as memory:
        memory.banks.create("b", redact_secrets=False)
        for minute, text in enumerate(SAID * 2):
            memory.retain("b", text, role="user", session_id="s", timestamp=START + timedelta(minutes=minute))
        about = {"document_id": "d", "expires_at": START + timedelta(days=1), "metadata": {"by": "Quillon"}}
        memory.retain("b", f"Bea Marsh has the password: {WORD}", **about)
        memory.flush()
        memory.recall("b", "figs")
    (file,) = (folder / "tables").iterdir()
    assert file.name in files_holding(folder, WORD)
    return file


def answers(memory):
    questions = ("Where do I live?", "figs", "Who is Ana?", "bees")
    return [[(x.id, round(x.score, 4), x.status) for x in memory.recall("b", text)] for text in questions]


def test_a_saved_table_catches_up_and_answers_as_a_new_one_does(saved, reopen, rebuilds):
    with reopen() as memory:
        memory.retain("b", "I live in Turin.", role="user", timestamp=START + timedelta(hours=1))
        memory.flush()
    with reopen() as memory:
        from_file = answers(memory)
    assert not rebuilds and all(from_file)
    shutil.rmtree(saved.parent)
    assert answers(reopen()) == from_file and rebuilds == ["b"]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b"ghent", b"ghant")])
def test_a_damaged_file_is_not_used_and_is_replaced(saved, reopen, rebuilds, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    for _ in range(2):
        with reopen() as memory:
            assert memory.recall("b", "Ghent")
    assert rebuilds == ["b"]


def test_a_file_that_is_newer_than_a_restored_ledger_is_not_used(saved, reopen, folder, tmp_path):
    with reopen() as memory:
        memory.banks.backup(tmp_path / "backup")
        before = answers(memory)
        memory.retain_batch("b", [{"content": f"Fig tree {n} is in Lille"} for n in range(9)])
        memory.flush()
        memory.recall("b", "figs")
    shutil.rmtree(folder / "chroma")
    shutil.copy(tmp_path / "backup" / "ledger.sqlite3", folder)
    assert answers(reopen()) == before


ERASURES = {
    "forget": lambda memory: memory.forget("b", document_id="d"),
    "redact": lambda memory: (memory.banks.update("b", redact_secrets=True), memory.banks.redact("b")),
    "delete": lambda memory: memory.banks.delete("b"),
    "replace": lambda memory: memory.retain("b", "Bea has no password", document_id="d"),
    "expire": lambda memory: None,
}


@pytest.mark.parametrize("how", ERASURES)
def test_erased_words_leave_the_file_and_no_open_table_brings_them_back(
    saved, reopen, folder, now, monkeypatch, how
):
    monkeypatch.setattr(expiries, "_ONE_IN", 2)
    shutil.copy(saved, f"{saved}.new")  # as a process leaves it that is killed while saving
    with reopen() as other, reopen() as memory:
        other.retain_batch("b", [{"content": f"Crate {n}"} for n in range(9)])
        other.recall("b", "crate")
        other._runtime.worker.stop()
        now.append(START + timedelta(days=2 * (how == "expire")))
        ERASURES[how](memory)
        memory.flush()
        assert not files_holding(saved.parent, WORD)
    with reopen() as memory:
        memory.recall("b", "crate")
    assert not files_holding(folder, WORD)
    assert saved.exists() == (how != "delete")


def test_a_name_that_is_blanked_in_metadata_leaves_the_file(saved, reopen, folder):
    assert saved.name in files_holding(folder, "Quillon")
    with reopen() as memory:
        memory.recall("b", "figs")
        memory.forget("b", entity="Quillon")
        memory.flush()
        memory.recall("b", "figs")
    assert not files_holding(folder, "Quillon")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux")
def test_after_an_erasure_no_process_keeps_the_deleted_file(saved, reopen):
    def is_open():
        return any(str(saved) in os.path.realpath(one) for one in Path("/proc/self/fd").iterdir())

    with reopen() as memory:
        before = answers(memory)
        assert is_open() == (vectors._MOST_IN_MEMORY == 0)
        memory.forget("b", document_id="d")
        memory.flush()
        assert not is_open()
        assert answers(memory)[0][0][0] == before[0][0][0]


def test_a_file_can_name_nothing_but_the_parts_of_a_table():
    with pytest.raises(pickle.UnpicklingError, match="no part of a table"):
        table_files._Unpickler(BytesIO(pickle.dumps(START))).load()
