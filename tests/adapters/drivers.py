"""One driver for each adapter, wrapper and hook. Whichever is in `DRIVERS` gets every test.

A driver holds one conversation. `say` runs a turn through the real framework, in which the scripted model
makes the given tool calls and then answers.
"""

import asyncio
import copy
import io
import json
import sys
from contextlib import redirect_stdout
from typing import NamedTuple
from unittest import mock
from uuid import uuid4

from langchain.agents import create_agent
from langchain_classic.chains import ConversationChain
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.tools import FunctionTool

import langchain_hindsight
import llamaindex_hindsight
from hindsight_core import Binding
from hindsight_core.hooks import run as hooks
from langgraph_hindsight import recall_node, retain_node
from tests.langchain.chat_models import calling, model
from tests.llamaindex.models import script
from tests.wrappers.api_server import shared_server
from tests.wrappers.clients import wrapped


class Call(NamedTuple):
    name: str
    arguments: dict
    result: str


class Driver:
    recalls = sees_tools = takes_options = keeps_history = True

    def __init__(self, client, bank_id="alice", session_id=None, **options):
        self.client, self.bank_id, self.session_id = client, bank_id, session_id or uuid4().hex
        self.options = options
        self.start()

    def say(self, message, answer="Noted.", calls=()):
        """Returns all the text that the model was given at its last call."""
        raise NotImplementedError

    def copy_adapter(self):
        for name in vars(self).keys() & {"binding", "middleware", "nodes", "memory", "history", "wrapper"}:
            setattr(self, name, copy.deepcopy(getattr(self, name)))


class PlainBinding(Driver):
    def start(self):
        self.binding, self.history = Binding(self.client, **self.options), []

    def say(self, message, answer="Noted.", calls=()):
        block = self.binding.context(self.bank_id, message, history=self.history)
        turn = [{"role": "human", "content": message}]
        for call in calls:
            asked = {"id": "1", "name": call.name, "arguments": json.dumps(call.arguments)}
            turn += [{"role": "ai", "tool_calls": [asked]}]
            turn += [{"role": "tool", "tool_call_id": "1", "content": call.result}]
        turn += [{"role": "ai", "content": answer}]
        self.binding.remember(self.bank_id, turn, session_id=self.session_id)
        self.history += turn
        return f"{block}\n{message}"


class Middleware(Driver):
    def start(self):
        self.saver, self.llm = InMemorySaver(), model()
        self.middleware = langchain_hindsight.HindsightMiddleware(client=self.client, **self.options)

    def build(self, tools):
        return create_agent(self.llm, tools, middleware=[self.middleware], checkpointer=self.saver)

    def say(self, message, answer="Noted.", calls=()):
        self.llm.replies += [*(calling(call.name, **call.arguments) for call in calls), answer]
        tools = [
            StructuredTool(
                name=call.name, args_schema={"type": "object"}, func=lambda at=call, **_: at.result
            )
            for call in calls
        ]
        config = {"configurable": {"user_id": self.bank_id, "thread_id": self.session_id}}
        self.build(tools).invoke({"messages": [HumanMessage(message)]}, config)
        return self.llm.prompts[-1]


class Nodes(Middleware):
    def start(self):
        self.saver, self.llm = InMemorySaver(), model()
        self.nodes = [make(client=self.client, **self.options) for make in (recall_node, retain_node)]

    def build(self, tools):
        builder = StateGraph(MessagesState)
        builder.add_node("recall", self.nodes[0]).add_node("retain", self.nodes[1])
        builder.add_node("model", lambda state: {"messages": self.llm.invoke(state["messages"])})
        builder.add_node("tools", ToolNode(tools))
        builder.add_edge(START, "recall").add_edge("recall", "model").add_edge("tools", "model")
        builder.add_conditional_edges("model", tools_condition, {"tools": "tools", "__end__": "retain"})
        return builder.compile(checkpointer=self.saver)


class Chain(Driver):
    sees_tools = False

    def start(self):
        place = {"client": self.client, "bank_id": self.bank_id, "session_id": self.session_id}
        self.memory, self.llm = langchain_hindsight.HindsightMemory(**place, **self.options), model()

    def say(self, message, answer="Noted.", calls=()):
        self.llm.replies.append(answer)
        ConversationChain(llm=self.llm, memory=self.memory).invoke(message)
        return self.llm.prompts[-1]


class History(Driver):
    recalls = False

    def start(self):
        place = {"client": self.client, "bank_id": self.bank_id, "session_id": self.session_id}
        self.history = langchain_hindsight.HindsightChatMessageHistory(**place, **self.options)

    def say(self, message, answer="Noted.", calls=()):
        self.history.add_user_message(message)
        for call in calls:
            self.history.add_message(
                AIMessage("", tool_calls=[{"id": "1", "name": call.name, "args": call.arguments}])
            )
            self.history.add_message(ToolMessage(call.result, tool_call_id="1"))
        self.history.add_message(ChatMessage(answer, role="ai"))
        return message


class LlamaAgent(Driver):
    def start(self):
        place = {"client": self.client, "bank_id": self.bank_id, "session_id": self.session_id}
        self.memory = llamaindex_hindsight.HindsightMemory.from_defaults(
            **place, token_limit=10**7, **self.options
        )
        self.llm = script()

    def say(self, message, answer="Noted.", calls=()):
        async def run():
            await FunctionAgent(llm=self.llm, tools=[*map(self.tool, calls)]).run(message, memory=self.memory)

        self.llm.replies += [*((call.name, call.arguments) for call in calls), answer]
        asyncio.run(run())
        return self.llm.prompts[-1]

    def tool(self, call):
        return FunctionTool.from_defaults(lambda **_: call.result, name=call.name, description="A tool.")


class LlamaChat(LlamaAgent):
    sees_tools = False

    def say(self, message, answer="Noted.", calls=()):
        self.llm.replies.append(answer)
        SimpleChatEngine.from_defaults(llm=self.llm, memory=self.memory).chat(message)
        return self.llm.prompts[-1]


class OpenAIChat(Driver):
    api = "chat"

    def start(self):
        self.server, self.messages = shared_server(), []
        place = {"memory": self.client, "bank_id": self.bank_id, "session_id": self.session_id}
        self.wrapper = wrapped(self.api, self.server, **place, **self.options)

    def say(self, message, answer="Noted.", calls=()):
        self.server.script[:] = [*((call.name, call.arguments) for call in calls), answer]
        self.messages.append({"role": "user", "content": message})
        for call in calls:
            self.messages += self.called(self.wrapper.create(self.messages), call.result)
        self.wrapper.create(self.messages)
        self.messages.append({"role": "assistant", "content": answer})
        self.client._calls.await_deferred(self.bank_id)
        return "\n".join(_strings_in(self.server.requests[-1]))

    def called(self, response, result):
        return [response.choices[0].message, {"role": "tool", "tool_call_id": "call_0", "content": result}]


class LiteLLM(OpenAIChat):
    api = "litellm"


class OpenAIResponses(OpenAIChat):
    api = "responses"

    def called(self, response, result):
        return [*response.output, {"type": "function_call_output", "call_id": "call_0", "output": result}]


class Anthropic(OpenAIChat):
    api = "anthropic"

    def called(self, response, result):
        given = [{"type": "tool_result", "tool_use_id": "call_0", "content": result}]
        return [{"role": "assistant", "content": response.content}, {"role": "user", "content": given}]


class Hook(Driver):
    """In this process; tests/hooks runs the real command."""

    sees_tools = takes_options = keeps_history = False
    folder = url = None

    def start(self):
        with mock.patch.object(hooks, "_log_to"):
            self.hook = hooks._Hook(self.folder, self.bank_id, {"url": self.url})
        self.hook.start_delivery = lambda: self.hook._outbox.deliver(self.client)

    def say(self, message, answer="Noted.", calls=()):
        printed = self.send(hook_event_name="UserPromptSubmit", prompt=message)
        self.send(hook_event_name="Stop", last_assistant_message=answer)
        return "\n".join([*_strings_in(json.loads(printed or "{}")), message])

    def send(self, **event):
        given = io.TextIOWrapper(io.BytesIO(json.dumps(event | {"session_id": self.session_id}).encode()))
        with mock.patch.object(sys, "stdin", given), redirect_stdout(io.StringIO()) as printed:
            self.hook.answer([hooks.RECALL, hooks.RETAIN])
        return printed.getvalue()


def _strings_in(value):
    if isinstance(value, dict | list):
        return [
            text
            for part in (value.values() if isinstance(value, dict) else value)
            for text in _strings_in(part)
        ]
    return [value] if isinstance(value, str) else []


DRIVERS = [
    *(PlainBinding, Middleware, Nodes, Chain, History, LlamaAgent, LlamaChat),
    *(OpenAIChat, LiteLLM, OpenAIResponses, Anthropic, Hook),
]
