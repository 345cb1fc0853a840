import io
import sqlite3
from contextlib import closing

import pytest

from hindsight_core import NotFoundError
from hindsight_core.testing import HashEmbedder


@pytest.fixture
def bank(quick):
    quick.retain("a", "I live in Tartu", speaker="Alice", timestamp="2020-01-01")
    quick.retain("a", "I moved to Ghent", speaker="Alice")
    quick.flush()
    return quick


def damage(memory, statement):
    with closing(sqlite3.connect(memory.path / "ledger.sqlite3", timeout=30)) as ledger, ledger:
        assert ledger.execute(statement).rowcount


def counts(findings):
    return {finding.kind: finding.count for finding in findings if finding.kind != "index_lag"}


def test_a_sound_bank_has_no_findings_and_repair_changes_nothing(bank):
    before = bank.memories.list("a")
    for health in (bank.banks.health("a"), bank.banks.health("a", repair=True)):
        assert (health.ok, health.findings, health.repaired) == (True, [], [])
    assert bank.memories.list("a") == before
    with pytest.raises(NotFoundError):
        bank.banks.health("nobody")


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("DELETE FROM mentions", "wrong_lookups"),
        ("UPDATE topics SET said = 0", "wrong_lookups"),
        ("INSERT INTO links VALUES (1, 'gone', 'other', 'supports')", "wrong_lookups"),
        ("""UPDATE memories SET links = '[["causes","gone",""]]' WHERE pk = 1""", "dangling_links"),
        ("UPDATE memories SET superseded_by = 'gone' WHERE superseded_by IS NOT NULL", "dangling_links"),
        ("UPDATE jobs SET status = 'failed', attempts = 5", "failed_jobs"),
    ],
)
def test_repair_mends_it_and_loses_nothing(bank, statement, kind):
    before = bank.memories.list("a"), bank.entities.list("a")
    damage(bank, statement)
    found = bank.banks.health("a")
    assert not found.ok
    assert (found.findings[0].kind, bool(found.findings[0].examples)) == (kind, True)
    mended = bank.banks.health("a", repair=True)
    assert (mended.ok, mended.findings) == (True, [])
    assert kind in counts(mended.repaired)
    assert (bank.memories.list("a"), bank.entities.list("a")) == before


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("DELETE FROM memories WHERE pk = 1", "dangling_links"),
        ("UPDATE memories SET metadata = '{' WHERE pk = 1", "unreadable_memories"),
    ],
)
def test_what_is_lost_stays_reported(bank, statement, kind):
    damage(bank, statement)
    before = bank.banks.stats("a").memories
    assert kind in counts(bank.banks.health("a", repair=True).findings)
    assert bank.banks.stats("a").memories == before


def test_a_bad_vector_is_cured_by_embedding_again(bank):
    damage(bank, "UPDATE memories SET vector = x'0000c07f' WHERE pk = 1")
    assert counts(bank.banks.health("a").findings) == {"bad_vectors": 1}
    bank.banks.export("a", stream := io.BytesIO())
    bank.banks.import_(io.BytesIO(stream.getvalue()), "b")
    assert bank.banks.health("b").ok
    bank.banks.reindex(embedder=HashEmbedder())
    assert bank.banks.health("a").ok


def test_what_a_sound_bank_may_have_is_noted_but_no_fault(bank):
    bank.retain("a", "I live in Paris", speaker="Alice", trust="web")
    bank.retain("a", "I work at Acme", speaker="Alice", timestamp="2020-01-01")
    copies = [bank.retain("a", "The cat is asleep").memory_ids[0] for _ in range(3)]
    for day in ("2025-01-01", "2025-01-02"):
        bank.retain("a", "I ran 5 km today", timestamp=day)
    bank.mental_models.create("a", "Home", "Where does Alice live?")
    bank.flush()
    damage(bank, "UPDATE mental_models SET checked_seq = 0")
    health = bank.banks.health("a")
    assert health.ok
    assert counts(health.findings) == {
        "duplicates": 2,
        "conflicts": 1,
        "stale_beliefs": 1,
        "stale_mental_models": 1,
    }
    assert health.findings[0].examples == copies[1:]
    assert counts(bank.banks.health("a", repair=True).repaired) == {"stale_mental_models": 1}


def test_a_store_in_memory_knows_its_index_lag(open_memory):
    memory = open_memory(":memory:", embedder=HashEmbedder(), reranker=None)
    memory.retain("a", "Hello")
    assert memory.banks.health("a", repair=True).findings == []
