"""What the languages' rules share: the text being read, and what a rule can make of a match.

Every pattern has a bounded length and every look at the context a bounded reach, so time is linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from typing import Literal, NamedTuple

from . import spans
from .spans import Cycle, Period

Match = re.Match[str]

# \b will not do: Chinese characters are letters to it, and "在June" has no space.
WORD_START = r"(?<![a-z0-9_à-ɏ])"
WORD_END = r"(?![a-z0-9_à-ɏ])"
DIGITS = "0 1 2 3 4 5 6 7 8 9"

_PLAIN = {"İ": "i", "’": "'", "\xa0": " ", "\u202f": " ", "\u3000": " ", "–": "-", "／": "/", "－": "-"}
_PLAIN |= {chr(0xFF10 + digit): str(digit) for digit in range(10)}


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile on first use, which keeps import quick. A space stands for a short run of white space."""
    return re.compile(source.replace(" ", r"\s{1,3}"), re.ASCII)


def fold(text: str) -> str:
    """Lower case and plain punctuation, with every character left at its index."""
    if not text.isascii():
        for odd, plain in _PLAIN.items():
            text = text.replace(odd, plain)
    return text.lower()


# From a sentence with its date phrase masked, the chances that the date lies ahead and that it lies behind.
Direction = Callable[[str], tuple[float, float]]
# A phrase that could mean two dates means the one with at least these odds, or else none.
_SURE_ODDS = 6
# People speak less of what is far off. This many days keep that from counting much between near dates.
_NEAR_DAYS = 10


@dataclass(frozen=True)
class Scene:
    """A text and the time it was written."""

    original: str
    text: str
    now: datetime
    today: date
    direction: Direction | None = None
    # Tense cues by block, as (position, kind), so that dates close together share one scan.
    cues: dict[int, list[tuple[int, str]]] = field(default_factory=dict)

    def before(self, index: int, source: str, reach: int = 32) -> Match | None:
        """The match of `source` that ends at `index`."""
        return pattern(rf"(?:{source})\Z").search(self.text, max(0, index - reach), index)

    def after(self, index: int, source: str) -> Match | None:
        """The match of `source` that starts at `index`."""
        return pattern(source).match(self.text, index)

    def capital(self, index: int) -> bool:
        return self.original[index : index + 1].isupper()


class DateReading(NamedTuple):
    """What a phrase means, and how much of that still depends on its neighbours."""

    period: Period
    # Set where the phrase leaves its year or week unsaid; the other end of a range may supply it.
    cycle: Cycle | None = None
    every: Literal["year", "month", "week"] = "year"
    # A weak reading ("May", "2019") is a date only if words around it make it one.
    weak: bool = False
    # It may as well mean another date. A search may try it, but no memory is dated by it.
    unsure: bool = False


class Mention(NamedTuple):
    start: int
    end: int
    reading: DateReading


Resolver = Callable[[Match, Scene], DateReading | None]


class DateRule(NamedTuple):
    """A pattern, tried only on a text that holds one of its triggers.

    `resolve` returns None if the match is no date after all. It raises ValueError or OverflowError for
    an impossible date, which also keeps shorter rules off those words.
    """

    triggers: frozenset[str]
    source: str
    resolve: Resolver


class RuleSet(list[DateRule]):
    """Rules, gathered by decorating their resolvers."""

    def __init__(self, start: str = "", end: str = "") -> None:
        super().__init__()
        self._start, self._end = start, end

    def on(self, triggers: str, source: str) -> Callable[[Resolver], Resolver]:
        """`triggers`: words, digits or Chinese characters, apart by spaces or bars."""

        def add(resolve: Resolver) -> Resolver:
            keys = frozenset(triggers.replace("|", " ").split())
            self.append(DateRule(keys, f"{self._start}(?:{source}){self._end}", resolve))
            return resolve

        return add


def nearest(cycle: Cycle, today: date, odds: float, *, weak: bool = False) -> DateReading:
    """A month, season or day that comes round: the next or the last, by the `odds` that it lies ahead."""
    ahead = spans.earliest(cycle, lambda p: p.last >= today)
    behind = spans.latest(cycle, lambda p: p.first <= today)
    odds *= ((today - behind.last).days + _NEAR_DAYS) / max((ahead.first - today).days + _NEAR_DAYS, 1)
    return DateReading(
        ahead if odds > 1 else behind, cycle, "year", weak, ahead != behind and _is_close(odds)
    )


def weekly(cycle: Cycle, today: date, odds: float, *, weak: bool = False) -> DateReading:
    """A day of the week: never today, which the writer would have called "today"."""
    ahead = spans.earliest(cycle, lambda p: p.first > today)
    behind = spans.latest(cycle, lambda p: p.last < today)
    return DateReading(ahead if odds > 1 else behind, cycle, "week", weak, _is_close(odds))


def _is_close(odds: float) -> bool:
    return 1 / _SURE_ODDS < odds < _SURE_ODDS


def narrowed(reading: DateReading, narrow: Callable[[Period], Period]) -> DateReading:
    """A piece of a reading, still free to move to another year if the whole was."""
    cycle = reading.cycle
    piece = (lambda n: narrow(cycle(n))) if cycle else None
    return DateReading(narrow(reading.period), piece, reading.every, unsure=reading.unsure)
