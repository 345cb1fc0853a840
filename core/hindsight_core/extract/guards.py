"""Which verdicts the model is allowed to give on two statements. In doubt, none."""

import re
from dataclasses import dataclass
from functools import cached_property

from hindsight_core.extract.copies import fold, holds_name, mention, words
from hindsight_core.heads.model import LIKELY, SENTENCE, WORDS_ONLY, head
from hindsight_core.heads.pairs import Said, chances_of
from hindsight_core.models.entry import LinkKind
from hindsight_core.text.claims import details
from hindsight_core.text.english import SOMEONE
from hindsight_core.text.names import find_names, name_key
from hindsight_core.text.patterns import regex

_POSSIBLE = 0.1
_FIRST_PERSON = regex(r"\b(?:i|my|me|we|our)\b|我")
_ADDS = regex(r"(?i)\b(?:i|i'?m|am|is|are|we) also\b|\b(?:as well|too)[.!]*$")
_REPORTED = regex(r'(?i)\b(?:said|says|wrote|texted)\W{1,3}["“]|\brole-?play\b')
_NAME_AND_VERB = regex(r"(?!The |This |That |It |My |Our )([A-Z][a-z]+) [a-z]+(?:s|ed)\b")
# "Ana's sister" and "my dog" are not Ana, though their statements begin with her.
_SOMEONE_ELSE = regex(
    rf"(?:'s|s'|\b(?:my|our|his|her|their)) (?:\w+ )??({SOMEONE})s?\b"
    r"|(妈|爸|母亲|父亲|哥|姐|弟|妹|儿子|女儿|老公|老婆|丈夫|妻子|朋友|同事|老板|室友|爷爷|奶奶)"
)
# A number that identifies something follows a noun, and more words follow it: "locker 417 holds skis".
_NUMBERED = regex(r"\b([^\W\d]{2,}) #?([a-z]{0,3}-?\d[\w-]*)(?=(?:'s)? \w)")
_NUMBERED_IN_CHINESE = regex(r"([a-z]?\d+) ?(号)(?=\w\w)")
_TAKES_AN_AMOUNT = regex(
    r"is|are|was|were|has|have|had|now|at|on|in|to|of|for|by|from|about|only|just|the|every|\w+(?:s|ed)"
)


@dataclass(frozen=True)
class JudgedText:
    text: str
    speaker: str
    quote: str = ""

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def names(self) -> list[str]:
        return find_names(self.text)

    @cached_property
    def is_firm(self) -> bool:
        """Whether neither the text nor its quote is hedged. A model may drop a "might" from the text."""
        return not details(self.text).hedged and not details(self.quote).hedged

    @cached_property
    def said(self) -> Said:
        words = self.quote or self.text
        return Said(words, head("sentence").chances([words])[0], None)


def admissible(subject: str, new: JudgedText, old: JudgedText) -> tuple[LinkKind, ...]:
    """The verdicts that may be given on the pair. A weak model gives any that it is offered."""
    if _are_of_others(new, old) or _is_not_meant(new):
        return ()
    if _ADDS.search(new.quote or new.text) and not details(new.text).negated:
        return ()
    if not (new.is_firm and old.is_firm and _is_about(subject, new) and _is_about(subject, old)):
        return ("conflicts",) if _may_take_back(new, old) else ()
    ours, theirs = details(new.text), details(old.text)
    same_details = set(ours.numbers) == set(theirs.numbers) and ours.negated == theirs.negated
    if same_details and _has_names_of(new, old) and _has_names_of(old, new):
        return "repeats", "conflicts"
    return ("conflicts",)


def _may_take_back(new: JudgedText, old: JudgedText) -> bool:
    """For plans, and for statements whose subjects differ in wording: the heads must find it possible too."""
    if new.speaker != old.speaker or details(new.text).doubtful or details(new.quote).doubtful:
        return False
    if len({_actor(new), _actor(old)} - {""}) > 1:
        return False
    return bool(chances_of([(old.said, new.said, False)], WORDS_ONLY)[0, 0] > _POSSIBLE)


def _is_not_meant(statement: JudgedText) -> bool:
    return bool(statement.said.chances[SENTENCE.index("frame")] > LIKELY or _REPORTED.search(statement.quote))


def _actor(statement: JudgedText) -> str:
    """Who it opens with, in a sentence such as "Orla lives in Ghent" or "I live in Tartu"."""
    if _FIRST_PERSON.match(statement.folded):
        return fold(statement.speaker)
    found = _NAME_AND_VERB.match(statement.text)
    return fold(found[1]) if found else ""


def _are_of_others(new: JudgedText, old: JudgedText) -> bool:
    """Whether they are plainly about different people, or differently numbered things."""
    if set(_SOMEONE_ELSE.findall(new.folded)) != set(_SOMEONE_ELSE.findall(old.folded)):
        return True
    ours, theirs = _numbered(new), _numbered(old)
    return any(ours[noun] != theirs[noun] for noun in ours.keys() & theirs.keys())


def _is_about(subject: str, statement: JudgedText) -> bool:
    """Whether the statement mentions the subject, and nobody else before it."""
    text = statement.folded
    if first_person := _FIRST_PERSON.search(text):
        text = f"{text[: first_person.start()]} {fold(statement.speaker)} {text[first_person.end() :]}"
    parts = [part for word in words(subject) if word != "the" for part in word.split("的") if part]
    found = [span for part in parts if (span := mention(part, text))]
    if not parts or len(found) < len(parts):
        return False
    start = min(found)[0]
    for name in (*statement.names, statement.speaker):
        span = mention(name, text)
        # A longer name that begins like the subject is someone else: Ann Lee is not known to be Ann.
        if span and span[0] <= start and not holds_name(fold(subject), name) and not _leads_in(text, span):
            return False
    return True


def _leads_in(text: str, span: tuple[int, int]) -> bool:
    """A place or time may come first: "In Ghent, Ana cycles" is about Ana."""
    return re.fullmatch(r"(?:in|at|on|since) ", text[: span[0]]) is not None


def _numbered(statement: JudgedText) -> dict[str, set[str]]:
    pairs = _NUMBERED.findall(statement.folded)
    pairs += [(noun, number) for number, noun in _NUMBERED_IN_CHINESE.findall(statement.folded)]
    found: dict[str, set[str]] = {}
    for noun, number in pairs:
        if not _TAKES_AN_AMOUNT.fullmatch(noun):
            found.setdefault(noun, set()).add(number)
    return found


def _has_names_of(one: JudgedText, other: JudgedText) -> bool:
    known = f"{one.folded} {name_key(one.speaker)}"
    return all(holds_name(known, name) for name in other.names)
