"""Calls LangChain's and LlamaIndex's models, known by their base classes, without importing either."""

import contextvars
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from hindsight_core.models.records import Completion, Usage

Messages = Sequence[Mapping[str, str]]

# Where providers put these, as the frameworks hand them on.
_COUNTS = ("usage", "usage_metadata", "token_usage")
_INPUT = ("input_tokens", "prompt_tokens", "prompt_token_count", "inputTokens", "prompt_eval_count")
_OUTPUT = ("output_tokens", "completion_tokens", "candidates_token_count", "outputTokens", "eval_count")
_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "reason")
_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_BLOCKED = (
    *("content_filter", "content_filtered", "refusal", "guardrail_intervened"),
    *("safety", "prohibited_content", "blocklist", "spii", "recitation"),
)


class Embedding(NamedTuple):
    name: str
    passages: Callable[[list[str]], object]
    query: Callable[[str], object]


def chat_of(model: object) -> Callable[[Messages], Completion] | None:
    """A function from messages to the model's reply, or None if it is of neither framework."""
    if _is(model, "llama_index", "BaseLLM"):
        return partial(_unobserved, _llamaindex_chat, model)
    if _is_langchain_model(model):
        return partial(_unobserved, _langchain_chat, model)
    return None


def embedding_of(model: object) -> Embedding | None:
    """The model's ways to embed passages and a query, or None if it is of neither framework."""
    for methods in (("get_text_embedding_batch", "get_query_embedding"), ("embed_documents", "embed_query")):
        if all(callable(getattr(model, method, None)) for method in methods):
            passages, query = (partial(_unobserved, partial(_embed, method), model) for method in methods)
            return Embedding(_space_of(model), passages, query)
    return None


def _is(model: object, package: str, *names: str) -> bool:
    return any(
        kind.__name__ in names and kind.__module__.partition(".")[0] == package
        for kind in type(model).__mro__
    )


def _is_langchain_model(model: Any) -> bool:
    """Also behind `bind`, `with_retry`, `with_fallbacks` and `configurable_fields`."""
    if _is(model, "langchain_core", "RunnableBindingBase", "RunnableWithFallbacks", "DynamicRunnable"):
        return _is_langchain_model(_field(vars(model), "bound", "runnable", "default"))
    return _is(model, "langchain_core", "BaseLanguageModel") or _is(model, "langchain", "_ConfigurableModel")


def _unobserved(call: Callable[[Any, Any], Any], model: object, given: object) -> Any:
    """A run's callbacks, trace and message stream travel in context variables, so the call gets none."""
    return contextvars.Context().run(call, _without_callbacks(model), given)


def _without_callbacks(model: Any) -> Any:
    """The user's own object, or a shallow copy if handlers are attached to it, which can happen any time."""
    if not hasattr(type(model), "model_copy"):
        return model
    fields, changes = vars(model), dict[str, Any]()
    if getattr(manager := fields.get("callback_manager"), "handlers", None):
        changes["callback_manager"] = type(manager)([])
    if fields.get("callbacks"):
        changes["callbacks"] = None
    if _is(model, "langchain_core", "RunnableBindingBase"):
        changes |= {"bound": _without_callbacks(model.bound), "config": {**model.config, "callbacks": None}}
    if _is(model, "langchain_core", "RunnableWithFallbacks"):
        changes["runnable"] = _without_callbacks(model.runnable)
        changes["fallbacks"] = [_without_callbacks(other) for other in model.fallbacks]
    return model.model_copy(update=changes) if changes else model


def _embed(method: str, model: object, given: object) -> object:
    return getattr(model, method)(given)


def _space_of(model: object) -> str:
    """One class serves many models and sizes, whose vectors don't mix."""
    # LangChain's cache and LlamaIndex's bridge to LangChain only pass the work on.
    if (inner := _field(model, "underlying_embeddings", "_langchain_embedding")) is not None:
        return _space_of(inner)
    parts = [type(model).__name__]
    for names in (("model", "model_name", "model_id"), ("dimensions", "output_dimensionality", "size")):
        values = (getattr(model, name, None) for name in names)
        parts += [str(x) for x in values if isinstance(x, str | int) and x and x != "unknown"][:1]
    return ":".join(parts)


def _langchain_chat(model: Any, messages: Messages) -> Completion:
    reply = model.invoke([dict(message) for message in messages], {"run_name": "hindsight_memory"})
    if isinstance(reply, str):
        return Completion(text=reply)
    parts = [reply.content] if isinstance(reply.content, str) else reply.content
    texts = (x if isinstance(x, str) else x["text"] if x.get("type") == "text" else "" for x in parts)
    return _completion("".join(texts), reply, reply.response_metadata)


def _llamaindex_chat(model: Any, messages: Messages) -> Completion:
    # Loaded already, by the model's base class.
    message_of = sys.modules["llama_index.core.base.llms.types"].ChatMessage
    reply = model.chat([message_of(role=x["role"], content=x["content"]) for x in messages])
    extras = (reply.additional_kwargs, reply.message.additional_kwargs)
    return _completion(reply.message.content or "", reply.raw, *extras)


def _completion(text: str, *reports: object) -> Completion:
    usage = next(filter(None, map(_usage, reports)), None)
    reasons = {reason for report in reports for reason in _stop_reasons(report)}
    blocked = not reasons.isdisjoint(_BLOCKED) or (not text and any(map(_is_refused, reports)))
    return Completion(text=text, usage=usage, cut_off=not reasons.isdisjoint(_AT_THE_LIMIT), blocked=blocked)


def _usage(report: object) -> Usage | None:
    for holder in (_field(report, *_COUNTS), report):
        counts = (_field(holder, *_INPUT), _field(holder, *_OUTPUT))
        taken, given = (count if isinstance(count, int) else 0 for count in counts)
        if taken or given:
            return Usage(calls=1, input_tokens=taken, output_tokens=given)
    return None


def _stop_reasons(report: object) -> list[str]:
    choices = _field(report, "choices", "candidates")
    holders = [report, _field(report, "incomplete_details"), *(choices if isinstance(choices, list) else ())]
    reasons = (_field(holder, *_REASONS) for holder in holders)
    return [str(getattr(reason, "name", reason)).lower() for reason in reasons]


def _is_refused(report: object) -> bool:
    """Whether it has Gemini's reason for blocking a prompt, or OpenAI's refusal."""
    reason = _field(_field(report, "prompt_feedback"), "block_reason")
    has_reason = bool(reason) and "unspecified" not in str(reason).lower()
    return has_reason or bool(_field(_field(report, "additional_kwargs") or report, "refusal"))


def _field(holder: object, *names: str) -> Any:
    values = (holder.get(x) if isinstance(holder, Mapping) else getattr(holder, x, None) for x in names)
    return next((value for value in values if value is not None), None)
