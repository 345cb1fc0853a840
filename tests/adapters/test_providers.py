"""Each adapter through the frameworks' real integrations, against a stand-in with Claude's rules."""

import asyncio
import itertools
import json

import anthropic
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.llms.anthropic import Anthropic

import langchain_hindsight
import llamaindex_hindsight
from hindsight_core import wrap_anthropic, wrap_litellm, wrap_openai
from hindsight_core.providers.llm.loading import load_litellm
from langgraph_hindsight import recall_node, retain_node
from tests.wrappers.api_server import CALL_TOOL, APIServer, plain

MODEL = "claude-opus-5-5"
OPTIONS = {"bank_id": "alice", "min_score": 0, "on_error": "raise"}
CONFIG = {"configurable": {"thread_id": "t"}}


def weather(city: str) -> str:
    """Today's weather."""
    return "Rain"


class Chat:
    """`say` makes every object anew, as a restart does, but for what the framework itself saves."""

    calls_tools = True

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.address = {"api_key": "test-key", "base_url": server.url, "max_retries": 0}
        self.saver, self.messages = InMemorySaver(), []
        # Called in the middle of a turn with tools, which then goes on in new objects.
        self.pause = None


class Middleware(Chat):
    output_version = "v0"

    def build(self, llm, **options):
        middleware = langchain_hindsight.HindsightMiddleware(client=self.client, **OPTIONS)
        return create_agent(llm, [weather], system_prompt="Be kind.", middleware=[middleware], **options)

    def say(self, message):
        llm = ChatAnthropic(model=MODEL, output_version=self.output_version, **self.address)
        options = {"checkpointer": self.saver, "interrupt_before": ["tools"] if self.pause else None}
        graph = self.build(llm, **options)
        graph.invoke({"messages": message}, CONFIG)
        while graph.get_state(CONFIG).next:
            self.pause()
            self.build(llm, **options).invoke(None, CONFIG)


class StandardContent(Middleware):
    output_version = "v1"


class Nodes(Middleware):
    def build(self, llm, **options):
        builder, bound = StateGraph(MessagesState), llm.bind_tools([weather])
        builder.add_node(recall_node(client=self.client, **OPTIONS)).add_node(ToolNode([tool(weather)]))
        builder.add_node("model", lambda state: {"messages": bound.invoke(state["messages"])})
        builder.add_node(retain_node(client=self.client, **OPTIONS))
        builder.add_edge(START, "recall").add_edge("recall", "model").add_edge("tools", "recall")
        builder.add_conditional_edges("model", tools_condition, {"tools": "tools", "__end__": "retain"})
        return builder.compile(**options)


class Chain(Chat):
    calls_tools = False

    def say(self, message):
        memory = langchain_hindsight.HindsightMemory(
            client=self.client, session_id="t", recent_turns=50, return_messages=True, **OPTIONS
        )
        prompt = ChatPromptTemplate(
            [("system", "Be kind."), MessagesPlaceholder("history"), ("user", "{input}")]
        )
        inputs = {"input": message}
        reply = (prompt | ChatAnthropic(model=MODEL, **self.address)).invoke(
            inputs | memory.load_memory_variables(inputs)
        )
        memory.save_context(inputs, {"output": reply})


class LlamaAgent(Chat):
    def say(self, message):
        memory = llamaindex_hindsight.HindsightMemory.from_defaults(
            client=self.client, session_id="t", chat_history=self.messages, **OPTIONS
        )
        asyncio.run(self.run(Anthropic(model=MODEL, **self.address), memory, message))
        self.messages = memory.get_all()

    async def run(self, llm, memory, message):
        await FunctionAgent(llm=llm, tools=[weather], streaming=False).run(message, memory=memory)


class LlamaEngine(LlamaAgent):
    calls_tools = False

    async def run(self, llm, memory, message):
        retriever = llamaindex_hindsight.HindsightRetriever(client=self.client, bank_id="manuals")
        await ContextChatEngine.from_defaults(retriever, llm=llm, memory=memory).achat(message)


class AnthropicSdk(Chat):
    def say(self, message):
        self.messages.append({"role": "user", "content": message})
        wrapped = self.wrap()
        while self.step(wrapped):
            if self.pause:
                self.pause()
                wrapped = self.wrap()
        self.client._calls.await_deferred("alice")

    def wrap(self):
        return wrap_anthropic(
            anthropic.Anthropic(**self.address), memory=self.client, session_id="t", **OPTIONS
        )

    def step(self, wrapped):
        reply = wrapped.messages.create(model="m", max_tokens=9, system="Be kind.", messages=self.messages)
        self.messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "tool_use":
            result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "Rain"}
            self.messages.append({"role": "user", "content": [result]})
        return reply.stop_reason == "tool_use"


class LiteLLM(AnthropicSdk):
    def wrap(self):
        return wrap_litellm(load_litellm().completion, memory=self.client, session_id="t", **OPTIONS)

    def step(self, wrapped):
        tools = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
        reply = wrapped(f"anthropic/{MODEL}", self.messages, tools=tools, **self.address).choices[0].message
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": "Rain"} for call in reply.tool_calls or ()
        ]
        self.messages += [reply, *results]
        return bool(results)


class OpenAIChat(AnthropicSdk):
    def wrap(self):
        import openai

        return wrap_openai(openai.OpenAI(**self.address), memory=self.client, session_id="t", **OPTIONS)

    def step(self, wrapped):
        self.messages.append(
            wrapped.chat.completions.create(model="m", messages=self.messages).choices[0].message
        )


class OpenAIResponses(OpenAIChat):
    def step(self, wrapped):
        self.messages += wrapped.responses.create(
            model="m", instructions="Be kind.", input=self.messages
        ).output


RESUMABLE = [Middleware, StandardContent, Nodes, AnthropicSdk, LiteLLM]
CLAUDES = [*RESUMABLE, Chain, LlamaAgent, LlamaEngine]


@pytest.fixture
def server(monkeypatch):
    # LlamaIndex's integration calls this type, which newer releases of the SDK have made a union.
    monkeypatch.setattr("llama_index.llms.anthropic.utils.MessageParam", dict)
    with APIServer() as running:
        running.thinks = True
        yield running
        running.shutdown()


def converse(chat, turns, calls):
    """Memory changes before each turn. Returns the requests of each."""
    made = []
    for number in range(turns):
        chat.client.retain("alice", f"Hive {number} stands by gate {number}")
        chat.server.script[:], chat.server.requests[:] = [*[CALL_TOOL] * calls, f"Answer {number}"], []
        chat.say(f"Where does hive {number} stand?")
        made.append(list(chat.server.requests))
        assert all(f"by gate {number}" in json.dumps(request) for request in made[-1])
    return made


@pytest.mark.parametrize("kind", CLAUDES)
def test_five_turns_with_tools_and_thinking_complete_while_memory_changes(kind, quick, server):
    made = converse(kind(quick, server), 5, calls=2 * kind.calls_tools)

    assert [len(requests) for requests in made] == [1 + 2 * kind.calls_tools] * 5
    # What the model thought within the turn is still sent back.
    assert json.dumps(made[-1][-1]).count("Privately") == 2 * kind.calls_tools
    assert not [memory for memory in quick.memories.list("alice") if "Privately" in memory.text]


@pytest.mark.parametrize("kind", RESUMABLE)
def test_a_turn_goes_on_after_a_restart_though_its_block_is_another(kind, quick, server):
    chat, numbers = kind(quick, server), itertools.count(100)
    chat.pause = lambda: quick.retain("alice", f"A hive was seen at {next(numbers)}")

    assert [len(requests) for requests in converse(chat, 2, calls=2)] == [3, 3]


def test_the_stand_in_refuses_thinking_after_a_changed_prefix(server):
    create = anthropic.Anthropic(api_key="test-key", base_url=server.url).messages.create
    asked = {"role": "user", "content": "Hi"}
    reply = {"role": "assistant", "content": create(model="m", max_tokens=9, messages=[asked]).content}

    create(model="m", max_tokens=9, messages=[asked, reply, asked])
    with pytest.raises(anthropic.BadRequestError):
        create(model="m", max_tokens=9, messages=[asked, reply, asked], system="Changed")


@pytest.mark.parametrize("kind", [*CLAUDES, OpenAIChat, OpenAIResponses])
def test_each_of_thirty_requests_repeats_the_last_up_to_its_question(kind, quick, server):
    requests = [requests[0] for requests in converse(kind(quick, server), 30, calls=0)]

    def parts(request):
        key = "input" if "input" in request else "messages"
        return {**request, key: None}, [plain(message) for message in request[key]]

    for (settings, messages), (next_settings, next_messages) in itertools.pairwise(map(parts, requests)):
        assert next_settings == settings
        assert next_messages[: len(messages) - 1] == messages[:-1]
        assert "hindsight_memory" in json.dumps(messages[-1])
    assert len(next_messages) == 59
