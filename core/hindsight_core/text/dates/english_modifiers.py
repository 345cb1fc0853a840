"""English words that change the date after them: "late", "the first week of", "two days before"."""

from datetime import timedelta

from . import spans
from .english_words import COUNT, FULL_WEEKDAY, UNITS, count_range, day_number, weekday_index
from .rules import WORD_START, DateReading, Match, Mention, Scene, narrowed
from .spans import Part, Period

_PARTS: dict[str, Part] = {
    "early": "early",
    "start": "early",
    "beginning": "early",
    "mid": "mid",
    "middle": "mid",
    "late": "late",
    "end": "late",
}
_MODIFIER = (
    rf"{WORD_START}(?:(?P<part>early|mid|late)(?: in | |-)"
    r"|(?:the )?(?P<edge>start|beginning|middle|end) of "
    r"|(?P<side>earlier|later) (?:in )?"
    r"|(?:the )?(?P<nth>first|second|third|fourth|1st|2nd|3rd|4th|last|final) "
    rf"(?P<piece>day|weekend|week|half|{FULL_WEEKDAY}) (?:of|in) "
    rf"|(?:the (?:last )?|(?P<count>{COUNT}) )?(?P<unit>day|night|weekend|week|month|year|{FULL_WEEKDAY})"
    r"(?P<plural>s)? (?P<way>before|after|prior to|following|of) )"
)
_LAST_WORD = r"(?:early|mid|late|in|of|earlier|later|before|after|to|following)(?: |-)"


def modified(mention: Mention, scene: Scene) -> Mention:
    """The mention with the modifier before it taken in, if there is one."""
    m = scene.before(mention.start, _LAST_WORD, 12) and scene.before(mention.start, _MODIFIER, 48)
    reading = _apply(m, mention.reading, scene) if m else None
    return Mention(m.start(), mention.end, reading) if m and reading else mention


def _apply(m: Match, reading: DateReading, scene: Scene) -> DateReading | None:
    period, today = reading.period, scene.today
    if m["way"]:
        beside = None if reading.weak else _beside(m, period)
        return DateReading(beside, unsure=reading.unsure) if beside else None
    if period.days < 7:
        return None
    if m["side"]:
        if not period.first <= today <= period.last:
            return None
        return DateReading(
            Period(period.first, today) if m["side"] == "earlier" else Period(today, period.last)
        )
    if m["nth"]:
        return narrowed(reading, lambda whole: _piece(m, whole))
    if m["part"] == "late" and scene.before(m.start(), r"\b(?:was|were|up|home|arrived|worked|running) "):
        return None  # "I was late last week"
    return narrowed(reading, lambda whole: spans.part_of(whole, _PARTS[m["part"] or m["edge"]]))


def _piece(m: Match, whole: Period) -> Period:
    n = -1 if m["nth"] in ("last", "final") else day_number(m["nth"]) - 1
    match m["piece"]:
        case "half":
            return spans.part_of(whole, "second half" if n else "first half")
        case "day":
            return spans.day(whole.last if n < 0 else whole.first + timedelta(n))
        case "week":
            return spans.nth_week(whole, n)
        case "weekend":
            return spans.calendar_unit(spans.nth_weekday(whole, 5, n), "weekend")
    return spans.day(spans.nth_weekday(whole, weekday_index(m["piece"]), n))


def _beside(m: Match, period: Period) -> Period | None:
    name = m["unit"]
    if m["way"] == "of":
        whole_week = name in ("week", "weekend") and period.days == 1 and m[0].startswith("the")
        return spans.calendar_unit(period.first, UNITS[name][0]) if whole_week else None
    if not m["count"] and (m["plural"] or not m[0].startswith("the")):
        return None
    sign = 1 if m["way"] in ("after", "following") else -1
    edge = period.last if sign > 0 else period.first
    if name == "weekend" or name not in UNITS:

        def cycle(n: int) -> Period:
            if name == "weekend":
                return spans.calendar_unit(edge, "weekend", n)
            return spans.weekday(edge, weekday_index(name), n)

        if sign > 0:
            return spans.earliest(cycle, lambda p: p.first > edge)
        return spans.latest(cycle, lambda p: p.last < edge)
    unit = UNITS[name][0]
    if m["count"]:
        low, high = count_range(m["count"])
        return spans.units_away(edge, unit, sign * low, sign * high)
    return Period(*sorted((edge + timedelta(sign), spans.shift(edge, unit, sign))))
