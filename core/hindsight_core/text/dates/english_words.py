"""The English vocabulary of dates."""

from .rules import WORD_END, WORD_START
from .spans import Unit

FULL_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
MONTH = f"{FULL_MONTH}|jan|feb|mar|apr|jun|jul|aug|sept|sep|oct|nov|dec"
FULL_WEEKDAY = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
WEEKDAY = f"{FULL_WEEKDAY}|mon|tues|tue|weds|wed|thurs|thur|thu|fri|sat|sun"
SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
SEASON = "|".join(SEASON_STARTS)

_MONTHS = {name[:3]: number for number, name in enumerate(FULL_MONTH.split("|"), 1)}
_WEEKDAYS = {name[:3]: index for index, name in enumerate(FULL_WEEKDAY.split("|"))}

UNITS: dict[str, tuple[Unit, int]] = {
    "day": ("day", 1),
    "night": ("day", 1),
    "week": ("week", 1),
    "wk": ("week", 1),
    "weekend": ("weekend", 1),
    "fortnight": ("week", 2),
    "month": ("month", 1),
    "quarter": ("quarter", 1),
    "year": ("year", 1),
    "yr": ("year", 1),
    "decade": ("year", 10),
}
UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
UNIT_WORDS = " ".join(f"{unit} {unit}s" for unit in UNITS)

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_NUMBERS = {word: value for value, word in enumerate(f"{_ONES}|{_TEENS}".split("|"), 1)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}
_NUMBERS |= {"a": 1, "an": 1}
_NUMBER = rf"\d{{1,5}}|(?:{_TENS})(?:[\s-](?:{_ONES}))?|{_TEENS}|{_ONES}"
COUNT = rf"(?:a )?(?:couple(?: of)?|few)|several|(?:{_NUMBER})(?:(?: or | to |-)(?:{_NUMBER}))?|an?"

_FIRSTS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth"
_TENTHS = (
    "tenth|eleventh|twelfth|thirteenth|fourteenth|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth"
    "|twentieth"
)
_ORDINALS = {word: value for value, word in enumerate(f"{_FIRSTS}|{_TENTHS}".split("|"), 1)}
_ORDINALS |= {"thirtieth": 30}
DAY = rf"[0-3]?\d(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[\s-])?(?:{_FIRSTS})|{_TENTHS}|thirtieth"

# After a number, these show that it counts something.
COUNTED = (
    r"[.,:]\d|\s?[%$€£]|[\s-](?:dollars?|euros?|pounds?|bucks|usd|eur|gbp|yen|yuan|cents|percent|people|users"
    r"|words|lines|pages|steps|points|times|items|rows|tokens|pieces|units|calories|miles|met(?:er|re)s|feet"
    r"|km|kg|ms|mb|gb|px|rpm|bytes|characters|seconds|minutes|hours|days|weeks|months|years|[ap]m|bce?)"
    + WORD_END
)
# After a doubtful word, these show that its phrase is over: it is no subject, verb or quantity.
PHRASE_ENDS = (
    r"\s{0,3}(?:\Z|[\n!?;)\"]|[.,:](?!\d)|[^\x00-ɏ])| (?:i|we|you|he|she|they|it|my|our|the|a|an|and|or|but"
    r"|so|when|while|with|for|at|in|on|to|after|before|because|as|if|that|this|last|next|though|too|onwards?"
    r"|until|there|what|where|who)" + WORD_END
)


def words(source: str) -> str:
    """A pattern for one of these words and the space after it."""
    return f"{WORD_START}(?:{source}) "


def month_number(name: str) -> int:
    return _MONTHS[name[:3]]


def weekday_index(name: str) -> int:
    return _WEEKDAYS[name[:3]]


def day_number(text: str) -> int:
    if text[0].isdigit():
        return int(text.rstrip("stndrh"))
    return sum(_ORDINALS.get(word) or _NUMBERS[word] for word in text.replace("-", " ").split())


def count_range(text: str) -> tuple[int, int]:
    """The least and the most that a match of COUNT can mean."""
    if "couple" in text:
        return 2, 2
    if "few" in text:
        return 2, 5
    if text == "several":
        return 3, 7
    values: list[int] = []
    tens = False
    for word in text.replace("-", " ").split():
        value = int(word) if word.isdigit() else _NUMBERS.get(word, -1)
        if tens and 0 < value < 10:
            values[-1] += value
        elif value >= 0:
            values.append(value)
        tens = value >= 20 and word.isalpha()
    return min(values), max(values)
