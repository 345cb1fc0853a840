"""English phrases that count from today: "yesterday", "last Friday", "three weeks ago"."""

from datetime import timedelta
from functools import partial

from . import spans
from .english_words import (
    COUNT,
    MONTH,
    PHRASE_ENDS,
    SEASON,
    SEASON_STARTS,
    UNIT,
    UNIT_WORDS,
    UNITS,
    WEEKDAY,
    count_range,
    month_number,
    weekday_index,
    words,
)
from .rules import WORD_END, WORD_START, DateReading, Match, RuleSet, Scene, weekly
from .spans import Cycle, Period
from .tense import odds_ahead, tense

RULES = RuleSet(WORD_START, WORD_END)

OFFSETS = {"last": -1, "this": 0, "next": 1}
_TIME_OF_DAY = "morning|afternoon|evening|night"
_WHICH = "this past|this last(?= weekend)|this coming|last|this|next"
_YESTERDAY = "yesterday|yday"
_TOMORROW = "tomorrow|tommorow|tommorrow|tomorow|tomoz|tomoro|tmrw|tmr|tmw"
_OF = r" of (?!course)"
# The number is only the tail of a longer one: "1.5", "10,000", "two hundred and five".
_NUMBER_TAIL = r"\d[.,/]|(?:hundred|thousand)(?: and)? |half "


def _is_ordinal(m: Match, scene: Scene) -> bool:
    """The words "last" and "next" can mean a place in a series: "my last year", "last week of school"."""
    if m[0].startswith("this"):
        return False
    if scene.before(m.start(), words("the|my|our|your|his|their|its|very|whose|second.to")):
        return not scene.after(m.end(), "'s")
    return scene.after(m.end(), _OF) is not None


@RULES.on(
    f"today tonight tonite {_YESTERDAY} {_TOMORROW}",
    r"(?P<two>(?:the )?day (?:before(?= y)|after(?= t)) )?"
    rf"(?P<day>today|tonight|tonite|{_YESTERDAY}|{_TOMORROW})(?: (?:{_TIME_OF_DAY}))?",
)
def _named_day(m: Match, scene: Scene) -> DateReading:
    offset = -1 if m["day"][0] == "y" else int(m["day"] in _TOMORROW.split("|"))
    return DateReading(spans.calendar_unit(scene.today, "day", offset * (2 if m["two"] else 1)))


@RULES.on(_TIME_OF_DAY, r"this (?:morning|afternoon|evening)|last (?:night|evening)")
def _part_of_day(m: Match, scene: Scene) -> DateReading | None:
    if _is_ordinal(m, scene):
        return None
    return DateReading(spans.calendar_unit(scene.today, "day", -m[0].startswith("last")))


@RULES.on("other", r"the other (?:day|night)(?! of )")
def _other_day(m: Match, scene: Scene) -> DateReading:
    return DateReading(spans.units_away(scene.today, "day", -7, -1))


@RULES.on(
    "last next",
    r"the (?P<unit>night|weekend|week|month|year) (?:(?P<back>before last)|after next)"
    rf"(?! (?:{UNIT}|{WEEKDAY}|{MONTH}|{SEASON}){WORD_END})",
)
def _two_away(m: Match, scene: Scene) -> DateReading:
    return DateReading(spans.calendar_unit(scene.today, UNITS[m["unit"]][0], -2 if m["back"] else 2))


@RULES.on(
    "ago back now today tomorrow in",
    rf"(?P<lead>in (?:about |around |another )?)?(?:(?P<half>half an?)|(?P<count>{COUNT})(?P<point>\.5)?)"
    rf"(?P<and> and a half)?\s{{0,2}}(?P<unit>{UNIT}|hour|hr|minute|min)s?(?P<and_after> and a half)?"
    r"(?: (?P<back>ago(?: today)?|back(?![\s-]to[\s-]back))"
    r"| (?P<ahead>from (?:now|today|tomorrow))|'?s? time)?",
)
def _counted(m: Match, scene: Scene) -> DateReading | None:
    if not (m["back"] or m["ahead"] or (m["lead"] and _means_from_now(m, scene))):
        return None
    if scene.before(m.start(), _NUMBER_TAIL, 16):
        return None
    sign = -1 if m["back"] else 1
    low, high = (0, 0) if m["half"] else count_range(m["count"])
    half = bool(m["half"] or m["point"] or m["and"] or m["and_after"])
    if m["unit"] not in UNITS:
        minutes = (low + half / 2) * (60 if m["unit"][0] == "h" else 1)
        return DateReading(spans.day((scene.now + timedelta(minutes=sign * minutes)).date()))
    unit, size = UNITS[m["unit"]]
    low, high = low * size, high * size
    if half and unit == "year":
        unit, low, high = "month", low * 12 + 6 * size, high * 12 + 6 * size
    elif half:
        high += size
    if m[0].endswith("today") and low == high:
        return DateReading(spans.day(spans.shift(scene.today, unit, sign * low)))
    if m[0].endswith("tomorrow"):
        return DateReading(spans.day(spans.shift(scene.today + timedelta(days=1), unit, low)))
    if unit == "weekend" and sign > 0 and scene.today.weekday() < 5:
        low, high = low - 1, high - 1
    return DateReading(spans.units_away(scene.today, unit, sign * low, sign * high))


def _means_from_now(m: Match, scene: Scene) -> bool:
    """The words "in three days" can also be how long something took, or a rate: "twice in a week"."""
    if scene.after(m.end(), _OF) or scene.before(m.start(), words("times?|once|twice|hours|days|are|not")):
        return False
    direction = tense(scene, *m.span())
    if m["unit"] not in UNITS or m["count"] in ("a", "an", "one"):
        return direction == "future"
    return direction != "past"


@RULES.on(
    UNIT_WORDS + " hours",
    rf"(?P<the>the |these |this )?(?P<which>past|last|next|coming) (?:(?P<count>{COUNT}) )?"
    rf"(?P<unit>{UNIT}|hour)(?P<plural>s)?",
)
def _rolling(m: Match, scene: Scene) -> DateReading | None:
    if scene.after(m.end(), _OF) or scene.before(m.start(), words("my|our|your|his|her|their|its")):
        return None
    if not m["count"]:
        spanning = m["the"] and scene.before(m.start(), words("in|over|during|for|within|from|throughout"))
        if m["unit"] in ("weekend", "night") or not (
            spanning or (m["the"] and m["which"] in ("past", "coming"))
        ):
            return None
    elif not m["the"] and scene.before(m.start(), words("will|to|can|may|should|would|could|they|it")):
        return None  # the verb: "it will last three days"
    count = count_range(m["count"] or ("few" if m["plural"] else "1"))[1]
    count *= -1 if m["which"] in ("past", "last") else 1
    if m["unit"] == "hour":
        return DateReading(Period(*sorted((scene.today, (scene.now + timedelta(hours=count)).date()))))
    unit, size = UNITS[m["unit"]]
    return DateReading(spans.rolling(scene.today, unit, count * size))


@RULES.on(
    "week wk month quarter year yr", r"(?P<which>last|this|next) (?P<unit>week|wk|month|quarter|year|yr)"
)
def _calendar_unit(m: Match, scene: Scene) -> DateReading | None:
    if _is_ordinal(m, scene):
        return None
    return DateReading(spans.calendar_unit(scene.today, UNITS[m["unit"]][0], OFFSETS[m["which"]]))


@RULES.on("week month year", r"the (?P<unit>week|month|year)")
def _current_unit(m: Match, scene: Scene) -> DateReading | None:
    if not scene.before(m.start(), words("(?:start|beginning|middle|end) of|(?:earlier|later) in")):
        return None
    if scene.after(m.end(), " (?:of|before|after|i|we|he|she|they|when|that)" + WORD_END):
        return None
    return DateReading(spans.calendar_unit(scene.today, UNITS[m["unit"]][0]), weak=True)


def _picked(m: Match, scene: Scene, cycle: Cycle) -> DateReading:
    """Said on a Tuesday, "next Friday" means this week's to some people and next week's to others."""
    period = _pick(m, scene, cycle)
    is_this_week = period.first <= spans.calendar_unit(scene.today, "week").last
    return DateReading(period, unsure=m["which"] == "next" and is_this_week)


def _pick(m: Match, scene: Scene, cycle: Cycle) -> Period:
    """The occurrence meant by "last", "this" or "next"."""
    today, which = scene.today, m["which"].split()[-1]
    if which in ("last", "past"):
        return spans.latest(cycle, lambda p: p.last < today)
    if which in ("next", "coming"):
        return spans.earliest(cycle, lambda p: p.first > today)
    recent = spans.latest(cycle, lambda p: p.first <= today)
    direction = tense(scene, *m.span())
    if direction == "past" or recent.last >= today:
        return recent
    return spans.earliest(cycle, lambda p: p.last >= today) if direction else cycle(0)


@RULES.on("weekend", rf"(?P<which>{_WHICH}) weekend")
def _weekend(m: Match, scene: Scene) -> DateReading | None:
    if _is_ordinal(m, scene):
        return None
    return _picked(m, scene, partial(spans.calendar_unit, scene.today, "weekend"))


@RULES.on("weekend", r"(?:over|on|at|during) the weekend(?! (?:of|before|after) )")
def _the_weekend(m: Match, scene: Scene) -> DateReading | None:
    direction = tense(scene, *m.span())
    if direction is None:
        return None  # a habit: "I hike at the weekend"
    cycle = partial(spans.calendar_unit, scene.today, "weekend")
    if direction == "future":
        return DateReading(spans.earliest(cycle, lambda p: p.last >= scene.today))
    return DateReading(spans.latest(cycle, lambda p: p.first <= scene.today))


@RULES.on(f"{MONTH}|{SEASON}", rf"(?P<which>{_WHICH}) (?P<name>{MONTH}|{SEASON})")
def _month_or_season(m: Match, scene: Scene) -> DateReading | None:
    name, year = m["name"], scene.today.year
    if _is_ordinal(m, scene):
        return None
    doubtful = name in ("may", "march", "mar") and not scene.capital(m.start("name"))
    if doubtful and not scene.after(m.end(), PHRASE_ENDS):
        return None
    first, count = (SEASON_STARTS[name], 3) if name in SEASON_STARTS else (month_number(name), 1)
    return DateReading(_pick(m, scene, lambda n: spans.months(year + n, first, count)))


@RULES.on(
    WEEKDAY,
    rf"(?:(?P<week>last|this|next) week,? (?:on )?|(?P<which>{_WHICH}) )?(?P<name>{WEEKDAY})"
    rf"(?: (?:{_TIME_OF_DAY}))?(?:,? (?:of )?(?P<week_after>last|this|next) week)?",
)
def _weekday(m: Match, scene: Scene) -> DateReading | None:
    name = m["name"]
    is_word = name in ("sat", "sun", "wed")
    is_led = scene.before(m.start(), words("on|since|until|till?|by"))
    if is_word and not scene.capital(m.start("name")):
        is_day = (is_led or m["which"] in ("this", "next")) and scene.after(m.end(), PHRASE_ENDS)
        if not is_day:
            return None
    cycle = partial(spans.weekday, scene.today, weekday_index(name))
    if week := m["week"] or m["week_after"]:
        return DateReading(cycle(OFFSETS[week]))
    if m["which"]:
        return None if _is_ordinal(m, scene) else _picked(m, scene, cycle)
    habit_or_name = words(
        r"(?:every|each)(?: other| week on| [a-z]{3,6}day(?:,| and| or| to))?|an?|one|any|that"
        r"|the|first|second|third|black|good|cyber|easter|palm|ash|super"
    )
    if scene.before(m.start(), habit_or_name):
        return None
    if scene.after(m.end(), r"\.[a-z]|s\b| (?:school|times|roast|mornings|afternoons|evenings|nights)\b"):
        return None
    weak = (is_word or name == "mon") and not (
        is_led and (name != "sun" or scene.after(m.end(), PHRASE_ENDS))
    )
    if scene.before(m.start(), words("happy|today is|today's|it's|it is")) and cycle(0).first == scene.today:
        return DateReading(cycle(0))
    if scene.before(m.start(), words("happy|today is|today's|like")):
        return None
    return weekly(cycle, scene.today, odds_ahead(m, scene), weak=weak)
