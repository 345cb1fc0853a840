"""A plan that limits the size of one request."""

import pytest

from tests.support import providers
from tests.support.extractor import turns_of
from tests.support.llm_server import Reply
from tests.support.providers import GROQ, OPENAI, Provider, facts_in, finish_jobs, openai_error, size_of


def plan_of(limit, status=413):
    def refuse(messages, request):
        size = size_of(request)
        message = f"Request too large for model on tokens per minute (TPM): Limit {limit}, Requested {size}"
        return size > limit and openai_error(status, message, "tokens", "rate_limit_exceeded")

    return refuse


@pytest.mark.parametrize(("model", "status"), [(GROQ, 413), (OPENAI, 429)])
def test_the_room_for_reasoning_shrinks_first_and_the_limit_is_remembered(serve, open_with, model, status):
    server = serve(Provider(model, plan_of(8000, status)))
    memory = open_with(server.llm(model))
    for text in ("Ida keeps bees", "Wren rows on Sundays"):
        memory.retain("ida", text)
        finish_jobs(memory)
    refused, smaller, _ = server.requests
    assert smaller["messages"] == refused["messages"]
    assert 7000 < size_of(smaller) <= 8000 < size_of(refused)
    assert len(facts_in(memory)) == 2


def test_a_refusal_with_no_numbers_drops_all_room_for_reasoning(serve):
    server = serve(Reply(status=413), "Hello")
    reply = server.llm(GROQ).complete([{"role": "user", "content": "Hi"}], schema=None, max_tokens=50)
    assert reply.text == "Hello"
    assert [providers.room_in(request) for request in server.requests] == [8242, 50]


def test_a_batch_is_split_if_it_is_still_too_large(serve, open_with):
    said = [f"Locker {number} holds " + "rope, tar and canvas, " * 20 + "and oars" for number in range(1, 9)]
    provider = Provider(GROQ, plan_of(3600))
    memory = open_with(serve(provider).llm(GROQ))
    memory.retain_batch("ida", [{"content": text} for text in said])
    finish_jobs(memory)
    assert facts_in(memory) == said
    assert 1 < len(turns_of(provider.answered.extractions[0])) < len(said)


def test_reflect_shows_fewer_memories_until_the_call_fits(serve, open_with):
    def answer(request):
        shown = str(request["messages"]).count("canvas")
        return Reply(status=413) if shown > 1 else {"answer": "Rope.", "evidence": []}

    writer = open_with(False)
    writer.retain_batch("ida", [{"content": f"Locker {number} holds canvas"} for number in range(12)])
    server = serve(answer)
    open_with(server.llm()).reflect("ida", "What does a locker hold?", budget="low")
    assert len(server.requests) > 2


def test_an_embedding_batch_is_split(serve):
    def embed(request):
        return Reply(status=413) if len(request["input"]) > 2 else providers.vectors_for(request)

    texts = ["rope", "tar", "canvas", "oars", "sails"]
    split, whole = (serve(embeddings=[script]).embedder() for script in (embed, providers.vectors_for))
    assert (split.embed_passages(texts) == whole.embed_passages(texts)).all()
