"""The floor, the profile and the advice on the embedder, in languages other than English."""

import logging

import pytest

from hindsight_core import Hindsight
from hindsight_core.recall.query import _warn_of_language

RECALLED = "<hindsight_memory>"
JAPANESE = [
    *("猫を二匹飼っています。", "大阪に住んでいます。", "銀行で働いています。", "えびアレルギーがあります。"),
    *("妹は大学生です。", "先週、傘をなくしました。", "毎朝走っています。", "コーヒーが好きです。"),
    *("昨日は歯医者に行きました。", "車は青い軽自動車です。"),
]
GERMAN = [
    *("Ich heiße Jana.", "Ich wohne in Bremen.", "Ich arbeite als Tischlerin.", "Ich habe zwei Söhne."),
    *(
        "Ich esse kein Fleisch.",
        "Mein Kater heißt Moritz.",
        "Ich spiele gern Schach.",
        "Ich bin 41 Jahre alt.",
    ),
    *(
        "Mein Mann ist Lehrer.",
        "Ich fahre einen alten Volvo.",
        "Ich lerne Finnisch.",
        "Ich mag keinen Kaffee.",
    ),
]
# A standing request, a constraint, and a message that needs neither.
PROFILES = {
    "de": (
        "Antworte mir bitte immer ohne Emojis.",
        "Ich vertrage keine Laktose.",
        "Wie funktioniert ein Laser?",
    ),
    "es": ("Contéstame siempre sin emojis.", "Soy alérgico al marisco.", "¿Cómo funciona un láser?"),
    "fr": ("Réponds-moi toujours sans émojis.", "Je suis allergique au sésame.", "Comment marche un laser ?"),
    "pt": ("Responda sempre sem emojis.", "Tenho alergia a camarão.", "Como funciona um laser?"),
    "ru": ("Всегда отвечай без эмодзи.", "У меня аллергия на мёд.", "Как работает лазер?"),
    "ja": (
        "今後は絵文字を使わないで答えてください。",
        "そばアレルギーがあります。",
        "レーザーの仕組みを教えて。",
    ),
    "zh": ("以后回答都不要用表情符号。", "我对芒果过敏。", "激光的原理是什么？"),
}


@pytest.fixture(scope="module")
def multilingual():
    with Hindsight(":memory:", embedder="multilingual", llm=False) as memory:
        yield memory


@pytest.fixture(params=["memory", "multilingual"])
def either(request):
    return request.getfixturevalue(request.param)


def tell(memory, bank_id, texts):
    memory.retain(bank_id, [{"role": "user", "content": text} for text in texts])
    memory.flush()


def test_a_japanese_question_of_general_knowledge_gets_nothing_beyond_the_profile(memory):
    tell(memory, "japanese", JAPANESE)
    assert RECALLED not in memory.context("japanese", "光合成について説明してください")
    assert "傘をなくしました" in memory.context("japanese", "傘をなくしたのはいつ？")


def test_a_german_user_is_told_what_is_known_of_them(either):
    tell(either, "german", GERMAN)
    block = either.context("german", "Was weißt du über mich?")
    assert sum(fact in block for fact in GERMAN) >= 10


@pytest.mark.parametrize("language", PROFILES)
def test_requests_and_constraints_are_known_in_each_language(language, multilingual):
    request, constraint, unrelated = PROFILES[language]
    tell(multilingual, language, [request, constraint, "OK!"])
    block = multilingual.context(language, unrelated)
    requests, _, rest = block.partition("</hindsight_requests>")
    assert (request in requests, constraint in rest, RECALLED in block) == (True, True, False)


def test_a_spanish_question_finds_an_english_fact_with_the_multilingual_embedder(multilingual):
    tell(multilingual, "english", ["I live in Hull.", "My dog is called Rufus.", "My sister is called Ida."])
    assert "Rufus" in multilingual.recall("english", "¿Cómo se llama mi perro?")[0].text
    assert "Rufus" in multilingual.context("english", "¿Cómo se llama mi perro?")


def test_one_warning_names_the_command_that_switches(memory, multilingual, caplog):
    _warn_of_language.cache_clear()
    for client in (memory, multilingual):
        tell(client, "warned", ["My dog is called Rufus."])
    with caplog.at_level(logging.WARNING, "hindsight_memory"):
        memory.context("warned", "What is my dog called?")
        multilingual.context("warned", "¿Cómo se llama mi perro?")
        assert not caplog.messages
        memory.context("warned", "¿Cómo se llama mi perro?")
        memory.context("warned", "Wie heißt mein Hund?")
    (warning,) = caplog.messages
    assert "hindsight-memory reindex --embedder multilingual" in warning
