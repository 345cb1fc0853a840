import json

import pytest

from hindsight_core.extract.guards import JudgedText, admissible
from tests.support.extractor import ScriptedExtractor, pairs_of

pytestmark = pytest.mark.both_back_ends

# Worded so that no rule sees the change.
OLD, NEW = "Orla commutes by tram", "Orla commutes by bicycle"
BOTH, CONFLICT, NONE = ("repeats", "conflicts"), ("conflicts",), ()


def judging(verdict):
    return ScriptedExtractor(lambda text: [text], lambda new, other: verdict)


def beliefs(bank):
    return {belief.text: (belief.status, belief.proof_count) for belief in bank.entries("belief")}


@pytest.mark.parametrize(
    ("subject", "new", "old", "options"),
    [
        ("Orla", "Orla takes oat milk", "I always have oat milk", BOTH),
        ("Orla", "Orla moved to Ghent", "I live in Tartu", CONFLICT),
        ("Orla", "Orla does not eat pork", "Orla eats pork", CONFLICT),
        ("Orla", "Orla has 3 hives", "Orla has 2 hives", CONFLICT),
        ("the budget", "The budget is now 8000", "The budget is 5000", CONFLICT),
        ("Orla", "Orla搬到上海了", "我住在北京", CONFLICT),
        ("Orla", "Orla lives in Ghent", "Wren lives in Tartu", NONE),
        ("Orla", "Orla lives in Ghent", "Wren lives in Tartu with Orla", NONE),
        ("Wren", "Wren lives in Ghent", "I live in Tartu with Wren", NONE),
        ("Orla", "Orla lives in Ghent", "My sister lives in Tartu", NONE),
        ("Orla", "Orla's sister lives in Ghent", "Orla lives in Tartu", NONE),
        ("Orla", "Orla might move to Ghent", "I live in Tartu", NONE),
        ("Orla", "Orla plans to move to Ghent", "I live in Tartu", NONE),
        ("Locker 418", "Locker 418 holds paint", "Locker 417 holds skis", NONE),
        ("locker", "Locker 418 holds paint", "Locker 417 holds skis", NONE),
        ("Orla", "Orla's locker 418 holds paint", "My locker 417 holds skis", NONE),
        ("柜子", "418号柜子放着油漆", "417号柜子放着滑雪板", NONE),
        ("", "Orla moved to Ghent", "I live in Tartu", NONE),
    ],
)
def test_code_limits_what_the_model_may_say(subject, new, old, options):
    assert admissible(subject, JudgedText(new, "Orla"), JudgedText(old, "Orla")) == options


def test_a_hedge_counts_though_the_model_dropped_it(bank_with):
    wish = f"If it stays dry, {NEW}"
    bank = bank_with(llm := ScriptedExtractor({OLD: [OLD], wish: [{"text": NEW, "quote": NEW}]}))
    bank.learn(OLD)
    bank.learn(wish)
    assert (bank.texts, llm.judgements) == ([OLD, NEW], [])


def test_a_conflict_points_at_the_beliefs_source_and_retires_it(bank_with):
    bank = bank_with(llm := judging("conflicts"), observations_mission="Track travel")
    bank.learn(OLD, timestamp="2025-01-01")
    assert llm.judgements == []
    [support] = [link for link in bank.entries("belief")[0].links if link.kind == "supports"]
    bank.learn(NEW, timestamp="2025-05-01")
    assert support._replace(kind="conflicts") in bank.facts[-1].links
    assert beliefs(bank) == {OLD: ("superseded", 1), NEW: ("current", 1)}
    [messages] = llm.judgements
    assert "Track travel" in messages[0]["content"]


def test_facts_of_one_batch_are_judged_against_each_other_in_one_call(bank_with):
    bank = bank_with(llm := judging("repeats"))
    bank.retain_all([OLD, "Orla rides the tram to the office"])
    bank.flush()
    first, second = bank.facts
    assert ("repeats", first.id, OLD) in second.links
    assert beliefs(bank) == {OLD: ("current", 2)}
    assert len(llm.judgements) == 1


@pytest.mark.parametrize("options", [{"tags": ["work"]}, {"role": "assistant"}])
def test_other_scopes_and_the_assistants_facts_are_not_judged(bank_with, options):
    bank = bank_with(llm := judging("conflicts"))
    bank.learn(OLD, tags=[] if "role" in options else ["home"])
    bank.learn(NEW, **options)
    assert (len(bank.facts), llm.judgements) == (2, [])


def test_a_verdict_on_a_source_erased_meanwhile_is_dropped(bank_with):
    def judge(new, other):
        bank.memory.documents.delete(bank.id, "old")
        return "conflicts"

    bank = bank_with(llm := ScriptedExtractor(lambda text: [text], judge))
    bank.learn(OLD, document_id="old")
    bank.learn(NEW)
    assert pairs_of(llm.judgements[0])
    assert bank.texts == [NEW]
    assert "tram" not in json.dumps([fact.links for fact in bank.facts])
