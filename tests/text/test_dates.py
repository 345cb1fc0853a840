import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.text.dates import asks_about_past, asks_when, find_times, has_time_phrase

WEDNESDAY = datetime.fromisoformat("2025-06-11T09:30+02:00")
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


def cells(rows):
    return [cell for row in table(rows) for cell in row]


def days(text, anchor=WEDNESDAY, **options):
    """The spans as "first..last" or a single day, leaving out the year where it is 2025."""
    spans = find_times(text, anchor, **options)
    ends = [dict.fromkeys((str(span.start.date()), str(span.end.date()))) for span in spans]
    return " ".join("..".join(pair) for pair in ends).replace("2025-", "")


ENGLISH = """
I fixed the gate this morning | 06-11
last night and tonight | 06-10 06-11
the day before yesterday | 06-09
the day after tomorrow | 06-13
The kiln cracked two days ago | 06-09
twenty-one days ago | 05-21
two or three days ago | 06-08..06-09
a couple of weeks ago | 05-26..06-01
a few days ago | 06-06..06-09
3 months ago | 03-01..03-31
a year and a half ago | 2023-12-01..2023-12-31
a year ago today | 2024-06-11
12 hours ago | 06-10
I leave in 3 days | 06-14
last week | 06-02..06-08
next month | 07-01..07-31
last year's trip | 2024-01-01..2024-12-31
the week before last | 05-26..06-01
last weekend | 06-07..06-08
this weekend | 06-14..06-15
We hiked this weekend | 06-07..06-08
last summer | 2024-06-01..2024-08-31
last winter | 2024-12-01..02-28
last June | 2024-06-01..2024-06-30
last Fri | 06-06
I bought a new one last week | 06-02..06-08
last Friday, 8 May 2023 | 06-06 2023-05-08
We will get married in August | 08-01..08-31
I'm working there since Monday | 06-09
last Wednesday | 06-04
next Monday | 06-16
Tuesday last week | 06-03
I saw her on Friday | 06-06
I'll see her on Friday | 06-13
The exam is on Friday | 06-13
I met Will on Friday | 06-06
I will rest. We met on Friday | 06-06
the past 10 days | 06-01..06-11
over the last month | 05-11..06-11
earlier this week | 06-09..06-11
by the end of the month | 06-21..06-30
in June | 06-01..06-30
We married in August | 2024-08-01..2024-08-31
We are going to marry in August | 08-01..08-31
I started planning in August | 2024-08-01..2024-08-31
early June | 06-01..06-10
mid-May | 05-11..05-20
late June 2023 | 2023-06-21..2023-06-30
in March last year | 2024-03-01..2024-03-31
8 May, 2023 | 2023-05-08
Monday, May 8, 2023 | 2023-05-08
May 8th | 05-08
We met on the third of March | 03-03
Sept. 5, 2021 | 2021-09-05
I was born on 29 February | 2024-02-29
It broke on the 5th | 06-05
the first week of May 2023 | 2023-05-01..2023-05-07
the last week of May 2023 | 2023-05-25..2023-05-31
the last week of May | 05-25..05-31
the last Friday of May | 05-30
the week before 9 June 2023 | 2023-06-02..2023-06-08
the Friday before 9 June 2023 | 2023-06-02
two days after 9 June 2023 | 2023-06-11
in 2019 | 2019-01-01..2019-12-31
I met June in 2019 | 2019-01-01..2019-12-31
summer of 2022 | 2022-06-01..2022-08-31
Q3 2024 | 2024-07-01..2024-09-30
2023-05-08T10:00:00Z | 2023-05-08
on 29.12.2023. | 2023-12-29
12/29/2023 or 29/12/2023 | 2023-12-29 2023-12-29
It rained between March and May | 03-01..05-31
from November to February 2023 | 2022-11-01..2023-02-28
from 3 to 7 May | 05-03..05-07
May 3-7, 2023 | 2023-05-03..2023-05-07
from May 28 to 3 June | 05-28..06-03
from 2019 to 2021 | 2019-01-01..2021-12-31
I worked from Monday to Friday | 06-09..06-13
since March | 03-01..03-31
İİ YESTERDAY | 06-10
"""
CHINESE = """
我上周去了苏州 | 06-02..06-08
昨天和前天 | 06-10 06-09
大後天 | 06-14
上周五 | 06-06
上個禮拜天 | 06-08
上周末 | 06-07..06-08
上周一起吃饭 | 06-02..06-08
我周五去了 | 06-06
我周五要去 | 06-13
上个月 | 05-01..05-31
上个月5号 | 05-05
去年 | 2024-01-01..2024-12-31
去年夏天 | 2024-06-01..2024-08-31
去年年底 | 2024-09-01..2024-12-31
三天前 | 06-08
两三天前 | 06-08..06-09
半年前 | 2024-12-01..2024-12-31
二十天后 | 07-01
过去七天 | 06-04..06-11
2023年5月8日 | 2023-05-08
２０２３年５月８日 | 2023-05-08
二〇二三年五月八号 | 2023-05-08
在2023-05-08见面 | 2023-05-08
五月 | 05-01..05-31
五月底 | 05-21..05-31
我打算八月去 | 08-01..08-31
我去了三月到五月 | 03-01..05-31
2023年3月至5月 | 2023-03-01..2023-05-31
5月3日到7日 | 05-03..05-07
"""
QUERIES = """
what happened since March? | 03-01..2200-12-31
before 8 May 2023 | 1900-01-01..2023-05-07
after 2019 | 2020-01-01..2200-12-31
the week before 9 June 2023 | 2023-06-02..2023-06-08
三月以来 | 03-01..2200-12-31
2020年之前 | 1900-01-01..2019-12-31
三天之前 | 06-08
"""
LOOK_ALIKES = """
May I come in? | I met May and June | a gift from April | in May's car | after June left | I believe in May
we march on | this may help | Chapter 8 may help | logging in may fail | I gave June 5 dollars
v2.3.1 | 10.0.0.1 | ERR-2023 | ERR-2023-05-08 | version 2023.1.2 | 2000 dollars | in 2000 words | room 2019
from 2000 to 2050 dollars | 3/4 cup | 03/04/2025 | 31 February 2023 | 2023-02-31 | 99999 years ago
the last day of the trip | last week of school | my last year at college | our last night in Rome
the last three days of the trip | it will last three days | I built it in 3 days | on the 5th floor
on Friday | 3 December | next Friday | 来年の4月
every Friday | on Fridays | Black Friday | when I last sat down | I swim in the summer | the fall of Rome
十分 | 一点 | 三日游 | 天天 | 以前天天跑步 | 目前天气不错 | 五月天 | 每周五 | 一周三次
2000年的历史 | 2月31日
"""


@pytest.mark.parametrize(("text", "expected"), table(ENGLISH) + table(CHINESE))
def test_a_phrase_resolves_to_the_days_meant(text, expected):
    assert days(text) == expected
    assert has_time_phrase(text)


@pytest.mark.parametrize(("text", "expected"), table(QUERIES))
def test_a_query_may_leave_one_side_open(text, expected):
    assert days(text, query=True) == expected


@pytest.mark.parametrize("text", cells(LOOK_ALIKES))
def test_look_alikes_and_impossible_dates_do_not_resolve(text):
    assert days(text) == ""
    assert days(text, query=True) == "" or text in ("on Friday", "3 December", "next Friday")


def test_a_span_covers_whole_days_in_the_anchors_offset():
    (span,) = find_times("I fixed it This Morning", datetime.fromisoformat("2025-03-04T07:30+13:00"))
    assert span.start.isoformat() == "2025-03-04T00:00:00+13:00"
    assert span.end.isoformat() == "2025-03-04T23:59:59.999999+13:00"
    assert (span.phrase, span.position) == ("This Morning", 11)


def test_a_date_is_found_once_wherever_it_falls_in_a_long_text():
    for padding in range(1970, 2010):
        assert days(" " * padding + "on 18 May 2023" + " " * 300) == "2023-05-18"


@pytest.mark.parametrize(
    ("cue", "yes", "no"),
    [
        (has_time_phrase, "recently | for three years | a while ago | 最近", "I keep bees | May I? | 十分好"),
        (
            asks_when,
            "When did I move? | what date | How long was it? | In which year? | 什么时候 | 哪天",
            "What did I eat when I was in Rome? | Where is it? | 任何时候",
        ),
        (
            asks_about_past,
            "I used to | Where did Alice live? | previously | originally | 以前 | 原来",
            "Where does Alice live? | What is used to clean it? | 我住在哪里",
        ),
    ],
)
def test_cues_tell_a_concern_with_time(cue, yes, no):
    assert [text for text in cells(yes) if not cue(text)] == []
    assert [text for text in cells(no) if cue(text)] == []


PHRASES = [row[0] for row in table(ENGLISH) + table(CHINESE) + table(QUERIES)] + cells(LOOK_ALIKES)
PIECES = sorted({*PHRASES, *" ".join(PHRASES).split()})
texts = st.builds(
    str.join, st.sampled_from([" ", "", "-", " to "]), st.lists(st.sampled_from(PIECES) | st.text(max_size=3))
)
zones = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
anchors = st.builds(
    lambda moment, zone: moment.replace(tzinfo=zone),
    st.datetimes() | st.sampled_from([datetime.min, datetime.max]),
    zones,
)


@quick
@given(texts, anchors, st.booleans())
def test_spans_are_ordered_apart_and_quote_the_text(text, anchor, query):
    reached = 0
    for span in find_times(text, anchor, query=query):
        assert span.position >= reached
        reached = span.position + len(span.phrase)
        assert span.phrase == text[span.position : reached] != ""
        assert span.start < span.end
        assert span.start.utcoffset() == span.end.utcoffset() == anchor.utcoffset()


@quick
@given(st.dates(datetime(1900, 1, 1).date(), datetime(2099, 12, 31).date()), anchors)
def test_a_full_date_means_the_same_from_any_anchor(day, anchor):
    for text in (f"{day}", f"{day:%d.%m.%Y}", f"{day:%B %d, %Y}", f"{day.year}年{day.month}月{day.day}日"):
        assert [(span.start.date(), span.end.date()) for span in find_times(text, anchor)] == [(day, day)]


@pytest.mark.parametrize("anchor", [datetime.min, datetime.max])
def test_the_ends_of_the_calendar_do_not_raise(anchor):
    for text in PHRASES:
        find_times(text, anchor.replace(tzinfo=UTC), query=True)


@pytest.mark.parametrize("piece", ["1", " ", "a", "1.", "last ", "in May ", "一", "上", "三月到"])
def test_repetitive_text_takes_no_quadratic_time(piece):
    text = "yesterday 去年 " + piece * (50_000 // len(piece))
    started = time.process_time()
    find_times(text, WEDNESDAY, query=True)
    for cue in (has_time_phrase, asks_when, asks_about_past):
        cue(text[13:])
    assert time.process_time() - started < 5
