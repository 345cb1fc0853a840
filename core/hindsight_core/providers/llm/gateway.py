"""Stands between the pipelines and any LLM: limits, counts, retries, and checks each reply."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from hindsight_core.errors import BlockedError, LLMError, LLMUnavailableError, ReplyCutOffError
from hindsight_core.models.records import Completion, Usage
from hindsight_core.ports import LLM, Asker
from hindsight_core.providers.frameworks import Messages
from hindsight_core.providers.llm import limits
from hindsight_core.providers.llm.faults import classify, is_lasting, with_quick_retries
from hindsight_core.providers.llm.formats import schema_in_words
from hindsight_core.providers.llm.pause import Pause
from hindsight_core.providers.llm.replies import read_json
from hindsight_core.providers.llm.spending import estimate_usage
from hindsight_core.text.tokens import count_prompt_tokens, count_tokens, truncate_tokens

T = TypeVar("T")

_COMPLAINT_TOKENS = 120
# Paused jobs look again this often, so that a raised cap doesn't wait for midnight.
_CAP_RECHECK_SECONDS = 60.0


class Gateway:
    """One for each open store. `spent_today` gives the store's tokens of this UTC day."""

    def __init__(self, llm: LLM, spent_today: Callable[[], int]) -> None:
        self._llm = llm
        self._spent_today = spent_today
        self.prompt_tokens = _setting(llm, "prompt_tokens") or limits.PROMPT_TOKENS
        self.max_concurrency = _setting(llm, "max_concurrency") or limits.MAX_CONCURRENCY
        self.daily_token_cap = _setting(llm, "daily_token_cap", least=0)
        self.pause = Pause(LLMUnavailableError)
        self._slots = limits.CallSlots(self.max_concurrency)

    def asker(self, record: Callable[[Usage], None], *, background: bool) -> Asker:
        """`record` is called after every call that spent tokens, also when its reply is then refused."""
        return _Asker(self, record, background)

    def call(
        self,
        messages: Messages,
        schema: Mapping[str, Any],
        max_tokens: int,
        record: Callable[[Usage], None],
        background: bool,
    ) -> Completion:
        # The cap is checked and the spending recorded within the slot, so that waiting calls see it.
        with self._slots.hold(background=background):
            self._check_cap()
            if background:
                self.pause.check()
            try:
                reply = self._complete(messages, schema, max_tokens)
            except LLMUnavailableError as fault:
                if is_lasting(fault):
                    self.pause.begin(fault)
                raise
            self.pause.note_success()
            usage = reply.usage or Usage()
            if not usage.total_tokens:
                usage = estimate_usage(messages, reply.text).model_copy(update={"cost": usage.cost})
            record(usage.model_copy(update={"calls": usage.calls or 1}))
            return reply

    def _check_cap(self) -> None:
        if self.daily_token_cap is not None and self._spent_today() >= self.daily_token_cap:
            raise LLMUnavailableError(
                f"The daily cap of {self.daily_token_cap:,} LLM tokens is reached. Work resumes at "
                "midnight UTC, or when you raise `daily_token_cap`.",
                min(_CAP_RECHECK_SECONDS, 86400 - time.time() % 86400),
            )

    def _complete(self, messages: Messages, schema: Mapping[str, Any], max_tokens: int) -> Completion:
        try:
            reply = self._llm.complete(messages, schema=schema, max_tokens=max_tokens)
        except LLMError:
            raise
        except Exception as error:  # the boundary with the user's code
            raise classify(error, f"The LLM {type(self._llm).__name__}") from error
        if not isinstance(reply, str | Completion):
            raise LLMError(f"The LLM returned a {type(reply).__name__}. Return a str or a Completion.")
        return Completion(text=reply) if isinstance(reply, str) else reply


class _Asker:
    def __init__(self, gateway: Gateway, record: Callable[[Usage], None], background: bool) -> None:
        self.prompt_tokens = gateway.prompt_tokens
        self.usage = Usage()
        self._gateway = gateway
        self._record = record
        self._background = background
        self._adding = threading.Lock()

    def ask(
        self, messages: Messages, schema: Mapping[str, Any], parse: Callable[[Any], T], *, max_tokens: int
    ) -> T:
        text = self._reply(messages, schema, max_tokens)
        try:
            return parse(read_json(text, schema))
        except ValueError as error:
            again = _with_complaint(messages, text, error, schema, self.prompt_tokens)
        text = self._reply(again, schema, max_tokens)
        # The parser's own message may quote the reply, so it goes to the model and nowhere else.
        problem = "was not JSON of the right kind"
        try:
            value = read_json(text, schema)
            problem = "did not fit the schema"
            return parse(value)
        except ValueError:
            pass
        raise LLMError(
            f"The LLM's reply {problem if text.strip() else 'was empty'}, even at the second try. "
            "If this keeps happening, choose a more capable model."
        )

    def _reply(self, messages: Messages, schema: Mapping[str, Any], max_tokens: int) -> str:
        reply = with_quick_retries(
            lambda: self._gateway.call(messages, schema, max_tokens, self._count, self._background)
        )
        if reply.blocked:
            raise BlockedError("The LLM was stopped by its safety filter. Reword or forget that text.")
        if reply.cut_off:
            raise ReplyCutOffError(
                f"The LLM's reply was cut off at its limit of {max_tokens:,} tokens, or by the model's "
                "context. Lower `prompt_tokens`, or have the model think less."
            )
        return reply.text

    def _count(self, usage: Usage) -> None:
        with self._adding:
            self.usage += usage
        self._record(usage)


def _setting(llm: LLM, name: str, least: int = 1) -> int | None:
    value = getattr(llm, name, None)
    return None if value is None else limits.whole_number(name, value, least)


def _with_complaint(
    messages: Messages, reply: str, error: ValueError, schema: Mapping[str, Any], budget: int
) -> Messages:
    """The schema, for servers that silently ignore it, and the bad reply are added where they fit."""
    complaint = f"Your reply could not be used: {_describe(error)}. Reply again in full, with JSON only."
    room = budget - count_prompt_tokens([*messages, {"content": complaint}])
    reminder = "\n" + schema_in_words(schema)
    if count_tokens(reminder) <= room:
        complaint += reminder
        room -= count_tokens(reminder)
    echo = {"role": "assistant", "content": reply}
    if reply.strip() and count_prompt_tokens([echo]) <= room:
        return [*messages, echo, {"role": "user", "content": complaint}]
    # Some chat templates refuse two user turns in a row.
    if messages and messages[-1]["role"] == "user":
        return [*messages[:-1], {"role": "user", "content": f"{messages[-1]['content']}\n\n{complaint}"}]
    return [*messages, {"role": "user", "content": complaint}]


def _describe(error: ValueError) -> str:
    text = str(error)
    if isinstance(error, ValidationError):
        text = "; ".join(f"{'.'.join(map(str, x['loc']))}: {x['msg']}" for x in error.errors()[:5])
    return truncate_tokens(text, _COMPLAINT_TOKENS)
