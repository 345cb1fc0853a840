"""What each adapter adds to the bare recall and retain of a turn.

python benchmarks/adapters.py LOCOMO_FOLDER

An adapter's cost is a turn with it less the same turn without it, with a model that answers at once. The
three measures alternate, on banks that hold the same conversation.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

from corpora import locomo
from langchain.agents import create_agent
from langchain_classic.chains import ConversationChain
from langchain_classic.memory import ConversationBufferWindowMemory
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import MockLLM
from llama_index.core.memory import Memory
from measures import table

import langchain_hindsight
import langgraph_hindsight
import llamaindex_hindsight
from hindsight_core import Binding, Hindsight

Turn = Callable[[str], object]
REPLY = "text text text text"
MODEL = FakeListChatModel(responses=[REPLY])


def agent(options: dict | None) -> Turn:
    middleware = [langchain_hindsight.HindsightMiddleware(**options)] if options else []
    runnable = create_agent(MODEL, middleware=middleware)
    return lambda text: runnable.invoke({"messages": [{"role": "user", "content": text}]})


def chain(options: dict | None) -> Turn:
    memory = (
        langchain_hindsight.HindsightMemory(**options) if options else ConversationBufferWindowMemory(k=4)
    )
    return ConversationChain(llm=MODEL, memory=memory).invoke


def graph(options: dict | None) -> Turn:
    def model(state: MessagesState) -> dict:
        return {"messages": [MODEL.invoke(state["messages"])]}

    steps: list = [model]
    if options:
        retaining = {name: options[name] for name in ("client", "bank_id")}
        steps = [
            langgraph_hindsight.recall_node(**options),
            model,
            langgraph_hindsight.retain_node(**retaining),
        ]
    builder = StateGraph(MessagesState).add_sequence(steps)
    runnable = builder.add_edge(START, "recall" if options else "model").compile()
    return lambda text: runnable.invoke({"messages": text})


def chat_engine(options: dict | None) -> Turn:
    memory = (
        llamaindex_hindsight.HindsightMemory.from_defaults(**options) if options else Memory.from_defaults()
    )
    return SimpleChatEngine.from_defaults(llm=MockLLM(max_tokens=4), memory=memory).chat


def bare(options: dict) -> Turn:
    client, bank_id = options["client"], options["bank_id"]
    tuning = Binding(client, budget=options["budget"]).recall_options

    def turn(text: str) -> None:
        client.recall(bank_id, text, **tuning).to_prompt_string()
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": REPLY}]
        client.retain(bank_id, messages, session_id="s", document_id="s", update_mode="append")

    return turn


def timed(turn: Turn, text: str) -> float:
    started = time.perf_counter()
    turn(text)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--budgets", nargs="+", default=["mid", "low"])
    parser.add_argument("--turns", type=int, default=25)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # LangChain deprecates its chains
    corpus = locomo(arguments.locomo, "report")[0]
    questions = iter(asked.text for asked in corpus.questions * 100)
    rows = []
    with tempfile.TemporaryDirectory() as folder, Hindsight(folder) as client:
        for bank_id in ("adapter", "bare"):
            client.retain_batch(bank_id, corpus.items)
        for budget in arguments.budgets:
            options = {"client": client, "bank_id": "adapter", "budget": budget}
            for make in (agent, chain, graph, chat_engine):
                client.flush()
                turns = (make(options), make(None), bare(options | {"bank_id": "bare"}))
                texts = [next(questions) for _ in range(arguments.turns)]
                times = [[timed(turn, text) for turn in turns] for text in texts]
                direct = median(direct for _, _, direct in times)
                added = median(with_it - without - direct for with_it, without, direct in times)
                rows.append([make.__name__, budget, f"{direct:.1f}", f"{added:.1f}", f"{added / direct:.0%}"])
    table(["adapter", "budget", "bare turn, ms", "added, ms", "added"], rows)


if __name__ == "__main__":
    main()
