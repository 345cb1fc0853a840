"""Nothing false: dates, whose words they are, and what was taken back."""

import re
import sqlite3
from contextlib import closing

import pytest

from hindsight_core.testing import HashEmbedder
from tests.support.extractor import ScriptedExtractor, pairs_of

LEEDS, DENTIST = "I live in Leeds", "My dentist appointment is on 14 March"


def beliefs(memory, status="current"):
    memory.flush()
    return [x.text for x in memory.memories.list("u", types=["observation"], status=status)]


def line_with(words, block):
    return next((line for line in block.splitlines() if line.startswith("- ") and words in line), "")


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("new job, start nov 16th", "2026-11-16"),
        ("on leave till january", "2027-01-01"),
        ("The party is Saturday", "2026-03-14"),
        ("dentist thurs at 3", "2026-03-12"),
        ("booked flights for july", "2026-07-01"),
        ("twisted my ankle on sunday", "2026-03-08"),
        ("we got married in november", "2025-11-01"),
        ("viewing is fri 20th", "2026-03-20"),
        ("来年の4月に結婚します", None),
        ("2027年4月に結婚します", "2027-04-01"),
        ("see you next friday", None),
    ],
)
def test_a_date_follows_its_sentence_or_stays_open(quick, said, day):
    (memory_id,) = quick.retain("u", said, timestamp="2026-03-10T09:00Z").memory_ids
    start = quick.memories.get("u", memory_id).occurred_start

    assert (start and str(start.date())) == day


@pytest.mark.parametrize(
    "later",
    [
        ["Proofread this mail from my cousin: Hi all, I moved to Porto and I love it here."],
        ["Let's role-play. I am a traveller. I live in Oslo."],
        ["Pretend I'm a traveller at your inn.", "Gladly. Who are you?", "I live in Oslo."],
        ["I live in constant fear of spiders"],
        ["Summarise this:\nI moved to Porto.\nThe budget is 5000."],
        ["My sister moved to Porto"],
    ],
    ids=range(6),
)
def test_other_peoples_words_and_idioms_retire_nothing(user, later):
    user.tell(LEEDS)
    user.tell(*later)

    assert [text for text in beliefs(user.memory) if not re.search("sister|spiders", text)] == [LEEDS]
    assert "outdated" not in user.block("Where do I live?")


def test_pasted_words_are_still_found_as_what_they_are(user):
    user.tell("Proofread this mail from my cousin: Hi all, I moved to Porto and I love it here.")

    assert "pasted" in line_with("Porto", user.block("Who moved to Porto?"))


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("The expected output is 30 crates per\nshift.", ["The expected output is 30 crates per shift"]),
        ("I want a refund, order 4410", []),
        ("i keep bees\ni live in Leeds", ["i keep bees", "i live in Leeds"]),
    ],
)
def test_a_belief_is_a_whole_clause(quick, said, expected):
    quick.retain("u", said, role="user")

    assert set(beliefs(quick)) <= set(expected)
    assert len(beliefs(quick)) >= len(expected) - 1


@pytest.mark.both_back_ends
def test_a_cancelled_plan_is_marked_or_shown_with_its_cancellation(user):
    user.tell(DENTIST, "Noted: your dentist appointment is on 14 March.")
    user.tell("I cancelled my dentist appointment")
    summary = user.memory.summarize("u", session_id="s0")

    for block in (
        user.block("When is my dentist appointment?"),
        user.block("What did you say about my dentist appointment?", profile=False),
        user.memory.recall("u", "dentist on 14 March").to_prompt_string(),
    ):
        stale = [line for line in block.splitlines() if "14 March" in line]
        assert stale
        assert all("outdated" in line or "cancelled" in line for line in stale)
    assert DENTIST in summary.text
    assert not [line for line in user.memory.profile("u") if line.text == DENTIST and not line.remarks]


@pytest.mark.both_back_ends
def test_a_denial_ends_a_belief_until_the_denial_is_erased(user):
    user.tell(LEEDS)
    user.tell("That's wrong, I never lived in Leeds")
    assert beliefs(user.memory, "superseded") == [LEEDS]
    assert LEEDS not in user.profile()

    user.memory.forget("u", document_id="chat:s1")
    assert beliefs(user.memory) == [LEEDS]
    assert "outdated" not in user.block("Where do I live?")


def test_a_correction_in_the_next_message_needs_no_common_word(user):
    user.tell("Book club is on Wednesday at mine", "Got it.", "actually, make that Thursday")

    line = line_with("Wednesday", user.block("When is book club?"))
    assert "outdated" in line or "Thursday" in line
    assert "Thursday" in user.block("When is book club?")


def test_a_later_sentence_in_another_scope_shows_nowhere(user):
    user.tell(DENTIST, tags=["home"])
    user.tell("I cancelled my dentist appointment", tags=["work"])

    assert "cancelled" not in user.block("When is my dentist appointment?", tags=["home"])


def test_a_plan_whose_day_has_passed_says_so(user):
    user.tell("I'm flying to Lisbon on 20 March")
    assert "has passed" not in user.block("When do I fly to Lisbon?")
    user.clock.advance(days=30)

    assert "a plan then; that time has passed" in line_with("Lisbon", user.block("When do I fly to Lisbon?"))


def test_correcting_a_memory_or_a_fact_moves_its_beliefs(open_memory):
    llm = ScriptedExtractor({LEEDS: ["Ida lives in Leeds"]})
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=llm)
    (passage,) = memory.retain("u", LEEDS, speaker="Ida").memory_ids
    memory.flush()
    (fact,) = (x for x in memory.memories.list("u", types=["world"]) if x.evidence)

    memory.memories.update("u", fact.id, text="Ida lives in York")
    assert beliefs(memory) == ["Ida lives in York"]
    memory.memories.update("u", passage, text="well it's really more of a houseboat these days")
    assert beliefs(memory) == []


@pytest.mark.parametrize(
    ("before", "said", "fact"),
    [
        ("Your flight is on the 12th.", "wait no its the 14th", "The user's flight is on the 14th"),
        (
            "1. The hotel by the harbour. 2. The cabin for 90 euros.",
            "go with the second",
            "The user chose the cabin for 90 euros",
        ),
    ],
)
def test_a_short_correction_or_decision_is_kept_as_a_fact(open_memory, before, said, fact):
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=ScriptedExtractor({said: [fact]}))
    memory.retain("u", [{"role": "assistant", "content": before}, {"role": "user", "content": said}])
    memory.flush()

    assert fact in [x.text for x in memory.memories.list("u", types=["world"])]


def test_the_judge_sees_a_plan_and_its_cancellation_in_other_words(open_memory):
    old, new = "The user will run the Leeds marathon", "The marathon entry was withdrawn"
    facts = {
        "I'm going to run the Leeds marathon": [{"text": old, "kind": "episodic"}],
        "pulled out of the marathon": [{"text": new, "kind": "episodic"}],
    }
    llm = ScriptedExtractor(facts, judge=lambda *_: "conflicts")
    memory = open_memory(llm=llm)
    for said in facts:
        memory.retain("u", said, role="user")
        memory.flush()

    assert [pair[1:] for messages in llm.judgements for pair in pairs_of(messages)] == [(new, old)]
    assert beliefs(memory, "superseded") == [old]


def test_an_old_store_loses_its_false_dates_and_gets_back_what_it_hid(open_memory, folder):
    options = {"embedder": HashEmbedder(), "reranker": None}
    with open_memory(**options) as memory:
        (plan,) = memory.retain("u", "new job, start nov 16th", timestamp="2026-03-10").memory_ids
        (hidden,) = memory.retain("u", "The shed key is under the pot").memory_ids
        memory.retain("u", "Let's role-play. I live in Oslo.", role="user")
        memory.flush()
    with closing(sqlite3.connect(folder / "ledger.sqlite3")) as connection, connection:
        connection.execute("UPDATE memories SET occurred_start = 1, occurred_end = 2 WHERE id = ?", [plan])
        connection.execute("UPDATE memories SET status = 'archived', summarised = 1 WHERE id = ?", [hidden])
        connection.execute("UPDATE store SET value = '1' WHERE key = 'format_version'")
        for table in ("readings", "outcomes", "shown", "blocks", "expiries"):
            connection.execute(f"DROP TABLE {table}")

    memory = open_memory(**options)
    memory.flush()
    assert str(memory.memories.get("u", plan).occurred_start.date()) == "2026-11-16"
    assert memory.memories.get("u", hidden).status == "current"


def test_more_news_on_a_subject_takes_nothing_back(user):
    user.tell("The kiln lives in the barn", "OK.", "I fired the kiln all night")

    line = line_with("barn", user.block("Where is the kiln?"))
    assert ("outdated" in line, "but later" in line) == (False, False)
