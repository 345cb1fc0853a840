"""A record's time, in the spellings that exports use. Every part must be understood, and none is guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property

from hindsight_core.models.times import parse_time

_ORDERS = ("dmy", "mdy", "ymd")
_IN_FIGURES = re.compile(r"(?<![\d:./-])\d\d?([./ -]) ?\d\d?\1 ?\d\d(?:\d\d)?(?![\d:])")

# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
# CST, IST and BST are left out: each names several zones.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = re.compile(
    r"(?:(?<=\d)t|(?P<chinese>上午|下午)\s*)?(?<![\d:])(?P<hour>\d\d?)(?=:\d\d|\s*[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?:\s*(?P<half>[ap])\.?m\b\.?)?"
    rf"(?:\s*(?P<zone>{'|'.join(_ZONES)})\b)?"
    r"(?:\s*(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\d/.-])(?:\s*\([^)]*\)|\s+utc)?)?"
)
_FILLER = re.compile(
    r"\b(?:on|at|of|the|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\b"
    r"|(?<=\d)(?:st|nd|rd|th)\b|(?:星期|周)[一二三四五六日天]"
)
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class _AmbiguousError(ValueError):
    pass


class Column:
    """The times of one file. Its dates in figures share an order, so one that is clear settles the rest."""

    def __init__(self, order: str | None, everything: Callable[[], Iterable[object]]) -> None:
        self._given, self._everything = order, everything

    def read(self, value: object) -> datetime:
        if self._given or not _IN_FIGURES.search(str(value)):
            return read_time(value, self._given)
        readings = _readings(value)
        # 31/04/23 can only be read year first, but is likelier a slip.
        if len(set(readings.values())) < 2 and readings.keys() != {"ymd"}:
            return next(iter(readings.values()), None) or read_time(value)
        if not self._orders:
            raise ValueError(
                f"the time {value!r:.60} is ambiguous, as the file has dates in more than one order; "
                "write them alike, or give --date-order dmy or mdy"
            )
        left = {moment for order, moment in readings.items() if order in self._orders}
        return left.pop() if len(left) == 1 else read_time(value)

    @cached_property
    def _orders(self) -> set[str]:
        """Those that fit every date. This reads the file again, so it waits for a date that needs it."""
        orders = set(_ORDERS)
        for value in self._everything():
            if _IN_FIGURES.search(str(value)) and (readings := _readings(value)):
                orders &= readings.keys()
        return orders


def _readings(value: object) -> dict[str, datetime]:
    found = {}
    for order in _ORDERS:
        with suppress(ValueError):
            found[order] = read_time(value, order)
    if re.search(r"\d[./ -] ?\d{4}|\d\.\d\d?\.\d", str(value)):
        found.pop("ymd", None)
    return found


def read_time(value: object, date_order: str | None = None) -> datetime:
    """An aware time; one with no zone is UTC. Raises ValueError, naming the value and the cure."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    try:
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return _from_number(text)
        with suppress(ValueError):
            return parse_time(text)
        return _from_words(text.lower(), date_order)
    except _AmbiguousError as error:
        raise ValueError(f"the time {text!r:.60} {error}") from None
    except (ValueError, OverflowError):
        if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
            raise ValueError(
                f"{text!r:.60} may be a spreadsheet's day number; if so, name the column date"
            ) from None
        order = f" in the order {date_order}" if date_order else ""
        raise ValueError(
            f"{text!r:.60} can't be read as a time{order}; write it like 2025-03-04 or 2025-03-04T07:30+01:00"
        ) from None


def _from_number(text: str) -> datetime:
    if len(text) in _COMPACT and text.isdecimal() and text.startswith(("19", "20")):
        return datetime.strptime(text, _COMPACT[len(text)]).replace(tzinfo=UTC)
    # Each unit covers the years 1973 to 2286, and no two overlap. Smaller numbers are counters or offsets.
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= (seconds := float(text) / per_second) < 1e10:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError


def _from_words(text: str, order: str | None) -> datetime:
    clock = time(tzinfo=UTC)
    if found := _CLOCK.search(text):
        clock, text = _clock(found), f"{text[: found.start()]} {text[found.end() :]}"
    return datetime.combine(_day(_FILLER.sub(" ", text), order), clock)


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if half := found["half"] or found["chinese"]:
        afternoon = half in ("p", "下午")
        if hour > 12 and not afternoon:
            raise ValueError
        hour = hour if hour > 12 else hour % 12 + 12 * afternoon
    offset = timedelta(hours=_ZONES.get(found["zone"], 0))
    if found["sign"]:
        size = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        offset = -size if found["sign"] == "-" else size
    micros = int((found["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(found["minute"] or 0), int(found["second"] or 0), micros, timezone(offset))


def _day(text: str, order: str | None) -> date:
    parts = re.findall(r"\d+|[^\d\s,./年月日-]+", text)
    if len(parts) != 3:
        raise ValueError
    figures = [part for part in parts if part.isdecimal()]
    if len(figures) == 3:
        return _in_figures(figures, order, dotted="." in text)
    (name,) = (part for part in parts if part not in figures)
    (month,) = (n for n, full in enumerate(_MONTHS, 1) if len(name) >= 3 and full.startswith(name))
    year_first = len(figures[0]) == 4 or (order == "ymd" and len(figures[1]) != 4)
    day, year = reversed(figures) if year_first else figures
    return date(_year(year), month, int(day))


def _in_figures(figures: list[str], order: str | None, *, dotted: bool) -> date:
    first, second, last = figures
    if len(first) == 4:
        order = "ymd"
    elif order is None or (order == "ymd" and len(last) == 4):
        if len(last) != 4 and not dotted:
            raise _AmbiguousError("has no four-digit year; give --date-order dmy, mdy or ymd")
        # Dots put the day first wherever they are used; slashes and hyphens go both ways.
        if int(first) <= 12 and int(second) <= 12 and int(first) != int(second) and not dotted:
            raise _AmbiguousError("is ambiguous; give --date-order dmy (day first) or mdy (month first)")
        order = "mdy" if int(second) > 12 else "dmy"
    named = dict(zip(order, figures, strict=True))
    return date(_year(named["y"]), int(named["m"]), int(named["d"]))


def _year(text: str) -> int:
    return datetime.strptime(text, "%y" if len(text) == 2 else "%Y").year
