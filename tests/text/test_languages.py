import pytest

from hindsight_core.text.languages import language_of
from hindsight_core.text.terms import query_terms, terms


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Meine Tante wohnt in Kassel.", "german"),
        ("¿Dónde aparqué el coche?", "spanish"),
        ("Mon frère s'appelle Luc.", "french"),
        ("Minha avó não come peixe.", "portuguese"),
        ("Мой брат живёт в Туле.", "russian"),
        ("弟は京都に住んでいます。", "japanese"),
        ("我弟弟住在成都。", "chinese"),
        ("We flew to Los Angeles via São Paulo.", None),
        ("no em dashes in what you write", None),
        ("The word for cat is 猫.", None),
    ],
)
def test_a_sentence_shows_its_language(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Ich habe mit den Kindern gespielt.", "Wo ist mein Kind?"),
        ("Trabajo en una fábrica.", "¿En qué trabajo yo?"),
        ("Mi hija canta en el coro.", "¿Quién de los dos cantaba?"),
        ("Elle s'installe chez nous.", "Où est-elle installée ?"),
        ("Chamo-me Rui e sou do Porto.", "Como é que ele se chama?"),
        ("Я купила две книги.", "Где моя книга?"),
        ("昨日、自転車を買いました。", "自転車はどこ？"),
        ("我昨天买了自行车。", "自行车在哪里？"),
    ],
)
def test_another_form_of_a_word_matches(said, asked):
    assert set(terms(said)) & set(query_terms(asked))


@pytest.mark.parametrize(
    "text",
    ["Was ist das für eine?", "¿Qué es lo que hay?", "Qu'est-ce que c'est ?", "O que é isso?", "Что это?"],
)
def test_stop_words_are_no_terms(text):
    assert terms(text) == []
