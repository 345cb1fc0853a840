import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel
from sqlalchemy import select

from hindsight_core.errors import InvalidInputError, LLMError, LLMUnavailableError, ReplyCutOffError
from hindsight_core.models.changes import NewJob
from hindsight_core.models.records import Completion, Usage
from hindsight_core.providers.llm import Gateway, LiteLLM, resolve_llm
from hindsight_core.storage.sqlite.database import SqliteDatabase
from hindsight_core.storage.tables import usage
from hindsight_core.storage.tables.jobs import enqueue
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import jobs
from hindsight_core.testing import ScriptedLLM


class Count(BaseModel):
    count: int


def ask(gateway, text="Count.", spent=None, background=True):
    asker = gateway.asker(([] if spent is None else spent).append, background=background)
    messages = [{"role": "user", "content": text}]
    return asker.ask(messages, Count.model_json_schema(), Count.model_validate, max_tokens=50).count


def gateway(llm, today=0):
    return Gateway(llm, lambda: today)


def test_the_retry_says_what_was_wrong_and_both_calls_are_counted():
    llm, spent = ScriptedLLM({"count": "many"}, {"count": 3}), []
    assert ask(gateway(llm), spent=spent) == 3
    assert "count: Input should be a valid integer" in llm.calls[1].messages[-1]["content"]
    assert [(x.calls, x.input_tokens > 0, x.output_tokens > 0) for x in spent] == [(1, True, True)] * 2


def test_a_long_bad_reply_is_left_out_of_the_retry():
    llm = ScriptedLLM("word " * 9000, {"count": 3})
    assert ask(gateway(llm)) == 3
    assert [message["role"] for message in llm.calls[1].messages] == ["user"]


def test_two_bad_replies_fail_without_being_quoted():
    llm = ScriptedLLM({"count": "drawer K9"})
    with pytest.raises(LLMError) as caught:
        ask(gateway(llm))
    assert len(llm.calls) == 2
    assert "K9" not in "".join(traceback.format_exception(caught.value))


def test_a_cut_off_reply_is_counted_and_not_retried():
    spent = []
    with pytest.raises(ReplyCutOffError):
        ask(gateway(ScriptedLLM(Completion(text="{", cut_off=True))), spent=spent)
    assert len(spent) == 1


class RefusedError(Exception):
    status_code = 401


@pytest.mark.parametrize(
    ("kind", "unavailable", "calls"),
    [(ConnectionError, True, 3), (RefusedError, True, 1), (TimeoutError, False, 1), (KeyError, False, 1)],
)
def test_the_exceptions_of_a_custom_llm_are_classed(kind, unavailable, calls):
    llm = ScriptedLLM(kind("drawer K9"))
    with pytest.raises(LLMError) as caught:
        ask(gateway(llm))
    assert (isinstance(caught.value, LLMUnavailableError), len(llm.calls)) == (unavailable, calls)
    assert "K9" not in str(caught.value)


def test_the_daily_cap_stops_a_call_before_it_is_made():
    llm = ScriptedLLM({"count": 1})
    llm.daily_token_cap = 100
    assert ask(gateway(llm, today=99)) == 1
    with pytest.raises(LLMUnavailableError, match="daily_token_cap"):
        ask(gateway(llm, today=100))
    assert len(llm.calls) == 1


def test_no_more_calls_run_at_once_than_allowed():
    release = threading.Event()
    llm = ScriptedLLM(lambda *_: release.wait(60) and {"count": 1})
    llm.max_concurrency = 2
    shared = gateway(llm)
    with ThreadPoolExecutor(7) as pool:
        backlog = [pool.submit(ask, shared) for _ in range(6)]
        while len(llm.calls) < 2:
            time.sleep(0.001)
        backlog.append(pool.submit(ask, shared, "Urgent.", background=False))
        while not shared._slots._urgent:
            time.sleep(0.001)
        at_once = len(llm.calls)
        release.set()
    assert at_once == 2
    assert [future.result() for future in backlog] == [1] * 7


def test_a_foreground_call_goes_ahead_of_the_backlog():
    release = threading.Event()
    llm = ScriptedLLM(lambda *_: release.wait(60) and {"count": 1})
    llm.max_concurrency = 1
    shared = gateway(llm)
    with ThreadPoolExecutor(5) as pool:
        for _ in range(4):
            pool.submit(ask, shared)
        while not llm.calls:
            time.sleep(0.001)
        pool.submit(ask, shared, "Urgent.", background=False)
        while not shared._slots._urgent:
            time.sleep(0.001)
        release.set()
    assert llm.calls[1].messages[0]["content"] == "Urgent."


def test_only_our_own_variable_turns_an_llm_on(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    assert resolve_llm(None) is None
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM", "openai/small")
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM_API_KEY", "test-key")
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM_PROMPT_TOKENS", "1500")
    monkeypatch.setenv("HINDSIGHT_MEMORY_LLM_DAILY_TOKEN_CAP", "0")
    llm = resolve_llm(None)
    assert (repr(llm), llm.prompt_tokens, llm.daily_token_cap) == ("LiteLLM('openai/small')", 1500, 0)
    assert resolve_llm(False) is None


class PromptOnly:
    def complete(self, prompt, **options): ...


@pytest.mark.parametrize("spec", [True, "", 3, len, ScriptedLLM, PromptOnly()])
def test_what_is_no_llm_is_refused(spec):
    with pytest.raises(InvalidInputError):
        resolve_llm(spec)


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": 0},
        {"max_concurrency": 0},
        {"prompt_tokens": "9"},
        {"api_base": "host:1"},
        {"stream": True},
    ],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        LiteLLM("openai/small", **options)


def test_usage_adds_up_by_bank_day_and_job(quick, folder):
    quick.retain("notes", "Spare fuse is in drawer K9")
    quick.close()
    database = SqliteDatabase(folder)
    with database.write() as connection:
        bank = Reader(connection, "notes").state
        enqueue(connection, bank.pk, [NewJob("other", "operation", ())])
        job = connection.scalar(select(jobs.c.pk).where(jobs.c.kind == "other"))
    one = Usage(calls=1, input_tokens=10, output_tokens=2)
    usage.record(database, bank, one, job)
    usage.record(database, bank, Usage(cost=0.5), job)
    usage.record(database, bank, one)
    usage.record(database, bank._replace(pk=bank.pk + 1), one)
    assert usage.spent_today(database) == 24
    with database.read() as connection:
        assert usage.of_bank(Reader(connection, "notes")) == one + one + Usage(cost=0.5)
        assert usage.of_bank(Reader(connection, "absent")) == Usage()
        of_job = connection.scalar(select(jobs.c.usage).where(jobs.c.pk == job))
    assert Usage.model_validate_json(of_job) == one + Usage(cost=0.5)
    database.close()
