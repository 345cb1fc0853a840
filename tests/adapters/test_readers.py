"""The retrievers and the tools take the options that the other adapters do."""

import pytest

import langchain_hindsight
import langgraph_hindsight
import llamaindex_hindsight


def langchain_retriever(query, **options):
    return "\n".join(
        found.page_content for found in langchain_hindsight.HindsightRetriever(**options).invoke(query)
    )


def llamaindex_retriever(query, **options):
    return "\n".join(
        found.text for found in llamaindex_hindsight.HindsightRetriever(**options).retrieve(query)
    )


def langchain_tool(query, **options):
    return langchain_hindsight.create_memory_tools(**options)[1].invoke(query)


def langgraph_tool(query, **options):
    return langgraph_hindsight.create_memory_tools(**options)[1].invoke(query)


def llamaindex_tool(query, **options):
    return str(llamaindex_hindsight.HindsightToolSpec(**options).to_tool_list()[1](query))


RETRIEVERS = [langchain_retriever, llamaindex_retriever]


@pytest.mark.parametrize("read", [*RETRIEVERS, langchain_tool, langgraph_tool, llamaindex_tool])
def test_types_limit_and_shared_banks(read, quick):
    quick.retain("alice", "The hive needs paint")
    quick.retain("alice", "Ordered hive frames", role="assistant")
    quick.retain("handbook", "A hive faces south")

    def count(**options):
        return read("hive", client=quick, bank_id="alice", speaker="Alice", **options).count("hive")

    assert (count(), count(types=["world"]), count(limit=1), count(shared_banks=["handbook"])) == (2, 1, 1, 3)


@pytest.mark.parametrize("read", RETRIEVERS)
def test_with_reflect_a_retriever_gives_the_answer(read, quick):
    quick.retain("alice", "The hive needs paint")

    assert read("hive", client=quick, bank_id="alice", reflect=True) == quick.reflect("alice", "hive").text
