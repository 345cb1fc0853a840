"""A claim, and the language-neutral frames by which two claims are compared."""

from dataclasses import dataclass, field
from typing import NamedTuple

Facets = frozenset[tuple[str, str]]

# Slots that hold one value at a time, so that their claims meet whatever the value.
REPLACED_BY_NEWS = frozenset({"drive", "commute", "verb:hold", "verb:contain", "verb:report", "verb:bank"})
ONE_VALUE = REPLACED_BY_NEWS | {"home", "employer", "job", "age", "partner"}
# The slot of "my X is Y" is this prefix and X; that of a verb with no synonyms is `VERB` and the verb.
ATTRIBUTE = "is:"
VERB = "verb:"


class Frame(NamedTuple):
    """One thing that a clause says of its subject."""

    slot: str
    value: tuple[str, ...] = ()  # terms, the head last
    context: frozenset[str] = frozenset()  # terms that narrow it: "in my coffee", "for tickets"
    facets: Facets = frozenset()  # measures by kind: ("month", "6"), ("n:kg", "84")
    positive: bool = True
    marked: bool = False  # said as news: "now", "moved", "switched"
    additive: bool = False  # "also", "second"
    dated: bool = False  # an event of long ago, which says nothing against the present
    named: bool = False  # the value picks out one thing, as "Acme" does and "a bank" doesn't
    family: str = ""  # a set of alternatives that the value belongs to: editors, diets
    rival: tuple[str, ...] = ()  # the Y of "prefers X to Y"
    implied: bool = False  # the X of "switched from X to Y", which a repeat need not mention


class Parsed(NamedTuple):
    """A clause as a language's rules read it."""

    subject: str
    frames: tuple[Frame, ...]
    vague: bool = False


class Clause(NamedTuple):
    """A stretch of a sentence that is not filler. `parsed` is None if it claims nothing."""

    quote: str
    text: str
    parsed: Parsed | None


@dataclass(frozen=True)
class Claim:
    """A clause that states something lasting about a clear subject."""

    quote: str  # an exact substring of the text
    text: str  # the clause standing alone
    subject: str  # a name key
    topics: tuple[str, ...]  # look-up keys: two claims that `judge` relates share one
    _frames: tuple[Frame, ...] = field(default=(), repr=False)
    _vague: bool = field(default=False, repr=False)  # "my friend" may be someone else each time


@dataclass(frozen=True)
class Reading:
    """The claims of a text. `covered` is true if it says nothing else, fillers aside."""

    claims: tuple[Claim, ...]
    covered: bool


def topics_of(subject: str, frames: tuple[Frame, ...]) -> tuple[str, ...]:
    """The keys under which a claim meets those that it could repeat or change."""
    keys: list[str] = []
    for frame in frames:
        attribute = frame.slot.startswith(ATTRIBUTE)
        if attribute or frame.slot in ONE_VALUE or not frame.value:
            keys.append(frame.slot)
        if frame.value and not attribute:
            keys.append(f"={frame.value[-1]}")
        if frame.rival:
            keys.append(f"={frame.rival[-1]}")
        if frame.family and frame.positive:
            keys.append(f"~{frame.family}")
        if frame.slot == "use" and frame.context and frame.positive:
            keys.append(f"use:{min(frame.context)}")
    return tuple(f"{subject}|{key}" for key in dict.fromkeys(keys))
