"""A LlamaIndex chat engine that remembers its user after a restart.

python llamaindex_chat.py                            # a stand-in model, no key
python llamaindex_chat.py --model openai/gpt-5.4-mini  # any litellm model
"""

import argparse
import tempfile
import textwrap
from typing import Any

from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, CompletionResponseGen, CustomLLM, LLMMetadata

from hindsight_core import Hindsight, LiteLLM
from llamaindex_hindsight import HindsightMemory


def conversation(folder: str, llm: CustomLLM, message: str) -> None:
    """Opens the store, has one exchange and closes it, so that only the folder carries over."""
    with Hindsight(folder) as client:
        memory = HindsightMemory.from_defaults(client=client, bank_id="alice", speaker="Alice")
        engine = SimpleChatEngine.from_defaults(llm=llm, memory=memory)
        print(f"Alice: {message}")
        print(f"Assistant: {engine.chat(message)}")


class ShowPrompt(CustomLLM):
    """Prints its prompt, and passes it on to `model` if there is one. Any LlamaIndex LLM fits here."""

    model: str | None = None

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata()

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        print(textwrap.indent(prompt, "  prompt | "))
        if self.model is None:
            return CompletionResponse(text="Noted.")
        messages = [{"role": "user", "content": prompt}]
        reply = LiteLLM(self.model).complete(messages, schema=None, max_tokens=1000)
        return CompletionResponse(text=reply.text)

    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        text = self.complete(prompt).text
        yield CompletionResponse(text=text, delta=text)


def main() -> None:
    parser = argparse.ArgumentParser(description="A chat engine that remembers its user after a restart.")
    parser.add_argument("--model", metavar="NAME", help="a litellm model, such as openai/gpt-5.4-mini")
    llm = ShowPrompt(model=parser.parse_args().model)
    with tempfile.TemporaryDirectory() as folder:
        print("== The first conversation")
        conversation(folder, llm, "I'm vegetarian, and I love cooking with mushrooms.")
        print("\n== After a restart")
        conversation(folder, llm, "What should I cook for dinner?")


if __name__ == "__main__":
    main()
