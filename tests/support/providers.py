"""Stand-ins that answer on each provider's own route, in its own words, as far as it documents them."""

import json
import time
from collections import Counter
from dataclasses import dataclass

from hindsight_core.testing import HashEmbedder
from tests.support.extractor import ScriptedExtractor
from tests.support.llm_server import Reply

OPENAI = "openai/gpt-5.4-mini"
ANTHROPIC = "anthropic/claude-haiku-4-5"
GEMINI = "gemini/gemini-3.8-flash"
GROQ = "groq/openai/gpt-oss-20b"
OPENROUTER = "openrouter/openai/gpt-oss-20b"
DEEPSEEK = "deepseek/deepseek-flash"
MISTRAL = "mistral/mistral-small-latest"
XAI = "xai/grok-4"
AZURE = "azure/my-deployment"


def openai_error(status, message, kind="invalid_request_error", code=None, **more):
    return Reply(status=status, body={"error": {"message": message, "type": kind, "code": code, **more}})


def anthropic_error(status, message, kind="invalid_request_error", **more):
    return Reply(status=status, body={"type": "error", "error": {"type": kind, "message": message, **more}})


def gemini_error(status, message, *details):
    error = {"code": status, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Reply(status=status, body={"error": error})


def openrouter_error(status, message, **metadata):
    return Reply(status=status, body={"error": {"code": status, "message": message, "metadata": metadata}})


def gemini_reply(text, reason="STOP"):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return Reply(body={"candidates": [candidate], "usageMetadata": usage})


def anthropic_reply(text, reason="end_turn"):
    body = {"id": "1", "type": "message", "role": "assistant", "model": "claude", "stop_reason": reason}
    content = [{"type": "text", "text": text}] if text else []
    return Reply(body=body | {"content": content, "usage": {"input_tokens": 100, "output_tokens": 20}})


def messages_of(request):
    """The request's messages in OpenAI's form, whichever route it came by."""

    def text(content):
        return content if isinstance(content, str) else "".join(part["text"] for part in content)

    if "contents" in request:
        system = (request.get("system_instruction") or request["systemInstruction"])["parts"]
        turns = [{"role": turn["role"], "content": turn["parts"]} for turn in request["contents"]]
    else:
        system, turns = request.get("system"), request["messages"]
    turns = [{"role": "system", "content": system}, *turns] if system else turns
    return [{"role": turn["role"], "content": text(turn["content"])} for turn in turns]


@dataclass
class Provider:
    """A script for `LLMServer`. Each turn is its own fact, unless `refuse(messages, request)` gives a reply.

    `answered` holds the messages of the calls that were not refused.
    """

    model: str
    refuse: object = None
    verdict: str | None = None

    def __post_init__(self):
        self.answered = ScriptedExtractor(lambda text: [text], lambda new, other: self.verdict)

    def __call__(self, request):
        messages = messages_of(request)
        if refusal := self.refuse and self.refuse(messages, request):
            return refusal
        wrap = {GEMINI: gemini_reply, ANTHROPIC: anthropic_reply}.get(self.model, Reply)
        return wrap(self.answered.complete(messages))


def embedded_texts(request):
    if "requests" in request:
        return [each["content"]["parts"][0]["text"] for each in request["requests"]]
    return request.get("texts") or request["input"]


def vectors_for(request):
    """Hashed vectors, in a body that has the fields of every embedding route."""
    texts = embedded_texts(request)
    rows = HashEmbedder(64).embed_passages(texts).tolist()
    if "requests" in request:
        return Reply(body={"embeddings": [{"values": row} for row in rows]})
    if "texts" in request:
        meta = {"billed_units": {"input_tokens": len(rows)}}
        return Reply(body={"id": "1", "texts": texts, "embeddings": {"float": rows}, "meta": meta})
    data = [{"object": "embedding", "index": index, "embedding": row} for index, row in enumerate(rows)]
    usage = {"prompt_tokens": len(rows), "total_tokens": len(rows)}
    body = {"object": "list", "model": request["model"], "data": data, "usage": usage}
    return Reply(body=body | {"embeddings": rows, "prompt_eval_count": len(rows)})


def room_in(request):
    return request.get("max_tokens") or request["max_completion_tokens"]


def size_of(request):
    """The tokens that Groq counts against a minute's limit before it runs a request."""
    return len(json.dumps(request["messages"])) // 4 + room_in(request)


def work_until(memory, condition):
    """Lets jobs start without waiting for a full batch. Unlike `flush`, it spends no time on indexes."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, memory.operations.list("ida")
        memory._runtime.worker.linger(["extract", "judge", "consolidate"], 0.02)
        time.sleep(0.02)


def finish_jobs(memory):
    work_until(memory, lambda: not memory.banks.stats("ida").pending_operations)
    assert {operation.status for operation in memory.operations.list("ida")} == {"completed"}


def counts_in(memory):
    return sum((Counter(operation.counts) for operation in memory.operations.list("ida")), Counter())


def facts_in(memory):
    with memory._runtime.engine.ledger.read("ida") as reader:
        return [entry.text for entry in reader.everything(form="fact")]
