"""Ranges, closed ("from March to May", 三月到五月) and open ("since March")."""

from datetime import date, timedelta

from . import spans
from .english_words import words
from .rules import WORD_START, DateReading, Mention, Scene, pattern
from .spans import Period

# Far enough for any memory, and near enough for any timestamp column.
_DAWN = date(1900, 1, 1)
_DUSK = date(2200, 12, 31)

_LINK = (
    r" (?:(?P<and>and)|to|until|till?|through|thru) |\s?(?P<dash>[-~～—])\s?"
    r"|\s?(?:一?直?到|至|(?P<he>[和与與]))\s?"
)
# "Moved from Monday to Friday" names two days, not the days between.
_RESCHEDULED = words(r"(?:moved|rescheduled|postponed|pushed|changed|shifted)(?: [a-z]{1,12}){0,2}")
_OPENS = (
    rf"{WORD_START}(?:(?P<since>since)|(?P<before>before|prior to|earlier than)|(?P<after>after|later than)"
    r"|(?P<until>until|till|up to)) |(?P<zh_since>自从|自從)"
)
_CLOSES = (
    r"(?P<since>以来|以來|至今|到现在|到現在| onwards?\b)"
    r"|(?P<before>[之以]前|前(?![往去]))|(?P<after>[之以][后後])"
)


def joined(left: Mention, right: Mention, scene: Scene) -> Mention | None:
    """One mention for the two, if they are the ends of a range."""
    link = pattern(_LINK).fullmatch(scene.text, left.end, right.start)
    if not link:
        return None
    lead = scene.before(left.start, words("between" if link["and"] else "from|between"), 12)
    if (link["and"] and not lead) or (link["he"] and not scene.after(right.end, "之[间間]")):
        return None
    if left.reading.weak and right.reading.weak and not lead and not (link["dash"] and left.reading.cycle):
        return None
    if scene.before(lead.start() if lead else left.start, _RESCHEDULED, 40):
        return None
    try:
        period = _spanning(left.reading, right.reading, scene.today)
    except (ValueError, OverflowError):
        return None
    if period.first > period.last:
        return None
    unsure = left.reading.unsure and right.reading.cycle is not None
    return Mention(lead.start() if lead else left.start, right.end, DateReading(period, unsure=unsure))


def _spanning(left: DateReading, right: DateReading, today: date) -> Period:
    """An end with no year (or week) of its own takes the nearest that keeps the two in order."""
    first, last = left.period, right.period
    if right.cycle:
        last = spans.earliest(right.cycle, lambda p: p.last >= first.first, _round(right, first.first, today))
    elif left.cycle:
        first = spans.latest(left.cycle, lambda p: p.first <= last.last, _round(left, last.last, today))
    return Period(first.first, last.last)


def _round(reading: DateReading, when: date, today: date) -> int:
    if reading.every == "year":
        return when.year - today.year
    if reading.every == "month":
        return 12 * (when.year - today.year) + when.month - today.month
    return ((when - today).days + today.weekday()) // 7


def opened(mention: Mention, scene: Scene) -> Mention:
    """The mention as one bound of an open range, if the words around it say so."""
    m = scene.before(mention.start, _OPENS, 16) or scene.after(mention.end, _CLOSES)
    if not m:
        return mention
    first, last = mention.reading.period
    if m.lastgroup == "before" and first > date.min:
        first, last = _DAWN, first - timedelta(1)
    elif m.lastgroup == "after" and last < date.max:
        first, last = last + timedelta(1), _DUSK
    elif m.lastgroup == "until":
        first = _DAWN
    else:
        last = _DUSK
    period = Period(min(first, last), last) if first == _DAWN else Period(first, max(first, last))
    return Mention(min(m.start(), mention.start), max(m.end(), mention.end), DateReading(period))
