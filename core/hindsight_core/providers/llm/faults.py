"""Sorts a provider's exceptions into ours.

A provider's message is read but never repeated: it may echo the prompt or the key, and our messages
are logged and kept in the job table, where erasure doesn't reach.
"""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from hindsight_core.errors import (
    UNTIL_MENDED,
    BlockedError,
    LLMError,
    LLMUnavailableError,
    RequestTooLargeError,
)
from hindsight_core.providers.llm.failure import Failure

T = TypeVar("T")

_PAUSES = (0.25, 0.5)
_BRIEF_SECONDS = 1.0

# Besides status 402. Gemini's rate limit also says "check your plan and billing details", so neither
# "quota" nor "billing" is enough.
_NO_CREDIT = re.compile(
    "|".join(
        (
            r"insufficient[ _](?:account )?(?:quota|balance|credits?|funds)",  # OpenAI, DeepSeek, MiniMax
            r"credit[ _]balance",  # OpenAI, Anthropic
            r"billing[ _](?:hard[ _]limit|not[ _]active)|usage_limit_exceeded",  # OpenAI
            r"spend(?:ing)?[ _](?:limit|cap)",  # OpenAI, Anthropic, Gemini, xAI
            r"api usage limits",  # Anthropic
            r"credits are depleted|billing_disabled",  # Gemini
            r"key limit exceeded",  # OpenRouter
            r"blocked_api_access",  # Groq
            r"api calls / month",  # Cohere's trial keys
            r"budget has been exceeded|budget_exceeded",  # litellm's proxy
        )
    )
)
# OpenRouter's 402 while calls that are running have reserved the credit.
_CREDIT_RESERVED = "in_flight_budget"
_BLOCKED = re.compile(
    r"content[ _](?:filter|policy|management policy)|responsibleaipolicyviolation|input was flagged"
    r"|flagged as potentially violating|prohibited_content|content exists risk"
)
_TOO_LARGE = re.compile(r"request[ _]too[ _]large")
_OVERFLOW = re.compile(
    r"context[ _]?(?:length|window|size)|prompt is too long|input token count"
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
_FORMAT = re.compile(r"response.?format|schema|json|grammar|structured|tool|output.format")
_NO_CONNECTION = re.compile("Connect|NetworkError|RemoteProtocolError|URLError")


class PassingFaultError(LLMUnavailableError):
    """An outage that may be over in a moment."""


class AccountError(LLMUnavailableError):
    """An outage that lasts until the user mends it: no credit, a bad key or an unknown model."""


class PlanLimitError(RequestTooLargeError):
    """`sizes` are the tokens that the plan allows and that were asked for, if the provider gave them."""

    sizes: tuple[int, int] | None = None


class FormatRefusedError(LLMError):
    """The provider refused the way in which JSON was asked for. `lasting` says that it always will."""

    lasting = True


def classify(error: Exception, who: str) -> LLMError:
    """Our error for it. `who` starts the message, as in "The LLM 'openai/my-model'"."""
    if isinstance(error, LLMError):
        return error
    failure = Failure.of(error)
    if "Timeout" in failure.kinds or failure.status == 408:
        return LLMError(f"{who} timed out {failure}. Raise `timeout`, or lower `prompt_tokens`.")
    # In this order, since a status alone says little: a 403 or a 429 may be any of the first three.
    for sort in (_no_credit, _blocked, _too_large, _bad_set_up, _outage, _format_refused):
        if fault := sort(failure, who):
            return fault
    return LLMError(f"{who} failed {failure}. Check its options, or call it directly for the full message.")


def is_lasting(fault: LLMUnavailableError) -> bool:
    """Whether any other call would meet it too, for longer than a thread should wait."""
    return isinstance(fault, AccountError) or (fault.seconds or 0) > _BRIEF_SECONDS


def with_quick_retries(call: Callable[[], T], patience: float = _BRIEF_SECONDS) -> T:
    """The call's result, after riding out a hiccup. A wait of over `patience` seconds is the caller's."""
    for pause in _PAUSES:
        try:
            return call()
        except PassingFaultError as fault:
            if (fault.seconds or 0) > patience:
                raise
            time.sleep(max(pause, fault.seconds or 0))
    return call()


def _no_credit(failure: Failure, who: str) -> LLMError | None:
    if _CREDIT_RESERVED in failure.text:
        return _rate_limit(failure, who)
    if failure.status != 402 and not _NO_CREDIT.search(failure.text):
        return None
    return AccountError(
        f"{who} has no credit left, or has reached its spending cap {failure}. Top up the account, or "
        f"raise the cap. {UNTIL_MENDED}"
    )


def _blocked(failure: Failure, who: str) -> LLMError | None:
    # Azure also names its filter when the filter itself is down.
    if failure.status >= 500 or failure.status == 429:
        return None
    if "ContentPolicy" not in failure.kinds and not _BLOCKED.search(failure.text):
        return None
    return BlockedError(f"{who} was stopped by its safety filter {failure}. Reword or forget that text.")


def _too_large(failure: Failure, who: str) -> LLMError | None:
    if failure.status == 413 or _TOO_LARGE.search(failure.text):
        fault = PlanLimitError(
            f"{who} takes no request this large on your plan {failure}. Lower `prompt_tokens`."
        )
        fault.sizes = failure.sizes()
        return fault
    if "ContextWindow" in failure.kinds or _OVERFLOW.search(failure.text):
        message = f"{who} has too little room for this call {failure}. Lower `prompt_tokens`."
        return RequestTooLargeError(message)
    return None


def _bad_set_up(failure: Failure, who: str) -> LLMError | None:
    if failure.status in (401, 403) or "Authentication" in failure.kinds or _BAD_KEY.search(failure.text):
        return AccountError(
            f"{who} has no key, or its key was refused {failure}. Pass a valid `api_key`, or set the "
            f"provider's variable, such as OPENAI_API_KEY. A local server takes any key. {UNTIL_MENDED}"
        )
    if failure.status == 404 or _NO_MODEL.search(failure.text):
        return AccountError(
            f"{who} was not found {failure}. Name it as provider/model, check `api_base`, and on a local "
            f"server pull or load the model first. {UNTIL_MENDED}"
        )
    return None


def _outage(failure: Failure, who: str) -> LLMError | None:
    if failure.status == 429 or "RateLimit" in failure.kinds:
        return _rate_limit(failure, who)
    if failure.status < 500 and not _NO_CONNECTION.search(failure.kinds):
        return None
    return PassingFaultError(
        f"{who} is down or can't be reached {failure}. Wait, or check the server and `api_base`.",
        failure.wait(),
    )


def _rate_limit(failure: Failure, who: str) -> LLMError:
    message = f"{who} limits our rate {failure}. Wait, or lower `max_concurrency`."
    return PassingFaultError(message, failure.wait())


def _format_refused(failure: Failure, who: str) -> LLMError | None:
    if failure.status not in (400, 422) or not _FORMAT.search(failure.text):
        return None
    refusal = FormatRefusedError(f"{who} refused to reply in JSON {failure}. Try another model.")
    # Groq answers so when one reply fails its check.
    refusal.lasting = "failed_generation" not in failure.text
    return refusal
