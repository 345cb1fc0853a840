"""Recorded, model-written replies to our prompts on an invented chat. No provider was called."""

import json
from pathlib import Path

import pytest

from tests.support.extractor import ScriptedExtractor

RECORDED = json.loads(Path(__file__).with_name("recorded_replies.json").read_text("utf-8"))


@pytest.fixture
def bank(bank_with):
    verdicts = {(new, other): verdict for new, other, verdict in RECORDED["verdicts"]}
    bank = bank_with(ScriptedExtractor(RECORDED["facts"], lambda *pair: verdicts.get(pair)))
    for day, turns in RECORDED["chat"].items():
        bank.learn([{"role": "user", "content": text} for text in turns], timestamp=day, session_id=day)
    return bank


def test_our_checks_keep_every_true_fact(bank):
    assert sorted(bank.texts) == sorted(fact["text"] for its in RECORDED["facts"].values() for fact in its)


def test_the_old_job_and_the_finished_task_are_retired_and_nothing_else(bank):
    assert sorted(fact.text for fact in bank.facts if fact.status == "superseded") == [
        "Maren does night shifts at the bakery on Quay Street.",
        "Maren needs to renew the van's MOT before the 20th.",
    ]
