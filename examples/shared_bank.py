"""Two agents in different frameworks that share one bank: what one is told, the other knows.

python shared_bank.py                            # a stand-in model, no key
python shared_bank.py --model openai/gpt-5.4-mini  # any litellm model
"""

import argparse
import tempfile
import textwrap
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage, get_buffer_string
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, CompletionResponseGen, CustomLLM, LLMMetadata

from hindsight_core import Hindsight, LiteLLM
from langchain_hindsight import HindsightMiddleware
from llamaindex_hindsight import HindsightMemory


def tell_the_planner(client: Hindsight, model: str | None, message: str) -> str:
    memory = HindsightMiddleware(client=client, bank_id="alice", agent_id="planner")
    agent = create_agent(LangChainModel(model=model), middleware=[memory])
    return agent.invoke({"messages": [{"role": "user", "content": message}]})["messages"][-1].text


def ask_the_concierge(client: Hindsight, model: str | None, message: str) -> str:
    memory = HindsightMemory.from_defaults(client=client, bank_id="alice", agent_id="concierge")
    return str(SimpleChatEngine.from_defaults(llm=LlamaIndexModel(model=model), memory=memory).chat(message))


def reply(model: str | None, prompt: str) -> str:
    """Prints the prompt, and passes it on to `model` if there is one."""
    print(textwrap.indent(prompt, "  prompt | "))
    if model is None:
        return "Noted."
    return LiteLLM(model).complete([{"role": "user", "content": prompt}], schema=None, max_tokens=1000).text


class LangChainModel(SimpleChatModel):
    model: str | None = None

    @property
    def _llm_type(self) -> str:
        return "show-prompt"

    def _call(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> str:
        return reply(self.model, get_buffer_string(messages))


class LlamaIndexModel(CustomLLM):
    model: str | None = None

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata()

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return CompletionResponse(text=reply(self.model, prompt))

    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        yield self.complete(prompt)


def main() -> None:
    parser = argparse.ArgumentParser(description="Two agents in different frameworks share one bank.")
    parser.add_argument("--model", metavar="NAME", help="a litellm model, such as openai/gpt-5.4-mini")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as folder:
        print("== A LangChain agent plans a trip")
        with Hindsight(folder) as client:
            print(
                "Planner:", tell_the_planner(client, model, "I use a wheelchair, so I need step-free hotels.")
            )
        print("\n== After a restart, a LlamaIndex chat engine books it")
        with Hindsight(folder) as client:
            print("Concierge:", ask_the_concierge(client, model, "Which hotel in Porto should I book?"))


if __name__ == "__main__":
    main()
