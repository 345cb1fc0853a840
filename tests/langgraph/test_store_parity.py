"""The store answers as `InMemoryStore` does, but for the differences that docs/langgraph.md lists."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
from langgraph_hindsight import HindsightStore

labels = st.sampled_from(["a", "ab", "%", "*"])
paths = st.lists(labels, max_size=2).map(tuple)
namespaces = st.lists(labels, min_size=1, max_size=3).map(tuple)
keys = st.sampled_from(["k", "K"])
numbers = st.sampled_from([0, 1, 1.5])
leaves = st.sampled_from([None, True, 1, "tea", [1, "x"]])
# Every value has "n", since InMemoryStore raises when it compares a missing field.
values = st.fixed_dictionaries(
    {"n": numbers, "in": st.fixed_dictionaries({"x": leaves})}, optional={"x": leaves}
)
filters = st.fixed_dictionaries(
    {},
    optional={
        "n": st.dictionaries(
            st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), numbers, min_size=1
        ),
        "x": leaves | st.just((1, "x")) | st.fixed_dictionaries({"$ne": leaves}),
        "in": st.fixed_dictionaries({"x": leaves}),
    },
)
puts = st.builds(
    PutOp, namespaces, keys, st.none() | values, st.sampled_from([None, False, ["x"]]), st.none()
)
counts = st.integers(0, 4)


def facts(item):
    return item and (item.namespace, item.key, repr(item.value))


class Parity(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.client = Hindsight(":memory:", embedder=HashEmbedder(), reranker=None)
        self.ours, self.theirs = HindsightStore(client=self.client), InMemoryStore()

    def teardown(self):
        self.client.close()

    @rule(ops=st.lists(puts | st.builds(GetOp, namespaces, keys), min_size=1, max_size=5))
    def batch(self, ops):
        assert [*map(facts, self.ours.batch(ops))] == [*map(facts, self.theirs.batch(ops))]

    @rule(prefix=paths, where=filters, query=st.sampled_from([None, "tea"]), limit=counts, offset=counts)
    def search(self, prefix, where, query, limit, offset):
        ours, theirs = (
            x.search(prefix, query=query, filter=where, limit=999) for x in (self.ours, self.theirs)
        )
        assert sorted(map(facts, ours)) == sorted(map(facts, theirs))
        page = self.ours.search(prefix, query=query, filter=where, limit=limit, offset=offset)
        assert page == ours[offset : offset + limit]

    @rule(prefix=paths, suffix=paths, max_depth=st.none() | counts, limit=counts, offset=st.integers(0, 1))
    def list_namespaces(self, **arguments):
        without_emptied = InMemoryStore()
        without_emptied.batch(PutOp(x.namespace, x.key, x.value) for x in self.theirs.search((), limit=999))
        assert self.ours.list_namespaces(**arguments) == without_emptied.list_namespaces(**arguments)

    @invariant()
    def each_item_has_one_document(self):
        documents = sum(len(self.client.documents.list(bank.id)) for bank in self.client.banks.list())
        assert documents == len(self.theirs.search((), limit=999))


TestParity = Parity.TestCase
TestParity.settings = settings(
    max_examples=15, stateful_step_count=20, deadline=None, derandomize=True, database=None
)
