import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import Hindsight, InvalidInputError, Query
from hindsight_core.testing import HashEmbedder

pytestmark = pytest.mark.both_back_ends

START = datetime(2025, 1, 1, tzinfo=UTC)
KINDS = ["episodic", "semantic", "procedural"]


@pytest.fixture(scope="module")
def log():
    chance = random.Random(7)
    items = [
        {
            "content": f"Entry {n} with {chance.choice(['Mirela', 'Tomas', 'Tomas yesterday'])}",
            "timestamp": START + timedelta(days=chance.randrange(20)),
            "tags": chance.sample("abc", chance.randrange(3)),
            "source": chance.choice(["mail", "chat", None]),
            "session_id": chance.choice(["s", "t", None]),
            "kind": chance.choice(KINDS),
            "importance": chance.choice([0.1, 0.5, 0.9]),
        }
        for n in range(120)
    ]
    with Hindsight(":memory:", embedder=HashEmbedder(), reranker=None) as memory:
        memory.retain_batch("b", items)
        memory.flush()
        yield memory, sorted(memory.memories.list("b", types=["world"]), key=lambda x: x.mentioned_at)


days = st.integers(0, 20).map(lambda n: START + timedelta(days=n))
FILTERS = {
    "after": (days, lambda x, at: (x.occurred_end or x.mentioned_at) >= at),
    "before": (days, lambda x, at: (x.occurred_start or x.mentioned_at) < at),
    "with_tag": (st.sampled_from("abc"), lambda x, tag: tag in x.tags),
    "with_entity": (st.sampled_from(["mirela", "Tomas"]), lambda x, name: name.title() in x.entities),
    "from_source": (st.sampled_from(["mail", "chat"]), lambda x, source: x.source == source),
    "in_session": (st.sampled_from("st"), lambda x, session: x.session_id == session),
    "of_kind": (st.sampled_from(KINDS), lambda x, kind: x.kind == kind),
    "min_importance": (st.sampled_from([0, 0.5, 0.6]), lambda x, least: x.importance >= least),
}
steps = st.one_of(st.tuples(st.just(name), values) for name, (values, _) in FILTERS.items())
counts = st.none() | st.integers(0, 50)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(steps, max_size=4),
    counts,
    st.sampled_from([None, "mentioned_at", "importance"]),
    st.booleans(),
    counts,
)
def test_a_query_is_a_plain_list_filter(log, filters, last_n, field, descending, limit):
    memory, expected = log
    # The limit and the order are given first, and still apply last.
    query = Query() if limit is None else Query().limit(limit)
    query = query if field is None else query.sort_by(field, descending=descending)
    query = query if last_n is None else query.last_n(last_n)
    for name, value in filters:
        query = getattr(query, name)(value)
        expected = [x for x in expected if FILTERS[name][1](x, value)]
    expected = expected if last_n is None else expected[::-1][:last_n][::-1]
    if field is not None:
        expected = sorted(expected, key=lambda x: getattr(x, field))[:: -1 if descending else 1]
    assert [x.id for x in memory.query("b", query)] == [x.id for x in expected[:limit]]


def test_a_query_is_immutable_and_checks_each_step():
    base = Query()
    assert (base.with_tag("a") != base, base) == (True, Query())
    for step in (
        lambda: base.after("03/04/2025"),
        lambda: base.of_kind("dream"),
        base.with_tag,
        lambda: base.sort_by("x"),
    ):
        with pytest.raises(InvalidInputError, match="Query"):
            step()


def test_meaning_combines_with_filters_and_private_memories_need_their_agent(memory):
    notes = {
        "The dentist is on Mill Street": "me",
        "The car needs new tyres": "me",
        "Our dentist retired": "work",
    }
    memory.retain_batch("b", [{"content": text, "tags": [tag]} for text, tag in notes.items()])
    memory.retain("b", "A secret", agent_id="spy", visibility="private")
    about_teeth = Query().semantic_similarity("Where is the dentist?").with_tag("me").limit(1)
    assert [x.text for x in memory.query("b", about_teeth)] == ["The dentist is on Mill Street"]
    assert memory.query("b", Query().semantic_similarity("What is the integral of sin x?", 0.9)) == []
    assert [len(memory.query("b", Query(), agent_id=agent)) for agent in (None, "spy")] == [3, 4]
