"""Chinese dates, in simplified and traditional characters.

With no spaces between words, a date can appear across two of them (以前|天天 holds 前天). The
look-arounds name the common neighbours that do this.
"""

from datetime import date, timedelta
from functools import partial

from . import spans
from .rules import DateReading, Match, RuleSet, Scene, nearest, weekly
from .spans import Part, Period, Unit
from .tense import odds_ahead, tense

RULES = RuleSet()

_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
_NUMERAL = "0-9零〇一二三四五六七八九十百千万萬两兩"
_FRESH = f"(?<![{_NUMERAL}第])(?<![0-9][.,])"
_COUNT = r"\d{1,5}|[一二两兩三四五六七八九十百零]{1,5}|好?[几幾]|十[几幾]"
_SMALL = r"\d\d?|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九]"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_WEEK_TRIGGERS = "周 週 星 礼 禮"
_UNIT = rf"(?P<unit>天|日|[个個]?{_WEEK}|[个個]多?月|年|[个個]?(?:小时|小時)|分钟|分鐘)"
_UNIT_TRIGGERS = f"天 日 月 年 时 時 钟 鐘 {_WEEK_TRIGGERS}"
_WEEKDAY = r"(?P<weekday>[一二三四五六日]|天(?![气氣天])|[1-7](?!\d))(?![次遍趟个個起直共般样樣些定])"
_WHICH = (
    r"(?P<which>上上|下下|(?<![马馬晚早网網加路身以线線])上"
    r"|(?<![一以剩留线線私])下|[这這]|(?<![日基成根原课課])本)"
)
_OFFSETS = {"上上": -2, "上": -1, "这": 0, "這": 0, "本": 0, "下": 1, "下下": 2}
_NEAR = {"大前": -3, "前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2, "後": 2, "大后": 3, "大後": 3}
_BEFORE = "(?<![以之目提从從眼面当當先此年月周天])前"
_AFTER = "(?<![以之然最随隨此今而背落午年月周天])[后後]"
_THIS = "(?<![如至当當现現])今"
_NEXT = "(?<![说說聪聰证證表发發文透声聲])明"
_YEAR = (
    rf"(?:{_FRESH}(?P<year>(?:19|20)\d\d|[一二][九零〇][零〇一二三四五六七八九]{{2}})\s?"
    rf"|(?P<near>大前|{_BEFORE}|(?<![过過失])去|{_THIS}|{_NEXT}|{_AFTER}))年(?![轻輕纪紀龄齡级級薪])"
)
_DAY = (
    rf"\s?(?P<day>{_SMALL})\s?(?:[日号號]?\s?[到至~～-]\s?(?P<last>{_SMALL})\s?)?[日号號](?![游遊线線楼樓])"
)
_MONTH_PART = r"(?P<part>初(?![一二三四五六七八九十])|[上中下]旬|中(?![国國文心午学學])|底|末)"
_PARTS: dict[str, Part] = {
    "初": "early",
    "上旬": "early",
    "中": "mid",
    "中旬": "mid",
    "下旬": "late",
    "底": "late",
    "末": "late",
    "上半年": "first half",
    "下半年": "second half",
}
_SEASON_STARTS = {"春": 3, "夏": 6, "秋": 9, "冬": 12}


def _number(text: str) -> int:
    if text.isdigit():
        return int(text)
    total = digits = 0
    for char in text:
        if char in _DIGITS:
            digits = digits * 10 + _DIGITS[char]
        else:
            total, digits = total + (digits or 1) * (10 if char == "十" else 100), 0
    return total + digits


def _count_range(text: str) -> tuple[int, int]:
    if text[-1] in "几幾":
        return {"好": (3, 7), "十": (11, 19)}.get(text[0], (2, 5))
    # Two digits side by side are a guess: 两三 is two or three, 三四十 thirty or forty.
    for i in range(len(text) - 1):
        if _DIGITS.get(text[i]) and _DIGITS.get(text[i + 1]):
            return _number(text[: i + 1] + text[i + 2 :]), _number(text[:i] + text[i + 1 :])
    return _number(text), _number(text)


def _unit(text: str) -> Unit | timedelta:
    if text[-1] in "时時钟鐘":
        return timedelta(minutes=60 if text[-1] in "时時" else 1)
    units: dict[str, Unit] = {"天": "day", "日": "day", "月": "month", "年": "year"}
    return units.get(text[-1], "week")


def _weekday_index(char: str) -> int:
    return 6 if char in "日天" else _number(char) - 1


def _year(m: Match, scene: Scene) -> int | None:
    if m["near"]:
        return scene.today.year + _NEAR[m["near"]]
    return _number(m["year"]) if m["year"] else None


def _within_month(m: Match, month: Period) -> Period:
    if m["day"]:
        first = month.first.replace(day=_number(m["day"]))
        last = month.first.replace(day=_number(m["last"] or m["day"]))
        return Period(first, last if last >= first else spans.shift(last, "month", 1))
    return spans.part_of(month, _PARTS[m["part"]]) if m["part"] else month


@RULES.on(
    "今 昨 明 前 后 後",
    rf"(?P<near>大前|大[后後]|昨|{_THIS}|{_NEXT}|{_BEFORE}(?=天|晚)|{_AFTER}(?=天(?![的性]?(?:努力|培养|培養|形成))))"
    r"(?:天(?!天)(?:早上|上午|中午|下午|晚上)?|日(?!本)|晚|早|(?<=[昨今])[夜晨儿兒])",
)
def _named_day(m: Match, scene: Scene) -> DateReading:
    return DateReading(spans.calendar_unit(scene.today, "day", _NEAR[m["near"]]))


@RULES.on(
    "前 后 後",
    rf"{_FRESH}(?<![月周週期拜])(?:(?P<count>{_COUNT})多?(?P<and>[个個]半(?=月|小))?|(?P<half>半))\s?"
    rf"(?:{_UNIT}|(?<=半)月)(?P<and_after>半)?多?[以之]?(?P<way>前|[后後])(?![台端面])",
)
def _counted(m: Match, scene: Scene) -> DateReading | None:
    unit, sign = _unit(m["unit"] or "月"), -1 if m["way"] == "前" else 1
    low, high = (0, 0) if m["half"] else _count_range(m["count"])
    if unit == "year" and 1900 <= low <= 2099 and low != 2000:
        return None  # 2020年前 is "before 2020"
    if sign > 0 and tense(scene, *m.span()) == "past":
        return None  # "three days later", in a story
    half = bool(m["half"] or m["and"] or m["and_after"])
    if isinstance(unit, timedelta):
        return DateReading(spans.day((scene.now + sign * (low + half / 2) * unit).date()))
    if half and unit == "year":
        unit, low, high = "month", low * 12 + 6, high * 12 + 6
    elif m["half"] and unit == "month":
        unit, low, high = "day", 13, 17
    elif half:
        high += 1
    return DateReading(spans.units_away(scene.today, unit, sign * low, sign * high))


@RULES.on(
    _UNIT_TRIGGERS,
    r"(?:过去|過去|最近|(?<![将將接附靠])近|[这這]|(?P<ahead>未来|未來|接下来|接下來|今[后後]))的?\s?"
    rf"(?:(?P<count>{_COUNT})|半)\s?{_UNIT}(?![游遊级級])",
)
def _rolling(m: Match, scene: Scene) -> DateReading | None:
    unit, sign = _unit(m["unit"]), 1 if m["ahead"] else -1
    if m[0] in ("这一天", "這一天", "这一年", "這一年"):
        return None  # "that day", in a story
    if not m["count"]:
        halves: dict[object, Period] = {
            "year": spans.rolling(scene.today, "month", 6 * sign),
            "month": spans.rolling(scene.today, "day", 15 * sign),
        }
        return DateReading(halves.get(unit, spans.day(scene.today)))
    count = sign * _count_range(m["count"])[1]
    if isinstance(unit, timedelta):
        return DateReading(Period(*sorted((scene.today, (scene.now + count * unit).date()))))
    return DateReading(spans.rolling(scene.today, unit, count))


@RULES.on("前", rf"{_BEFORE}(?:[几幾两兩]|些)(?P<unit>天|日子|{_WEEK}|[个個]月|年)")
def _some_time_back(m: Match, scene: Scene) -> DateReading | None:
    unit = _unit(m["unit"].rstrip("子"))
    if isinstance(unit, timedelta) or scene.before(m.start(), "的", 1):
        return None  # 旅行的前几天 are its first days
    return DateReading(spans.units_away(scene.today, unit, -14 if m["unit"] == "日子" else -5, -1))


@RULES.on(
    _WEEK_TRIGGERS,
    rf"{_WHICH}(?:一?[个個]|一)?{_WEEK}(?![期围圍边邊年岁歲])(?:的?{_WEEK}?(?:(?P<end>末)|{_WEEKDAY}))?",
)
def _week(m: Match, scene: Scene) -> DateReading:
    offset = _OFFSETS[m["which"]]
    if m["weekday"]:
        return DateReading(spans.weekday(scene.today, _weekday_index(m["weekday"]), offset))
    return DateReading(spans.calendar_unit(scene.today, "weekend" if m["end"] else "week", offset))


@RULES.on(
    _WEEK_TRIGGERS, rf"(?<![{_NUMERAL}每逢几幾第])(?<!每[个個])(?<![{_NUMERAL}][个個]){_WEEK}{_WEEKDAY}"
)
def _weekday(m: Match, scene: Scene) -> DateReading | None:
    if scene.before(m.start(), rf"每[个個]?{_WEEK}.[和、到至]", 8):
        return None
    cycle = partial(spans.weekday, scene.today, _weekday_index(m["weekday"]))
    if scene.before(m.start(), "今天是?", 3):
        return DateReading(spans.day(scene.today))
    return weekly(cycle, scene.today, odds_ahead(m, scene))


@RULES.on("末", r"(?<![每逢个個])[周週]末")
def _weekend(m: Match, scene: Scene) -> DateReading | None:
    direction = tense(scene, *m.span())
    if direction is None:
        return None  # a habit: 我周末学陶艺
    cycle = partial(spans.calendar_unit, scene.today, "weekend")
    if direction == "future":
        return DateReading(spans.earliest(cycle, lambda p: p.last >= scene.today))
    return DateReading(spans.latest(cycle, lambda p: p.first <= scene.today))


@RULES.on("月", rf"{_WHICH}(?:一?[个個])?月(?![球亮饼餅光台])(?:的?{_DAY}|{_MONTH_PART})?")
def _near_month(m: Match, scene: Scene) -> DateReading:
    return DateReading(_within_month(m, spans.calendar_unit(scene.today, "month", _OFFSETS[m["which"]])))


@RULES.on("季", rf"{_WHICH}(?:一?[个個])?季度")
def _near_quarter(m: Match, scene: Scene) -> DateReading:
    return DateReading(spans.calendar_unit(scene.today, "quarter", _OFFSETS[m["which"]]))


@RULES.on(
    "月",
    rf"(?:{_YEAR}的?\s?|{_FRESH})(?:(?P<from>{_SMALL})[到至~～-])?(?P<month>{_SMALL})\s?月(?![天饼餅亮球光薪])份?"
    rf"(?:{_DAY}|{_MONTH_PART})?(?:\s?{_WEEK}[一二三四五六日天])?",
)
def _month(m: Match, scene: Scene) -> DateReading | None:
    if scene.before(m.start(), "每年的?|[农農阴陰][历曆]", 3) or scene.after(
        m.end(), "初[一二三四五六七八九十]"
    ):
        return None  # every year, or by the lunar calendar

    def of_year(year: int) -> Period:
        last = _number(m["month"])
        first = _number(m["from"]) if m["from"] else last
        period = _within_month(m, spans.months(year, last))
        return Period(date(year - (first > last), first, 1), period.last) if m["from"] else period

    if (year := _year(m, scene)) is not None:
        return DateReading(of_year(year))
    return nearest(lambda n: of_year(scene.today.year + n), scene.today, odds_ahead(m, scene))


@RULES.on(
    "年",
    rf"{_YEAR}(?:的?(?:(?P<season>[春夏秋冬])[天季]|(?P<half>[上下]半年)|第?(?P<quarter>[一二三四1-4])季度)"
    r"|年?(?P<part>初(?![中次])|底|末))?",
)
def _whole_year(m: Match, scene: Scene) -> DateReading | None:
    year = _year(m, scene)
    if year is None or (m["year"] and scene.after(m.end(), "多|的?(?:历史|歷史)")):
        return None
    if m["season"]:
        return DateReading(spans.months(year, _SEASON_STARTS[m["season"]], 3))
    if m["quarter"]:
        return DateReading(spans.months(year, 3 * _number(m["quarter"]) - 2, 3))
    whole, part = spans.months(year, 1, 12), m["half"] or m["part"]
    return DateReading(spans.part_of(whole, _PARTS[part]) if part else whole)


@RULES.on(
    "年 月",
    rf"(?<![{_NUMERAL}每个個当當那])(?:(?P<half>[上下]半年)|(?P<unit>[年月])(?P<part>初(?![中次一])|底|末))",
)
def _part_of_current(m: Match, scene: Scene) -> DateReading:
    unit: Unit = "month" if m["unit"] == "月" else "year"
    part = _PARTS[m["half"] or m["part"]]

    def cycle(n: int) -> Period:
        return spans.part_of(spans.calendar_unit(scene.today, unit, n), part)

    if tense(scene, *m.span()) == "past":
        return DateReading(spans.latest(cycle, lambda p: p.first <= scene.today))
    return DateReading(cycle(0))
