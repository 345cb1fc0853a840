import re

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from hindsight_core import Hindsight, InvalidInputError
from hindsight_core.testing import HashEmbedder
from langchain_hindsight import create_memory_tools
from tests.langchain.chat_models import calling, model, run, texts

EXAMPLES = {
    "retain": {"content": "Orla keeps bees"},
    "recall": {"query": "bees", "limit": 3},
    "reflect": {"query": "Who keeps bees?"},
    "read_mental_model": {"name": "Hobbies"},
    "forget": {"memory_id": "unknown"},
}


def tools_of(client, **options):
    return {tool.name: tool for tool in create_memory_tools(client=client, **options)}


@pytest.fixture(scope="module")
def shared_tools():
    with Hindsight(":memory:", embedder=HashEmbedder(), reranker=None) as client:
        yield tools_of(client, bank_id="alice", allow_forget=True)


class EachTool:
    @pytest.fixture(autouse=True, params=EXAMPLES)
    def choose(self, request, shared_tools):
        self.chosen = shared_tools[request.param]

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return EXAMPLES[self.chosen.name]


class TestStandardToolUnits(EachTool, ToolsUnitTests):
    """Journey 8."""


class TestStandardToolCalls(EachTool, ToolsIntegrationTests):
    """Journey 8."""


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_bad_arguments_go_back_to_the_model(quick, style):
    """Journey 8."""
    mistakes = [
        calling("recall"),
        calling("recall", query="bees", after="03/04/2025"),
        calling("retain", content=" "),
        calling("retain", content="Orla keeps bees", bank_id="bob"),
    ]
    agent = create_agent(model(*mistakes), create_memory_tools(client=quick, bank_id="alice"))
    results = [x.text for x in (await run(agent, style, {"messages": "Go"}))["messages"] if x.type == "tool"]
    for result, name in zip(results, ["query", "after", "content", "bank_id"], strict=True):
        assert re.match(f"Error.*{name}", result)
    assert texts(quick) == texts(quick, "bob") == []


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_the_bank_is_the_runs_user_and_never_a_default(quick, style):
    tools = tools_of(quick)
    agent = create_agent(model(calling("retain", content="Orla keeps bees")), [*tools.values()])
    await run(agent, style, {"messages": "Go"}, context={"user_id": "p"})
    assert "Orla" in await run(tools["recall"], style, "bees", {"configurable": {"user_id": "p"}})
    assert "Orla" not in await run(tools["recall"], style, "bees", {"configurable": {"user_id": "q"}})
    with pytest.raises(InvalidInputError, match="user_id"):
        await run(tools["recall"], style, "bees")


def test_forgetting_is_offered_only_when_asked_for(quick):
    assert "forget" not in tools_of(quick)
    quick.retain("alice", "Locker 417 holds skis")
    tools = tools_of(quick, bank_id="alice", allow_forget=True)
    tools["forget"].invoke({"memory_id": re.search(r"\(id (\w+)\)", tools["recall"].invoke("skis"))[1]})
    assert texts(quick) == []


def test_a_scope_binds_recall_and_reflect(quick):
    quick.retain("alice", "Gift is a telescope", tags=["home"])
    tools = tools_of(quick, bank_id="alice", tags=["work"])
    assert "telescope" not in tools["recall"].invoke("gift") + tools["reflect"].invoke("gift")
