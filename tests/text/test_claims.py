"""The rules by which beliefs form and change with no LLM."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.text.claims import details, judge, read_claims


def pairs(table):
    return [tuple(side.strip() for side in row.split("|")) for row in table.strip().splitlines()]


def verdicts(earlier, later):
    old, new = read_claims(earlier, None).claims, read_claims(later, None).claims
    return {judge(a, b) for a in old for b in new} - {"unrelated"}


REPEATS = pairs("""
    I take oat milk | I always have oat milk in my coffee
    I take oat milk | Oat milk is what I take
    I prefer oat milk | The user takes oat milk
    I take oat milk | I like my coffee with oat milk
    I moved to Ghent | im based in ghent
    I live in NYC | I live in New York
    The budget is 5,000 | The budget is five thousand
    I'm allergic to peanuts | I have a peanut allergy
    Pavo's dog is Zibbet | Pavo has a dog named Zibbet
    Pavo got a dog | Pavo has a dog
    I run every morning | I go for a run every morning
    我住在北京 | 我家在北京
    预算是5000元 | 预算是五千元
""")
CHANGES_EITHER_WAY = pairs("""
    I live in Tartu | I moved to Ghent last week
    I live in Seattle | I moved to Texas
    alice lives in tartu | alice moved to ghent
    I work at Acme | I quit Acme
    i work at acme | just started at globex
    The budget is 5000 | The budget is now 8000
    The launch is on 2 May | We pushed the launch to 9 June
    My address is 14 Elm Road | My new address is 9 Quay Street
    My favourite season is summer | Winter is my favorite season now
    I enjoy jogging | I can't stand jogging now
    I use Vim | I switched from Vim to Emacs
    I prefer tea to coffee | I prefer coffee to tea
    I smoke | I gave up smoking
    I'm vegetarian | I eat meat now
    我住在北京 | 我搬到上海了
    我在腾讯工作 | 我已经不在腾讯工作了
    我的工资是一万 | 我的工资涨到一万五了
""")
BOTH_STAY = pairs("""
    My exam is on 3 May | My other exam is on 9 May
    I live in Belgium | I live in Ghent
    I live in Belgium | I moved to Ghent
    I live in Brooklyn | I live in New York
    I live in Tartu | I used to live in Oslo
    I live in Tartu | I moved to Oslo in 2010
    I live in Tartu | When I was ten, we moved to Oslo
    I live in Tartu | I moved to Ghent for two weeks
    I live in Tartu | We moved to Postgres
    I live in Tartu | I moved from Acme to Globex
    I live in Tartu | My sister moved to Ghent
    I live in Tartu | I have a friend who left and moved to Ghent
    I live in Tartu | Ben: I moved to Ghent
    My friend lives in Rome | My friend lives in Dublin
    I work at Acme | I also work at Globex
    I work at Acme | I work at Globex on Saturdays
    I work at Acme | I used to live in Oslo and work at Nokia
    I like tea | I like coffee
    I love dogs | I hate hot dogs
    I like chocolate | I gave up chocolate
    I eat meat | I don't always eat meat
    I drink coffee | I don't drink coffee after 4pm
    I use Python | I started using Rust
    Wren is a nurse at Alder Clinic | Wren runs the Alder Clinic choir
    Locker 417 holds skis | Locker 418 holds skis
    The budget for marketing is 5000 | The budget for travel is 2000
    The food is great | The food is spicy
    The launch is on 2 May | The launch is at 10am
    我住在北京 | 我住在朝阳区
    我住在北京 | 我们公司搬到上海了
    我住在上海 | 我2010年搬到了广州
""")


@pytest.mark.parametrize(("first", "second"), REPEATS)
def test_a_rewording_repeats(first, second):
    assert verdicts(first, second) == verdicts(second, first) == {"repeats"}


@pytest.mark.parametrize(("first", "second"), CHANGES_EITHER_WAY)
def test_the_later_statement_changes_the_earlier(first, second):
    assert verdicts(first, second) == verdicts(second, first) == {"changes"}


@pytest.mark.parametrize(("earlier", "later"), BOTH_STAY)
def test_what_can_both_be_true_is_unrelated(earlier, later):
    assert verdicts(earlier, later) == set()


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Tartu?",
        "I moved to Ghent, right?",
        "I might move to Ghent",
        "If I get the job, I live in Ghent",
        "Tom said I moved to Paris",
        'She wrote: "Hello. I live in Paris."',
        "I ran 5 km today",
        "it's great",
        "I love that",
        "You live in Tartu",
        "I moved to Mars. Just kidding",
        "我打算搬到成都",
        "你住在北京",
        "",
    ],
)
def test_some_texts_claim_nothing(text):
    reading = read_claims(text, None)
    assert (reading.claims, reading.covered) == ((), False)


@pytest.mark.parametrize(
    ("text", "alone", "covered"),
    [
        ("I live in Tartu and I'm allergic to nuts.", ["I live in Tartu", "I'm allergic to nuts"], True),
        ("Orla lives in Cork and keeps bees", ["Orla lives in Cork", "Orla keeps bees"], True),
        ("Big news! Actually, I moved to Ghent.", ["I moved to Ghent"], True),
        ("I like tea and coffee", ["I like tea and coffee"], True),
        ("I moved to Ghent, any tips?", ["I moved to Ghent"], False),
        ("I live in Tartu. The kiln cracked.", ["I live in Tartu"], False),
        ("我住在北京，而且对花生过敏。", ["我住在北京", "我对花生过敏"], True),
    ],
)
def test_a_text_is_read_clause_by_clause(text, alone, covered):
    reading = read_claims(text, None)
    assert ([claim.text for claim in reading.claims], reading.covered) == (alone, covered)


@pytest.mark.parametrize(
    ("text", "speaker", "subject"),
    [
        ("I live in Tartu", "Alice", "alice"),
        ("Alice lives in Tartu", "Bob", "alice"),
        ("I live in Tartu", None, "user"),
        ("My sister lives in Tartu", "Alice", "alice's sister"),
        ("Alice's sister lives in Tartu", None, "alice's sister"),
        ("我住在北京", "张伟", "张伟"),
        ("张伟住在北京", None, "张伟"),
    ],
)
def test_the_subject_is_the_same_whoever_speaks(text, speaker, subject):
    assert [claim.subject for claim in read_claims(text, speaker).claims] == [subject]


@pytest.mark.parametrize(
    ("text", "numbers", "negated", "hedged"),
    [
        ("5,000 or 5000 or 5k or five thousand or 五千", {"5000"}, False, False),
        ("twenty-one cats cost $1.5m", {"21", "1500000"}, False, False),
        ("三千五，一万零二", {"3500", "10002"}, False, False),
        ("我一直住在四川", set(), False, False),
        ("I don't smoke", set(), True, False),
        ("The launch is in May", set(), False, False),
        ("I may move", set(), False, True),
        ("Is it 7?", {"7"}, False, True),
        ("我不打算搬家", set(), True, True),
    ],
)
def test_details(text, numbers, negated, hedged):
    found = details(text)
    assert (found.numbers, found.negated, found.hedged) == (numbers, negated, hedged)


SENTENCES = [side for pair in REPEATS + CHANGES_EITHER_WAY + BOTH_STAY for side in pair]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()} | set(",.?:我的了是不在²'"))
TEXTS = st.one_of(
    st.text(),
    st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join),
    st.tuples(
        st.sampled_from(SENTENCES), st.integers(0, 40), st.text(max_size=3) | st.sampled_from(WORDS)
    ).map(lambda cut: f"{cut[0][: cut[1]]} {cut[2]}"),
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS)
def test_any_text_is_read_and_each_claim_quotes_it_and_repeats_itself(text):
    details(text)
    for claim in read_claims(text, None).claims:
        assert claim.quote and claim.quote in text
        assert claim.topics and all(claim.subject in topic for topic in claim.topics)
        assert judge(claim, claim) == "repeats"


@pytest.mark.parametrize(
    "unit", ["I like a, ", "I live in Tartu. ", "1,", "so ", '"', "“", "我是一", "one ", "9", " "]
)
def test_long_texts_are_read_quickly(unit):
    text = unit * (50_000 // len(unit))
    start = time.process_time()
    read_claims(text, None)
    details(text)
    assert time.process_time() - start < 3
