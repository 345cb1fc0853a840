"""An English phrase as a value: its terms, what narrows it, and its dates and amounts."""

import re
from typing import NamedTuple

from hindsight_core.text.english import STOP_WORDS, is_common
from hindsight_core.text.patterns import regex
from hindsight_core.text.terms import terms

from .claim import Facets
from .english_words import POINTERS, SAME_NOUN
from .families import FAMILY
from .numbers import in_digits

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>\d{4})\b)?"
_PERIOD = r"(?: ?(?:a|an|per|each|every|/) ?(?P<per>hour|day|night|week|month|year)\b)?"
# Tried in order, and each takes its words out of the phrase. A group's name is the kind of its facet.
_MEASURES = tuple(
    regex(pattern)
    for pattern in (
        r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b",
        rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}",
        rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}",
        r"\b(?P<day>\d{1,2})(?:st|nd|rd|th)\b(?! (?!at\b)[a-z])",
        r"\b(?P<date>\d{1,2}/\d{1,2}(?:/\d{2,4})?|q[1-4])\b",
        r"\b(?P<clock>\d{1,2}(?:[:.]\d\d)? ?[ap]\.?m\b|\d{1,2}:\d\d|noon|midnight"
        r"|(?<=at )\d{1,2}(?=$| (?:o'clock|on|every|in)\b))(?: o'clock)?",
        rf"(?P<sign>[$€£¥])(?P<n>\d+(?:\.\d+)?){_PERIOD}",
        r"(?<![\w.:/@+-])(?P<n>\d+(?:\.\d+)?)(?: ?(?P<unit>%|(?:times|kg|kilos?|lbs?|pounds|km|miles?|cm|mg"
        r"|ml|[gmt]b|euros?|dollars?|usd|eur|gbp|bucks|quid|yuan|percent|ms|seconds?|minutes?|mins?|hours?"
        rf"|days?|weeks?|months?|years?|cups?)\b)|(?![\w.:/@-])){_PERIOD}",
    )
)
_CALENDAR = regex(
    rf"\b(?:(?:next|this) )?(?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)days?\b"
    rf"|(?:^|(?<=in )|(?<=of )){_MONTH}{_YEAR}(?! \w)|\b(?P<clock>noon|midnight)\b"
)
_UNITS = {"kilo": "kg", "min": "minute", "%": "percent"} | dict.fromkeys(
    ("euro", "dollar", "usd", "eur", "gbp", "buck", "quid", "yuan"), "money"
)
_OFTEN = {"once": "1 times", "twice": "2 times"}
_FREQUENCY = regex(r"\b(?:once|twice)\b")
_DIGIT = regex(r"\d")
_NARROWS = regex(
    r"(?:^| )(?=(?:in|on|at|for|with|without|after|before|during|every|each|as|from|to|by|over|around|near"
    r"|daily|weekly|most|part-time|outside|alone|unless|except|until)\b)"
)
_WORD = regex(r"(?:[^\s,]|(?<=\d),(?=\d))+")
_EMPTY = frozenset({"everi", "daili", "day", "around", "approxim", "rough", "total", "old", "own"})
_ARTICLES = frozenset({"a", "an", "the", "my", "our", "his", "her", "their"})
# The search terms drop these, but "before lunch" is not "after lunch", nor "my other car" "my car".
_SIDES = frozenset({"before", "after", "until", "not", "no", "other"})


class Value(NamedTuple):
    core: str  # the words before anything that narrows them, in lower case
    terms: tuple[str, ...]
    context: frozenset[str]
    facets: Facets
    named: bool
    family: str


def stems(phrase: str) -> tuple[str, ...]:
    """The terms of a lower-case phrase, with synonyms made one."""
    found: list[str] = []
    for word in phrase.split():
        found += [word] if word in _SIDES else terms(SAME_NOUN.get(word, word))
    return tuple(term for term in dict.fromkeys(found) if term not in _EMPTY)


def read_value(phrase: str, *, whole: bool = False) -> Value | None:
    """None if the phrase leans on a pronoun or runs on. With `whole`, nothing in it is context."""
    words = _WORD.findall(phrase)
    lower = " ".join(words).lower()
    rest, facets = _measured(lower)
    if len(words) > 12 or not POINTERS.isdisjoint(w for w in rest.split() if w != "her" or rest.endswith(w)):
        return None
    core, *narrowing = [rest] if whole else _NARROWS.split(rest, 1)
    kept = [word for word in core.split() if word not in _ARTICLES]
    core = " ".join(kept)
    family = FAMILY.get(core) or FAMILY.get(core.partition(" ")[0] if facets else "", "")
    content = [word for word in words if word.lower() in kept and word.lower() not in STOP_WORDS]
    named = bool(content) and (
        all(word != word.lower() or not word.isalpha() for word in (content[0], content[-1]))
        or (words[0].lower() not in ("a", "an") and not is_common(content[0].lower()) and len(content) < 4)
    )
    return Value(core, stems(core), frozenset(stems(" ".join(narrowing))), facets, named, family)


def _measured(phrase: str) -> tuple[str, Facets]:
    found: dict[str, str] = {}

    def take(match: re.Match[str]) -> str:
        groups = {kind: text for kind, text in match.groupdict().items() if text}
        if "n" in groups:
            unit = "money" if "sign" in groups else groups.get("unit", "")
            unit = unit if unit == "ms" else unit.removesuffix("s")
            found.update({"per": groups["per"]} if "per" in groups else {})
            found.update({"currency": groups["sign"]} if groups.get("sign", "$") != "$" else {})
            groups = {f"n:{_UNITS.get(unit, unit)}": groups["n"]}
        for kind, text in groups.items():
            text = _canonical(kind, text)
            found[kind] = f"{found[kind]} {text}" if kind in found else text
        return ""

    phrase = in_digits(_FREQUENCY.sub(lambda match: _OFTEN[match[0]], phrase))
    if _DIGIT.search(phrase):
        for measure in _MEASURES:
            phrase = measure.sub(take, phrase)
    return " ".join(_CALENDAR.sub(take, phrase).split()), frozenset(found.items())


def _canonical(kind: str, text: str) -> str:
    if kind == "month" and text[:3] in _MONTHS:
        return str(_MONTHS.index(text[:3]) + 1)
    if kind == "clock":
        text = {"noon": "12pm", "midnight": "12am"}.get(text, text)
        hour, minute = (*map(int, re.findall(r"\d+", text)), 0)[:2]
        half = "p" if "p" in text or hour > 12 else "a" if "a" in text else ""
        return f"{hour % 12 or 12}:{minute:02}{half}"
    return text.lstrip("0") if kind in ("day", "month") else text
