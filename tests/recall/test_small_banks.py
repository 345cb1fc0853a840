import pytest

from hindsight_core.recall.floor import AUTOMATIC_FLOOR

BICYCLE = "The bicycle is at the station"
PREFERENCES = ["I prefer window seats", "I'm vegetarian", "I love old westerns"]


@pytest.fixture
def young(memory):
    chat = [{"role": "user", "content": "My ferret is Zibbet"}, {"role": "assistant", "content": "Lovely"}]
    memory.retain("b", chat)
    memory.retain("b", BICYCLE)
    return memory


def shown(memory, asked, budget):
    return [x.text for x in memory.recall("b", asked, budget=budget, min_score=AUTOMATIC_FLOOR)]


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_meaning_outweighs_form_in_a_small_bank(young, budget):
    first, *others = young.recall("b", "Where is my bike?", budget=budget)
    assert first.text == BICYCLE
    assert all(x.score < 0.8 * first.score for x in others)


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_a_clear_answer_leaves_the_rest_below_the_floor(young, budget):
    assert shown(young, "Where is the bicycle?", budget) == [BICYCLE]


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_the_second_hop_passes_the_floor(young, budget):
    hops = ["My godfather is called Osric.", "Osric was taken on by the Tidewater Mill."]
    for said in hops:
        young.retain("b", said, role="user")
    found = shown(young, "Where does my godfather work?", budget)
    assert set(hops) <= set(found)
    assert BICYCLE not in found


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_open_questions_keep_what_looks_unrelated(young, budget):
    for said in PREFERENCES:
        young.retain("b", said, role="user")
    assert "I'm vegetarian" in shown(young, "What should I cook?", budget)
    for asked in ("What are the user's preferences?", "What do you know about me?"):
        assert set(PREFERENCES) <= set(shown(young, asked, budget)), asked


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_an_earlier_asking_and_its_reply_do_not_hide_the_answer(memory, budget):
    asked = {"role": "user", "content": "Which gate is my locker at?"}
    memory.retain("b", [asked, {"role": "assistant", "content": "I don't know which gate."}], session_id="1")
    memory.retain("b", "They gave me a spot by the north entrance", role="user", session_id="2")
    found = memory.recall("b", asked["content"], min_score=0.1, budget=budget)
    assert any("north" in x.text for x in found)
