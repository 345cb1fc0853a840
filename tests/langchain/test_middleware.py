import asyncio
import gc
from dataclasses import dataclass
from itertools import permutations

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    before_model,
)
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from hindsight_core import InvalidInputError
from hindsight_core.testing import HashEmbedder
from langchain_hindsight import HindsightMiddleware, create_memory_tools, turns
from tests.langchain.chat_models import calling, count_recalls, model, run, styles, texts
from tests.support.llm_server import LLMServer, Reply

THREAD = {"configurable": {"thread_id": "t1"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
OUTCOME = 'I called weather({"city": "Ghent"}). Result: drizzle'


@dataclass
class Context:
    user_id: str


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return "drizzle"


def agent(client, llm=None, *, beside=(), tools=(weather,), bank_id="alice", min_score=None, **options):
    memory = HindsightMiddleware(client=client, bank_id=bank_id, min_score=min_score)
    return create_agent(llm or model(), tools, middleware=[memory, *beside], **options)


def approval():
    return HumanInTheLoopMiddleware({"weather": True})


@styles
async def test_a_turn_recalls_once_is_retained_once_and_no_checkpoint_holds_a_memory(
    quick, style, monkeypatch
):
    """Journey 4."""
    quick.retain("alice", "I hate wet weather in Ghent")
    recalls, saver = count_recalls(quick, monkeypatch), InMemorySaver()
    llm = model(calling("weather", city="Ghent"), "Take a coat.")
    asked = {"messages": HumanMessage("Weather in Ghent?", name="Alice")}
    output = await run(agent(quick, llm, checkpointer=saver, system_prompt="Be brief."), style, asked, THREAD)
    assert ["I hate wet weather" in x for x in llm.asked] == [True, True]
    assert len(recalls) == 1
    assert "wet weather" not in str([output, *saver.list(None)])
    assert [(x.text, x.speaker, x.type) for x in quick.memories.list("alice", session_id="t1")] == [
        ("Weather in Ghent?", "Alice", "world"),
        (OUTCOME, "assistant", "experience"),
        ("Take a coat.", "assistant", "experience"),
    ]


def test_the_block_comes_after_what_is_marked_for_the_cache(quick):
    quick.directives.create("alice", "tone", "Answer in Dutch")
    part, llm = {"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}, model()
    agent(quick, llm).invoke({"messages": [HumanMessage([part])]})
    first, second = llm.asked[0]
    assert first == part
    assert "Answer in Dutch" in second["text"]


async def test_an_abandoned_stream_keeps_the_users_message(quick):
    chat = agent(quick)
    stream = chat.stream({"messages": "apples"}, stream_mode="messages")
    next(stream)
    stream.close()
    stream = chat.astream({"messages": "bricks"}, stream_mode="messages")
    await anext(stream)
    await stream.aclose()
    assert texts(quick) == ["apples", "bricks"]


def test_turns_that_never_end_do_not_pile_up(quick, monkeypatch):
    monkeypatch.setattr(turns, "MOST_OPEN_TURNS", 2)
    chat = agent(quick, model(*[calling("weather", city="Ghent") for _ in range(6)]))
    for number in range(6):
        chat.invoke(
            {"messages": f"apples {number}"}, {"thread_id": f"open-{number}"}, interrupt_before=["tools"]
        )
    held = [x for x in gc.get_objects() if type(x) is turns.Turn and x.session_id.startswith("open-")]
    assert len(held) == 2


@pytest.mark.parametrize("order", list(permutations(range(4)))[::3], ids=str)
def test_beside_redaction_summaries_and_approval_a_turn_is_retained_once_redacted(quick, order, monkeypatch):
    """Journey 5."""

    @tool
    def mail(subject: str) -> str:
        """Send a mail."""
        return "Sent to bo@example.com"

    quick.retain("alice", "I sign every mail with Ally")
    recalls = count_recalls(quick, monkeypatch)
    all_four = [
        HindsightMiddleware(client=quick, bank_id="alice", min_score=0),
        PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True),
        SummarizationMiddleware(model(*["A summary"] * 9), trigger=("messages", 3), keep=("messages", 1)),
        HumanInTheLoopMiddleware({"mail": True}),
    ]
    llm = model(calling("mail", subject="One"), calling("mail", subject="Two"), "I wrote to bo@example.com")
    chat = create_agent(llm, [mail], middleware=[all_four[at] for at in order], checkpointer=InMemorySaver())
    for given in ({"messages": "Send a mail to bo@example.com"}, APPROVE, APPROVE):
        chat.invoke(given, THREAD)
    assert "A summary" in llm.prompts[-1]
    assert ["Ally" in asked for asked in llm.asked] == [True] * 3
    assert len(recalls) == 1
    assert texts(quick)[1:] == [
        "Send a mail to [REDACTED_EMAIL]",
        'I called mail({"subject": "One"}). Result: Sent to [REDACTED_EMAIL]',
        'I called mail({"subject": "Two"}). Result: Sent to [REDACTED_EMAIL]',
        "I wrote to [REDACTED_EMAIL]",
    ]


def test_a_turn_that_a_guardrail_ends_is_not_retained(quick):
    @before_model(can_jump_to=["end"])
    def refuse(state, runtime):
        return {"messages": [AIMessage("No.")], "jump_to": "end"}

    agent(quick, beside=[refuse]).invoke({"messages": "apples"})
    assert texts(quick) == []


async def test_one_agent_keeps_two_users_apart(quick):
    """Journey 6."""
    llm = model()
    chat = agent(quick, llm, bank_id=None, min_score=0, context_schema=Context)
    await asyncio.gather(
        chat.ainvoke(
            {"messages": HumanMessage("I collect maps", id="1")}, context=Context("alice@example.com")
        ),
        chat.ainvoke(
            {"messages": HumanMessage("I collect stamps", id="1")}, {"configurable": {"user_id": "bob"}}
        ),
    )
    assert texts(quick, "alice@example.com") == ["I collect maps", "Noted."]
    chat.invoke({"messages": "What do I collect?"}, context=Context("bob"))
    assert "stamps" in llm.asked[-1]
    assert "maps" not in llm.asked[-1]


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_a_resume_without_a_user_is_a_clear_error_and_can_be_repeated_with_one(quick, style):
    """Journey 6."""
    llm = model(calling("weather", city="Ghent"))
    chat = agent(quick, llm, bank_id=None, beside=[approval()], checkpointer=InMemorySaver())
    await run(chat, style, {"messages": "Weather?"}, THREAD, context={"user_id": "alice"})
    with pytest.raises(InvalidInputError, match=r"user_id.*resume"):
        await run(chat, style, APPROVE, THREAD)
    await run(chat, style, None, THREAD, context={"user_id": "alice"})
    assert texts(quick) == ["Weather?", OUTCOME, "Noted."]


def test_a_retried_model_call_leaves_one_copy(quick, monkeypatch):
    """Journey 7."""
    recalls = count_recalls(quick, monkeypatch)
    middleware = [ModelRetryMiddleware(initial_delay=0), HindsightMiddleware(client=quick, bank_id="alice")]
    create_agent(model(ConnectionError()), middleware=middleware).invoke({"messages": "apples"})
    assert texts(quick) == ["apples", "Noted."]
    assert len(recalls) == 1


@pytest.mark.parametrize("direct", [False, True])
def test_a_resume_in_a_new_agent_leaves_one_copy(quick, direct):
    """Journey 7."""
    tools = [weather.model_copy(update={"return_direct": direct})]
    options = {"beside": [approval()], "checkpointer": InMemorySaver(), "tools": tools}
    agent(quick, model(calling("weather", city="Ghent")), **options).invoke({"messages": "Weather?"}, THREAD)
    agent(quick, **options).invoke(APPROVE, THREAD)
    assert texts(quick) == ["Weather?", OUTCOME, *([] if direct else ["Noted."])]


def test_a_replay_leaves_one_copy_and_the_same_words_in_a_new_turn_are_kept(quick):
    """Journey 7."""
    llm = model(calling("weather", city="Ghent"), "Noted.", calling("weather", city="Ghent"))
    chat = agent(quick, llm, checkpointer=InMemorySaver())
    chat.invoke({"messages": "Weather?"}, THREAD)
    chat.invoke(None, [x for x in chat.get_state_history(THREAD) if x.next == ("model",)][-1].config)
    assert texts(quick) == ["Weather?", OUTCOME, "Noted."]
    chat.invoke({"messages": "Weather?"}, THREAD)
    assert texts(quick)[3:] == ["Weather?", "Noted."]


def test_resent_history_leaves_one_copy(quick):
    """Journey 7."""
    chat, sent = agent(quick), [{"role": "system", "content": "Be brief."}]
    for words in (["apples"], ["bricks", "clouds"]):
        sent += [{"role": "user", "content": word} for word in words]
        sent.append({"role": "assistant", "content": chat.invoke({"messages": sent})["messages"][-1].text})
    assert texts(quick) == ["apples", "Noted.", "bricks", "clouds", "Noted."]


@pytest.mark.parametrize(
    "fault",
    [Reply(status=429), Reply(status=401), Reply('{"facts": [{"text": "Orla k', finish_reason="length")],
    ids=["429", "401", "cut off"],
)
def test_the_chat_goes_on_and_the_text_is_kept_when_the_memorys_llm_fails(open_memory, fault):
    """Journey 14."""
    with LLMServer(fault) as server:
        client, llm = open_memory(embedder=HashEmbedder(), reranker=None, llm=server.llm()), model()
        chat = agent(client, llm)
        chat.invoke({"messages": "Orla keeps bees"})
        while client.flush(timeout=0.5) and not server.requests:
            pass
        assert chat.invoke({"messages": "Who keeps bees?"})["messages"][-1].text == "Noted."
        assert "Orla keeps bees" in llm.asked[-1]
        client.close()
        assert 1 <= len(server.requests) <= 50


def test_what_the_memory_tools_return_is_not_retained_and_a_note_is_experience(quick):
    quick.retain("alice", "Orla keeps bees")
    llm = model(calling("recall", query="bees"), calling("retain", content="I rotated the staging logs"))
    agent(quick, llm, tools=create_memory_tools(client=quick, bank_id="alice")).invoke({"messages": "Go"})
    assert texts(quick) == ["Orla keeps bees", "Go", "I rotated the staging logs", "Noted."]
    assert {x.type for x in quick.memories.list("alice") if x.text.startswith("I rotated")} == {"experience"}


def test_a_huge_result_keeps_its_start_and_its_end_and_an_image_is_left_out(quick):
    @tool
    def build() -> str:
        """Build it."""
        return "Starting. " + "Compiling a file. " * 5000 + "Out of disk."

    parts = [{"type": "text", "text": "Build"}, {"type": "image", "base64": "QUJD", "mime_type": "image/png"}]
    agent(quick, model(calling("build")), tools=[build]).invoke({"messages": HumanMessage(parts)})
    kept = " ".join(texts(quick))
    assert kept.startswith("Build I called build({}). Result: Starting.")
    assert kept.endswith("Out of disk. Noted.")
    assert len(kept) < 2200


def test_twenty_turns_that_repeat_a_memory_are_no_new_proof(quick):
    llm = model("Noted.", *["Orla keeps bees"] * 20)
    chat = agent(quick, llm)
    chat.invoke({"messages": "Orla keeps bees"})
    for _ in range(20):
        chat.invoke({"messages": "Who keeps bees?"})
    quick.flush()
    assert all("Orla keeps bees" in asked for asked in llm.asked[1:])
    about_orla = [x for x in quick.memories.list("alice") if "Orla" in x.text]
    assert {x.proof_count for x in about_orla} == {1}
    assert len([x for x in about_orla if x.role == "user" and not x.evidence]) == 1
