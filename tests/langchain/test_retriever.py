import json

import pytest
from langchain_core.load import dumpd
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langchain_tests.integration_tests import RetrieversIntegrationTests

from hindsight_core import HindsightError, InvalidInputError
from langchain_hindsight import HindsightRetriever
from tests.langchain.chat_models import run

both = pytest.mark.parametrize("style", ["invoke", "ainvoke"])


class TestStandardRetriever(RetrieversIntegrationTests):
    """Journey 8."""

    @pytest.fixture(autouse=True)
    def bank(self, quick):
        quick.retain_batch("alice", [{"content": f"Locker {n} holds skis"} for n in range(5)])
        self.client = quick

    retriever_constructor = HindsightRetriever
    retriever_query_example = "skis"

    @property
    def retriever_constructor_params(self):
        return {"client": self.client, "bank_id": "alice"}


def test_a_document_carries_the_memorys_fields_and_metadata(quick):
    kept = quick.retain("alice", "I collect maps", speaker="Alice", metadata={"source": "a.pdf", "score": 9})
    [found] = HindsightRetriever(client=quick, bank_id="alice").invoke("maps", k=1)
    assert (found.id, found.page_content) == (kept.memory_ids[0], "I collect maps")
    fields = json.loads(json.dumps(found.metadata))
    assert (fields["speaker"], fields["source"]) == ("Alice", "a.pdf")
    assert 0 < fields["score"] <= 1


def test_there_is_no_floor_unless_given(quick):
    quick.retain("alice", "Locker 417 holds skis")
    query = "Explain how quicksort partitions an array"
    assert HindsightRetriever(client=quick, bank_id="alice").invoke(query)
    assert not HindsightRetriever(client=quick, bank_id="alice", min_score=0.3).invoke(query)


@both
async def test_the_bank_is_the_runs_user_and_never_a_default(quick, style):
    quick.retain("p", "Locker 417 holds skis")
    retriever = HindsightRetriever(client=quick)
    for runnable in (retriever, RunnableLambda(str.strip) | retriever):
        assert await run(runnable, style, "skis", {"configurable": {"user_id": "p"}})
        assert not await run(runnable, style, "skis", {"configurable": {"user_id": "q"}})
        with pytest.raises(InvalidInputError, match="user_id"):
            await run(runnable, style, "skis")


def test_tags_are_a_strict_scope_also_when_a_field_is_configured(quick):
    quick.retain_batch("alice", [{"content": f"Gift {x}", "tags": x} for x in (["home"], ["work"], [])])
    retriever = HindsightRetriever(client=quick, bank_id="alice", tags=["work"], k=0)
    assert "Hindsight(" not in str(dumpd(retriever))
    found = retriever.configurable_fields(k=ConfigurableField("k")).invoke("gift", {"configurable": {"k": 3}})
    assert [document.metadata["tags"] for document in found] == [["work"]]


@both
async def test_a_fault_is_logged_but_a_mistake_raises(quick, style):
    retriever = HindsightRetriever(client=quick, bank_id="alice")
    for mistake in ({"k": -1}, {"filter": {"a": 1}}):
        with pytest.raises(InvalidInputError, match=next(iter(mistake))):
            await run(retriever, style, "skis", **mistake)
    with pytest.raises(ValueError, match="min_score"):
        HindsightRetriever(client=quick, min_score=2)
    quick.close()
    assert await run(retriever, style, "skis") == []
    with pytest.raises(HindsightError):
        await run(retriever.model_copy(update={"on_error": "raise"}), style, "skis")
