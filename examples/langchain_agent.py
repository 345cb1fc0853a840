"""A LangChain agent that remembers its user, and how its tool calls went, across a restart.

python langchain_agent.py                            # offline, with a stand-in model
python langchain_agent.py --model openai:gpt-5.4-mini  # needs that provider's package and key
"""

import argparse
import tempfile

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool

from hindsight_core import Hindsight
from langchain_hindsight import HindsightMiddleware


@tool
def book_table(time: str) -> str:
    """Book a restaurant table."""
    if not (len(time) == 4 and time.isdigit()):
        raise ToolException("the time must be four digits, such as 1830")
    return f"Booked for {time}"


# The model sees the error and can try again. Otherwise it would end the run.
book_table.handle_tool_error = True


class StandIn(FakeMessagesListChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def stand_in():
    def booking(time):
        return AIMessage("", tool_calls=[{"name": "book_table", "args": {"time": time}, "id": time}])

    first = [booking("7pm"), booking("1900"), AIMessage("You have a table at seven.")]
    return StandIn(responses=[*first, booking("2000"), AIMessage("You have a table at eight.")])


class ShowPrompt(BaseCallbackHandler):
    """Prints the user's message as the model gets it, once for each turn."""

    def on_chat_model_start(self, serialized, messages, **kwargs):
        if messages[0][-1].type == "human":
            print("\n".join(f"  | {line}" for line in messages[0][-1].text.splitlines()))


def converse(folder, model, message):
    """Opens the store afresh, as a new process would."""
    with Hindsight(folder) as client:
        memory = HindsightMiddleware(client=client)
        agent = create_agent(model, [book_table], system_prompt="You are a concierge.", middleware=[memory])
        print(f"Alice: {message}")
        config = {"configurable": {"user_id": "alice"}, "callbacks": [ShowPrompt()]}
        print("Assistant:", agent.invoke({"messages": message}, config)["messages"][-1].text)


def main():
    parser = argparse.ArgumentParser(description="An agent that remembers across a restart.")
    parser.add_argument("--model", metavar="NAME", help="a chat model, such as openai:gpt-5.4-mini")
    name = parser.parse_args().model
    model = init_chat_model(name) if name else stand_in()

    with tempfile.TemporaryDirectory() as folder:
        converse(folder, model, "I'm vegetarian. Book me a table for dinner at 7pm.")
        print("\n--- After a restart ---\n")
        converse(folder, model, "Reserve somewhere for me to eat at 8pm.")


if __name__ == "__main__":
    main()
