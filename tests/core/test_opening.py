import asyncio
import gc
import hashlib
import os
import sqlite3
import threading
import time

import pytest

from hindsight_core import EmbedderMismatchError, Hindsight, ModelError, StorageError
from hindsight_core.testing import HashEmbedder
from tests.support.processes import run_python

pytestmark = pytest.mark.both_back_ends


def salted(salt):
    return lambda texts: [
        [byte - 128 for byte in hashlib.sha256((salt + x).encode()).digest()] for x in texts
    ]


@pytest.mark.embedded_only
def test_importing_loads_nothing_heavy_and_makes_no_folder(tmp_path):
    code = "print([m for m in ('chromadb', 'kuzu', 'litellm', 'onnxruntime', 'torch') if m in sys.modules])"
    assert run_python(code) == "[]\n"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.embedded_only
def test_the_default_folder_comes_from_the_environment(tmp_path):
    with Hindsight() as memory:
        assert memory.path == tmp_path / "home"


def test_an_in_memory_store_keeps_and_shares_nothing(open_memory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, two = (open_memory(":memory:", embedder=HashEmbedder(), reranker=None) for _ in range(2))
    one.retain("b", "Only here")
    one.flush()
    assert (len(one.recall("b", "only")), len(two.recall("b", "only"))) == (1, 0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.embedded_only
def test_a_custom_embedder_needs_no_download(folder, tmp_path):
    code = """
        with open_quick() as memory:
            memory.retain("b", "Plums are ripe")
            memory.flush()
            print(len(memory.recall("b", "plums")), "onnxruntime" in sys.modules)
    """
    empty = {"HF_HOME": str(tmp_path / "hub"), "HINDSIGHT_MEMORY_CACHE": str(tmp_path / "cache")}
    assert run_python(code, folder, HF_HUB_OFFLINE="1", **empty) == "1 False\n"


@pytest.mark.embedded_only
def test_with_no_network_and_no_cached_model_the_error_says_how_to_supply_it(folder, tmp_path):
    code = """
        from hindsight_core import ModelError
        memory = Hindsight(sys.argv[1])
        try:
            memory.retain("b", "Plums are ripe")
        except ModelError as error:
            print(error, memory.banks.list())
    """
    empty = {"HF_HOME": str(tmp_path / "hub"), "HINDSIGHT_MEMORY_CACHE": str(tmp_path / "cache")}
    message = run_python(code, folder, HF_HUB_OFFLINE="1", **empty)
    assert "e5-small-v2" in message
    assert "embedder=" in message
    assert message.endswith("[]\n")


def test_another_embedder_of_the_same_size_is_refused_until_the_store_is_re_embedded(open_memory):
    first = open_memory(embedder=salted("one"), reranker=None)
    first.retain("b", "Plums are ripe")
    first.flush()
    with pytest.raises(EmbedderMismatchError, match="hindsight-memory reindex --embedder"):
        open_memory(embedder=salted("two"))
    plain = open_memory(reranker=None)
    with pytest.raises(EmbedderMismatchError, match="none was given"):
        plain.recall("b", "plums")
    plain.banks.reindex(embedder=salted("two"))
    assert len(plain.recall("b", "plums")) == 1
    assert len(open_memory(embedder=salted("two"), reranker=None).recall("b", "plums")) == 1
    for stale_use in (lambda: first.retain("b", "Pears too"), lambda: first.recall("b", "plums")):
        with pytest.raises(EmbedderMismatchError):
            stale_use()


def test_a_failed_re_embedding_leaves_the_store_as_it_was(quick):
    quick.retain("b", "Plums are ripe")

    def flaky(texts):
        if "Plums are ripe" in texts:
            raise ConnectionError("gone")
        return salted("x")(texts)

    with pytest.raises(ModelError, match="gone"):
        quick.banks.reindex(embedder=flaky)
    assert len(quick.recall("b", "plums")) == 1


@pytest.mark.embedded_only
def test_a_newer_format_is_refused_untouched(quick, folder):
    quick.retain("b", "From the future")
    quick.close()
    ledger = sqlite3.connect(folder / "ledger.sqlite3")
    with ledger:
        ledger.execute("UPDATE store SET value = '99' WHERE key = 'format_version'")
    ledger.close()
    before = (folder / "ledger.sqlite3").read_bytes()
    with pytest.raises(StorageError, match=r"format version 99.*upgrade"):
        Hindsight(folder)
    assert (folder / "ledger.sqlite3").read_bytes() == before


@pytest.mark.embedded_only
def test_a_file_in_place_of_the_folder_is_a_clear_error(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(StorageError, match="writable folder"):
        Hindsight(tmp_path / "file")


def test_one_folder_opened_twice_and_by_another_process(quick, open_memory, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    other = open_memory(folder.name if quick.path else folder, embedder=HashEmbedder(), reranker=None)
    quick.retain("b", "apple note")
    quick.flush()
    other.retain("b", "pear note")
    other.flush()
    code = """
        memory = open_quick()
        memory.retain("b", "plum note")
        print(len(memory.recall("b", "note")))
    """
    assert run_python(code, folder) == "3\n"
    assert len(quick.recall("b", "note")) == 3
    quick.close()
    assert len(other.recall("b", "note")) == 3
    with pytest.raises(StorageError, match="closed"):
        quick.recall("b", "note")


def test_sync_verbs_work_in_a_running_loop_and_twins_in_one_loop_after_another(quick):
    async def turn(word):
        quick.retain("b", f"sync {word}")
        await asyncio.gather(
            quick.aretain("b", f"async {word}"), quick.aretain_batch("b", [{"content": word}])
        )
        return len(await quick.arecall("b", word))

    assert (asyncio.run(turn("fig")), asyncio.run(turn("kiwi"))) == (3, 6)


@pytest.mark.parametrize("bank", ["Kim", "../kim", "kim/", "alice@example.com", "张三", "%", " "])
def test_any_string_is_a_bank_of_its_own_inside_the_folder(quick, folder, bank):
    quick.retain("kim", "not yours")
    quick.retain(bank, "mine")
    quick.flush()
    assert [x.text for x in quick.recall(bank, "mine yours")] == ["mine"]
    assert os.listdir(folder.parent) == ([folder.name] if quick.path else [])


def test_deleting_a_bank_leaves_the_others_and_a_new_one_starts_empty(quick, open_memory):
    for bank in "ab":
        quick.retain(bank, f"note of {bank}", document_id="d")
        quick.recall(bank, "note")
    quick.flush()
    assert (quick.banks.delete("a"), quick.banks.delete("a")) == (True, False)
    quick.retain("a", "new note")
    for client in (quick, open_memory(embedder=HashEmbedder(), reranker=None)):
        assert [[x.text for x in client.recall(bank, "note")] for bank in "ab"] == [
            ["new note"],
            ["note of b"],
        ]


def test_a_client_that_is_dropped_stops_its_threads(folder):
    before = set(threading.enumerate())
    Hindsight(folder, embedder=HashEmbedder()).retain("b", "fleeting")
    started = set(threading.enumerate()) - before
    gc.collect()
    deadline = time.monotonic() + 60
    for thread in started:
        thread.join(deadline - time.monotonic())
    assert started
    assert not any(thread.is_alive() for thread in started)
