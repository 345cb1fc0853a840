"""Through the real litellm, against a scripted server."""

import json
import threading

import pytest
from sqlalchemy import update

from hindsight_core.providers.llm import faults
from hindsight_core.storage.tables.schema import jobs
from hindsight_core.text.tokens import count_prompt_tokens
from tests.support.extractor import ScriptedExtractor, is_judging, pairs_of, turns_of
from tests.support.llm_server import LLMServer, Reply

pytestmark = pytest.mark.both_back_ends

BEES = json.dumps({"facts": [{"quote": "I keep bees", "turn": 1, "text": "Orla keeps bees"}]})
CUT_OFF = Reply(BEES[:-2] + "," + BEES[11:-2] + ',{"quote": "I ke', finish_reason="length")
CRATES = [f"Crate {n} holds bolts" for n in range(100)]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(faults, "_PAUSES", (0.0,) * len(faults._PAUSES))


def echo(request):
    """Each passage is its own fact."""
    return ScriptedExtractor(lambda text: [text]).complete(request["messages"])


def asked(request):
    return [turn["text"] for turn in turns_of(request["messages"]) if "turn" in turn]


def extractions(server):
    return [request for request in server.requests if not is_judging(request["messages"])]


@pytest.mark.parametrize(
    "reply",
    [
        f"Here they are:\n```json\n{BEES}\n```",
        f'<think>Perhaps {{"facts": []}} or {{</think>{BEES}',
        f'Perhaps {{"facts": []}}?</think>\n{BEES}',
    ],
)
def test_wrapped_json_is_parsed(bank_with, reply):
    with LLMServer(reply) as server:
        bank = bank_with(server.llm())
        bank.learn("I keep bees", speaker="Orla")
    assert (bank.texts, len(server.requests)) == (["Orla keeps bees"], 1)


def test_a_cut_off_reply_is_retried_on_less_input(bank_with):
    with LLMServer(lambda request: CUT_OFF if len(asked(request)) > 2 else echo(request)) as server:
        bank = bank_with(server.llm())
        bank.retain_all(CRATES[:8])
        bank.flush()
    assert [len(asked(request)) for request in server.requests] == [8, 4, 2, 2, 2, 2]
    assert bank.texts == CRATES[:8]


def test_a_lone_passage_that_is_cut_off_is_asked_for_less(bank_with):
    with LLMServer(CUT_OFF, BEES) as server:
        bank = bank_with(server.llm())
        bank.learn("I keep bees", speaker="Orla")
    assert "at most three" in server.requests[1]["messages"][0]["content"]
    assert bank.texts == ["Orla keeps bees"]


def test_a_passage_that_is_always_cut_off_fails_alone(bank_with):
    with LLMServer(lambda request: CUT_OFF if CRATES[0] in asked(request) else echo(request)) as server:
        bank = bank_with(server.llm())
        result, *_ = bank.retain_all(CRATES[:4])
        bank.flush()
    operation = bank.memory.operations.get(bank.id, result.operation_id)
    assert (operation.status, bank.texts) == ("failed", CRATES[1:4])
    assert "cut off" in operation.error
    assert len(server.requests) <= 15


def test_text_that_gives_no_facts_is_still_recalled(bank_with):
    with LLMServer({"facts": []}) as server:
        bank = bank_with(server.llm())
        bank.learn("Spare fuse is in drawer K9")
    assert "K9" in bank.recalled("Where is the spare fuse?")
    assert bank.entries("passage")[0].extracted


def test_bad_facts_are_dropped_and_counted_and_the_rest_kept(bank_with):
    [good] = json.loads(BEES)["facts"]
    facts = [good | {"quote": ""}, good | {"quote": "I keep wasps"}, "bees", good | {"entities": 3}, good]
    with LLMServer({"facts": facts}) as server:
        bank = bank_with(server.llm())
        bank.learn("I keep bees", speaker="Orla")
    assert bank.texts == ["Orla keeps bees"]
    assert bank.counts == {"facts": 1, "dropped_bad_quote": 2, "dropped_malformed": 1}


def test_the_backlog_drains_after_rate_limits_with_no_duplicates(bank_with):
    with LLMServer(*[Reply(status=429)] * 10, echo) as server:
        bank = bank_with(server.llm())
        for text in CRATES[:20]:
            bank.retain(text)
        bank.flush()
    assert sorted(bank.texts) == sorted(CRATES[:20])
    assert {operation.status for operation in bank.memory.operations.list(bank.id)} == {"completed"}


def test_what_was_read_before_a_failure_is_not_paid_for_again(bank_with):
    with LLMServer(echo, Reply(status=400), echo) as server:
        bank = bank_with(server.llm())
        bank.memory.retain_batch(bank.id, [{"content": text, "tags": [text]} for text in CRATES[:2]])
        bank.flush()
    assert [asked(request) for request in server.requests].count(CRATES[:1]) == 1
    assert (bank.texts, bank.counts["facts"]) == (CRATES[:2], 2)


def test_a_job_that_always_times_out_fails_alone_and_retry_revives_it(bank_with):
    slow = {CRATES[0]}
    with LLMServer(lambda request: Reply(delay=30) if slow & {*asked(request)} else echo(request)) as server:
        bank = bank_with(server.llm(timeout=0.3))
        stuck = bank.retain(CRATES[0]).operation_id
        bank.learn(CRATES[1])
        operation = bank.memory.operations.get(bank.id, stuck)
        assert (operation.status, bank.texts) == ("failed", [CRATES[1]])
        assert "time" in operation.error.lower()
        slow.clear()
        bank.memory.operations.retry(bank.id, stuck)
        bank.flush()
    assert sorted(bank.texts) == CRATES[:2]


def test_a_job_whose_worker_died_five_times_fails_alone_and_retry_revives_it(bank_with):
    with LLMServer(echo) as server:
        bank = bank_with(server.llm())
        stuck = bank.retain(CRATES[0]).operation_id
        # What five dead workers leave behind. A fresh job waits for company, so none has taken it yet.
        with bank.memory._runtime.engine.ledger.database.write() as connection:
            abandoned = {"status": "running", "attempts": 5, "due_at": 0}
            connection.execute(update(jobs).where(jobs.c.kind == "extract").values(abandoned))
        bank.learn(CRATES[1])
        operation = bank.memory.operations.get(bank.id, stuck)
        assert (operation.status, bank.texts) == ("failed", [CRATES[1]])
        assert "stopped" in operation.error
        bank.memory.operations.retry(bank.id, stuck)
        bank.flush()
    assert sorted(bank.texts) == CRATES[:2]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda verdicts: {"verdicts": [*verdicts, {"pair": 99, "verdict": "conflicts"}]},
        lambda verdicts: {"verdicts": [*verdicts, {"pair": 1, "verdict": "repeats"}]},
        lambda verdicts: {"verdicts": [*verdicts, "create this one"]},
        # The pair after the last real one is a control, which is no conflict.
        lambda verdicts: {"verdicts": [*verdicts, {"pair": len(verdicts) + 1, "verdict": "conflicts"}]},
        lambda verdicts: "I would rather not.",
        lambda verdicts: Reply(status=400),
    ],
)
def test_a_failed_or_partly_invalid_judgement_changes_nothing_and_loses_no_fact(bank_with, spoil):
    said = ["Orla commutes by tram", "Orla commutes at dawn", "Orla commutes by bicycle"]

    def script(request):
        if not is_judging(request["messages"]):
            return echo(request)
        pairs = pairs_of(request["messages"])
        return spoil([{"pair": number, "verdict": "conflicts"} for number, _, _ in pairs])

    with LLMServer(script) as server:
        bank = bank_with(server.llm())
        bank.retain_all(said[:2])
        bank.flush()
        bank.learn(said[2])
    assert (bank.texts, len(extractions(server))) == (said, 2)
    assert {belief.status for belief in bank.entries("belief")} == {"current"}
    assert bank.counts["judge_failures"] + bank.counts["judge_replies_refused"] == 2


def test_messages_are_recallable_while_the_llm_works_and_are_read_in_batches(bank_with):
    may_answer = threading.Event()
    with LLMServer(lambda request: may_answer.wait(60) and echo(request)) as server:
        bank = bank_with(server.llm())
        for text in CRATES:
            bank.retain(text, session_id="s")
        assert CRATES[99] in bank.recalled("crate 99")
        assert bank.facts == []
        may_answer.set()
        bank.flush()
    assert sorted(bank.texts) == sorted(CRATES)
    assert len(extractions(server)) <= 15


def test_prompts_do_not_grow_with_the_bank(bank_with):
    sizes = []
    with LLMServer(echo) as server:
        plain = bank_with(None)
        for size in (10, 5000):
            items = [
                {"content": "Stock note", "entities": [f"Part-{n}-{x}" for x in range(10)]}
                for n in range(size // 10)
            ]
            plain.memory.retain_batch(f"b{size}", items)
        plain.flush()
        plain.memory.close()
        memory = bank_with(server.llm()).memory
        for size in (10, 5000):
            server.requests.clear()
            memory.retain(f"b{size}", "Orla keeps bees")
            memory.flush()
            sizes.append(sum(count_prompt_tokens(request["messages"]) for request in server.requests))
    assert sizes[0] == sizes[1] > 0
