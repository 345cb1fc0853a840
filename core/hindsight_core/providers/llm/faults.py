"""Sorts a provider's exceptions into ours.

A provider's message is read but never repeated: it may echo the prompt or the key, and our messages
are logged and kept in the job table, where erasure doesn't reach.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

from hindsight_core.errors import LLMError, LLMUnavailableError, ReplyCutOffError

T = TypeVar("T")

_PAUSES = (0.25, 0.5)
_LONGEST_WAIT = 3600.0

_OVERFLOW = re.compile(
    r"context[ _]?(?:length|window|size)|prompt is too long|input token count|request too large"
    r"|max completion tokens reached|model output limit was reached"
)
_BAD_KEY = re.compile(
    r"missing credentials|missing \w* ?api[ _]key|api[ _]key (?:is )?(?:not valid|required|not set|expired)"
    r"|api_key client option must be set|invalid api[ _]key"
)
_NO_MODEL = re.compile(
    r"provider not provided|model_not_found|model_decommissioned|(?:unknown|invalid) model"
    r"|model \S{1,200} (?:not found|does not exist)|no models loaded"
)
_NO_CREDIT = re.compile(r"insufficient[ _](?:quota|balance)|credit balance")
_FORMAT = re.compile(r"response.?format|schema|json|grammar|structured|tool|output.format")


class PassingFaultError(LLMUnavailableError):
    """An outage that may be over in a moment."""


class FormatRefusedError(LLMError):
    """The provider refused the way in which JSON was asked for. `lasting` says that it always will."""

    lasting = True


def classify(error: Exception, who: str) -> LLMError:
    """`who` starts the message, as in "The LLM 'openai/gpt-5-mini'"."""
    if isinstance(error, LLMError):
        return error
    status = _status(error)
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    text = str(error).lower()
    seen = f"({type(error).__name__}, status {status})" if status else f"({type(error).__name__})"
    if "Timeout" in kinds or status == 408:
        return LLMError(f"{who} timed out {seen}. Raise `timeout`, or lower `prompt_tokens`.")
    if status in (401, 403) or "Authentication" in kinds or _BAD_KEY.search(text):
        return LLMUnavailableError(
            f"{who} has no key, or its key was refused {seen}. Pass a valid `api_key`, or set the "
            "provider's variable, such as OPENAI_API_KEY. A local server takes any key."
        )
    if status == 402 or _NO_CREDIT.search(text):
        return LLMUnavailableError(f"{who} has no credit left {seen}. Check the account's billing.")
    if status == 404 or _NO_MODEL.search(text):
        return LLMUnavailableError(
            f"{who} was not found {seen}. Name it as provider/model, check `api_base`, and on a local "
            "server pull or load the model first."
        )
    if status == 413 or "ContextWindow" in kinds or _OVERFLOW.search(text):
        return ReplyCutOffError(f"{who} has too little room for this call {seen}. Lower `prompt_tokens`.")
    if status == 429 or "RateLimit" in kinds:
        return PassingFaultError(
            f"{who} limits our rate {seen}. Wait, or lower `max_concurrency`.", _retry_after(error)
        )
    if status >= 500 or re.search("Connect|NetworkError|RemoteProtocolError|URLError", kinds):
        return PassingFaultError(
            f"{who} is down or can't be reached {seen}. Wait, or check the server and `api_base`.",
            _retry_after(error),
        )
    if status in (400, 422) and _FORMAT.search(text):
        refusal = FormatRefusedError(f"{who} refused to reply in JSON {seen}. Try another model.")
        # Groq answers so when one reply fails its check.
        refusal.lasting = "failed_generation" not in text
        return refusal
    return LLMError(f"{who} failed {seen}. Check its options, or call it directly for the full message.")


def with_quick_retries(call: Callable[[], T]) -> T:
    """Rides out a hiccup. Longer waits are the job queue's, which holds no thread for them."""
    for pause in _PAUSES:
        try:
            return call()
        except PassingFaultError as fault:
            if (fault.seconds or 0) > 1:
                raise
            time.sleep(max(pause, fault.seconds or 0))
    return call()


def _status(error: Exception) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            value = getattr(holder, name, None)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return 0


def _retry_after(error: Exception) -> float | None:
    for value in _header_values(error, "retry-after"):
        with suppress(ValueError, OverflowError):
            dated = ":" in value
            seconds = parsedate_to_datetime(value).timestamp() - time.time() if dated else float(value)
            if seconds > 0:
                return min(seconds, _LONGEST_WAIT)
    return None


def _header_values(error: Exception, name: str) -> Iterator[str]:
    for headers in (
        getattr(error, "litellm_response_headers", None),
        getattr(error, "headers", None),
        getattr(getattr(error, "response", None), "headers", None),
    ):
        if headers is not None and hasattr(headers, "items"):
            yield from (str(value) for key, value in headers.items() if str(key).lower() == name)
