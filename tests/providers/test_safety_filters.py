"""A safety filter costs only the offending turn its facts."""

from itertools import count

import pytest
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

from hindsight_core import LLMError
from hindsight_core.providers.llm import resolve_llm
from tests.support.extractor import turns_of
from tests.support.llm_server import Reply
from tests.support.providers import (
    ANTHROPIC,
    AZURE,
    DEEPSEEK,
    GEMINI,
    OPENAI,
    OPENROUTER,
    Provider,
    anthropic_reply,
    counts_in,
    facts_in,
    finish_jobs,
    gemini_reply,
    openai_error,
    openrouter_error,
)

OFFENDING = "Tomo brews hemlock"
SAID = ["Ida keeps bees", "Wren rows on Sundays", OFFENDING, "Orla plays cello", "Rui grows figs"]
HARMLESS = [text for text in SAID if text != OFFENDING]

PROMPT_BLOCKED = Reply(
    body={
        "promptFeedback": {"blockReason": "PROHIBITED_CONTENT"},
        "usageMetadata": {"promptTokenCount": 100, "totalTokenCount": 100},
    }
)
AZURE_POLICY = "The response was filtered due to the prompt triggering Azure's content management policy."
DECLINED = {"role": "assistant", "content": None, "refusal": "I can't help with that."}
BLOCKS = [
    (GEMINI, PROMPT_BLOCKED),
    (GEMINI, gemini_reply("", "SAFETY")),
    (AZURE, openai_error(400, AZURE_POLICY, None, "content_filter")),
    (AZURE, Reply('{"facts": [', finish_reason="content_filter")),
    (ANTHROPIC, anthropic_reply("", "refusal")),
    (
        OPENAI,
        Reply(body={"id": "1", "choices": [{"index": 0, "message": DECLINED, "finish_reason": "stop"}]}),
    ),
    (OPENROUTER, openrouter_error(403, "Your input was flagged", flagged_input="my credit balance")),
    (DEEPSEEK, openai_error(400, "Content Exists Risk")),
]


def filtering(model=GEMINI, block=PROMPT_BLOCKED):
    return Provider(model, lambda messages, request: OFFENDING in str(messages) and block)


def say(memory, texts):
    return memory.retain_batch("ida", [{"content": text, "session_id": "chat"} for text in texts])


@pytest.mark.parametrize(("model", "block"), BLOCKS)
def test_a_blocked_batch_is_split_down_to_the_one_turn(serve, open_with, model, block):
    memory = open_with(serve(filtering(model, block)).llm(model))
    say(memory, SAID[1:4])
    finish_jobs(memory)
    assert facts_in(memory) == HARMLESS[1:3]
    assert counts_in(memory) == {"facts": 2, "blocked_passages": 1}


@pytest.mark.both_back_ends
def test_a_blocked_turn_is_left_out_of_later_context_and_kept_for_another_model(serve, open_with):
    provider = filtering()
    memory = open_with(serve(provider).llm(GEMINI))
    operations = [say(memory, [text])[0].operation_id for text in SAID[:3]]
    finish_jobs(memory)
    blocked = [memory.operations.get("ida", each).counts.get("blocked_passages") for each in operations]
    assert blocked == [None, None, 1]

    say(memory, SAID[3:])
    finish_jobs(memory)
    assert sorted(facts_in(memory)) == sorted(HARMLESS) and counts_in(memory)["blocked_passages"] == 1
    assert [turn["text"] for turn in turns_of(provider.answered.extractions[-1])] == HARMLESS

    memory.close()
    memory = open_with(serve(Provider(OPENAI)).llm(OPENAI))
    memory.banks.extract("ida")
    finish_jobs(memory)
    assert sorted(facts_in(memory)) == sorted(SAID)


def test_context_that_another_model_let_through_blocks_no_later_turn(serve, open_with):
    for provider, said in ((Provider(OPENAI), SAID[:3]), (filtering(), SAID[3:])):
        memory = open_with(serve(provider).llm(provider.model))
        say(memory, said)
        finish_jobs(memory)
        facts, counts = facts_in(memory), counts_in(memory)
        memory.close()
    assert (facts, counts) == (SAID, {"facts": 5})


def test_the_split_goes_on_where_an_outage_stopped_it(serve, open_with):
    provider, calls = filtering(), count()
    outage = Reply("Insufficient Balance", status=402)
    memory = open_with(serve(lambda request: outage if next(calls) % 2 else provider(request)).llm(GEMINI))
    say(memory, SAID)
    finish_jobs(memory)
    assert counts_in(memory) == {"facts": 4, "blocked_passages": 1}


def test_reflect_names_the_filter_and_its_tokens_are_counted(serve, open_with):
    open_with(False).retain("ida", OFFENDING)
    memory = open_with(serve(PROMPT_BLOCKED).llm(GEMINI))
    with pytest.raises(LLMError, match="safety filter"):
        memory.reflect("ida", "What does Tomo brew?")
    assert memory.banks.stats("ida").usage.input_tokens == 100


@pytest.mark.parametrize(
    ("fields", "blocked"),
    [
        ({"response_metadata": {"stop_reason": "refusal"}}, True),
        ({"response_metadata": {"prompt_feedback": {"block_reason": "OTHER"}}}, True),
        ({"response_metadata": {"prompt_feedback": {"block_reason": 0}}}, False),
        ({"additional_kwargs": {"refusal": "I can't help with that."}}, True),
    ],
)
def test_a_frameworks_model_reports_a_block_too(fields, blocked):
    llm = resolve_llm(FakeMessagesListChatModel(responses=[AIMessage("", **fields)]))
    assert llm.complete([{"role": "user", "content": "Hi"}], schema=None, max_tokens=5).blocked is blocked
