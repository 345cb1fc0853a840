"""What every adapter shows the model."""

import re

import pytest

from hindsight_core import Binding, HindsightError, InvalidInputError
from tests.adapters.drivers import Call

needs = pytest.mark.needs
pytestmark = needs("recalls")


def lines(prompt):
    """The remembered texts, in the order shown."""
    return re.findall(r"(?m)^- \[[^]]*\](?: \w+:)? (.*?)(?: \(.*\))?$", prompt)


def test_the_next_conversation_knows_it_and_another_bank_does_not(chat):
    chat().say("The hives stand on the roof")

    assert "The hives stand on the roof" in lines(chat().say("Where do the hives stand?"))
    assert "roof" not in chat(bank_id="bob").say("Where do the hives stand?")


def test_the_lines_are_those_of_both_context_calls(chat, client):
    client.retain("alice", "The hives stand on the roof")
    client.retain("alice", [{"role": "user", "content": "Where do the hives stand?"}], session_id="earlier")
    client.retain("alice", "Copper conducts heat well")
    question = "Where do the hives stand?"
    expected = lines(client.context("alice", question))

    assert "The hives stand on the roof" in expected and question not in expected
    assert lines(Binding(client).context("alice", question)) == expected
    assert lines(chat().say(question)) == expected


def test_lines_with_one_timestamp_come_in_the_order_said(chat, client):
    steps = ["To open a hive, lift lids", "To open a hive, pull frames", "To open a hive, open a window"]
    client.retain("alice", [{"content": step} for step in steps], timestamp="2026-03-01")
    found = client.recall("alice", "open a hive")

    assert [memory.text for memory in found] != steps
    assert lines(found.to_prompt_string()) == steps
    shown = lines(chat().say("List all the steps to open a hive"))
    assert shown == [step for step in steps if step in shown]
    assert shown != [memory.text for memory in found if memory.text in shown]


def test_directives_and_pinned_pages_come_though_nothing_is_relevant_and_are_not_kept(chat, client, stored):
    client.retain("alice", "The hives stand on the roof")
    client.directives.create("alice", "Units", "Give distances in kilometres.")
    client.mental_models.create("alice", "Bees", "Where do the hives stand?", pinned=True)
    prompt = chat().say("Explain entropy")

    assert "Give distances in kilometres." in prompt
    assert "- Bees:" in prompt
    assert "<hindsight_memory>" not in prompt
    assert len(stored()) == 3


@needs("keeps_history")
def test_a_follow_up_is_searched_with_the_turn_before(chat, client):
    client.retain("alice", "Orla works at the observatory")
    client.retain("alice", "Bram works at the bakery")
    talk = chat(limit=1)
    talk.say("I met Orla today", "How nice.")

    assert lines(talk.say("Where does she work?")) == ["Orla works at the observatory"]


@needs("sees_tools")
def test_a_turn_with_tools_recalls_once_and_keeps_its_block(chat, client):
    client.retain("alice", "The hives stand on the roof")
    recalled = []
    client.on("recall", recalled.append)
    prompt = chat().say("Where do the hives stand?", calls=[Call("look", {}, "Up"), Call("check", {}, "Yes")])

    assert len(recalled) == 1
    assert lines(prompt) == ["The hives stand on the roof"]


@needs("takes_options")
class TestOptions:
    def test_what_is_past_retention_is_not_shown(self, chat, client, clock):
        client._runtime.worker.stop()  # so that no upkeep erases it
        client.banks.update("alice", retention_days=1)
        client.retain("alice", "The hives stand on the roof")
        clock.advance(days=3)

        assert "roof" not in chat().say("Where do the hives stand?")

    def test_tags_and_agent_bind_what_is_recalled(self, chat, client):
        client.retain("alice", "One hive is at work", tags=["work"])
        client.retain("alice", "One hive is at home", tags=["home"])
        client.retain("alice", "One hive is secret", tags=["work"], agent_id="other", visibility="private")

        assert lines(chat(tags=["work"], agent_id="mine", min_score=0).say("hive")) == ["One hive is at work"]

    def test_types_and_limit_bind_what_is_recalled(self, chat, client):
        client.retain("alice", "The hive needs paint")
        client.retain("alice", "The hive needs a lid")
        client.retain("alice", "I ordered 12 hive frames", role="assistant")

        assert lines(chat(types=["experience"], min_score=0).say("hive")) == ["I ordered 12 hive frames"]
        assert len(lines(chat(limit=2, min_score=0, profile=False).say("hive"))) == 2

    def test_reflect_gives_an_answer_in_place_of_the_lines(self, chat, client):
        client.retain("alice", "The hives stand on the roof")
        prompt = chat(reflect=True).say("Where do the hives stand?")

        assert re.search(r"- What memory says:\n(?s:.*)> .*on the roof", prompt)
        assert "<hindsight_memory>" not in prompt

    @pytest.mark.parametrize("reflect", [False, True])
    def test_a_shared_bank_is_read_and_never_written(self, chat, client, stored, reflect):
        client.retain("handbook", "Refunds take five days")
        client.retain("handbook", "Refunds for Bob take nine days", tags=["bob"])
        prompt = chat(shared_banks=["handbook"], tags=["alice"], reflect=reflect).say(
            "How long do refunds take?"
        )

        assert "Refunds take five days" in prompt
        assert "nine days" not in prompt
        assert (len(stored("handbook")), len(stored())) == (2, 2)

    def test_a_fault_is_logged_and_the_chat_goes_on_unless_it_should_raise(self, chat, client, caplog):
        logging, raising = chat(), chat(on_error="raise")
        client._runtime.engine.ledger.database.close()

        assert "Hello" in logging.say("Hello")
        assert "Memory failed to recall" in caplog.text
        with pytest.raises(HindsightError):
            raising.say("Hello")

    def test_a_mistaken_option_is_refused_at_once_by_name(self, chat):
        for name, value in {"types": ["dreams"], "limit": -1, "shared_banks": [""], "budget": "huge"}.items():
            with pytest.raises(InvalidInputError, match=name):
                chat(**{name: value})
