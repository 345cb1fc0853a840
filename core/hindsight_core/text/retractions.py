"""English sentences that name the very thing which they end: "I used to love jazz", "finished the report"."""

import re
from typing import Literal, NamedTuple

from hindsight_core.text.english import is_common
from hindsight_core.text.patterns import regex
from hindsight_core.text.terms import terms

Span = tuple[int, int]
Kind = Literal["taste", "task", "item", "figure"]

_ADVERBS = r"(?:(?:\w+ly|just|always|also|already|still|quite|much|more|so|very) ){0,3}"
_FEELS = (
    r"(?:like[d]?|love[d]?|enjoy(?:ed)?|prefer(?:red)?|adore[d]?|dislike[d]?|hate[d]?"
    rf"|be {_ADVERBS}(?:into|all about|keen on|fond of|drawn to|an? (?:\w+ )?fan of))"
)
_UP_TO = r"(?=\s*(?:[,;.!(–—]|$)| (?:but|because|as|when|so|though|and (?:now|i)|for (?:me|now))\b)"
_THING = rf"(?P<it>[^,;!–—]{{2,160}}?){_UP_TO}"
_FORMS: list[tuple[Kind, str]] = [
    ("taste", rf"\bi {_ADVERBS}used to {_ADVERBS}(?:(?:think|say) i {_ADVERBS})?{_FEELS} {_THING}"),
    ("taste", rf"\bi {_ADVERBS}(?:don['’]?t|do not) {_ADVERBS}{_FEELS} (?P<it>[^,;.!]{{2,80}}?) any ?more"),
    ("taste", rf"\bi(?:['’]?m| am)? {_ADVERBS}no longer (?:{_FEELS}|into|keen on) {_THING}"),
    ("task", rf"\bi(?:['’]?m| am)? {_ADVERBS}no longer (?:need|have|want|plan\w*|going) to {_THING}"),
    (
        "task",
        rf"(?:^|\bi(?:['’]?ve| have)? ){_ADVERBS}"
        rf"(?:finished|completed|cancell?ed|managed to|was able to) {_THING}",
    ),
    ("task", rf"\bi(?:['’]?ve| have)? (?:already|finally) {_THING}"),
    ("item", r"\b(?:remove|drop|delete) ['\"“‘](?P<it>.{4,300}?)(?:['\"”’] (?:from|off)\b|$)"),
    ("figure", r"\b(?:change|update|revert|raise|lower|cut)\b.{0,60}? from [$€£]?(?P<it>\d[\d,.]{2,}\d)\b"),
]
_PATTERNS = [(kind, regex(form, re.IGNORECASE)) for kind, form in _FORMS]
_NOT_SO = regex(r"(?i)\b(?:if|unless|pretend|imagine|suppose|dream\w*|nightmare|wish|almost|nearly)\b|\?\s*$")
_TO_DO = regex(r"(?i)\b(?:need|needs|have|has|got|want|going|plan\w*|try|remind me) to\b|\b(?:should|must)\b")
_SPEAKS_OF_SELF = regex(r"(?i)\bi(?:['’]?m| am| live| work| have)\b")
_AGAINST = regex(r"(?i)\b(?:dislike|hate|can['’]?t stand|(?:don['’]?t|not) (?:\w+ ){0,2}(?:like|fan|into))")
_HAS_PARTS = regex(r"(?i)\b(?:and|but|or|though)\b")
_WORD = regex(r"[^\W_]+(?:['’][a-z]+)?")
# Words that people put around the thing itself.
_FRAMING = frozenset(
    terms("idea track to-do todo list today week morning yesterday lately really work book film music read")
)
# The share of the thing's words that an earlier sentence must have.
_NEARLY_ALL = 0.75


class Retraction(NamedTuple):
    kind: Kind
    span: Span
    words: str
    # What has ended is a dislike.
    is_against: bool

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.words)) - _FRAMING


def retractions_in(sentence: str) -> list[Retraction]:
    """Only those that name enough to tell the thing by: two words, or a name or other unusual one."""
    found = (
        Retraction(
            kind, match.span("it"), match["it"], bool(_AGAINST.search(match[0]) and "used" in match[0])
        )
        for kind, pattern in _PATTERNS
        for match in pattern.finditer(sentence)
    )
    telling = [one for one in found if len(one.terms) > 1 or (one.terms and _has_a_rare_word(one))]
    return telling if telling and not _NOT_SO.search(sentence) else []


def ended_in(earlier: str, retraction: Retraction) -> Span | None:
    """What no longer holds of an earlier sentence: the thing's words, or all if it has no other parts."""
    kind, wanted = retraction.kind, retraction.terms
    if (kind == "task" and not _TO_DO.search(earlier)) or (
        kind == "item" and _SPEAKS_OF_SELF.search(earlier)
    ):
        return None
    # What the earlier sentence itself takes back was never said to hold.
    earlier_ones = retractions_in(earlier)
    own = [one.span for one in earlier_ones if one.is_against == retraction.is_against]
    if kind == "taste" and not earlier_ones and bool(_AGAINST.search(earlier)) != retraction.is_against:
        return None
    if kind == "figure":
        found = re.finditer(rf"(?<![\d,.]){re.escape(retraction.words)}(?![,.]?\d)", earlier)
        return next((match.span() for match in found if match.span() not in own), None)
    words = [
        (match.span(), wanted.intersection(terms(match[0])))
        for match in _WORD.finditer(earlier)
        if not any(start <= match.start() < end for start, end in own)
    ]
    # The shortest run of words that has the most of them.
    reach = len(retraction.words.split()) + 3
    runs = ([word for word in words[at : at + reach] if word[1]] for at in range(len(words)) if words[at][1])
    run = max(runs, key=lambda its: (len(_held(its)), its[0][0][0] - its[-1][0][1]), default=[])
    if len(_held(run)) < _NEARLY_ALL * len(wanted):
        return None
    start, end = run[0][0][0], run[-1][0][1]
    return (start, end) if _HAS_PARTS.search(f"{earlier[:start]} {earlier[end:]}") else (0, len(earlier))


def _held(run: list[tuple[Span, frozenset[str]]]) -> set[str]:
    return {term for _, its in run for term in its}


def _has_a_rare_word(retraction: Retraction) -> bool:
    words = (word for word in _WORD.findall(retraction.words) if retraction.terms.intersection(terms(word)))
    return retraction.kind in ("taste", "figure") or any(
        word.istitle() or not is_common(word.lower()) for word in words
    )
