"""Turns what a user passes as `llm=` into an LLM, or none."""

import inspect
import os

from hindsight_core.errors import InvalidInputError
from hindsight_core.ports import LLM
from hindsight_core.providers.llm.chat import LiteLLM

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
    if not isinstance(spec, LLM) or not _takes_our_call(spec.complete):
        raise InvalidInputError(
            f'The LLM can\'t be of type {type(spec).__name__}. Pass a name such as "openai/gpt-5-mini", '
            "a LiteLLM, or an object with `complete(messages, *, schema, max_tokens)`."
        )
    if inspect.iscoroutinefunction(spec.complete):
        raise InvalidInputError("The LLM is async, but it is called from threads. Pass a sync one.")
    return spec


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
    # A LlamaIndex model has a `complete(prompt, **kwargs)` that means something else.
    return "schema" in signature.parameters or "prompt" not in signature.parameters


def _variable(suffix: str) -> str | None:
    return os.environ.get(_VARIABLE + suffix, "").strip() or None


def _number(suffix: str) -> int | None:
    text = _variable(suffix)
    if text is not None and not text.isdecimal():
        raise InvalidInputError(f"{_VARIABLE}{suffix} must be a whole number.")
    return None if text is None else int(text)
