"""Through the real litellm, against a scripted server."""

import os
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from hindsight_core.errors import LLMError, LLMUnavailableError, ModelError, ReplyCutOffError, TryLaterError
from hindsight_core.providers.llm import Gateway
from tests.support.llm_server import Reply

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
ANSWER = '{"count": 3}'
ANTHROPIC = {
    "id": "1",
    "type": "message",
    "role": "assistant",
    "model": "claude-haiku-4-5",
    "content": [{"type": "text", "text": ANSWER}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 100, "output_tokens": 20},
}
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
}
OLLAMA = {
    "model": "small",
    "message": {"role": "assistant", "content": ANSWER},
    "done": True,
    "done_reason": "stop",
    "prompt_eval_count": 100,
    "eval_count": 20,
}
PROVIDERS = [
    "openai/scripted",
    "anthropic/claude-haiku-4-5",
    "gemini/gemini-3.8-flash",
    "groq/openai/gpt-oss-20b",
    "minimax/MiniMax-M2.5",
    "ollama/small",
    "lm_studio/small",
]


def ask(llm):
    asker = Gateway(llm, lambda: 0).asker(lambda usage: None, background=True)
    messages = [{"role": "system", "content": "Count."}, {"role": "user", "content": "Fuses"}]
    assert asker.ask(messages, SCHEMA, dict, max_tokens=50) == {"count": 3}
    return asker.usage


@pytest.mark.parametrize(
    ("model", "body", "sent"),
    [
        ("openai/gpt-5.4-mini", None, ["'strict': True", "'max_completion_tokens': 8242"]),
        ("anthropic/claude-haiku-4-5", ANTHROPIC, ["json_schema", "'count'"]),
        ("gemini/gemini-3.8-flash", GEMINI, ["application/json", "'count'"]),
        ("groq/openai/gpt-oss-20b", None, ["json_schema"]),
        ("groq/unlisted", None, ["json_object", "JSON Schema"]),
        ("minimax/MiniMax-M2.5", None, ["JSON Schema", "8192"]),
        ("ollama/small", OLLAMA, ["'num_ctx': 8192", "'format': {", "'messages'"]),
        ("lm_studio/small", None, ["json_schema"]),
    ],
)
def test_each_provider_is_asked_in_its_own_way(serve, model, body, sent):
    server = serve(Reply(ANSWER, body=body))
    usage = ask(server.llm(model))
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (1, 100, 20)
    assert [part for part in sent if part not in str(server.requests)] == []
    assert len(server.requests) == 1


def test_cost_is_known_for_listed_models_and_missing_counts_are_estimated(serve):
    assert ask(serve(ANSWER).llm("openai/gpt-5.4-mini")).cost > 0
    usage = ask(serve(Reply(ANSWER, usage=None)).llm())
    assert usage.cost is None and usage.input_tokens > 0 and usage.output_tokens > 0


def test_a_refused_format_is_learnt_once(serve):
    refusal = Reply("response_format is not supported", status=400)
    server = serve(lambda request: refusal if "response_format" in request else ANSWER)
    llm = server.llm()
    ask(llm)
    ask(llm)
    formats = [request.get("response_format", {}).get("type") for request in server.requests]
    assert formats == ["json_schema", "json_object", None, None]


def test_an_unlisted_model_that_thinks_is_given_room(serve):
    server = serve(Reply("<think>Well", finish_reason="length"), ANSWER)
    assert ask(server.llm()).calls == 2
    assert [request["max_tokens"] for request in server.requests] == [50, 2098]


def test_a_hiccup_is_ridden_out(serve):
    assert ask(serve(Reply(status=429), Reply(status=503), ANSWER).llm()).calls == 1


@pytest.mark.parametrize("model", PROVIDERS)
@pytest.mark.parametrize(
    ("status", "message", "kind", "cure"),
    [
        (401, "Incorrect key test-key", LLMUnavailableError, "api_key"),
        (403, "", LLMUnavailableError, "api_key"),
        (404, "", LLMUnavailableError, "provider/model"),
        (429, "", LLMUnavailableError, "rate"),
        (400, "maximum context length is 4096", ReplyCutOffError, "prompt_tokens"),
        (400, "", LLMError, "options"),
    ],
)
def test_refusals_are_classed_and_never_quoted(serve, model, status, message, kind, cure):
    server = serve(Reply(f"{message}: drawer K9", status=status, headers={"Retry-After": "7"}))
    with pytest.raises(kind, match=cure) as caught:
        ask(server.llm(model))
    shown = "".join(traceback.format_exception(caught.value))
    assert "K9" not in shown and "test-key" not in shown
    assert isinstance(caught.value, TryLaterError) == (kind is LLMUnavailableError)
    assert len(server.requests) == 1
    assert status != 429 or caught.value.seconds == 7


def test_an_outage_gets_three_tries(serve):
    server = serve(Reply(status=500))
    with pytest.raises(LLMUnavailableError):
        ask(server.llm())
    assert len(server.requests) == 3


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_timeout_is_no_outage(serve, model):
    with pytest.raises(LLMError, match="timed out") as caught:
        ask(serve(Reply(delay=60)).llm(model, timeout=0.1))
    assert not isinstance(caught.value, TryLaterError)


@pytest.mark.parametrize(
    ("model", "cure"),
    [("anthropic/claude-haiku-4-5", "api_key"), ("gemini/gemini-3.8-flash", "api_key"), ("x", "provider/")],
)
def test_a_missing_key_or_provider_names_the_cure(serve, model, cure):
    with pytest.raises(LLMUnavailableError, match=cure):
        ask(serve(Reply(status=401)).llm(model, api_key=None))


def test_a_local_server_needs_no_key(serve):
    ask(serve(ANSWER).llm(api_key=None))


def test_the_embedder_serves_a_store(serve, open_memory):
    memory = open_memory(embedder=serve().embedder(), reranker=None)
    memory.retain("notes", "Spare fuse is in drawer K9")
    assert "K9" in str(memory.recall("notes", "spare fuse"))


def test_the_embedder_batches_and_reports_outages(serve):
    server = serve()
    assert server.embedder().embed_passages(["a", ""] * 50).shape == (100, 64)
    assert len(server.requests) == 2
    with pytest.raises(ModelError) as caught:
        serve(embeddings=[Reply(status=401)]).embedder().embed_query("a")
    assert isinstance(caught.value, TryLaterError)


FIRST_CALL = """
import logging, os, sys
from tests.support.llm_server import LLMServer, Reply
from hindsight_core.errors import LLMError

logging.basicConfig(level=logging.DEBUG)
strays = []
with LLMServer("Hello", Reply(status=400)) as server:
    def guard(event, arguments):
        if event == "socket.getaddrinfo" and arguments[:2] != ("127.0.0.1", server.port):
            strays.append(arguments)
            raise OSError("not the test's server")
    sys.addaudithook(guard)
    llm, before = server.llm(), dict(os.environ)
    assert "litellm" not in sys.modules
    for model in (llm, llm, server.llm("anthropic/claude-haiku-4-5")):
        try:
            model.complete([{"role": "user", "content": "Hi"}], schema=None, max_tokens=5)
        except LLMError:
            pass
assert len(server.requests) == 3
assert not strays, strays
assert dict(os.environ) == before, set(os.environ) ^ set(before)
"""


def test_the_first_call_fetches_prints_and_changes_nothing(tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")}
    environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    done = subprocess.run(
        [sys.executable, "-c", FIRST_CALL], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-2000:]
