import contextlib
import json
from types import SimpleNamespace

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core.callbacks import CallbackManager, LlamaDebugHandler
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.llms.callbacks import llm_completion_callback

from hindsight_core import InvalidInputError, LLMError, ModelError
from hindsight_core.errors import LLMUnavailableError, ReplyCutOffError, TryLaterError
from hindsight_core.providers.embedders import resolve_embedder
from hindsight_core.providers.llm import Gateway, resolve_llm
from hindsight_core.testing import HashEmbedder

ANSWER = json.dumps({"ok": True})


class RefusedError(Exception):
    status_code = 401


class ChainModel(BaseChatModel):
    content: str | list = ANSWER
    report: dict = {}  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    fails: bool = False

    @property
    def _llm_type(self):
        return "test"

    def _generate(self, messages, stop=None, run_manager=None):
        self.prompts.append("\n".join(message.content for message in messages))
        if self.fails:
            raise RefusedError("the key sk-secret")
        usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
        message = AIMessage(self.content, usage_metadata=usage, response_metadata=self.report)
        return ChatResult(generations=[ChatGeneration(message=message)])


class LlamaModel(CustomLLM):
    report: object = {"usage": {"prompt_tokens": 11, "completion_tokens": 7}}
    prompts: list = []  # noqa: RUF012
    fails: bool = False

    @property
    def metadata(self):
        return LLMMetadata()

    @llm_completion_callback()
    def complete(self, prompt, formatted=False):
        self.prompts.append(prompt)
        if self.fails:
            raise RefusedError("the key sk-secret")
        return CompletionResponse(text=ANSWER, raw=self.report)

    def stream_complete(self, prompt, formatted=False):
        raise NotImplementedError


class ChainEmbedding(Embeddings):
    def __init__(self, model_name):
        self.model = model_name

    def embed_documents(self, texts):
        return [vector(text, [1, 0]) for text in texts]

    def embed_query(self, text):
        return vector(text, [0, 1])


class LlamaEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text):
        return vector(text, [1, 0])

    def _get_query_embedding(self, query):
        return vector(query, [0, 1])

    async def _aget_query_embedding(self, query):
        raise NotImplementedError


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_chat_model_start(self, serialized, messages, **kwargs):
        self.heard.append(messages)


models = pytest.mark.parametrize("kind", [ChainModel, LlamaModel])
embeddings = pytest.mark.parametrize("kind", [ChainEmbedding, LlamaEmbedding])


def vector(text, values):
    if text == "fail":
        raise RefusedError("the key sk-secret")
    return values


def ask(model):
    asker = Gateway(resolve_llm(model), lambda: 0).asker(lambda usage: None, background=False)
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}}
    assert asker.ask([{"role": "user", "content": "Well {x}?"}], schema, dict, max_tokens=50) == {"ok": True}
    return asker.usage


@models
def test_the_schema_goes_in_the_prompt_and_usage_comes_back(kind):
    model = kind()
    usage = ask(model)
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (1, 11, 7)
    assert '"ok":{"type":"boolean"}' in model.prompts[0]
    assert "Well {x}?" in model.prompts[0]


def test_a_wrapped_model_works_and_its_thinking_is_left_out():
    model = ChainModel(content=[{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": ANSWER}])
    for wrapped in (
        model.bind(stop=["x"]),
        model.with_retry(),
        ChainModel(fails=True).with_fallbacks([model]),
    ):
        ask(wrapped)
    with pytest.raises(InvalidInputError, match="LangChain"):
        resolve_llm(RunnableLambda(str).with_retry())


@models
@pytest.mark.parametrize(
    "report",
    [
        {"finish_reason": "MAX_TOKENS"},
        {"stop_reason": "max_tokens"},
        {"choices": [SimpleNamespace(finish_reason="length")]},
        {"incomplete_details": {"reason": "max_output_tokens"}},
    ],
)
def test_a_reply_that_was_cut_off_is_known(kind, report):
    with pytest.raises(ReplyCutOffError):
        ask(kind(report=report))


@models
def test_a_providers_error_is_classed_and_not_repeated(kind):
    with pytest.raises(LLMUnavailableError, match=f"{kind.__name__}.*401") as caught:
        ask(kind(fails=True))
    assert "sk-secret" not in str(caught.value)


def test_handlers_on_the_model_hear_only_the_users_own_calls():
    listener, debug = Listener(), LlamaDebugHandler(print_trace_on_end=False)
    chain, llama = ChainModel(callbacks=[listener]), LlamaModel(callback_manager=CallbackManager([debug]))
    for model in (chain, chain.with_config(callbacks=[listener]), chain.with_fallbacks([chain]), llama):
        ask(model)
    assert listener.heard == debug.get_llm_inputs_outputs() == []
    chain.invoke("Hi")
    llama.complete("Hi")
    assert len(listener.heard) == len(debug.get_llm_inputs_outputs()) == 1


async def test_reflect_inside_a_run_stays_out_of_its_stream_and_callbacks(open_memory):
    model, listener = ChainModel(), Listener()
    client = open_memory(llm=model, embedder=HashEmbedder(), reranker=None)
    client.retain("alice", "I collect maps")

    def node(state):
        # The stand-in's reply may not fit reflect's schema. Only the call matters here.
        with contextlib.suppress(LLMError):
            client.reflect("alice", "Which maps are rarest?")
        return {"messages": [ChainModel(content="Mine").invoke("Hi")]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    run = ({"messages": []}, {"callbacks": [listener]})
    assert [x.content for x, _ in graph.stream(*run, stream_mode="messages")] == ["Mine"]
    assert [x.content async for x, _ in graph.astream(*run, stream_mode="messages")] == ["Mine"]
    assert len(listener.heard) == 2
    assert any("rarest" in prompt for prompt in model.prompts)


@embeddings
def test_queries_and_passages_keep_their_difference(kind):
    embedder = resolve_embedder(kind(model_name="small"))
    assert embedder.embed_passages(["a", "b"]).tolist() == [[1, 0], [1, 0]]
    assert embedder.embed_query("a").tolist() == [0, 1]
    with pytest.raises(ModelError, match="401") as caught:
        embedder.embed_query("fail")
    assert isinstance(caught.value, TryLaterError)
    assert "sk-secret" not in str(caught.value)


@embeddings
def test_an_embedding_serves_a_store_under_its_models_name(open_memory, kind):
    with open_memory(embedder=kind(model_name="small"), reranker=None) as client:
        client.retain("alice", "I collect maps")
    with open_memory(embedder=kind(model_name="small"), reranker=None) as client:
        assert client.recall("alice", "maps")[0].text == "I collect maps"
    assert resolve_embedder(kind(model_name="large")).name == f"custom:{kind.__name__}:large"
