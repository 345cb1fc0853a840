"""What was pasted, withdrawn or corrected is not taken for what holds now."""

import pytest

from tests.chat.test_block import FACTS

LEEDS, SHORT = "I live in Leeds", "pls keep answers short, no bullet lists"
REPORT = (
    "The warehouse is in Rotterdam. The budget is 5000. Tomas Berg works at Norda.\n\n"
    + "Freight costs stayed within the forecast, and the northern region grew. " * 30
    + "\n\nI live in Porto and I manage the depot. The launch is on 2 May."
)
CODE = (
    '# I live in Porto.\n# The default timeout is 30 seconds.\ndef connect():\n    return "The port is 8080"'
)


def beliefs(memory):
    memory.flush()
    return [x.text for x in memory.memories.list("u", types=["observation"], status="current")]


@pytest.mark.parametrize("pasted", [REPORT, CODE, f"```python\n{CODE}\n```"], ids=["report", "code", "fence"])
def test_no_belief_comes_from_a_pasted_report_or_code(user, pasted):
    user.tell(LEEDS)
    user.tell(f"Summarise this:\n{pasted}")

    assert beliefs(user.memory) == [LEEDS]


def test_a_request_that_is_withdrawn_whole_is_no_longer_shown(user):
    user.tell(SHORT, "Will do.")
    assert SHORT in user.block("explain quicksort")
    user.tell("you don't need to keep answers short any more, and bullet lists are fine again", "OK.")

    assert [x for x in user.block("explain quicksort").splitlines() if SHORT in x] == []


def test_beliefs_follow_a_correction_in_free_words_with_no_llm(user):
    (passage,) = user.memory.retain("u", LEEDS, role="user").memory_ids
    assert beliefs(user.memory) == [LEEDS]
    user.memory.memories.update("u", passage, text="not Leeds at all, York is home these days")

    assert LEEDS not in beliefs(user.memory)
    block = user.block("Where do I live?")
    assert (LEEDS in block, "York" in block) == (False, True)


@pytest.mark.parametrize(
    ("turns", "words"),
    [
        (
            ["I owe about 14k on two credit cards", "oh and forget what i said about my debts"],
            ("14k", "debts"),
        ),
        (["don't remember this: I failed my driving exam"], ("driving", "failed")),
    ],
    ids=["afterwards", "at once"],
)
def test_neither_a_casual_request_to_forget_nor_its_subject_is_shown(user, turns, words):
    user.tell(LEEDS)
    for text in turns:
        user.tell(text, "OK.")

    for message in ("What do I owe, and how did my exam go?", "where were we?"):
        block = user.block(message)
        assert (LEEDS in block, [word for word in words if word in block]) == (True, [])


def test_twenty_facts_among_small_talk_and_pasted_code_give_the_profile_alone(user):
    more = [
        *("I have asthma", "My brother is called Tom", "I speak Welsh", "I'm 38 years old"),
        *("I collect stamps", "I don't drink alcohol", "I studied history", "I keep bees"),
    ]
    for fact in FACTS + more:
        user.tell(fact, "Good to know.")
    user.tell("tell me a joke", "Why did the scarecrow win a prize?", "ugh its raining again", "Stay dry!")
    user.tell("fix this\n```\ndef add(a, b):\n    return a - b\n```", "Change the minus to a plus.")
    block = user.block("explain quicksort")
    lines = [line for line in block.splitlines() if line.startswith("- ")]

    assert "<hindsight_memory>" not in block
    assert len(lines) >= len(FACTS)
    assert [line for line in lines if not any(fact in line for fact in FACTS + more)] == []
