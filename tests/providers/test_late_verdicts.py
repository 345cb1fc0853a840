"""A judge call that failed is made again, and the extraction before it is not."""

import json

import pytest

from tests.support.extractor import is_judging
from tests.support.llm_server import Reply
from tests.support.providers import (
    ANTHROPIC,
    GEMINI,
    GROQ,
    OPENAI,
    Provider,
    anthropic_error,
    counts_in,
    finish_jobs,
    gemini_reply,
    openai_error,
    work_until,
)

# Worded so that no rule sees the change.
OLD, NEW = "Orla commutes by tram", "Orla commutes by bicycle"
NO_CREDIT = openai_error(429, "No credit.", "insufficient_quota")


def judge_fails(model, failure):
    return Provider(model, lambda messages, request: is_judging(messages) and failure, "conflicts")


def learn_without_verdicts(memory, *batches):
    for batch in batches[:-1]:
        memory.retain_batch("ida", [{"content": text} for text in batch])
        finish_jobs(memory)
    memory.retain_batch("ida", [{"content": text} for text in batches[-1]])
    work_until(memory, lambda: counts_in(memory)["judge_failures"])


def outdated(memory):
    beliefs = memory.memories.list("ida", types=["observation"], status="superseded")
    return [belief.text for belief in beliefs]


@pytest.mark.parametrize(
    ("model", "failure", "batches"),
    [
        (ANTHROPIC, anthropic_error(400, "Your credit balance is too low."), ([OLD], [NEW])),
        (GROQ, Reply("Odd", status=400), ([OLD, NEW],)),
        (OPENAI, NO_CREDIT, (["The budget stands at 5000"], ["The budget stands at 8000"])),
    ],
)
def test_the_verdict_comes_later_with_no_second_extraction(serve, open_with, model, failure, batches):
    provider, failures = Provider(model, verdict="conflicts"), [failure, failure]
    provider.refuse = lambda messages, request: is_judging(messages) and failures and failures.pop()
    memory = open_with(serve(provider).llm(model))
    learn_without_verdicts(memory, *batches)
    finish_jobs(memory)
    assert outdated(memory) == batches[0][:1]
    assert (counts_in(memory)["facts"], counts_in(memory)["judge_failures"]) == (2, 1)
    assert len(provider.answered.extractions) == len(batches)
    assert len(provider.answered.judgements) == 1


@pytest.mark.both_back_ends
def test_an_export_carries_the_waiting_verdict(serve, open_with, tmp_path):
    memory = open_with(serve(judge_fails(OPENAI, NO_CREDIT)).llm(OPENAI))
    learn_without_verdicts(memory, [OLD], [NEW])
    memory.banks.export("ida", file := tmp_path / "ida.jsonl")
    assert "judge" in [json.loads(line).get("task") for line in file.read_text().splitlines()]

    provider = Provider(OPENAI, verdict="conflicts")
    other = open_with(serve(provider).llm(OPENAI), path=tmp_path / "other")
    other.banks.import_(file)
    finish_jobs(other)
    assert (outdated(other), provider.answered.extractions) == ([OLD], [])


@pytest.mark.parametrize("forgotten", [OLD, NEW])
def test_a_verdict_on_what_is_forgotten_during_the_call_is_dropped(serve, open_with, forgotten):
    def forget(messages, request):
        [passage] = [
            each for each in memory.memories.list("ida") if each.text == forgotten and not each.evidence
        ]
        memory.forget("ida", memory_id=passage.id)

    provider, steps = Provider(OPENAI, verdict="conflicts"), [forget, lambda *call: NO_CREDIT]
    provider.refuse = lambda messages, request: (
        is_judging(messages) and steps and steps.pop()(messages, request)
    )
    memory = open_with(serve(provider).llm(OPENAI))
    learn_without_verdicts(memory, [OLD], [NEW])
    finish_jobs(memory)
    assert not steps and not outdated(memory) and memory.banks.health("ida").ok
    assert forgotten not in [each.text for each in memory.memories.list("ida")]


def test_a_blocked_judge_call_is_split_so_that_other_pairs_are_judged(serve, open_with):
    def refuse(messages, request):
        return is_judging(messages) and "hemlock" in str(messages) and gemini_reply("", "SAFETY")

    memory = open_with(serve(Provider(GEMINI, refuse, "conflicts")).llm(GEMINI))
    learn_without_verdicts(memory, [OLD, "Tomo brews hemlock"], [NEW, "Tomo brews cider"])
    finish_jobs(memory)
    assert (outdated(memory), counts_in(memory)["unjudged_pairs"]) == ([OLD], 1)
