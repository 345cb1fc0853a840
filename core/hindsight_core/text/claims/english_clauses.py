"""An English sentence cut into clauses, with fillers set aside and a shared subject restored."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hindsight_core.text.patterns import regex

from .claim import Clause
from .english_grammar import WHEN, parse, verb_position
from .english_words import EVENTS, THIRD_PERSON, VERB_FORMS

_FILLER = (
    r"actually|anyway|honestly|well|so|oh|ok(?:ay)?|yeah|yes|yep|no|nope|hi|hey|hello|btw|fyi|lol|haha|um"
    r"|wow|and|but|also|plus|then|by the way|(?:like|as) i (?:said|mentioned|told you)(?: before| earlier)?"
    r"|(?:big|good|great|some|exciting|bad) news|guess what|(?:quick |small )?(?:update|correction)"
    r"|turns out|(?:just )?(?:a |as a )?reminder|(?:please )?(?:remember|note)(?: that)?|just so you know"
    r"|for the record|to be honest|tbh|thanks|thank you|again|sorry|in fact|of course|personally"
    r"|unfortunately|sadly|heads up|always$|change of plans?|keep in mind(?: that)?|don'?t forget(?: that)?"
    r"|finally"
)
_OPENING = regex(rf"(?:[\W_]*(?:{_FILLER})(?![\w'’-]))*[\s,:;!.*•–—-]*", re.I)
_ONLY_TIME = regex(
    rf"{WHEN}|now(?:adays)?|these days|recently|lately|currently|from now on|(?:every|for|on|at) \w+", re.I
)
_JOINT = regex(r"[,;:](?: (?:and|but|so))? |;| [-–—]+ |[–—]|\(| (?:and|but|so|because|&) ", re.I)
_STARTS_CLAUSE = regex(
    r"(?:(?:now|then|also|these days) )?(?:i|i'?m|i'?ve|we|he|she|they|it|it's|that's|you|which|who|what"
    r"|any)\b",
    re.I,
)
_ADVERBS = regex(r"(?:(?:also|now|still|really|just|then|always|usually|recently|no longer) )*", re.I)
# What follows one of these is supposed, wished or reported.
_IRREAL = regex(
    r"\b(?:imagine|suppose|pretend|assum(?:e|ing)|say|says|(?<!i )said|(?<!i )told|tells|claims?|heard"
    r"|thinks?|thought|wish|hope|dreame?[dt]|according to|rumou?r|example|translate|hypothetically|maybe"
    r"|perhaps|wants? to|plan(?:s|ning)? to|going to|wrote|story|novel|fiction|role-?play|once"
    r"|when(?:ever)?(?! i was))\b(?! a (?:day|week|month))",
    re.I,
)
_CONDITION = regex(r"\b(?:if|unless|whether|not sure|said no one)\b", re.I)
_ASKS = regex(
    r"(?:do|does|did|is|are|am|was|can|could|should|would|will(?! \w+s\b| moved)|what|where|why|how|who)\b",
    re.I,
)
_TAG = regex(r"right|correct|no|yes|eh|huh|(?:do|did|is|have|are)n.?t \w+", re.I)
_GOVERNS = regex(
    r"\b(?:who|that|which|to|will|would|could|should|might|may|can|must|did|didn.?t)\b|['’](?:d|ll)\b"
)
_OWN_NEWS = regex(r"\b(?:news|update|note|fact|reminder|me|myself|change|thing)\b", re.I)
# Chat drops the "I" before news of one's own.
_DROPPED_I = regex(
    r"(?:(?:just|recently) )?(?:(?:moved|relocated|switched) (?:to|from)|quit|started (?:at|a new job"
    r"|working)|gave up|got a new job)\b",
    re.I,
)
_TRAILING = regex(r"[\w%+#]")
_WORD = regex(r"[a-z]+")
_MAY_CLAIM = (VERB_FORMS | {"m", "im", "ve", "ive", "s", "re", "t", "dont", "cant", "doesnt"}) - {
    "was", "were", "had", "did", "will", "would", "can"
}  # fmt: skip
_NO_SUBJECT = regex(
    r"(?:it|its|that|thats|this|you|your|they|he|she|there|what|how|those|these(?! days)|let|here|a|an)\b",
    re.I,
)
_CONTRACTED = regex(r"(i|we)['’]?(?:m|ve|re)\b", re.I)
_NEGATIVES = frozenset({"don't", "doesn't", "dont", "can't", "cant", "isn't"})


class _Piece(NamedTuple):
    quote: str
    shares_subject: bool
    introduces: bool  # what follows its colon is someone else's words


def clauses(sentence: str, me: str) -> Iterator[Clause]:
    """The clauses of a sentence, but for those that are only filler."""
    if _MAY_CLAIM.isdisjoint(_WORD.findall(sentence.lower())):
        rest = _trimmed(sentence)
        if rest and not _ONLY_TIME.fullmatch(rest):
            yield Clause(rest, rest, None)
        return
    pieces = list(_pieces(sentence))
    asked = "?" in sentence[-4:]
    # "You moved to Ghent, right?" is one question; "I moved to Ghent, any tips?" starts with a statement.
    tagged = asked and bool(pieces) and bool(_TAG.fullmatch(pieces[-1].quote))
    blocked = tagged or bool(_CONDITION.search(sentence))
    subject = ""
    for n, (quote, shares_subject, introduces) in enumerate(pieces):
        if not shares_subject:
            subject = "I" if n == 0 and _DROPPED_I.match(quote) else ""
        text = f"{subject} {quote}" if subject else quote
        last = n == len(pieces) - 1
        skipped = blocked or (asked and last) or bool(_NO_SUBJECT.match(text) or _ASKS.match(text))
        skipped = skipped or (len(pieces) > 1 and _MAY_CLAIM.isdisjoint(_WORD.findall(text.lower())))
        parsed = None if skipped else parse(text, me, sentence)
        yield Clause(quote, text, parsed)
        if last:
            break
        blocked = blocked or introduces or bool(_IRREAL.search(quote) or (asked and _ASKS.match(quote)))
        # In "I used to live in Oslo and work at Nokia", the second verb is in the past too.
        shared = pieces[n + 1].shares_subject and (parsed or not _GOVERNS.search(quote))
        subject = (subject or _subject_of(quote)) if shared else ""


def _subject_of(clause: str) -> str:
    if contracted := _CONTRACTED.match(clause):
        return contracted[1]
    words = clause.split()
    return " ".join(words[: verb_position(words)])


def _trimmed(piece: str) -> str:
    opening = _OPENING.match(piece)
    start, end = opening.end() if opening else 0, len(piece)
    while end > start and not _TRAILING.match(piece, end - 1):
        end -= 1
    return piece[start:end]


def _pieces(sentence: str) -> Iterator[_Piece]:
    joints = list(_JOINT.finditer(sentence))
    start, shares = 0, False
    for joint, following in zip(joints, [*joints[1:], None], strict=False):
        after = sentence[joint.end() : following.start() if following else None]
        verb_first = _starts_with_verb(after)
        before = _trimmed(sentence[start : joint.start()])
        if before and _ONLY_TIME.fullmatch(before):
            continue  # "In 2010, I moved"
        if not before or verb_first or joint[0].strip() not in (",", "and", "&") or _stands_alone(after):
            if before:
                yield _Piece(before, shares, joint[0][0] == ":" and not _OWN_NEWS.search(before))
            start, shares = joint.end(), verb_first and bool(before)
    if rest := _trimmed(sentence[start:]):
        yield _Piece(rest, shares, False)


def _starts_with_verb(piece: str) -> bool:
    adverbs = _ADVERBS.match(piece)
    words = (
        piece[adverbs.end() if adverbs else 0 :].rstrip(" .!?").lower().replace("’", "'").split(maxsplit=2)
    )
    if len(words) < 2 or words[1] in THIRD_PERSON or (words[1] in EVENTS and words[0] != "have"):
        return False
    if len(words) == 2 and not words[1].isalpha():
        return False  # a thing and its number: "order 4410"
    return words[0] in VERB_FORMS - {"not"} or words[0] in _NEGATIVES


def _stands_alone(piece: str) -> bool:
    if _STARTS_CLAUSE.match(piece) or not _trimmed(piece):
        return True
    words = piece.split()
    return bool(words) and (
        verb_position(words) > 0 or words[0] in ("still", "not") or words[0].endswith("ly")
    )
