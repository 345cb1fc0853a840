"""Turns what a user passes as `llm=` into an LLM, or none."""

import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.records import Completion
from hindsight_core.ports import LLM
from hindsight_core.providers.frameworks import Messages, chat_of
from hindsight_core.providers.llm.chat import LiteLLM
from hindsight_core.providers.llm.faults import classify
from hindsight_core.providers.llm.formats import Format, request_for

_VARIABLE = "HINDSIGHT_MEMORY_LLM"


def resolve_llm(spec: object) -> LLM | None:
    """None means HINDSIGHT_MEMORY_LLM if that is set; False means no LLM. Loads nothing."""
    if spec is None:
        spec = _variable("") or False
    if spec is False:
        return None
    if isinstance(spec, str):
        return LiteLLM(
            spec,
            api_base=_variable("_API_BASE"),
            api_key=_variable("_API_KEY"),
            prompt_tokens=_number("_PROMPT_TOKENS"),
            daily_token_cap=_number("_DAILY_TOKEN_CAP"),
        )
    if isinstance(spec, type):
        raise InvalidInputError(f"The LLM is the class {spec.__name__}. Pass an instance of it.")
    # First, because a LlamaIndex model has a `complete` too.
    if chat := chat_of(spec):
        return _FrameworkLLM(type(spec).__name__, chat)
    if not isinstance(spec, LLM) or not _takes_our_call(spec.complete):
        raise InvalidInputError(
            f'The LLM can\'t be of type {type(spec).__name__}. Pass a name such as "openai/gpt-5.4-mini", '
            "a LiteLLM, a LangChain or LlamaIndex model, or an object with "
            "`complete(messages, *, schema, max_tokens)`."
        )
    if inspect.iscoroutinefunction(spec.complete):
        raise InvalidInputError("The LLM is async, but it is called from threads. Pass a sync one.")
    return spec


class _FrameworkLLM:
    """Each provider's class has its own names for a schema and a token limit, so neither is an option."""

    def __init__(self, name: str, chat: Callable[[Messages], Completion]) -> None:
        self._name = name
        self._chat = chat

    def complete(
        self, messages: Messages, *, schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        try:
            return self._chat(request_for(Format.PROMPT, messages, schema)["messages"])
        except Exception as error:  # the boundary with the user's model
            raise classify(error, f"The LLM {self._name}") from None


def _takes_our_call(complete: object) -> bool:
    if not callable(complete):
        return False
    try:
        signature = inspect.signature(complete)
        signature.bind([], schema=None, max_tokens=1)
    except TypeError:
        return False
    except ValueError:
        return True  # compiled code may have no signature
    # A `complete(prompt, **kwargs)` would take our call, but means something else.
    return "schema" in signature.parameters or "prompt" not in signature.parameters


def _variable(suffix: str) -> str | None:
    return os.environ.get(_VARIABLE + suffix, "").strip() or None


def _number(suffix: str) -> int | None:
    text = _variable(suffix)
    if text is not None and not text.isdecimal():
        raise InvalidInputError(f"{_VARIABLE}{suffix} must be a whole number.")
    return None if text is None else int(text)
