import pytest
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables.history import RunnableWithMessageHistory

from hindsight_core import HindsightError
from hindsight_core.testing import HashEmbedder
from langchain_hindsight import HindsightChatMessageHistory
from tests.langchain.chat_models import model, run, styles, texts

pytestmark = pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainDeprecationWarning")

CALLS = [{"name": "weather", "args": {"city": city}, "id": city} for city in ("Ghent", "Oslo")]
CHAT = [
    SystemMessage("Be brief."),
    HumanMessage([{"type": "text", "text": "天气?"}, {"type": "image", "url": "sky.png"}], name="Al", id="1"),
    AIMessage(
        "", tool_calls=CALLS, usage_metadata={"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    ),
    ToolMessage("drizzle", tool_call_id="Ghent", artifact={"mm": 2}),
    ToolMessage("no station", tool_call_id="Oslo", status="error"),
    ChatMessage("Be kinder.", role="critic"),
    AIMessage("Take a coat.", response_metadata={"model": "m"}),
]


def history(client, bank_id="alice", session_id="s1", **options):
    return HindsightChatMessageHistory(client=client, bank_id=bank_id, session_id=session_id, **options)


@pytest.mark.parametrize("batches", [[CHAT], [[message] for message in CHAT]], ids=["together", "one by one"])
def test_messages_come_back_exactly_after_a_restart_and_are_retained(open_memory, batches):
    with open_memory(embedder=HashEmbedder(), reranker=None) as first:
        for batch in batches:
            history(first).add_messages(batch)
    client = open_memory(embedder=HashEmbedder(), reranker=None)
    assert history(client).messages == CHAT
    assert history(client, "bob").messages == history(client, session_id="s2").messages == []
    assert texts(client) == [
        "天气?",
        'I called weather({"city": "Ghent"}). Result: drizzle',
        'I called weather({"city": "Oslo"}). It failed: no station',
        "Take a coat.",
    ]


def test_odd_content_does_not_lose_the_turn(quick):
    history(quick).add_messages(
        [HumanMessage("a\0b \ud83d"), ToolMessage("", tool_call_id="1", artifact={1j})]
    )
    assert [message.content for message in history(quick).messages] == ["a\0b \ud83d", ""]


@styles
async def test_no_message_is_lost_while_the_bank_first_fills(quick, style):
    """Journey 3."""
    chain = RunnableWithMessageHistory(model(), lambda session_id: history(quick, session_id=session_id))
    for text in ("I collect maps", "What do I collect?", "maps"):
        await run(chain, style, [HumanMessage(text)], {"configurable": {"session_id": "s1"}})
    said = ["I collect maps", "Noted.", "What do I collect?", "Noted.", "maps", "Noted."]
    assert [message.text for message in await history(quick).aget_messages()] == texts(quick) == said


def test_a_window_never_splits_a_tool_call_from_its_result(quick):
    history(quick).add_messages(CHAT)
    windows = [history(quick, max_messages=size).messages for size in range(7)]
    assert windows == [[], CHAT[-1:], CHAT[-2:], CHAT[-2:], CHAT[-2:], CHAT[-5:], CHAT[-6:]]


async def test_clear_erases_the_transcript_and_keeps_the_bank(quick):
    chat = history(quick)
    await chat.aadd_messages([HumanMessage("I collect maps")])
    await chat.aclear()
    assert chat.messages == []
    assert texts(quick) == ["I collect maps"]


def test_a_failing_store_is_logged_but_a_failed_clear_raises(quick, caplog):
    chat = history(quick)
    quick.close()
    chat.add_user_message("apples")
    assert chat.messages == []
    assert "Memory failed" in caplog.text
    with pytest.raises(HindsightError):
        chat.clear()


@pytest.mark.parametrize("mistake", [{"bank_id": None}, {"session_id": ""}, {"max_messages": -1}])
def test_a_mistake_in_the_arguments_is_refused_by_name(quick, mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        history(quick, **mistake)
