"""A chat model behind litellm, with what each provider needs to return JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from hindsight_core.errors import LLMError
from hindsight_core.models.records import Completion, Usage
from hindsight_core.providers.llm import limits
from hindsight_core.providers.llm.endpoint import OLLAMA, Endpoint
from hindsight_core.providers.llm.faults import FormatRefusedError, PlanLimitError
from hindsight_core.providers.llm.formats import Format, request_for
from hindsight_core.providers.llm.plan import PlanLimit
from hindsight_core.providers.llm.spending import estimate_usage
from hindsight_core.text.tokens import count_prompt_tokens

# Thinking counts against `max_tokens`, so a model that thinks gets this much more.
_THINKING_TOKENS = 8192
_LOCAL_THINKING_TOKENS = 2048
# Ollama's context beyond the prompt. It is the same for every call, since a change reloads the model.
_OLLAMA_ROOM = 5192


class LiteLLM:
    """Any chat model that litellm can reach. Nothing is imported or called until the first use.

    >>> llm = LiteLLM("openai/my-model", api_base="http://localhost:8080/v1", timeout=300)
    >>> memory = Hindsight("./memory", llm=llm)

    `prompt_tokens` bounds one call's messages: by default 8,000, or 3,000 for a local server.
    `daily_token_cap` pauses LLM work once the store has spent that many tokens in a UTC day.
    Other options, such as `temperature`, go to `litellm.completion`.
    """

    def __init__(
        self,
        model: str,
        *,
        api_base: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        prompt_tokens: int | None = None,
        max_concurrency: int = limits.MAX_CONCURRENCY,
        daily_token_cap: int | None = None,
        **litellm_options: Any,
    ) -> None:
        self._endpoint = Endpoint("LLM", model, api_base, api_key, timeout, litellm_options)
        if prompt_tokens is None:
            prompt_tokens = limits.LOCAL_PROMPT_TOKENS if self._endpoint.is_local else limits.PROMPT_TOKENS
        if daily_token_cap is not None:
            limits.whole_number("daily_token_cap", daily_token_cap, least=0)
        self.model = self._endpoint.model
        self.prompt_tokens = limits.whole_number("prompt_tokens", prompt_tokens)
        self.max_concurrency = limits.whole_number("max_concurrency", max_concurrency)
        self.daily_token_cap = daily_token_cap
        # Learnt from replies. Threads may race to write these, but only to learn the same thing.
        self._best_format = Format.SCHEMA
        self._seen_thinking = False
        self._plan = PlanLimit()

    def __repr__(self) -> str:
        return f"LiteLLM({self.model!r})"

    def complete(
        self, messages: Sequence[Mapping[str, str]], *, schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        """One reply, unchecked. `max_tokens` is for the answer; room for thinking is added."""
        limit = self._limit(max_tokens)
        first = self._within_plan(messages, schema, max_tokens)
        if not first.cut_off or self._limit(max_tokens) <= limit:
            return first
        try:
            second = self._within_plan(messages, schema, max_tokens)
        except LLMError:
            return first  # its tokens must still be counted, and a lasting fault shows at the next call
        return second.model_copy(update={"usage": (first.usage or Usage()) + (second.usage or Usage())})

    def _limit(self, max_tokens: int) -> int:
        entry = self._endpoint.catalogue_entry()
        if self._seen_thinking or entry.get("supports_reasoning"):
            small = self._endpoint.is_local and not entry.get("supports_reasoning")
            max_tokens += _LOCAL_THINKING_TOKENS if small else _THINKING_TOKENS
        return min(max_tokens, int(entry.get("max_output_tokens") or max_tokens))

    def _within_plan(
        self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None, answer: int
    ) -> Completion:
        """The reply. A call that is too large for the account's plan is made once more, with less room."""
        prompt = count_prompt_tokens(messages)
        limit = self._plan.fit(prompt, answer, self._limit(answer))
        try:
            return self._in_best_format(messages, schema, limit)
        except PlanLimitError as refusal:
            smaller = self._plan.after_refusal(refusal, prompt, answer, limit)
            if smaller is None:
                raise
        return self._in_best_format(messages, schema, smaller)

    def _in_best_format(
        self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None, limit: int
    ) -> Completion:
        form, learnt = self._first_format(schema), False
        while True:
            try:
                completion = self._call(request_for(form, messages, schema), limit)
            except FormatRefusedError as refusal:
                if form is Format.PROMPT:
                    raise
                form, learnt = Format(form + 1), refusal.lasting
                continue
            # Only a call that then works proves that the format was the trouble.
            if learnt:
                self._best_format = max(self._best_format, form)
            return completion

    def _first_format(self, schema: Mapping[str, Any] | None) -> Format:
        provider = self._endpoint.provider
        # litellm lists no MiniMax model as taking a schema. Other formats need an object at the top.
        if schema is None or schema.get("type") != "object" or provider == "minimax":
            return Format.PROMPT
        if provider == "groq" and not self._endpoint.catalogue_entry().get("supports_response_schema"):
            return max(self._best_format, Format.JSON_MODE)
        return self._best_format

    def _call(self, request: dict[str, Any], limit: int) -> Completion:
        messages = [dict(message) for message in request["messages"]]
        if self._endpoint.provider in OLLAMA:
            # The chat route applies the model's own template. Ollama silently cuts what passes `num_ctx`.
            request["model"] = "ollama_chat/" + self.model.partition("/")[2]
            request["num_ctx"] = self.prompt_tokens + _OLLAMA_ROOM
        response = self._endpoint.call("completion", max_tokens=limit, **request)
        choice = response.choices[0] if response.choices else None
        message = getattr(choice, "message", None)
        text = getattr(message, "content", None) or ""
        counts = getattr(response, "usage", None)
        thought = getattr(getattr(counts, "completion_tokens_details", None), "reasoning_tokens", None)
        if thought or getattr(message, "reasoning_content", None) or text.lstrip().startswith("<think"):
            self._seen_thinking = True
        reason = getattr(choice, "finish_reason", None)
        return Completion(
            text=text,
            usage=_usage(response) or estimate_usage(messages, text),
            cut_off=reason == "length",
            blocked=reason == "content_filter" or _is_refusal(message),
        )


def _is_refusal(message: Any) -> bool:
    """OpenAI's models decline a schema in a field of their own, with the usual finish reason."""
    extras = getattr(message, "provider_specific_fields", None) or {}
    return bool(getattr(message, "refusal", None) or extras.get("refusal"))


def _usage(response: Any) -> Usage | None:
    counts = getattr(response, "usage", None)
    if counts is None or not (counts.prompt_tokens or counts.completion_tokens):
        return None
    return Usage(
        calls=1,
        input_tokens=counts.prompt_tokens or 0,
        output_tokens=counts.completion_tokens or 0,
        # litellm prices some unknown models at zero.
        cost=getattr(response, "_hidden_params", {}).get("response_cost") or None,
    )
