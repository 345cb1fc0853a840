"""Indexes catch up from the ledger, and can be thrown away."""

import shutil

import pytest

from hindsight_core.testing import HashEmbedder

pytestmark = pytest.mark.both_back_ends


def served(memory, query="plum"):
    trace = memory.recall("b", query, trace=True).trace
    return {engine: count for engine, count in trace.arms["semantic"].served_by.items() if count}


@pytest.fixture
def orchard(quick):
    quick.retain_batch("b", [{"content": f"plum tree {n}", "document_id": f"d{n}"} for n in range(5)])
    assert not quick.flush()
    return quick


def test_chroma_serves_up_to_its_mark_and_follows_removals(orchard):
    assert served(orchard) == {"chroma": 5}
    orchard.retain("b", "plum jam", document_id="d0")
    assert "plum jam" in [x.text for x in orchard.recall("b", "jam")]
    orchard.flush()
    assert served(orchard) == {"chroma": 5}


@pytest.mark.embedded_only
def test_a_second_opener_scans_until_the_owner_has_closed(orchard, open_memory):
    second = open_memory(embedder=HashEmbedder(), reranker=None)
    assert served(second) == {"scan": 5}
    orchard.close()
    served(second)
    second.flush()
    assert served(second) == {"chroma": 5}


@pytest.mark.embedded_only
def test_a_chroma_folder_deleted_while_open_is_rebuilt(orchard, folder):
    shutil.rmtree(folder / "chroma")
    assert len(orchard.recall("b", "plum")) == 5
    orchard.flush()
    assert served(orchard) == {"chroma": 5}
    assert list(folder.glob("chroma/*/*/chroma.sqlite3"))


@pytest.mark.embedded_only
def test_reindex_and_erasure_replace_the_index_folder(orchard, folder):
    for change, left in (
        (lambda: orchard.banks.reindex("b"), 5),
        (lambda: orchard.documents.delete("b", "d1"), 4),
    ):
        [old] = folder.glob("chroma/*/*")
        change()
        assert len(orchard.recall("b", "plum")) == left
        orchard.flush()
        assert not old.exists()
        assert served(orchard) == {"chroma": left}


@pytest.mark.embedded_only
def test_a_new_index_writes_none_of_the_processs_memory_to_disk(orchard, open_memory, folder):
    def spare_bytes():
        files = [*folder.glob("chroma/**/data_level0.bin"), *folder.glob("chroma/**/length.bin")]
        return [set(file.read_bytes()) for file in files]

    orchard.documents.delete("b", "d1")
    orchard.flush()
    assert spare_bytes() == [{0}, {0}]
    orchard.close()
    reopened = open_memory(embedder=HashEmbedder(), reranker=None)
    assert served(reopened) == {"chroma": 4}
    assert spare_bytes() == [{0}, {0}]
    reopened.retain_batch("b", [{"content": f"pear {n}"} for n in range(1100)])
    reopened.flush()
    reopened.close()
    again = open_memory(embedder=HashEmbedder(), reranker=None)
    assert list(served(again)) == ["chroma"]
    assert all("plum" in x.text for x in again.recall("b", "plum tree", limit=4))
