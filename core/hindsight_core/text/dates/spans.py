"""Runs of whole days and the calendar arithmetic on them. Knows no language.

Weeks start on Monday; seasons are the northern meteorological ones. A day that does not exist raises
ValueError or OverflowError, as it does in `datetime`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

Unit = Literal["day", "week", "weekend", "month", "quarter", "year"]
Part = Literal["early", "mid", "late", "first half", "second half"]

_DAYS = {"day": 1, "week": 7, "weekend": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class TimeSpan:
    """The days that a phrase means. Both ends are inclusive and carry the anchor's offset."""

    start: datetime
    end: datetime
    phrase: str
    position: int


class Period(NamedTuple):
    """Whole days, both ends included."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


# Something that comes round again ("June", "Friday"), as its occurrence n rounds from the current one.
Cycle = Callable[[int], Period]


def day(when: date) -> Period:
    return Period(when, when)


def months(year: int, month: int, count: int = 1) -> Period:
    """`count` calendar months from the given one."""
    years_on, last_month = divmod(month + count - 2, 12)
    return Period(date(year, month, 1), _month_end(year + years_on, last_month + 1))


def _month_end(year: int, month: int) -> date:
    return date(year, 12, 31) if month == 12 else date(year, month + 1, 1) - timedelta(1)


def shift(when: date, unit: Unit, count: int) -> date:
    """The same day `count` units on, or the month's last day where it has no such day."""
    if unit in _DAYS:
        return when + timedelta(count * _DAYS[unit])
    year, month = divmod(when.year * 12 + when.month - 1 + count * _MONTHS[unit], 12)
    end = _month_end(year, month + 1)
    return end.replace(day=min(when.day, end.day))


def calendar_unit(today: date, unit: Unit, offset: int = 0) -> Period:
    """The calendar day, week, month... that lies `offset` of them from today's."""
    when = shift(today, unit, offset)
    if unit == "day":
        return day(when)
    if unit in _MONTHS:
        size = _MONTHS[unit]
        return months(when.year, when.month - (when.month - 1) % size, size)
    sunday = when + timedelta(6 - when.weekday())
    return Period(sunday - timedelta(6 if unit == "week" else 1), sunday)


def units_away(today: date, unit: Unit, one: int, other: int) -> Period:
    """All the calendar units between two offsets: "two or three days ago" is (-2, -3)."""
    low, high = sorted((one, other))
    return Period(calendar_unit(today, unit, low).first, calendar_unit(today, unit, high).last)


def rolling(today: date, unit: Unit, count: int) -> Period:
    """From today to `count` units away, in either direction."""
    return Period(*sorted((today, shift(today, unit, count))))


def weekday(today: date, index: int, weeks: int = 0) -> Period:
    """A day (Monday is 0) of the week that lies `weeks` from today's."""
    return day(today + timedelta(index - today.weekday() + 7 * weeks))


def part_of(period: Period, part: Part) -> Period:
    """A third or a half of a period. Long ones are cut between months, and a month after day 10 and 20."""
    index, pieces = {
        "early": (0, 3),
        "mid": (1, 3),
        "late": (2, 3),
        "first half": (0, 2),
        "second half": (1, 2),
    }[part]
    first, last = period
    if period.days < pieces:
        return period
    month_count = (last.year - first.year) * 12 + last.month - first.month + 1
    if first.day == 1 and month_count % pieces == 0:
        start = shift(first, "month", index * month_count // pieces)
        return months(start.year, start.month, month_count // pieces)
    size = (30 if 28 <= period.days <= 31 else period.days) // pieces
    end = last if index == pieces - 1 else first + timedelta((index + 1) * size - 1)
    return Period(first + timedelta(index * size), end)


def nth_week(period: Period, n: int) -> Period:
    """The n-th seven days of a period, from 0; -1 is its last seven."""
    first = period.last - timedelta(6) if n < 0 else period.first + timedelta(7 * n)
    if not period.first <= first <= period.last:
        raise ValueError("the period has no such week")
    return Period(first, min(first + timedelta(6), period.last))


def nth_weekday(period: Period, index: int, n: int) -> date:
    """The n-th Monday (0) to Sunday (6) of a period, from 0; -1 is its last."""
    week = nth_week(period, n)
    found = week.first + timedelta((index - week.first.weekday()) % 7)
    if found > period.last:
        raise ValueError("the period has no such day")
    return found


def _occurrences(cycle: Cycle, rounds: range) -> Iterator[Period]:
    for n in rounds:
        try:
            yield cycle(n)
        except (ValueError, OverflowError):
            continue  # 29 February skips up to seven years.


def latest(cycle: Cycle, fits: Callable[[Period], bool], around: int = 0) -> Period:
    """The last occurrence that fits, searching back from just after round `around`."""
    for period in _occurrences(cycle, range(around + 1, around - 9, -1)):
        if fits(period):
            return period
    raise ValueError("no such date")


def earliest(cycle: Cycle, fits: Callable[[Period], bool], around: int = 0) -> Period:
    """The first occurrence that fits, searching on from just before round `around`."""
    for period in _occurrences(cycle, range(around - 1, around + 9)):
        if fits(period):
            return period
    raise ValueError("no such date")
