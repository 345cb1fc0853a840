import pytest

from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.testing import HashEmbedder

OFF_TOPIC = ["What is the boiling point of mercury?", "Explain how TCP handshakes work.", "Who wrote Hamlet?"]


def exchange(said):
    return [
        {"role": "user", "content": said},
        {"role": "assistant", "content": "Got it, I'll remember that."},
    ]


@pytest.mark.parametrize("budget", ["low", "mid", "high"])
@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("I'm vegetarian", "What should I cook for dinner?"),
        ("I'm vegetarian", "Suggest a restaurant for Saturday"),
        ("I'm allergic to bee stings", "What should I pack for the picnic?"),
        ("I broke my ankle last month", "Any ideas for the weekend?"),
        ("My daughter is six", "Recommend a board game"),
    ],
)
def test_an_implicit_question_passes_the_automatic_floor(memory, said, asked, budget):
    memory.retain("b", exchange(said))
    assert said in [x.text for x in memory.recall("b", asked, budget=budget, min_score=AUTOMATIC_FLOOR)]


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_an_off_topic_question_recalls_nothing(memory, budget):
    for said in ("I'm vegetarian", "My dog is called Biscuit", "I moved to Ghent last week"):
        memory.retain("b", exchange(said))
    for asked in OFF_TOPIC:
        assert not memory.recall("b", asked, budget=budget, min_score=AUTOMATIC_FLOOR), asked
    assert memory.recall("b", "What is my dog called?", budget=budget, min_score=0.3)


@pytest.mark.parametrize(
    "asked", ["ferret", "Tell me about the ferret", "What do young ferrets usually eat?"]
)
def test_a_keyword_match_passes_with_a_custom_embedder(open_memory, asked):
    memory = open_memory(embedder=HashEmbedder(), reranker=None)
    memory.retain("b", exchange("I adopted a ferret"))
    assert memory.recall("b", asked, min_score=AUTOMATIC_FLOOR)[0].text == "I adopted a ferret"
    assert not memory.recall("b", OFF_TOPIC[0], min_score=AUTOMATIC_FLOOR)


def test_scores_fall_across_banks(memory):
    memory.retain("pets", exchange("My dog is called Biscuit"))
    memory.retain("work", exchange("The audit is due in March"))
    found = memory.recall(["work", "pets"], "What is my dog called?")
    scores = [x.score for x in found]
    assert found[0].bank_id == "pets"
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] < scores[0] <= 1
