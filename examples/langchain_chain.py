"""A LangChain chain that remembers across a restart.

python langchain_chain.py                            # offline, with a stand-in model
python langchain_chain.py --model openai:gpt-5.4-mini  # needs that provider's package and key
"""

import argparse
import tempfile
import warnings

from langchain.chat_models import init_chat_model
from langchain_classic.chains import ConversationChain
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel

from hindsight_core import Hindsight
from langchain_hindsight import HindsightMemory


class ShowPrompt(BaseCallbackHandler):
    def on_chat_model_start(self, serialized, messages, **kwargs):
        for message in messages[0]:
            print("\n".join(f"  | {line}" for line in message.text.splitlines()))


def converse(folder, model, message):
    """Opens the store afresh, as a new process would."""
    with Hindsight(folder) as client:
        memory = HindsightMemory(client=client, bank_id="alice", speaker="Alice")
        chain = ConversationChain(llm=model, memory=memory)
        print(f"Alice: {message}")
        print("Assistant:", chain.invoke(message, {"callbacks": [ShowPrompt()]})["response"])


def main():
    parser = argparse.ArgumentParser(description="A chain that remembers across a restart.")
    parser.add_argument("--model", metavar="NAME", help="a chat model, such as openai:gpt-5.4-mini")
    name = parser.parse_args().model
    model = init_chat_model(name) if name else FakeListChatModel(responses=["Noted.", "Try a lentil curry."])
    # LangChain has deprecated its chains in favour of create_agent.
    warnings.filterwarnings("ignore", category=DeprecationWarning)

    with tempfile.TemporaryDirectory() as folder:
        converse(folder, model, "I'm vegetarian")
        print("\n--- After a restart ---\n")
        converse(folder, model, "What should I eat for dinner?")


if __name__ == "__main__":
    main()
