"""What one framework retains, the others recall."""

import subprocess
import sys
from pathlib import Path

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from langgraph_hindsight import HindsightStore, recall_node
from llamaindex_hindsight import HindsightRetriever
from tests.support.processes import run_python

QUESTION = "What is my ferret called?"


def prompt_in_langgraph(client, user):
    prompts = []

    def model(state: MessagesState):
        prompts.append(state["messages"][-1].content)
        return {"messages": [AIMessage("Noted.")]}

    builder = StateGraph(MessagesState).add_sequence([recall_node(client=client), model])
    builder.add_edge(START, "recall").compile().invoke(
        {"messages": QUESTION}, {"configurable": {"user_id": user}}
    )
    return prompts[0]


def test_a_chains_fact_and_a_stores_item_outlive_the_process(open_memory, folder):
    code = """
        import warnings
        from langchain_classic.chains import ConversationChain
        from langchain_core.language_models import FakeListChatModel
        from langchain_hindsight import HindsightMemory
        from langgraph_hindsight import HindsightStore

        warnings.simplefilter("ignore")  # LangChain deprecates its chains
        client = Hindsight(sys.argv[1])
        memory = HindsightMemory(client=client, bank_id="alice")
        chain = ConversationChain(llm=FakeListChatModel(responses=["Lovely"]), memory=memory)
        chain.invoke("My ferret is Zibbet")
        HindsightStore(client=client).put(("alice",), "bike", {"note": "The bicycle is at the station"})
        client.retain("bob", "I collect maps")
    """
    run_python(code, folder)
    client = open_memory()
    for user, knows in (("alice", True), ("bob", False)):
        nodes = HindsightRetriever(client=client, bank_id=user).retrieve(QUESTION)
        assert ("Zibbet" in nodes[0].text) == ("Zibbet" in prompt_in_langgraph(client, user)) == knows
        assert ("station" in client.recall(user, "Where is my bike?").results[0].text) == knows
        assert bool(HindsightStore(client=client).search((user,), query="bike")) == knows


def test_the_shared_bank_tutorial_gets_the_fact_into_the_other_frameworks_prompt(tmp_path):
    example = Path(__file__).parent.parent / "examples" / "shared_bank.py"
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True, check=True)
    after_restart = done.stdout.partition("After a restart")[2].splitlines()
    assert any(line.startswith("  prompt |") and "wheelchair" in line for line in after_restart)
