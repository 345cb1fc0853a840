from concurrent.futures import ThreadPoolExecutor

import pytest

from hindsight_core.text.terms import query_terms, terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("go", "She went home"),
        ("buying", "I bought it"),
        ("child", "the children's room"),
        ("cafe", "CAFÉ"),
        ("strasse", "Straße"),
        ("abc", "ＡＢＣ"),
        ("Ana", "Ana’s"),
        ("email", "e-mail"),
        ("USA", "the U.S.A."),
        ("5000", "costs $5,000."),
        ("4471", "see ERR-4471"),
        ("2.3.1", "v2.3.1"),
        ("snake", "snake_case"),
        ("user", "getUserName"),
        ("youtube", "YouTube"),
        ("example.org", "ana@example.org"),
        ("5 km", "5km"),
        ("陶艺", "我周末在苏州学陶艺"),
        ("猫", "我的猫很胖"),
        ("python", "我用Python写代码"),
        ("ラーメン", "東京でラーメンを食べた"),
        ("서울", "서울에서"),
        ("집", "집에"),
        ("ข้าว", "ฉันชอบกินข้าวผัด"),
        ("ເຂົ້າ", "ຂ້ອຍກິນເຂົ້າ"),
        ("បាយ", "ខ្ញុំញ៉ាំបាយ"),
        ("ထမင်း", "ထမင်းစားတယ်"),
        ("كتاب", "والكتاب"),
        ("ירושלים", "בירושלים"),
        ("Москва", "в Москве"),
        ("👍", "nice👍🏽"),
    ],
)
def test_every_query_term_is_found(query, text):
    assert set() < set(query_terms(query)) <= set(terms(text))


@pytest.mark.parametrize(
    "word", ["C++", "C#", "ERR-4471", "v2.3.1", "snake_case", "a.b@example.org", "दिल्ली"]
)
def test_identifiers_and_marked_words_stay_whole(word):
    assert word.lower() in terms(f"({word}).")


@pytest.mark.parametrize("query", ["", '"', "a AND (", "what didn't they do?", "I'm", "的"])
def test_stop_words_and_syntax_give_nothing(query):
    assert query_terms(query) == []


def test_only_stored_text_keeps_repeats():
    assert terms("bees, tea, bee") == ["bee", "tea", "bee"]
    assert query_terms("bees, tea, bee") == ["bee", "tea"]


def test_threads_agree():
    texts = [f"running{'x' * i}ing stations{'y' * i}s" for i in range(30, 60)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(terms, texts)) == list(map(terms, texts))
