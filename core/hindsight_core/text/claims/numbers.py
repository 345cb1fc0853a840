"""Numbers in any spelling, rewritten as plain digits."""

import re
from decimal import Decimal

from hindsight_core.text.patterns import regex

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "grand": 1000, "k": 1000}
_SCALES |= {"million": 10**6, "m": 10**6, "billion": 10**9, "bn": 10**9}
_SCALE = "dozen|hundred|thousand|grand|million|billion"
_ONES = "|".join(_SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{_ONES}))?|{_SMALL.replace(' ', '|')})\b"
_SPELLED = regex(
    rf"\b(?:{_UNDER_100}|a(?= (?:{_SCALE})\b))(?: (?:{_SCALE})\b(?:(?: and)? {_UNDER_100})?){{0,4}}", re.I
)
_NOT_A_COUNT = regex(r"\b(?:no|the|this|that|which|any|every|some|new|good|other) $", re.I)
_FIGURE = regex(
    rf"(?<![\w.])([$€£]?)(\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)|\d{{1,18}})(\.\d{{1,9}})?(?!\d|\.\d)"
    rf"(?:(k|m|bn)\b| ({_SCALE})\b)?",
    re.I,
)
_HAN_DIGITS = dict(zip("零一二三四五六七八九〇两兩", (*range(10), 0, 2, 2), strict=True))
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8}
_HAN_NUMBER = regex(
    r"(?:\d{1,12}(?:\.\d{1,4})?(?=[百千万萬亿])|[零一二三四五六七八九〇两兩十])"
    r"(?:[零一二三四五六七八九〇两兩十百千万萬亿]|(?<=[千万])\d(?!\d)){0,16}"
)
MEASURE_WORDS = "个只条辆台名位本套间次岁元块点月号日天年周人杯片斤米楼层分秒小公毫"


def in_digits(text: str) -> str:
    """`text` with each number in one form: "five thousand", "5,000", "5k" and "五千" become "5000"."""
    text = _SPELLED.sub(_spelled, _FIGURE.sub(_figure, text))
    return text if text.isascii() else _HAN_NUMBER.sub(_han, text)


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _figure(match: re.Match[str]) -> str:
    currency, whole, fraction, suffix, word = match.groups("")
    if suffix == "m" and not currency:
        return match[0]  # metres or minutes
    if not (fraction or suffix or word):
        return currency + whole.replace(",", "")
    scale = _SCALES.get((suffix or word).lower(), 1)
    return currency + _plain(Decimal(whole.replace(",", "") + fraction) * scale)


def _spelled(match: re.Match[str]) -> str:
    words = match[0].lower().replace("-", " ").split()
    if words == ["one"] and _NOT_A_COUNT.search(match.string, max(0, match.start() - 8), match.start()):
        return match[0]
    total = part = 0
    for word in words:
        scale = _SCALES.get(word)
        if scale is None:
            part += _WORDS.get(word, 0)
        elif scale < 1000:
            part = (part or 1) * scale
        else:
            total, part = total + (part or 1) * scale, 0
    return str(total + part)


def _han(match: re.Match[str]) -> str:
    run, text = match[0], match.string
    before, after = text[max(0, match.start() - 1) : match.start()], text[match.end() : match.end() + 1]
    # A lone numeral is as often part of a word: 一直, 四川, 张三.
    counts = (after and after in MEASURE_WORDS) or (before and before in "周期拜第是为到成")
    if len(run) == 1 and (not counts or (after.isalpha() and after not in MEASURE_WORDS + "了上下早晚中")):
        return run
    if run + after == "十分" and text[match.end() + 1 : match.end() + 2] != "钟":
        return run
    if all(char in _HAN_DIGITS for char in run):
        return "".join(str(_HAN_DIGITS[char]) for char in run)
    total = section = digit = Decimal(0)
    last = 1
    for piece in re.findall(r"[\d.]+|.", run):
        scale = _HAN_SCALES.get(piece)
        if scale is None:
            digit = Decimal(_HAN_DIGITS.get(piece, piece))
            last = last if digit else 1
            continue
        if scale < 10**4:
            section += (digit or 1) * scale
        else:
            total, section = total + (section + digit) * scale, Decimal(0)
        digit, last = Decimal(0), scale
    # 三千五 is 3500: a last digit takes the next scale down.
    return _plain(total + section + digit * max(last // 10, 1))
