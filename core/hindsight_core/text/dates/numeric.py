"""Dates written in figures alone, in any language."""

from datetime import date

from . import spans
from .english_words import words
from .rules import DIGITS, WORD_END, WORD_START, DateReading, Match, RuleSet, Scene

# Not a piece of an identifier, path, address or version.
RULES = RuleSet(rf"(?=\d){WORD_START}(?<![a-z0-9][./-])(?<![#$/])", rf"{WORD_END}(?![./-][a-z0-9])")

_YEAR = r"(?:1[6-9]|2[01])\d\d"
_CLOCK = r"t\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:z|[+-]\d\d(?::?\d\d)?)?"


def _is_label(m: Match, scene: Scene) -> bool:
    return scene.before(m.start(), words(r"version|ver\.?|v|build") + r"|版本\s?", 12) is not None


@RULES.on(DIGITS, rf"(?P<year>{_YEAR})(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:{_CLOCK})?")
def _year_first(m: Match, scene: Scene) -> DateReading | None:
    if _is_label(m, scene):
        return None
    return DateReading(spans.day(date(int(m["year"]), int(m["month"]), int(m["day"]))))


@RULES.on(DIGITS, rf"(?P<day>\d\d?)(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<year>{_YEAR})")
def _year_last(m: Match, scene: Scene) -> DateReading | None:
    if _is_label(m, scene):
        return None
    day, month = int(m["day"]), int(m["month"])
    if month > 12:
        day, month = month, day
    elif day <= 12 and day != month and m["mark"] != ".":
        # Dots put the day first wherever they are used; slashes and hyphens go both ways.
        raise ValueError("the day and the month could be either way round")
    return DateReading(spans.day(date(int(m["year"]), month, day)))


@RULES.on(DIGITS, rf"(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])")
@RULES.on(DIGITS, rf"(?P<month>0?[1-9]|1[0-2])/(?P<year>{_YEAR})")
def _month(m: Match, scene: Scene) -> DateReading:
    led = scene.before(m.start(), words("in|during|since|until|before|after") + r"|在\s?", 12)
    return DateReading(spans.months(int(m["year"]), int(m["month"])), weak=not led)
