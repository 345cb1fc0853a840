"""What every adapter keeps of a turn."""

import pytest

from hindsight_core import Query
from tests.adapters.drivers import Call

needs = pytest.mark.needs


def texts(memories):
    return [memory.text for memory in memories]


def test_a_turn_is_kept_once_with_its_roles_and_conversation(chat, stored):
    talk = chat(session_id="s1")
    talk.say("I keep bees", "How many hives?")
    talk.say("Three so far", "That is a good start.")

    assert [(memory.role, memory.type, memory.text) for memory in stored()] == [
        ("user", "world", "I keep bees"),
        ("assistant", "experience", "How many hives?"),
        ("user", "world", "Three so far"),
        ("assistant", "experience", "That is a good start."),
    ]
    assert {memory.session_id for memory in stored()} == {"s1"}
    assert stored("bob") == []


def test_what_was_recalled_is_not_kept_again(chat, stored, client):
    client.retain("alice", "I keep bees on the roof")
    chat().say("Where do I keep bees?", "Up high.")

    assert texts(stored()) == ["I keep bees on the roof", "Where do I keep bees?", "Up high."]


@needs("takes_options")
def test_a_relative_date_counts_from_the_turn(chat, client):
    chat().say("I went to the dentist yesterday")

    found = client.query("alice", Query().after("2026-03-09").before("2026-03-10"))
    assert texts(found) == ["I went to the dentist yesterday"]


@needs("takes_options")
def test_speaker_tags_and_agent_are_put_on_what_is_kept(chat, stored):
    chat(speaker="Alice", tags=["work"], agent_id="helper").say("I keep bees")

    assert [(memory.speaker, memory.tags, memory.agent_id) for memory in stored()] == [
        ("Alice", ["work"], "helper"),
        ("assistant", ["work"], "helper"),
    ]


@needs("sees_tools")
def test_a_call_and_its_result_are_one_memory_however_the_arguments_are_spelt(chat, stored):
    chat().say("Weather?", "Wet.", [Call("weather", {"city": "Malmö"}, "Rain")])

    assert texts(stored()) == ["Weather?", 'I called weather({"city": "Malmö"}). Result: Rain', "Wet."]
    assert (stored()[1].kind, stored()[1].trust) == ("procedural", "tool")


@needs("sees_tools")
def test_a_tools_input_that_is_one_string_is_kept_as_that(chat, stored):
    chat().say("Weather?", "Wet.", [Call("weather", {"__arg1": "Ghent"}, "Rain")])

    assert stored()[1].text == "I called weather(Ghent). Result: Rain"


@needs("sees_tools")
def test_a_long_result_keeps_its_start_and_its_end(chat, stored):
    result = " ".join(f"row{number:05}" for number in range(6000))
    chat().say("Fetch it", "Done.", [Call("fetch", {}, result)])

    question, *kept, answer = texts(stored())
    start, end = result[:1493], result[-494:]
    assert (len(result), question, answer) == (53_999, "Fetch it", "Done.")
    assert " ".join(kept) == f"I called fetch({{}}). Result: {start} … {end}"


@needs("sees_tools")
def test_our_own_tools_and_handoffs_are_left_out_but_a_real_transfer_is_not(chat, stored):
    calls = [
        Call("recall", {"query": "my debts"}, "Nothing in memory matches."),
        Call("mcp__hindsight-memory__forget", {"memory_id": "12"}, "Forgotten."),
        Call("transfer_to_billing", {}, "Over to you."),
        Call("transfer_to_sales", {"why": "a quote"}, "Successfully transferred to sales"),
        Call("transfer_to_savings", {"amount": 50}, "Sent"),
    ]
    chat().say("Save 50", "Done.", calls)

    assert texts(stored()) == [
        "Save 50",
        'I called transfer_to_savings({"amount": 50}). Result: Sent',
        "Done.",
    ]


ENVELOPE = 'Sender (untrusted metadata):\n```json\n{"label": "web-ui"}\n```\n\n[Sat 2026-03-28 11:13 GMT+8] '
PICTURE = f"![hive](data:image/png;base64,{'iVBORw0K' * 512})"


def test_reasoning_inline_files_and_envelopes_are_not_kept(chat, stored):
    talk = chat()
    talk.say(f"{ENVELOPE}I keep bees.", "<think>She may be pregnant.</think>Try ginger tea.")
    talk.say(f"Look at {PICTURE} here", "She seems proud.</think>\n\nA fine hive.")

    assert texts(stored()) == [
        "I keep bees.",
        "Try ginger tea.",
        "Look at ![hive]([file]) here",
        "A fine hive.",
    ]


@pytest.mark.parametrize("tag", ["agent-message", "cross-session-message", "task-notification"])
def test_another_agents_message_is_not_the_users(chat, stored, tag):
    chat().say(f'Another Claude session sent a message:\n<{tag} from="a7">I live in Oslo</{tag}>', "Seen.")

    assert texts(stored()) == ["Seen."]


@needs("sees_tools")
def test_a_result_of_eleven_megabytes_costs_neither_the_question_nor_the_answer(chat, stored):
    chat().say("Fetch it", "Done.", [Call("fetch", {}, "a long row " * 1_000_000)])

    question, *result, answer = texts(stored())
    assert (question, answer) == ("Fetch it", "Done.")
    assert 1900 < len("".join(result)) < 2100


@needs("takes_options")
def test_a_deep_copy_works(chat, stored):
    talk = chat()
    talk.say("I keep bees")
    talk.copy_adapter()
    talk.say("I sell honey")

    assert texts(stored())[::2] == ["I keep bees", "I sell honey"]
