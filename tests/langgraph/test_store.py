from datetime import date

import pytest
from langgraph.store.base import PutOp

from hindsight_core import InvalidInputError
from hindsight_core.storage.tables.items import sweep_expired
from hindsight_core.testing import FixedClock, HashEmbedder
from langgraph_hindsight import HindsightStore

pytestmark = pytest.mark.both_back_ends

ALICE = ("alice",)


@pytest.fixture
def clock():
    return FixedClock("2025-06-11T09:00")


@pytest.fixture
def client(open_memory, clock):
    return open_memory(embedder=HashEmbedder(), reranker=None, clock=clock)


@pytest.fixture
def store(client):
    return HindsightStore(client=client)


def recalled(client, query="ferret", bank="alice"):
    return [memory.text for memory in client.recall(bank, query)]


def keys(items):
    return [item.key for item in items]


async def test_a_value_comes_back_exactly_after_a_restart(client, store, open_memory):
    """Journey 9."""
    value = {"z": [1, 1.0, True, None, 2**80, -0.0, float("inf")], "odd\x00": "\ud83d\uffff陶艺", "": {}}
    await store.aput(ALICE, "k\ud800", value)
    client.close()
    again = HindsightStore(client=open_memory(embedder=HashEmbedder(), reranker=None))
    assert repr((await again.aget(ALICE, "k\ud800")).value) == repr(value)
    assert again.search(ALICE, query="陶艺")[0].score > 0


@pytest.mark.parametrize("odd", [(1, 2), {1: 2}, date(2025, 1, 1), b"x", {1}])
def test_a_value_that_json_would_change_is_refused_with_its_batch(store, odd):
    with pytest.raises(InvalidInputError, match=r"value\['a'\]"):
        store.batch([PutOp(ALICE, "good", {"a": 1}), PutOp(ALICE, "bad", {"a": odd}, ["a"])])
    assert store.search(()) == []


def test_overwrite_and_delete_remove_what_was_derived(client, store, clock):
    """Journey 9."""
    store.put(ALICE, "pet", {"text": "A ferret"})
    created = store.get(ALICE, "pet").created_at
    clock.advance(days=1)
    store.put(ALICE, "pet", {"pet": {"kind": "ferret", "toys": ["ball", "sock"]}})
    assert recalled(client) == ["pet kind: ferret; pet toys: ball, sock"]
    store.put(ALICE, "pet", {"a": [{"b": "ferret"}], "secret": "x"}, index=["a[*].b"])
    assert recalled(client) == ["ferret"]
    store.put(ALICE, "pet", {"text": "A ferret"}, index=False)
    assert recalled(client) == [] and store.get(ALICE, "pet").created_at == created
    client.documents.delete("alice", client.documents.list("alice")[0].id)
    assert store.get(ALICE, "pet") is None
    store.put(ALICE, "pet", {"text": "A ferret"})
    store.delete(ALICE, "pet")
    assert recalled(client) == store.list_namespaces() == client.documents.list("alice") == []


def test_an_item_expires_unless_read_and_is_then_swept(client, store, clock):
    """Journey 9."""
    store.put(ALICE, "pet", {"text": "A ferret"}, ttl=10)
    store.put(("bob",), "pet", {"text": "A ferret"}, ttl=1)
    store.put(("bob",), "pet", {"text": "A ferret"})
    for refresh in (True, False):
        clock.advance(minutes=9)
        assert store.get(ALICE, "pet", refresh_ttl=refresh) and recalled(client)
    clock.advance(minutes=1)
    assert not (store.get(ALICE, "pet") or store.search(ALICE) or recalled(client))
    assert store.list_namespaces() == [("bob",)]
    sweep_expired(client._runtime.engine.ledger, clock())
    assert client.documents.list("alice") == [] and recalled(client, bank="bob")


def test_namespaces_that_look_alike_stay_apart(store):
    namespaces = [("u", x) for x in ("kim-x", "kim_x", "%", "*", "kim", "Kim", 'kim","x')]
    for namespace in namespaces:
        store.put(namespace, "k", {"text": f"ferret {namespace[1]}"})
    for namespace in namespaces:
        for query in (None, "ferret"):
            assert [item.namespace for item in store.search(namespace, query=query)] == [namespace]


def test_bank_for_shares_a_bank_and_walls_off_others(client, store):
    shared = HindsightStore(client=client, bank_for=lambda namespace: namespace[1])
    shared.put(("memories", "alice"), "pet", {"text": "A ferret"})
    store.put(("bob",), "pet", {"text": "A stoat"})
    assert recalled(client) == ["A ferret"]
    assert shared.list_namespaces() == [("memories", "alice")] and store.search(("memories",)) == []
    client.banks.delete("alice")
    assert shared.search(()) == []


@pytest.mark.parametrize("banks", [1, 3])
def test_a_query_finds_only_items_and_filters_before_paging(client, banks, monkeypatch):
    store = HindsightStore(client=client, bank_for=lambda namespace: namespace[1])
    client.retain("0", "green tea")
    store.batch(PutOp(("u", str(n % banks)), f"tea{n}", {"text": f"tea {n}", "n": 0}) for n in range(120))
    for key, text in (("a", "green tea"), ("b", "green tea"), ("c", "black coffee"), ("d", "")):
        store.put(("u", str(ord(key) % banks)), key, {"text": text, "n": 1}, index=["text"])
    if banks > 1:
        monkeypatch.setattr(client._runtime.engine.indexes, "open", None)
    found = store.search(("u",), query="green tea", filter={"n": 1})
    assert keys(found) == ["b", "a", "c", "d"]
    assert found[0].score == found[1].score > found[2].score and found[3].score is None
    assert keys(store.search(("u",), query="green tea", filter={"n": 1}, offset=2, limit=1)) == ["c"]
    assert len(store.search(("u",), query="tea", limit=500)) == 124


def test_filters_take_dates_and_dotted_keys_and_refuse_unknown_operators(store):
    store.put(ALICE, "a", {"at": {"day": "2025-03-04"}})
    store.put(ALICE, "b", {})
    assert keys(store.search(ALICE, filter={"at.day": {"$gt": "2025-01-01"}})) == ["a"]
    with pytest.raises(InvalidInputError, match="regex"):
        store.search(("nobody",), filter={"at": {"$regex": "x"}})


def test_a_relative_date_is_resolved_and_found_by_a_date_query(client, store):
    store.put(ALICE, "kiln", {"text": "The kiln cracked two days ago"})
    (found,) = client.recall("alice", "kiln", after="2025-06-09", before="2025-06-10")
    assert found.occurred_start.date() == date(2025, 6, 9)


def test_a_query_finds_an_item_by_meaning(memory):
    store = HindsightStore(client=memory)
    store.put(("u", "a"), "diet", {"text": "I never eat meat"})
    store.put(("u", "b"), "car", {"text": "I drive an old van"})
    assert keys(store.search(("u",), query="Which food is suitable for dinner?")) == ["diet", "car"]


@pytest.mark.parametrize("banks", [1, 2])
def test_items_keep_their_scores_beside_what_is_derived_from_them(client, clock, banks):
    store = HindsightStore(client=client, bank_for=lambda namespace: namespace[1])
    store.put(("u", str(banks)), "other", {"text": "A ferret"})
    for key, text in (("a", "I live in Ghent"), ("b", "I live in Ghent."), ("c", "I live in Paris")):
        store.put(("u", "1"), key, {"text": text})
        clock.advance(days=1)
    client.flush()
    assert any(memory.type == "observation" for memory in client.memories.list("1"))
    scores = {item.key: item.score for item in store.search(("u",), query="live in Ghent")}
    assert len(scores) == 4 and min(scores[key] for key in "abc") > scores["other"]
    for key in "abc":
        store.delete(("u", "1"), key)
    assert {memory.text for memory in client.memories.list("1")} <= {"A ferret"}


@pytest.mark.parametrize("banks", [1, 2])
def test_an_items_memory_can_be_demoted_archived_restored_and_erased(client, banks):
    store, home = HindsightStore(client=client, bank_for=lambda namespace: namespace[1]), ("u", "1")
    store.put(("u", str(banks)), "car", {"text": "A ferret cage"})
    store.put(home, "pet", {"text": "A ferret"})
    memory_id = client.recall("1", "ferret")[0].id

    def scores():
        return {item.key: item.score for item in store.search(("u",), query="ferret")}

    before = scores()
    client.forget("1", memory_id=memory_id, mode="demote")
    assert (list(before), list(scores())) == (["pet", "car"], ["car", "pet"])
    client.forget("1", memory_id=memory_id, mode="archive")
    assert list(scores()) == ["car"] and store.get(home, "pet") and "pet" in keys(store.search(home))
    client.memories.restore("1", memory_id)
    assert scores() == pytest.approx(before)
    client.forget("1", memory_id=memory_id)
    assert store.get(home, "pet") is None and list(scores()) == ["car"]
    store.put(home, "pet", {"text": "A ferret"})
    assert next(iter(scores())) == "pet"


def test_langmems_tools_work_on_it(client):
    langmem = pytest.importorskip("langmem")
    store = HindsightStore(client=client, bank_for=lambda namespace: namespace[1])
    where, config = ("memories", "{user_id}"), {"configurable": {"user_id": "alice"}}
    manage = langmem.create_manage_memory_tool(where, store=store)
    search = langmem.create_search_memory_tool(where, store=store)
    key = manage.invoke({"content": "A ferret"}, config).split()[-1]
    manage.invoke({"action": "update", "id": key, "content": "A white ferret"}, config)
    assert "A white ferret" in search.invoke({"query": "ferret"}, config)
    assert recalled(client) == ["A white ferret"]
    manage.invoke({"action": "delete", "id": key}, config)
    assert search.invoke({"query": "ferret"}, config) == "[]" and recalled(client) == []
