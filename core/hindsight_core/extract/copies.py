"""Finding in a source what the model says it copied."""

import re

from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import UNSPACED, normalize

_QUOTE_MARKS = frozenset("\"'`‘’‚‛“”„‟«»‹›「」『』ʼ＂＇")
_SPACED_LETTER = rf"[^\W_{UNSPACED}]"
_INSIDE_A_WORD = regex(rf"{_SPACED_LETTER}{{2}}")
# Cutting here would turn "can't" into "can", and "5,000" into "5".
_JOINED = regex(r"n['’]t|\d[.,]\d", re.IGNORECASE)
_WORD = regex(rf"[{UNSPACED}]+|{_SPACED_LETTER}+")


def locate(quote: str, source: str) -> tuple[int, int] | None:
    """Where the quote stands in the source, but for white space, case and quote marks."""
    wanted, _ = _essence(quote)
    if not any(character.isalnum() for character in wanted):
        return None
    text, places = _essence(source)
    at = text.find(wanted)
    while at >= 0:
        start, end = places[at], places[at + len(wanted) - 1] + 1
        if not _cuts_a_word(source, start) and not _cuts_a_word(source, end):
            return start, end
        at = text.find(wanted, at + 1)
    return None


def fold(text: str) -> str:
    return " ".join(normalize(text).casefold().split())


def words(text: str) -> list[str]:
    """A run of a script without spaces counts as one word. The possessive ending is none."""
    return _WORD.findall(re.sub(r"'s\b", "", fold(text)))


def mention(phrase: str, folded: str) -> tuple[int, int] | None:
    """Where a phrase first occurs as whole words in a text that went through `fold`."""
    phrase = fold(phrase)
    at = folded.find(phrase) if phrase else -1
    while at >= 0:
        if not _cuts_a_word(folded, at) and not _cuts_a_word(folded, at + len(phrase)):
            return at, at + len(phrase)
        at = folded.find(phrase, at + 1)
    return None


def holds_name(folded: str, name: str) -> bool:
    """Word by word, since a fact may join what was said apart: "Orla", and later "Ms Byrne"."""
    parts = [word for word in words(name) if word != "the"]
    return bool(parts) and all(mention(word, folded) for word in parts)


def _essence(text: str) -> tuple[str, list[int]]:
    """The characters that count, and where in the text each came from."""
    kept = [
        (folded, place)
        for place, character in enumerate(text)
        if not character.isspace() and character not in _QUOTE_MARKS
        for folded in character.casefold()
    ]
    return "".join(folded for folded, _ in kept), [place for _, place in kept]


def _cuts_a_word(text: str, at: int) -> bool:
    if at == 0:
        return False
    around = (_INSIDE_A_WORD.match(text, at - 1), _JOINED.match(text, at - 1))
    return any(around) or (at > 1 and _JOINED.match(text, at - 2) is not None)
