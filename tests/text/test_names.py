import pytest

from hindsight_core.text.names import candidate_keys, find_names, name_key

CASES = [
    ("Ana's sister is Mirela", ["Ana", "Mirela"]),
    ("Mirela works at Volta Labs", ["Mirela", "Volta Labs"]),
    ("Orla keeps bees. Orla sells honey.", ["Orla"]),
    ("Wren is a nurse at Alder Clinic", ["Wren", "Alder Clinic"]),
    ("The Bank of England wrote on Monday", ["Bank of England"]),
    ("QVRB raised ERR-4471 with @pavo", ["QVRB", "ERR-4471", "@pavo"]),
    ("Locker 417 holds skis, locker 418 holds paint", ["Locker 417", "locker 418"]),
    ("Thanks Ana! Yesterday I met Dr. Lee in New York.", ["Ana", "Lee", "New York"]),
    ("New York is loud", ["New York"]),
    ("Mark works here. Mark the date.", ["Mark"]),
    ("my sister June was born in May", ["June"]),
    ("Ana and Pavo run a Ghent-based shop", ["Ana", "Pavo", "Ghent"]),
    ("Running is fun. Thanks! Hello. I'm SO HAPPY. Defrost the peas.", []),
    ("Order 2 pizzas for Friday", []),
    ("Carly is here. Jared too.", ["Carly", "Jared"]),
    ("我周末在苏州学陶艺", ["苏州"]),
    ("王芳在北京大学读《红楼梦》", ["王芳", "北京大学", "红楼梦"]),
    ("我和小李去找张老师", ["小李", "张老师"]),
    ("我的猫叫团子", ["团子"]),
    ("我用Python写代码", ["Python"]),
    ("周末我在超市买了黄瓜，马上回家", []),
]


@pytest.mark.parametrize(("text", "names"), CASES)
def test_names_are_found_as_written(text, names):
    assert find_names(text) == names


@pytest.mark.parametrize(("text", "names"), CASES)
def test_a_lower_case_query_has_the_key_of_each_name(text, names):
    assert set(map(name_key, names)) <= set(candidate_keys(text.lower()))


@pytest.mark.parametrize("spelling", ["the  Alder clinic", "ALDER CLINIC’s", "Ａlder\nClinic "])
def test_spellings_share_a_key(spelling):
    assert name_key(spelling) == "alder clinic"


@pytest.mark.parametrize(("a", "b"), [("Locker 417", "Locker 418"), ("Ana", "Anna"), ("C++", "C#")])
def test_lookalikes_stay_apart(a, b):
    assert name_key(a) != name_key(b)
