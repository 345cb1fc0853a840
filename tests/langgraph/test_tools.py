import asyncio
import re

import pytest
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from hindsight_core import InvalidInputError
from langgraph_hindsight import create_memory_tools

FACT = "Alice's ferret is called Zibbet"
ALICE = {"configurable": {"user_id": "alice"}}


def calling(name, **arguments):
    call = AIMessage("", tool_calls=[{"id": "1", "name": name, "args": arguments}])
    return {"messages": [("user", "Go on"), call]}


def tool_graph(client, *more, others=(), **options):
    tools = ToolNode([*create_memory_tools(client=client, **options), *others])
    return (
        StateGraph(MessagesState).add_sequence([("tools", tools), *more]).add_edge(START, "tools").compile()
    )


def reply(result):
    return result["messages"][-1].content


@pytest.mark.parametrize("sync", [True, False])
def test_the_bank_is_the_runs_user(quick, sync):
    """Journey 6."""
    graph = tool_graph(quick)

    def call(*args, **kwargs):
        return reply(graph.invoke(*args, **kwargs) if sync else asyncio.run(graph.ainvoke(*args, **kwargs)))

    alice = {"user_id": "alice@example.com"}
    assert call(calling("retain", content=FACT), context=alice) == "Saved."
    assert FACT in call(calling("recall", query="ferret"), {"configurable": alice})
    assert "Zibbet" not in call(calling("recall", query="ferret"), context={"user_id": "bob"})
    with pytest.raises(InvalidInputError, match="user_id"):
        call(calling("recall", query="ferret"))


def test_a_tool_called_by_hand_finds_the_surrounding_run_or_says_that_there_is_none(quick):
    retain = create_memory_tools(client=quick)[0]

    def node(state):
        retain.invoke({"content": FACT})

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    graph.invoke({"messages": []}, context={"user_id": "alice"})
    assert quick.recall("alice", "ferret")
    with pytest.raises(InvalidInputError, match="user_id"):
        retain.invoke({"content": FACT})


def test_forgetting_is_offered_only_on_request(quick):
    offered = {x.name: convert_to_openai_tool(x)["function"] for x in create_memory_tools(client=quick)}
    assert list(offered) == ["retain", "recall", "reflect", "read_mental_model"]
    assert list(offered["retain"]["parameters"]["properties"]) == ["content"]
    quick.retain("alice", FACT)
    graph = tool_graph(quick, allow_forget=True)
    found = re.search(r"\(id (\S+)\)", reply(graph.invoke(calling("recall", query="ferret"), ALICE)))
    assert reply(graph.invoke(calling("forget", memory_id=found[1]), ALICE)) == "Forgotten."
    assert not quick.recall("alice", "ferret")


class Standard:
    """Journey 8."""

    @pytest.fixture(autouse=True)
    def _tool(self, quick):
        self.recall = create_memory_tools(client=quick, bank_id="alice")[1]

    @property
    def tool_constructor(self):
        return self.recall

    @property
    def tool_invoke_params_example(self):
        return {"query": "ferret"}


class TestStandardUnit(Standard, ToolsUnitTests):
    pass


class TestStandardIntegration(Standard, ToolsIntegrationTests):
    pass
