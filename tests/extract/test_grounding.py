import pytest

from tests.extract.conftest import Bank
from tests.support.extractor import ScriptedExtractor


def read(bank_with, first, second, fact, *, of=1):
    """Orla speaks, then Pavo; the model gives one fact, quoting the turn at `of`."""
    bank = bank_with(ScriptedExtractor({(first, second)[of]: [fact]}))
    bank.learn([{"name": "Orla", "content": first}, {"name": "Pavo", "content": second}])
    return bank


@pytest.mark.parametrize(
    ("first", "second", "fact", "of", "reason"),
    [
        ("I row on Sundays", "I bought a tent", "Pavo bought a tent", 0, "unrelated"),
        ("I row on Sundays", "I bought a tent", "Pavo rows on Sundays", 1, "unrelated"),
        ("我周末去划船", "我买了帐篷", "Pavo买了帐篷", 0, "unrelated"),
        ("Hi", "I row. The tent leaks.", {"text": "The tent leaks", "quote": "I row"}, 1, "unrelated"),
        ("I bought a kayak", "I bought a tent", "Pavo bought a tent", 0, "wrong_speaker"),
        ("我买了皮艇", "你好", "Pavo买了皮艇", 0, "wrong_speaker"),
        ("I quit my job", "We painted the kitchen blue", "Orla quit to paint the kitchen blue", 0, "spliced"),
        ("We painted the kitchen blue", "I quit my job", "Pavo quit to paint the kitchen blue", 1, "spliced"),
        ("我辞职了", "我们把厨房刷成蓝色", "Orla辞职后把厨房刷成蓝色", 0, "spliced"),
        ("My rent is 900", "I pay rent weekly", "Pavo pays 900 rent", 1, "unknown_number"),
        ("Is the rent high?", "Mine is 900", "Orla asks about rent of 900", 0, "unknown_number"),
        ("我的房租是900元", "我每周交房租", "Pavo每周交900元房租", 1, "unknown_number"),
    ],
)
def test_a_fact_must_come_from_its_own_turn(bank_with, first, second, fact, of, reason):
    assert read(bank_with, first, second, fact, of=of).counts == {f"dropped_{reason}": 1}


@pytest.mark.parametrize(
    ("first", "second", "fact"),
    [
        ("How is the evening pottery class?", "I love it", "Pavo loves the evening pottery class"),
        ("My brother Tomo is here", "He fixed my bike", "Tomo, Orla's brother, fixed Pavo's bike"),
        ("Is your monthly rent 900?", "Yes", "Pavo's monthly rent is 900"),
        ("Let's cap the hotel bill at 400", "Agreed.", "Pavo agreed to cap the hotel bill at 400"),
        ("How many hives do you keep?", "Three", "Pavo keeps 3 hives"),
        ("I keep bees", "I think you are brave", "Orla is thought brave"),
        ("你的房租是900元吗？", "对", "Pavo的房租是900元"),
        ("晚上的陶艺课怎么样？", "我很喜欢", "Pavo喜欢晚上的陶艺课"),
    ],
)
def test_pronouns_and_answers_may_draw_on_the_turn_before(bank_with, first, second, fact):
    assert read(bank_with, first, second, fact).texts == [fact]


@pytest.mark.parametrize(
    ("said", "text", "kept"),
    [
        ("I'm a physician", "Pavo works as a doctor", True),
        ("We tied the knot", "Pavo got married", True),
        ("I adopted a puppy", "Pavo has a dog", True),
        ("I adopted a puppy", "Pavo collects antique furniture", False),
        ("I'm a physician", "Pavo enjoys sailing", False),
    ],
)
def test_with_no_word_in_common_meaning_decides(open_memory, said, text, kept):
    bank = read(lambda llm: Bank(open_memory(llm=llm, embedder=None, reranker=None)), "Hello", said, text)
    assert bank.texts == [text] * kept


def test_words_that_two_speakers_said_go_to_the_one_whom_the_fact_names(bank_with):
    facts = [{"text": text, "quote": "I keep"} for text in ("Pavo keeps hens", "Someone keeps")]
    bank = bank_with(ScriptedExtractor({"I keep bees": facts}))
    bank.learn([{"name": "Orla", "content": "I keep bees"}, {"name": "Pavo", "content": "I keep hens"}])
    assert [(fact.text, fact.speaker) for fact in bank.facts] == [("Pavo keeps hens", "Pavo")]
    assert bank.counts["dropped_bad_quote"] == 1


def test_the_model_is_not_asked_to_count_turns(bank_with):
    llm = ScriptedExtractor()
    bank_with(llm).learn("I keep bees")
    assert "turn" not in llm.schemas[0]["properties"]["facts"]["items"]["properties"]
