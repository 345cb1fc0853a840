import pytest

from hindsight_core.ingest.timestamps import read_time


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2023-05-08T13:56+02:00", "2023-05-08T13:56:00+02:00"),
        ("1:56 pm on 8 May, 2023", "2023-05-08T13:56:00+00:00"),
        ("12:05 AM, May 8th 2023", "2023-05-08T00:05:00+00:00"),
        ("8 Sept. 2023 at 3pm EDT", "2023-09-08T15:00:00-04:00"),
        ("Mon, 08 May 2023 13:56:07 -0700", "2023-05-08T13:56:07-07:00"),
        ("Mon May 08 2023 13:56:07 GMT+0200 (Central European Summer Time)", "2023-05-08T13:56:07+02:00"),
        ("2023-05-08 13:56:07 UTC", "2023-05-08T13:56:07+00:00"),
        ("29.12.2023", "2023-12-29T00:00:00+00:00"),
        ("03.04.2023 08:15", "2023-04-03T08:15:00+00:00"),
        ("12/29/2023", "2023-12-29T00:00:00+00:00"),
        ("2023/5/8", "2023-05-08T00:00:00+00:00"),
        ("2023年5月8日 下午1:56", "2023-05-08T13:56:00+00:00"),
        (20230508, "2023-05-08T00:00:00+00:00"),
        (1683554160, "2023-05-08T13:56:00+00:00"),
        ("1683554160000", "2023-05-08T13:56:00+00:00"),
    ],
)
def test_unambiguous_spellings_are_read(value, expected):
    assert read_time(value).isoformat() == expected


@pytest.mark.parametrize("value", ["03/04/2023", "3-4-2023 10:00", "29/12/23"])
def test_an_ambiguous_date_names_the_flag(value):
    with pytest.raises(ValueError, match="--date-order"):
        read_time(value)


def test_the_date_order_settles_it():
    assert [read_time("03/04/05", order).date().isoformat() for order in ("dmy", "mdy", "ymd")] == [
        "2005-04-03",
        "2005-03-04",
        "2003-04-05",
    ]


@pytest.mark.parametrize(
    "value", ["soon", "8 May", "13:56", "31.02.2023", 7, True, "8 May 2023 10:00 CST", []]
)
def test_no_part_of_a_time_is_made_up(value):
    with pytest.raises(ValueError, match="can't be read as a time"):
        read_time(value)
