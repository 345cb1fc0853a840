"""Hosted embedders are told a query from a passage, unless the store was made without that."""

import pytest

from hindsight_core import EmbedderMismatchError
from hindsight_core.providers.llm import embedder as hosted
from hindsight_core.providers.llm.roles import Roles
from tests.support.providers import embedded_texts, vectors_for

E5 = "openai/intfloat/e5-small-v2"
GEMMA = ("title: none | text: fuse", "task: search result | query: fuse")


def told(request):
    """The first text, and any option that names its role."""
    fields = request["requests"][0] if "requests" in request else request
    return embedded_texts(request)[0], fields.get("input_type") or fields.get("taskType") or fields.get(
        "task"
    )


def passage_and_query(server, embedder):
    assert embedder.embed_passages(["fuse"]).shape == (1, 64)
    assert embedder.embed_query("fuse").shape == (64,)
    return tuple(zip(*map(told, server.requests), strict=True))


@pytest.mark.parametrize(
    ("model", "roles"),
    [
        ("cohere/embed-v4.0", ("search_document", "search_query")),
        ("voyage/voyage-4", ("document", "query")),
        ("gemini/gemini-embedding-001", ("RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY")),
        ("jina_ai/jina-embeddings-v3", ("retrieval.passage", "retrieval.query")),
        ("nvidia_nim/nvidia/nv-embedqa-e5-v5", ("passage", "query")),
        ("openai/text-embedding-3-small", (None, None)),
        ("openai/intfloat/multilingual-e5-large-instruct", (None, None)),
    ],
)
def test_a_provider_is_told_by_its_option(serve, model, roles):
    server = serve(embeddings=[vectors_for])
    assert passage_and_query(server, server.embedder(model)) == (("fuse", "fuse"), roles)


@pytest.mark.parametrize(
    ("model", "texts"),
    [
        (E5, ("passage: fuse", "query: fuse")),
        ("ollama/nomic-embed-text", ("search_document: fuse", "search_query: fuse")),
        ("lm_studio/text-embedding-nomic-embed-text-v1.5", ("search_document: fuse", "search_query: fuse")),
        ("ollama/embeddinggemma", GEMMA),
        ("gemini/gemini-embedding-2", GEMMA),
    ],
)
def test_a_model_is_told_by_its_prefix(serve, model, texts):
    server = serve(embeddings=[vectors_for])
    assert passage_and_query(server, server.embedder(model)) == (texts, (None, None))


def test_the_users_own_option_wins(serve):
    server = serve(embeddings=[vectors_for])
    embedder = server.embedder("voyage/voyage-4", input_type="document")
    assert passage_and_query(server, embedder)[1] == ("document", "document")
    assert embedder.name == "litellm:voyage/voyage-4"


@pytest.fixture
def older_store(serve, open_with, monkeypatch):
    """Makes the store as release 0.1 did. The server's vectors ignore roles, so no probe can tell."""

    def unmoved(request):
        if "input" in request:
            request = request | {"input": [text.removeprefix("passage: ") for text in request["input"]]}
        return vectors_for(request)

    def make(model):
        server = serve(embeddings=[unmoved])
        with monkeypatch.context() as patch:
            patch.setattr(hosted, "roles_for", lambda model, options: Roles())
            with open_with(False, embedder=server.embedder(model)) as memory:
                memory.retain("ida", "The spare fuse is in drawer K9")
        return server

    return make


def write_and_ask(server, memory):
    memory.retain("ida", "Oars")
    passage = told(server.requests[-1])
    assert "K9" in str(memory.recall("ida", "fuse"))
    return passage, told(server.requests[-1])


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        (E5, (("Oars", None), ("fuse", None))),
        ("voyage/voyage-4", (("Oars", None), ("fuse", None))),
        ("cohere/embed-v4.0", (("Oars", "search_document"), ("fuse", "search_query"))),
    ],
)
def test_an_older_store_keeps_its_vector_space(older_store, open_with, model, sent):
    server = older_store(model)
    assert write_and_ask(server, open_with(False, embedder=server.embedder(model))) == sent


def test_reindexing_moves_an_older_store_to_roles_and_stops_a_process_that_has_none(older_store, open_with):
    server = older_store(E5)
    memory, left_behind = (open_with(False, embedder=server.embedder(E5)) for _ in range(2))
    memory.banks.reindex(embedder=server.embedder(E5))
    with pytest.raises(EmbedderMismatchError):
        left_behind.retain("ida", "Sails")
    reopened = open_with(False, embedder=server.embedder(E5))
    assert write_and_ask(server, reopened) == (("passage: Oars", None), ("query: fuse", None))


def test_an_older_stores_export_is_embedded_again_for_a_new_store(older_store, open_with, tmp_path):
    server = older_store(E5)
    open_with(False, embedder=server.embedder(E5)).banks.export("ida", tmp_path / "ida.jsonl")
    open_with(False, embedder=server.embedder(E5), path=tmp_path / "new").banks.import_(
        tmp_path / "ida.jsonl"
    )
    assert "passage: The spare fuse is in drawer K9" in str(server.requests)
