"""A LangGraph graph that remembers across a restart, with a store and a checkpointer.

python langgraph_graph.py                            # offline, with a stand-in model
python langgraph_graph.py --model openai:gpt-5.4-mini  # needs langchain and langchain-openai
"""

import argparse
import tempfile

from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph

from hindsight_core import Hindsight
from langgraph_hindsight import HindsightSaver, HindsightStore, recall_node, retain_node


def stand_in(messages):
    """In place of a chat model: shows the prompt that it received."""
    for message in messages:
        for line in message.text.splitlines():
            print(f"    prompt | {message.type}: {line}")
    return AIMessage("Noted.")


def build_graph(memory, llm):
    def model(state: MessagesState):
        return {"messages": [llm.invoke([SystemMessage("Be brief."), *state["messages"]])]}

    builder = StateGraph(MessagesState)
    builder.add_sequence([recall_node(client=memory), model, retain_node(client=memory)])
    builder.add_edge(START, "recall")
    # bank_for puts ("memories", "alice") in Alice's bank: recalled with her chats, and deleted with them.
    store = HindsightStore(client=memory, bank_for=lambda labels: labels[1] if len(labels) > 1 else None)
    return builder.compile(store=store, checkpointer=HindsightSaver(client=memory))


def alice(thread_id):
    return {"configurable": {"user_id": "alice", "thread_id": thread_id}}


def say(graph, thread_id, text):
    print(f"Alice: {text}")
    result = graph.invoke({"messages": [("user", text)]}, alice(thread_id))
    print(f"Assistant: {result['messages'][-1].text}")


def show_what_is_kept(graph):
    messages = graph.get_state(alice("monday")).values.get("messages", [])
    print(f"Messages in Monday's thread: {len(messages)}")
    print(f"Items in the store: {len(graph.store.search(('memories', 'alice')))}")


def main():
    parser = argparse.ArgumentParser(description="A LangGraph graph that remembers across a restart.")
    parser.add_argument("--model", metavar="NAME", help="a chat model, such as openai:gpt-5.4-mini")
    if name := parser.parse_args().model:
        from langchain.chat_models import init_chat_model

        llm = init_chat_model(name)
    else:
        llm = RunnableLambda(stand_in)

    with tempfile.TemporaryDirectory() as folder:
        with Hindsight(folder) as memory:
            graph = build_graph(memory, llm)
            say(graph, "monday", "My ferret is called Zibbet.")
            graph.store.put(("memories", "alice"), "allergy", {"text": "I am allergic to peanuts."})

        print("\n--- After a restart, in a new thread ---")
        with Hindsight(folder) as memory:
            graph = build_graph(memory, llm)
            say(graph, "friday", "What is my ferret called?")
            say(graph, "friday", "What am I allergic to?")
            show_what_is_kept(graph)

            print("\n--- After deleting Alice's bank ---")
            memory.banks.delete("alice")
            show_what_is_kept(graph)


if __name__ == "__main__":
    main()
