"""Every line of the block earns its tokens."""

import itertools

from hindsight_core import Binding
from hindsight_core.text.tokens import count_tokens

FACTS = [
    *("I live in Leeds", "I work as a midwife", "My daughter is called Ada", "I have a tabby cat"),
    *("I play the cello", "I drive an old Volvo", "I love Thai food", "I hate horror films"),
    *("My husband is Polish", "I grew up on a farm", "I'm learning Italian", "I'm allergic to cashews"),
]
REPORT = (
    "Quarterly revenue in the northern region rose, while freight costs stayed within the forecast. " * 42
)


def test_a_constraint_among_five_hundred_turns_is_shown_for_a_message_with_none_of_its_words(user):
    verbs = ("how do i fix", "whats the history of", "tell me about", "who invented", "where can i buy")
    things = [
        "kettles",
        "bridges",
        "violins",
        "tyres",
        "zips",
        "radios",
        "clocks",
        "stamps",
        "kites",
        "tents",
    ]
    for number, (verb, thing, kind) in enumerate(
        itertools.product(verbs, things, ["old", "new", "red", "big", "toy"])
    ):
        user.tell(f"{verb} {kind} {thing}", "Here is a short overview.")
        if number == 100:
            user.tell("cant do dairy btw, makes me ill", "Noted.")

    assert "cant do dairy btw, makes me ill" in user.block("ideas for a quick lunch?")


def test_a_new_conversation_picks_up_the_last(user):
    user.tell("How do I repot a fern?", "Use a pot one size up.")
    user.tell(
        "Help me draft the grant budget", "Staff come to 40k. Shall we do travel next?", "brb, doorbell"
    )
    user.tell("hello", "Hi!")
    shown = "\n".join(user.recalled("where were we?"))

    assert "grant budget" in shown
    assert "Shall we do travel next?" in shown
    assert "fern" not in shown


def test_a_list_gets_all_its_members(user):
    books = ["Middlemarch", "Piranesi", "The Left Hand of Darkness", "Stoner"]
    said = [
        "Just finished {}, loved it",
        "I started reading {} on the train",
        "Book club picked {}",
        "{} is a quiet novel",
    ]
    for fact, (book, words) in zip(FACTS, itertools.cycle(zip(books, said, strict=True)), strict=False):
        user.tell(fact, "Good to know.")
        user.tell(words.format(book), "A fine choice.") if FACTS.index(fact) < 4 else None
    block = user.block("which books have I mentioned?")

    assert [book for book in books if block.count(book) == 1] == books


def test_the_answer_is_shown_and_not_the_earlier_questions(user):
    for _ in range(2):
        user.tell("what's my locker code?", "I don't have that on record, sorry.")
    user.tell("what's my locker code?", "I looked it up: your locker code is 4471.")

    assert user.recalled("what's my locker code?") == ["assistant: I looked it up: your locker code is 4471."]


def test_an_echo_and_general_advice_stay_out_unless_the_message_asks_what_was_said(user):
    advice = "Bees generally do best when the hive faces south and is sheltered from the wind."
    user.tell("I put my beehive on the garage roof today", f"So your beehive is on the garage roof! {advice}")

    assert user.recalled("Where is my beehive?", profile=False) == [
        "user: I put my beehive on the garage roof today"
    ]
    assert advice in user.block("What advice did you give me about the beehive?")


def test_a_general_question_gets_the_profile_and_nothing_else(user):
    for fact in FACTS:
        user.tell(fact, "Good to know.")
    user.tell("tell me a joke", "Why did the scarecrow win a prize?", "lol", "Glad you liked it!")
    user.tell("ugh its raining again", "Stay dry!")
    user.tell("fix this\n```\ndef add(a, b):\n    return a - b\n```", "Change the minus to a plus.")
    block = user.block("explain quicksort")

    assert [fact for fact in FACTS if fact in block] == FACTS
    assert block.count("\n- ") == len(FACTS)
    assert user.block("explain quicksort", profile=False) == ""


def test_a_pasted_report_does_not_drown_the_question_after_it(user):
    for fact in FACTS:
        user.tell(fact)

    for gap in ("\n\n", ""):
        assert "allergic to cashews" in user.block(f"{REPORT}{gap}which nuts must I avoid?", profile=False)


def test_a_long_turn_gives_the_sentences_that_tell_with_their_own_date(user):
    user.tell(
        "Can you suggest some podcasts for next Friday? I replaced the boiler yesterday. Thanks so much!"
    )

    assert user.recalled("When did I replace the boiler?") == [
        "user: I replaced the boiler yesterday. (refers to 2026-03-09)"
    ]


def test_a_short_answer_comes_with_its_question(user):
    user.tell("I need a gift", "Which colour should the scarf be?", "teal")

    assert 'user: teal (answering "Which colour should the scarf be?")' in user.recalled(
        "What colour was the scarf?"
    )


def test_the_profile_takes_at_most_half_when_other_lines_bear_and_all_fits_the_budget(user):
    for fact in FACTS:
        user.tell(fact, "Good to know.")
    user.tell("Yesterday I paid the plumber 240 pounds")
    block = user.block("How much did I pay the plumber?", max_tokens=240)

    assert "240 pounds" in block
    assert "cashews" in block
    assert count_tokens(block) <= 240
    assert count_tokens(block.partition("<hindsight_memory>")[0]) <= 120


def test_a_block_that_is_sent_back_is_not_retained_and_an_empty_message_gets_the_standing_part(user):
    user.tell("I'm allergic to cashews", "Noted.", "Always answer in French please")
    block = user.block("What should I cook?")

    assert "Today is 2026-03-11 Wed." in block
    assert not user.memory.retain("u", block).memory_ids
    assert Binding(user.memory).context("u", "") == user.memory.profile("u").to_prompt_string()


def test_a_trace_shows_what_the_heads_said(user):
    user.tell("I'm allergic to cashews. What should I cook?")
    user.profile()
    trace = user.memory.recall("u", "Which nuts must I avoid?", trace=True).trace

    assert [max(chances, key=chances.get) for chances in trace.results[0].heads] == ["limit", "ask"]
    assert trace.heads
