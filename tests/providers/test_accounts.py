"""An account with no credit, and a provider that asks us to wait."""

import json
from types import SimpleNamespace

import pytest

from hindsight_core import LLMError, LLMUnavailableError, ModelError
from hindsight_core.cli.app import main
from hindsight_core.providers.llm import Gateway, faults
from hindsight_core.storage.tables.jobs import MAX_ATTEMPTS
from tests.support import providers
from tests.support.llm_server import Reply
from tests.support.providers import (
    ANTHROPIC,
    AZURE,
    DEEPSEEK,
    GEMINI,
    GROQ,
    MISTRAL,
    OPENAI,
    OPENROUTER,
    XAI,
    Provider,
    anthropic_error,
    facts_in,
    finish_jobs,
    gemini_error,
    openai_error,
    openrouter_error,
    work_until,
)

QUOTA = "You exceeded your current quota, please check your plan and billing details."
EMPTY = {
    OPENAI: openai_error(429, QUOTA, "insufficient_quota", "insufficient_quota"),
    ANTHROPIC: anthropic_error(400, "Your credit balance is too low to access the Anthropic API."),
    GEMINI: gemini_error(429, "Your prepayment credits are depleted. Please go to AI Studio."),
    OPENROUTER: openrouter_error(402, "This request requires more credits, or fewer max_tokens."),
    DEEPSEEK: openai_error(402, "Insufficient Balance", "unknown_error", "invalid_request_error"),
    # These two document the status and the code, but not the message.
    GROQ: openai_error(400, "Blocked.", code="blocked_api_access"),
    MISTRAL: Reply(status=402, body={"detail": "Payment required"}),
}
CAPPED = [
    (OPENAI, openai_error(429, QUOTA, code="project_spend_limit_exceeded")),
    (OPENAI, openai_error(429, QUOTA, code="organization_usage_limit_exceeded")),
    (OPENAI, openai_error(429, QUOTA, code="credit_balance_exhausted")),
    (ANTHROPIC, anthropic_error(400, "You have reached your specified workspace API usage limits.")),
    (ANTHROPIC, anthropic_error(402, "Payment failed.", "billing_error")),
    (
        ANTHROPIC,
        anthropic_error(
            429, "No.", "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
        ),
    ),
    (GEMINI, gemini_error(429, "Your project has exceeded its monthly spending cap.")),
    (GEMINI, gemini_error(402, "Your prepayment credits are depleted.")),
    (OPENROUTER, openrouter_error(403, "Key limit exceeded (monthly limit).")),
    (OPENROUTER, Reply(body={"error": {"code": 402, "message": "More credits are required."}})),
    (XAI, Reply(status=429, body={"error": "Your team has reached its monthly spending limit."})),
]
SAID = ["Ida keeps bees", "Wren rows on Sundays"]


def ask(gateway, *, background=True):
    asker = gateway.asker(lambda usage: None, background=background)
    return asker.ask([{"role": "user", "content": "Hello"}], {}, dict, max_tokens=50)


def paused(memory):
    return [finding for finding in memory.banks.health("ida").findings if finding.kind == "paused_jobs"]


@pytest.mark.parametrize("model", EMPTY)
def test_an_empty_account_pauses_jobs_until_it_is_topped_up(serve, open_with, model):
    provider = Provider(model, lambda messages, request: EMPTY[model])
    server = serve(provider)
    memory = open_with(server.llm(model, max_concurrency=1))
    memory.retain_batch("ida", [{"content": text} for text in SAID])
    work_until(memory, lambda: len(server.requests) > MAX_ATTEMPTS + 1)
    [finding] = paused(memory)
    assert finding.is_fault and f"{model!r} has no credit left" in finding.cure

    provider.refuse = None
    finish_jobs(memory)
    assert facts_in(memory) == SAID and memory.banks.health("ida").ok


@pytest.mark.parametrize(("model", "refusal"), CAPPED)
def test_a_spending_cap_is_named_and_holds_back_other_jobs_but_no_direct_call(serve, model, refusal):
    server = serve(refusal)
    gateway = Gateway(server.llm(model), lambda: 0)
    with pytest.raises(LLMUnavailableError, match="spending cap") as caught:
        ask(gateway)
    gateway.pause.begin(LLMUnavailableError(str(caught.value), 60))  # so that no clock decides the test
    for background, calls in ((True, 1), (False, 2)):
        with pytest.raises(LLMUnavailableError, match="spending cap"):
            ask(gateway, background=background)
        assert len(server.requests) == calls


@pytest.mark.both_back_ends
def test_doctor_names_the_account_and_the_next_process_finishes_the_jobs(
    serve, open_with, folder, capsys, monkeypatch
):
    memory = open_with(serve(EMPTY[OPENAI]).llm(OPENAI))
    memory.retain("ida", SAID[0])
    work_until(memory, lambda: paused(memory))
    memory.close()
    monkeypatch.setenv("HINDSIGHT_MEMORY_HOME", str(folder))
    assert main(["doctor"]) == 1
    shown = " ".join(capsys.readouterr().out.split())
    assert "paused jobs (1)" in shown and "has no credit left" in shown

    memory = open_with(serve(Provider(OPENAI)).llm(OPENAI))
    finish_jobs(memory)
    assert facts_in(memory) == SAID[:1]


def test_a_user_who_talks_of_a_spending_cap_pauses_nothing(serve):
    echo = json.dumps({"text": "My credit balance hit the spending cap. Try again in 5s"})
    refusal = openai_error(400, "Failed to validate.", code="other", failed_generation=echo)
    with pytest.raises(LLMError) as caught:
        ask(Gateway(serve(refusal).llm(GROQ), lambda: 0))
    assert not isinstance(caught.value, LLMUnavailableError)


def test_an_error_that_the_caller_is_handling_is_not_taken_for_the_providers(serve):
    gateway = Gateway(serve(Reply(status=400)).llm(), lambda: 0)
    try:
        raise RuntimeError("insufficient funds")
    except RuntimeError:
        with pytest.raises(LLMError, match="Check its options"):
            ask(gateway)


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        ("openai/text-embedding-3-small", EMPTY[OPENAI]),
        ("gemini/gemini-embedding-001", EMPTY[GEMINI]),
        ("cohere/embed-v4.0", Reply(status=402, body={"message": "Please add a payment method."})),
    ],
)
def test_an_empty_embedder_account_pauses_jobs_without_paying_the_llm_again(serve, open_with, model, refusal):
    refusals, is_empty = [], False

    def embed(request):
        if not is_empty:
            return providers.vectors_for(request)
        refusals.append(request)
        return refusal

    def empty_the_account(messages, request):
        nonlocal is_empty
        is_empty = not refusals

    provider = Provider(OPENAI, empty_the_account)
    server = serve(provider, embeddings=[embed])
    memory = open_with(server.llm(OPENAI), embedder=server.embedder(model))
    memory.retain("ida", SAID[0])
    work_until(memory, lambda: len(refusals) > MAX_ATTEMPTS + 1)
    assert f"The embedder {model!r} has no credit left" in paused(memory)[0].cure
    assert len(provider.answered.extractions) == 1
    with pytest.raises(ModelError, match="has no credit left"):
        memory.retain("ida", SAID[1])

    is_empty = False
    finish_jobs(memory)
    assert facts_in(memory) == SAID[:1]


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}


@pytest.mark.parametrize(
    ("model", "refusal", "seconds"),
    [
        (GEMINI, gemini_error(429, QUOTA, RETRY_INFO), 34),
        (GEMINI, gemini_error(429, f"{QUOTA}\nPlease retry in 34.5s.", RETRY_INFO), 34.5),
        (GROQ, openai_error(429, "Limit 6000, Used 5034, Requested 1443. Please try again in 7.5s."), 7.5),
        (GROQ, openai_error(429, "Rate limit reached. Please try again in 2m7.5s. Need more?"), 127.5),
        (OPENAI, openai_error(429, "Rate limit reached. Please try again in 1500ms."), 1.5),
        (OPENAI, openai_error(429, "Rate limit reached. Please try again in 7h12m0s."), 3600),
        (AZURE, openai_error(429, "Rate limit is exceeded. Please retry after 6 seconds."), 6),
    ],
)
def test_a_wait_in_the_body_is_read(serve, model, refusal, seconds):
    server = serve(refusal)
    with pytest.raises(LLMUnavailableError, match="limits our rate") as caught:
        ask(Gateway(server.llm(model), lambda: 0))
    assert (caught.value.seconds, len(server.requests)) == (seconds, 1)


def test_the_embedder_sits_out_a_short_wait_and_repeats_no_other_refusal(serve, monkeypatch):
    waits = []
    monkeypatch.setattr(faults, "time", SimpleNamespace(sleep=waits.append))
    slow_down = openai_error(429, "Rate limit reached. Please try again in 7.5s.")
    server = serve(embeddings=[slow_down, providers.vectors_for, EMPTY[OPENAI]])
    server.embedder().embed_passages(["oars"])
    with pytest.raises(ModelError, match="no credit"):
        server.embedder().embed_passages(["oars"])
    assert (waits, len(server.requests)) == ([7.5], 3)


def test_a_wait_holds_back_every_job_until_a_retry_ends_it(serve, open_with):
    provider = Provider(GEMINI, lambda *call: gemini_error(429, QUOTA, RETRY_INFO | {"retryDelay": "900s"}))
    server = serve(provider)
    memory = open_with(server.llm(GEMINI))
    operations = []
    for text in SAID:
        operations.append(memory.retain("ida", text).operation_id)
        work_until(memory, lambda: memory.operations.get("ida", operations[-1]).error)
    assert len(server.requests) == 1 and memory.banks.health("ida").ok

    provider.refuse = None
    for operation_id in operations:
        memory.operations.retry("ida", operation_id)
    finish_jobs(memory)
    assert sorted(facts_in(memory)) == SAID
