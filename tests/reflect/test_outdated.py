import pytest

from tests.reflect.test_reflect import says

pytestmark = pytest.mark.both_back_ends

OLD = "I live in Tartu and I keep 3 beehives."
NEW = "I moved to Ghent"


@pytest.fixture
def moved(scripted):
    def open_(*replies, old=OLD):
        memory, llm = scripted(*replies)
        memory.retain("b", old, speaker="Orla", timestamp="2025-01-10")
        memory.retain("b", NEW, speaker="Orla", timestamp="2025-05-20")
        memory.flush()
        return memory, llm

    return open_


def test_what_holds_comes_first_and_each_outdated_clause_is_marked(moved):
    memory, llm = moved(says("Ghent", NEW))
    assert memory.reflect("b", "Where does Orla live with her beehives?").text == "Ghent"
    now, history = llm.calls[0].messages[1]["content"].split("History, since replaced")
    assert "Ghent" in now and "beehives" in now and "Tartu" not in now
    lines = [line for line in history.splitlines() if line.startswith("- ")]
    assert lines and all("NO LONGER TRUE" in line and "Tartu" in line for line in lines)


@pytest.mark.parametrize("old", [OLD, "I live in Tartu"])
@pytest.mark.parametrize("quote", ["I live in Tartu", "I live in Tartu."])
def test_an_answer_from_outdated_evidence_comes_with_what_replaced_it(moved, old, quote):
    memory, _ = moved(says("In Tartu.", quote), old=old)
    result = memory.reflect("b", "Where does Orla live?")
    assert result.text.startswith("In Tartu.") and "no longer true" in result.text and NEW in result.text
    assert result.based_on[-1].text == NEW and result.based_on[-1].id in result.trace.gathered


def test_the_replacement_is_the_latest_of_a_chain(moved):
    memory, _ = moved(says("In Tartu.", "I live in Tartu"))
    memory.retain("b", "I moved to Porto", speaker="Orla", timestamp="2025-08-01")
    memory.flush()
    text = memory.reflect("b", "Does Orla live in Tartu?").text
    assert "Porto" in text and "Ghent" not in text


@pytest.mark.parametrize(
    ("question", "evidence"),
    [
        ("Where did Orla live before?", ["I live in Tartu"]),
        ("Was Orla living in Tartu in February 2025?", ["I live in Tartu"]),
        ("Where does Orla live?", ["I live in Tartu", NEW]),
        ("How many beehives does Orla keep?", ["I keep 3 beehives"]),
    ],
)
def test_an_answer_that_overlooks_nothing_is_left_alone(moved, question, evidence):
    memory, _ = moved(says("So it is.", *evidence))
    result = memory.reflect("b", question)
    assert result.text == "So it is." and result.based_on


def test_the_page_of_a_mental_model_is_written_from_marked_lines(moved):
    memory, llm = moved(says("Ghent", NEW))
    memory.mental_models.create("b", "Home", "Where does Orla live?")
    memory.flush()
    assert all("NO LONGER TRUE" in line for line in llm.prompts[0].splitlines() if "Tartu" in line)
