import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine, SimpleChatEngine
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.memory import StaticMemoryBlock
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context

from hindsight_core import HindsightError, InvalidInputError
from llamaindex_hindsight import HindsightMemory, HindsightRetriever, HindsightToolSpec
from tests.llamaindex.models import Script, script

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization", "ignore::DeprecationWarning")
engines = pytest.mark.parametrize(
    "kind", [SimpleChatEngine, ContextChatEngine, CondensePlusContextChatEngine]
)
styles = pytest.mark.parametrize("style", ["chat", "achat", "stream_chat", "astream_chat"])
agents = pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])


def remembering(client, bank_id="alice", **options):
    return HindsightMemory.from_defaults(client=client, bank_id=bank_id, **{"min_score": 0, **options})


def engine_of(kind, client, llm, memory):
    if kind is SimpleChatEngine:
        return kind.from_defaults(llm=llm, memory=memory)
    return kind.from_defaults(HindsightRetriever(client=client, bank_id="manuals"), llm=llm, memory=memory)


async def say(engine, style, message):
    reply = getattr(engine, style)(message)
    if style == "stream_chat":
        return "".join(reply.response_gen)
    if style == "astream_chat":
        return "".join([token async for token in (await reply).async_response_gen()])
    return (reply if style == "chat" else await reply).response


def stored(client, bank_id="alice"):
    return sorted(x.text for x in client.memories.list(bank_id) if x.type != "observation")


def user(text):
    return ChatMessage(role="user", content=text)


def deploy(region: str) -> str:
    """Deploy the site."""
    if region == "mars":
        raise ValueError("no such region")
    return "deployed\nThought: none\nAnswer: 200"


@pytest.fixture
def recalls(quick, monkeypatch):
    queries, before = [], quick._chat.before
    monkeypatch.setattr(
        quick._chat, "before", lambda *given: queries.append(given[1].query) or before(*given)
    )
    return lambda: queries


@engines
@styles
async def test_a_short_chat_is_known_in_the_next_conversation(quick, recalls, kind, style):
    """Journeys 11 and 12: an empty bank gets a real answer, and `reset()` keeps the bank."""
    llm, memory = script("Lovely", "Neat"), remembering(quick, session_id="s1", speaker="Alice")
    engine = engine_of(kind, quick, llm, memory)
    assert await say(engine, style, "I adopted a ferret") == "Lovely"
    await say(engine, style, "I collect maps")
    assert recalls() == ["I adopted a ferret", "I collect maps"]
    engine.reset()
    assert memory.get_all() == []
    assert stored(quick) == ["I adopted a ferret", "I collect maps", "Lovely", "Neat"]
    ferret = quick.recall("alice", "ferret")[0]
    assert (ferret.type, ferret.speaker, ferret.session_id) == ("world", "Alice", "s1")

    later = remembering(quick)
    await say(engine_of(kind, quick, llm, later), style, "How is my ferret?")
    assert llm.prompts[-1].count("Alice: I adopted a ferret") == 1
    assert [x.content for x in later.get_all()] == ["How is my ferret?", "Noted."]
    assert len(stored(quick)) == 6


@engines
@pytest.mark.parametrize("llm", [script, MockLLM])
async def test_braces_in_a_memory_and_in_the_history_stay_literal(quick, kind, llm):
    """Journey 12."""
    text = 'My template is {context_str} and {query_str}, {{x}} or {"a": 1} {'
    quick.retain("alice", text)
    llm, history = llm(), [user("Keep {context_str}"), ChatMessage(role="assistant", content="Yes")]
    answer = engine_of(kind, quick, llm, remembering(quick, chat_history=history)).chat("Which template?")
    prompt = llm.prompts[-1] if isinstance(llm, Script) else answer.response
    assert text in prompt
    assert "Keep {context_str}" in prompt


@agents
async def test_a_reused_context_uses_the_right_bank(quick, kind):
    """Journey 13."""
    quick.retain("alice", "My pet is a ferret")
    quick.retain("bob", "My pet is a gecko")
    llm = script("Hello Alice", "Hello Bob", "Again", react=kind is ReActAgent)
    agent = kind(llm=llm)
    context, alices = Context(agent), remembering(quick)
    await agent.run("Which pet is mine?", ctx=context, memory=alices)
    assert "ferret" in llm.prompts[0]
    assert "ferret" not in json.dumps(context.to_dict())
    await agent.run("Name my pet", ctx=context, memory=remembering(quick, "bob"))
    assert "gecko" in llm.prompts[1]
    assert "ferret" not in llm.prompts[1]
    assert "Hello Alice" not in llm.prompts[1]
    assert stored(quick, "bob") == ["Hello Bob", "My pet is a gecko", "Name my pet"]
    await agent.run("Once more", ctx=context, memory=alices)
    assert "Hello Alice" in llm.prompts[2]
    assert len(alices.get_all()) == 4


@agents
async def test_tool_outcomes_are_retained_but_no_reasoning_and_none_of_our_own_tools(quick, recalls, kind):
    """Journey 13."""
    quick.retain("alice", "The site is static")
    calls = [("recall", {"query": "site"}), ("deploy", {"region": "mars"}), ("deploy", {"region": "eu"})]
    llm = script(*calls, "It is live", react=kind is ReActAgent)
    tools = [deploy, *HindsightToolSpec(client=quick, bank_id="alice").to_tool_list()]
    await kind(llm=llm, tools=tools).run(user("Ship the site"), memory=remembering(quick))
    assert recalls() == ["Ship the site"]
    assert all("The site is static" in prompt for prompt in llm.prompts)
    assert [text.replace("'", '"') for text in stored(quick)] == [
        'I called deploy({"region": "eu"}). Result: deployed\nThought: none\nAnswer: 200',
        'I called deploy({"region": "mars"}). Result: no such region',
        "It is live",
        "Ship the site",
        "The site is static",
    ]
    assert quick.recall("alice", "deploy mars")[0].type == "experience"


@agents
async def test_a_tool_that_answers_directly_ends_the_turn_and_is_stored_once(quick, kind):
    tool = FunctionTool.from_defaults(lambda: "sunny", name="weather", return_direct=True)
    llm = script(("weather", {}), react=kind is ReActAgent)
    await kind(llm=llm, tools=[tool]).run("Weather?", memory=remembering(quick))
    assert [text.rpartition(" ")[2] for text in stored(quick)] == ["sunny", "Weather?"]


async def test_a_handoff_is_within_the_turn(quick, recalls):
    first = FunctionAgent(
        name="a", description="a", llm=script(("handoff", {"to_agent": "b", "reason": "x"}))
    )
    second = FunctionAgent(name="b", description="b", llm=script("Done"))
    await AgentWorkflow([first, second], root_agent="a").run("Help me", memory=remembering(quick))
    assert (recalls(), stored(quick)) == (["Help me"], ["Done", "Help me"])


def test_a_providers_own_form_of_tool_call_is_understood(quick):
    call = {"id": "1", "function": {"name": "deploy", "arguments": "{}"}}
    remembering(quick).put_messages(
        [
            ChatMessage(role="system", content="Be brief"),
            ChatMessage(role="assistant", additional_kwargs={"tool_calls": [call]}),
            ChatMessage(role="tool", content="ok", additional_kwargs={"tool_call_id": "1"}),
            ChatMessage(role="assistant", content="Done"),
        ]
    )
    assert stored(quick) == ["Done", "I called deploy({}). Result: ok"]


async def test_of_a_resent_history_only_the_new_turn_is_retained(quick):
    history = [user("Old question"), ChatMessage(role="assistant", content="Old answer"), user("Unanswered")]
    memory = remembering(quick)
    engine_of(SimpleChatEngine, quick, script("One"), memory).chat("New", chat_history=history)
    assert stored(quick) == ["New", "One"]
    await FunctionAgent(llm=script("Two")).run(chat_history=history, memory=memory)
    assert stored(quick) == ["New", "One", "Two", "Unanswered"]


def test_a_question_that_failed_is_kept_and_its_retry_is_no_second_copy(quick):
    engine = engine_of(SimpleChatEngine, quick, script(OSError(), OSError()), remembering(quick))
    for text in ("I keep bees", "I collect maps"):
        with pytest.raises(OSError):
            engine.chat(text)
    engine.chat("I collect maps")
    assert stored(quick) == ["I collect maps", "I keep bees", "Noted."]


def test_what_overflows_the_buffer_is_recalled_and_not_stored_again(quick):
    llm, memory = script(), remembering(quick, token_limit=30)
    engine = engine_of(SimpleChatEngine, quick, llm, memory)
    for text in ("I keep bees", *(f"Locker {n} holds skis and paint" for n in range(4)), "Which bees?"):
        engine.chat(text)
    assert "I keep bees" not in [x.content for x in memory.get()]
    assert "I keep bees" in llm.prompts[-1]
    assert len(stored(quick)) == len(memory.get_all()) == 12


def test_the_scope_and_llamaindexs_own_options_hold(quick):
    quick.retain("alice", "Gift is a telescope", tags=["home"])
    quick.retain("alice", "Gift is a mug", tags=["work"])
    blocks = [StaticMemoryBlock(name="shop", static_content="Open late")]
    memory = remembering(quick, tags=["work"], memory_blocks=blocks, insert_method="system")
    memory.put(user("Which gift?"))
    system, question = memory.get(input=user("Which gift?"))
    assert ["mug" in system.content, "Open late" in system.content] == [True, True]
    assert "telescope" not in system.content
    assert question.content == "Which gift?"


@styles
async def test_a_fault_is_logged_and_the_chat_goes_on(quick, caplog, style):
    """Journey 14, as far as the adapter goes."""
    quick.close()
    assert (
        await say(engine_of(SimpleChatEngine, quick, script(), remembering(quick)), style, "Hi") == "Noted."
    )
    assert "failed to recall" in caplog.text
    assert "failed to retain" in caplog.text
    with pytest.raises(HindsightError):
        remembering(quick, on_error="raise").get("Hi")


@pytest.mark.parametrize("mistake", [{"bank_id": None}, {"session_id": ""}, {"speaker": 3}, {"top_k": 3}])
def test_a_mistake_in_the_arguments_is_refused_by_name(quick, mistake):
    with pytest.raises((TypeError, ValueError), match=next(iter(mistake))):
        remembering(quick, **mistake)


async def test_the_tools_work_sync_and_async_and_forget_only_on_request(quick):
    spec = HindsightToolSpec(client=quick, bank_id="alice")
    assert [x.metadata.name for x in spec.to_tool_list()] == [
        "retain",
        "recall",
        "reflect",
        "read_mental_model",
    ]
    with pytest.raises(InvalidInputError, match="allow_forget"):
        spec.to_tool_list(["forget"])
    spec = HindsightToolSpec(client=quick, bank_id="alice", allow_forget=True)
    retain, recall, reflect, _, forget = spec.to_tool_list()
    retain("I rotated the staging logs")
    (saved,) = quick.recall("alice", "logs")
    assert saved.type == "experience"
    assert saved.id in (await recall.acall(query="logs")).content
    assert "staging logs" in (await reflect.acall(query="logs")).content
    assert recall(query="logs", bank_id="bob").content.startswith("Error")
    await forget.acall(memory_id=saved.id)
    assert stored(quick) == []
    quick.close()
    assert "unavailable" in (await recall.acall(query="logs")).content
