"""English phrases that name a place in the calendar: "8 May 2023", "in June", "summer of 2022"."""

from contextlib import suppress
from datetime import date

from . import spans
from .english_relative import OFFSETS
from .english_words import (
    COUNTED,
    DAY,
    FULL_MONTH,
    MONTH,
    PHRASE_ENDS,
    SEASON,
    SEASON_STARTS,
    WEEKDAY,
    day_number,
    month_number,
    weekday_index,
    words,
)
from .rules import DIGITS, WORD_END, WORD_START, DateReading, Match, RuleSet, Scene, nearest
from .spans import Cycle, Period
from .tense import odds_ahead, tense

RULES = RuleSet(WORD_START, WORD_END)

_YEAR = (
    rf"(?:,? |,| of | in )(?:(?P<year>(?:1[5-9]|2[01])\d\d|'\d\d){WORD_END}(?!{COUNTED})"
    r"|(?P<which>last|this|next) year)"
)
_WEEKDAY = rf"(?:(?P<weekday>{WEEKDAY})\.?,? )?"
# The full stop of an abbreviation, but not that of a sentence which ends in a month.
_MONTH = rf"(?P<month>{MONTH})(?:(?<!may)(?<![a-z]{{4}})\.(?=\s\d)|(?<=sept)\.(?=\s\d))?"
_UNTIL = r"(?:\s?-\s?| (?P<link>to|and|until|till|through) )"
_NAMES = ("april", "may", "june", "august", "jan", "jun", "mar")
_VERBS = ("may", "march", "mar")
_BEFORE_A_DAY = "by|until|till?|since|from|before|after|for|to|due|is|was|it'?s"
_LABELS = "room|chapter|page|version|step|number|no\\.|option|section|figure|table|item|level"


def _year(m: Match, scene: Scene) -> int | None:
    if m["which"]:
        return scene.today.year + OFFSETS[m["which"]]
    if m["year"] and m["year"][0] == "'":
        horizon = scene.today.year + 10
        return horizon - (horizon - int(m["year"][1:])) % 100
    return int(m["year"]) if m["year"] else None


def _in_year(m: Match, scene: Scene, of_year: Cycle, *, weak: bool = False) -> DateReading:
    """In the year that the match names, or else the one that the tense suggests."""
    if (year := _year(m, scene)) is not None:
        return DateReading(of_year(year))
    today = scene.today
    return nearest(lambda n: of_year(today.year + n), today, odds_ahead(m, scene), weak=weak)


@RULES.on(
    MONTH,
    rf"{_WEEKDAY}(?:the )?(?P<day>{DAY})(?:{_UNTIL}(?:the )?(?P<last>{DAY}))?(?: of | |(?<=\d))"
    rf"{_MONTH}(?:{_YEAR})?",
)
@RULES.on(
    MONTH,
    rf"{_WEEKDAY}{_MONTH}(?: the | |(?=\d))(?P<day>{DAY}){WORD_END}"
    rf"(?:{_UNTIL}(?:the )?(?P<last>{DAY}){WORD_END}(?!{COUNTED}| (?:of )?(?:{MONTH}){WORD_END}))?"
    rf"(?:{_YEAR})?",
)
def _day_of_month(m: Match, scene: Scene) -> DateReading | None:
    if _year(m, scene) is None and not _is_day(m, scene):
        return None
    month, first = month_number(m["month"]), day_number(m["day"])
    last = day_number(m["last"]) if m["last"] else first

    def of_year(year: int) -> Period:
        start, end = date(year, month, first), date(year, month, last)
        if start <= end:
            return Period(start, end)
        # "28 to 3 May" starts in April, and "May 28 to 3" ends in June.
        if m.start("day") < m.start("month"):
            return Period(spans.shift(start, "month", -1), end)
        return Period(start, spans.shift(end, "month", 1))

    return _on_its_weekday(m, _in_year(m, scene, of_year))


def _on_its_weekday(m: Match, reading: DateReading) -> DateReading:
    """ "Friday the 13th" says which 13th it is, whatever the tense."""
    if not (m["weekday"] and (cycle := reading.cycle)):
        return reading
    for rounds in (0, 1, -1):
        with suppress(ValueError):
            if cycle(rounds).first.weekday() == weekday_index(m["weekday"]):
                is_rival = rounds and cycle(rounds) != reading.period and not reading.unsure
                return reading._replace(period=cycle(rounds), unsure=bool(is_rival))
    return reading._replace(unsure=True)


def _is_day(m: Match, scene: Scene) -> bool:
    """With no year to vouch for it, a number beside a month may be something else."""
    if scene.after(m.end(), COUNTED) or scene.before(m.start(), rf"{words(_LABELS)}|\d[.:,]|[$€£#]"):
        return False
    verb = m["month"] in _VERBS and not scene.capital(m.start("month"))
    spelled = m["day"].isalpha() and " of " not in m[0]
    if not (verb or spelled):
        return True
    if spelled and m.start("day") < m.start("month"):
        return False  # "my first June"
    if scene.before(m.start(), words("on|by|since|until|from|before|after")):
        return True
    ends = scene.after(m.end(), PHRASE_ENDS) is not None
    return ends and (not m["day"].isdigit() or m["month"] != "may")


@RULES.on(MONTH, rf"(?P<day>[0-3]?\d)[-/](?P<month>{MONTH})[-/](?P<year>[12]\d\d\d)")
def _hyphenated(m: Match, scene: Scene) -> DateReading:
    return DateReading(spans.day(date(int(m["year"]), month_number(m["month"]), int(m["day"]))))


@RULES.on(MONTH, rf"(?:the month of )?{_MONTH}(?:{_YEAR})?")
def _month(m: Match, scene: Scene) -> DateReading | None:
    name, dated = m["month"], _year(m, scene) is not None
    if name in _NAMES and not m["year"] and scene.after(m.end(), "'s"):
        return None
    # "I met June last year" and "I met June in 2019" are about a person.
    person = name in _NAMES and (m["which"] or (dated and " in " in m[0]))
    if person and not (
        m[0].startswith("the") or scene.before(m.start(), words("in|of|since|from|to|and|until|early|late"))
    ):
        return None
    if not dated and scene.before(m.start(), words("every|each")):
        return None
    weak = not (dated or m[0].startswith("the") or _is_month(m, scene))
    return _in_year(m, scene, lambda year: spans.months(year, month_number(name)), weak=weak)


def _is_month(m: Match, scene: Scene) -> bool:
    name = m["month"]
    lead = scene.before(
        m.start(),
        words("(?P<word>in|during|throughout|since|until|till?|before|after|by|from|for|of|through)"),
    )
    if not lead:
        return False
    if name not in _NAMES and name != "march":
        return name in FULL_MONTH.split("|") or lead["word"] not in ("for", "of", "by")
    ends = scene.after(m.end(), PHRASE_ENDS) is not None
    if name in _VERBS and not scene.capital(m.start()) and not ends:
        return False  # "logging in may fail"
    if name == "march":
        return True
    if lead["word"] in ("in", "during", "throughout"):
        surname = not ends and scene.after(m.end(), " [a-z]") and scene.capital(m.end() + 1)
        trusted = scene.before(lead.start(), words("believed?|believes|confided?|trust|faith|interested"))
        return not (surname or trusted)
    if lead["word"] == "by":
        return ends and odds_ahead(m, scene) > 1
    return ends and lead["word"] in ("since", "until", "till", "til", "before", "after", "through")


@RULES.on(SEASON, rf"(?:the )?(?P<name>{SEASON})(?:{_YEAR})?")
def _season(m: Match, scene: Scene) -> DateReading | None:
    weak = False
    if _year(m, scene) is None:
        if scene.after(m.end(), " of ") or not scene.after(m.end(), PHRASE_ENDS):
            return None
        # With no tense it is a habit: "I swim in the summer".
        led = scene.before(m.start(), words("in|during|over"))
        weak = not (scene.before(m.start(), words("since|until")) or (led and tense(scene, *m.span())))
    elif (
        m["name"] == "fall" and (m["which"] or " in " in m[0]) and not scene.before(m.start(), words("in|of"))
    ):
        return None  # "prices will fall next year"
    return _in_year(m, scene, lambda year: spans.months(year, SEASON_STARTS[m["name"]], 3), weak=weak)


@RULES.on(
    "q quarter",
    rf"(?:q(?P<number>[1-4])|(?:the )?(?P<word>first|second|third|fourth) quarter){_YEAR}",
)
def _quarter(m: Match, scene: Scene) -> DateReading:
    quarter = day_number(m["number"] or m["word"])
    return _in_year(m, scene, lambda year: spans.months(year, 3 * quarter - 2, 3))


@RULES.on(DIGITS, r"(?:19|20)\d\d")
def _bare_year(m: Match, scene: Scene) -> DateReading | None:
    year = int(m[0])
    if scene.after(m.end(), rf"{COUNTED}|[/-](?!(?:19|20)\d\d{WORD_END})[a-z0-9]"):
        return None
    ends = scene.after(m.end(), PHRASE_ENDS) is not None
    if scene.before(m.start(), words("in|during|since|throughout|year")):
        # Round numbers are the ones that count things: "in 2000 households".
        weak = year % 100 == 0 and not ends and scene.after(m.end(), r" [a-z]{3,20}s\b") is not None
    else:
        led = scene.before(m.start(), words("until|till|before|after|from|by|circa|as of"))
        weak = not (led and ends) or scene.after(m.end(), r" to \d") is not None
    return DateReading(spans.months(year, 1, 12), weak=weak)


@RULES.on(DIGITS, r"(?P<year>(?:19|20)\d0)'?s")
def _decade(m: Match, scene: Scene) -> DateReading | None:
    if not scene.before(m.start(), words("the|early|mid|late") + "|mid-"):
        return None
    return DateReading(spans.months(int(m["year"]), 1, 120))


@RULES.on(
    "st nd rd th",
    rf"(?:(?P<weekday>{WEEKDAY}),? (?:the )?|(?:on )?the )(?P<day>[0-3]?\d)(?:st|nd|rd|th)"
    r"(?: (?:of )?(?P<which>last|this|next) month)?",
)
def _bare_day(m: Match, scene: Scene) -> DateReading | None:
    today, number = scene.today, int(m["day"])

    def of_month(n: int) -> Period:
        return spans.day(spans.shift(today, "month", n).replace(day=number))

    if m["which"]:
        return DateReading(of_month(OFFSETS[m["which"]]))
    is_led = m["weekday"] or m[0].startswith("on") or scene.before(m.start(), words(_BEFORE_A_DAY))
    if not is_led or not scene.after(m.end(), PHRASE_ENDS):
        return None  # "on the 5th floor"
    reading = nearest(of_month, today, odds_ahead(m, scene))._replace(every="month")
    return _on_its_weekday(m, reading)
