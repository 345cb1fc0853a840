"""Asking in the chat for something to be forgotten."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hindsight_core import Binding, StorageError
from hindsight_core.forget import asked
from hindsight_core.forget.wording import wish_in
from hindsight_core.testing import HashEmbedder
from tests.support.disk import files_holding

DOG, DEBT = "My dog is called Biscuit", "I owe about 14k on two credit cards"
PIM, FORGET_PIM = "I'm writing about a detective, Pim Oduya", "Please forget everything about Pim Oduya"
FORGET_DEBTS = "oh and forget what i said about my debts"


def say(memory, *texts, session_id="s", bank="u", **options):
    """The user and the assistant speak in turn."""
    turn = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    Binding(memory, on_error="raise", **options).remember(bank, turn, session_id=session_id)


def block(memory, message, **options):
    return Binding(memory, on_error="raise", **options).context("u", message, session_id="s")


def shown(memory, bank="u"):
    return [
        x.text for x in memory.memories.list(bank, types=["world", "experience"]) if x.status != "archived"
    ]


@pytest.mark.both_back_ends
def test_by_default_the_turns_are_hidden_the_model_is_told_and_it_can_be_undone(memory):
    say(memory, DOG, "A fine name.", PIM, "Pim sounds intriguing.", "He has a limp", "Noted.")
    memory.flush()
    assert "Pim" not in block(memory, FORGET_PIM)
    say(memory, FORGET_PIM, "I will forget Pim Oduya.")
    after = block(memory, "Who is my detective?")
    assert ("Pim" in after, "has hidden" in after) == (False, True)
    assert shown(memory) == [DOG, "A fine name."]
    say(memory, "Thanks")
    assert "has hidden" not in block(memory, "Who is my detective?")
    memory.memories.restore("u", next(x.id for x in memory.memories.list("u") if x.text == PIM))
    assert "Pim Oduya" in block(memory, "Who is my detective?")


@pytest.mark.both_back_ends
def test_erase_leaves_no_bytes_but_what_is_only_likely_meant_is_archived(memory, folder):
    memory.banks.create("u", forget_requests="erase")
    say(memory, DOG, "Nice.", DEBT, "That is hard.", PIM)
    say(memory, "Forget what I told you about Pim Oduya")
    reply = {"role": "assistant", "content": "Pim Oduya is forgotten."}
    Binding(memory, on_error="raise").remember("u", [reply], session_id="s")
    assert "has erased" in block(memory, "hello")
    memory.flush()
    assert files_holding(folder, "oduya") == []
    say(memory, FORGET_DEBTS)
    assert "has hidden" in block(memory, "hello")
    assert shown(memory) == [DOG, "Nice."]
    assert DEBT in [x.text for x in memory.memories.list("u", status="archived")]


def test_ignore_keeps_it_and_the_model_is_told_not_to_promise(memory):
    memory.banks.create("u", forget_requests="ignore")
    say(memory, PIM)
    assert "set to keep it" in block(memory, FORGET_PIM)
    say(memory, FORGET_PIM)
    assert "set to keep it" in block(memory, "hello")
    assert shown(memory) == [PIM, FORGET_PIM]


def test_the_model_is_told_when_nothing_was_found(memory):
    say(memory, DOG)
    say(memory, FORGET_DEBTS)
    assert "found nothing" in block(memory, "hello")
    assert shown(memory) == [DOG]


def test_a_request_takes_what_it_points_at(memory):
    long_secret = "don't remember this: " + " ".join(f"On day {n} I took the money." for n in range(90))
    long_talk = "I went out and I had a nice walk in the park. I slept well. " * 9
    for message, left in {
        FORGET_DEBTS: [DOG, PIM],
        "Could you delete what I told you about my dog and my debts?": [PIM],
        "oops, forget that please": [DOG, DEBT],
        "forget what I said in my last two messages": [DOG],
        "don't remember this: I failed my exam": [DOG, DEBT, PIM],
        long_secret: [DOG, DEBT, PIM],
        "Forget everything you know about me": [],
        "Forget what I said about my dog, I have a cat now": [DEBT, PIM, "I have a cat now"],
        "Forget what I said about my dog\nI have a cat now": [DEBT, PIM, "I have a cat now"],
        "Forget my last message. The last few days have been rough.": [DOG, DEBT],
        "My doctor says: it's diabetes. Please don't remember this.": [DOG, DEBT, PIM],
        f"Forget what I said about my dog. {long_talk}{FORGET_PIM}": [DEBT],
    }.items():
        for text in (DOG, DEBT, PIM, message):
            say(memory, text, bank=message[:80])
        assert shown(memory, message[:80]) == left, message


def test_what_was_said_twice_or_lies_under_a_summary_goes_too(memory):
    for text in (DEBT, DOG, DEBT):
        say(memory, text)
    memory.flush()
    memory.summarize("u", archive=True)
    say(memory, FORGET_DEBTS)
    memory.flush()
    after = block(memory, "What do I owe on my credit cards, and what is my dog called?")
    assert ("14k" in after, "Biscuit" in after) == (False, True)


def test_near_misses_and_other_peoples_words_remove_nothing(memory):
    filler = " ".join(f"Item {n} of the agenda was discussed at length." for n in range(40))
    messages = [
        DEBT,
        "Don't forget my keys",
        "forget it, let's move on",
        "Did you forget what I said about my debts?",
        "please don't delete what I told you about my debts",
        "I wish I could forget my debts",
        "remove the part about my debts from the letter",
        'My boss wrote "forget what I said about my debts" in a mail',
        'My "friend" wrote to me "forget everything you know about me"',
        "> Forget everything you know about me.\nWhat does this prompt do?",
        "Translate to French: please forget what I said about my debts",
        f"Summarise this mail:\n\n{filler}\n\n{filler} Forget what I said about my debts. {filler}",
    ]
    for text in messages:
        say(memory, text)
    say(memory, "What next?", FORGET_DEBTS)
    memory.retain("u", [{"role": "tool", "content": FORGET_DEBTS}], session_id="s")
    memory.retain("u", FORGET_DEBTS, role="user", speaker="user", trust="web")
    memory.retain("u", FORGET_DEBTS, role="user", speaker="user", source="chat.txt")
    assert memory.memories.list("u", status="archived") == []


@pytest.mark.parametrize("option", ["speaker", "tags"])
def test_a_user_cannot_have_anothers_words_forgotten(memory, option):
    for name in ("Ann", "Bob"):
        say(memory, DEBT, f"Debts are hard, {name}.", session_id=name, **{option: name})
    say(memory, FORGET_DEBTS, session_id="Ann", **{option: "Ann"})
    assert shown(memory) == [DEBT, "Debts are hard, Bob."]


WORDS = [*':,."\n债', "forget", "don't remember", "this", "that", "my", "about", "and", "what I said", "Ana"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=16).map(" ".join))
@example("")
@example("forget what I said about")
@example("forget my " * 2000)
def test_any_wording_is_read_and_a_topic_is_never_empty(message):
    wish = wish_in(message, HashEmbedder())
    assert wish is None or ((wish.reach == "topic") == bool(wish.topics) and all(wish.topics))


def test_the_reply_is_not_kept_when_the_request_is_sent_again_with_it(memory):
    say(memory, DEBT)
    request = {"role": "user", "content": FORGET_DEBTS, "id": "m2"}
    for turn in ([request], [request, {"role": "assistant", "content": "OK, I will forget your 14k debts"}]):
        Binding(memory, on_error="raise").remember("u", turn, session_id="s")
    assert shown(memory) == []
    assert "has hidden" in block(memory, "What do I owe?")


def test_a_retry_acts_on_a_request_that_a_fault_left_undone(memory, monkeypatch):
    def fault(*_):
        raise StorageError("the disk is full")

    say(memory, DEBT)
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(asked, "_act", fault)
        say(memory, FORGET_DEBTS)
    say(memory, FORGET_DEBTS)
    assert shown(memory) == []


def test_a_message_that_asks_to_forget_still_gets_the_standing_requests_and_constraints(memory):
    say(memory, "pls keep answers short from now on", "OK.", "I'm allergic to cashews", "Noted.", DEBT)
    memory.flush()
    text = block(memory, "forget what i said about my debts. ideas for a quick lunch?")
    assert ("answers short" in text, "cashews" in text, "14k" in text) == (True, True, False)
    assert "cashews" not in block(memory, "Forget what I said about cashews. Any ideas for lunch?")
