"""From a text to its claims, a sentence at a time."""

from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.names import name_key
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import HAN

from . import chinese, english_clauses
from .claim import Claim, Reading, topics_of

_HAN = regex(f"[{HAN}]")
_YEAR = regex(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_TAKEN_BACK = regex(r"\b(?:just kidding|only joking|just joking|jk)\b|开玩笑|骗你的")
_QUOTED = regex(r'"[^"]{0,600}"|“[^“”]{0,600}”|「[^「」]{0,600}」|```[^`]*```')
# A longer sentence is a table, a log or code. The limit also keeps every pattern's work bounded.
_LONGEST_SENTENCE = 600


def read_claims(text: str, speaker: str | None, year: int | None = None) -> Reading:
    """The lasting things that `text` states, in order. "I" is `speaker`, or "user" if there is none.

    An event with a year is history, unless that is `year`, the one in which the text was said.

    >>> [claim.text for claim in read_claims("I live in Tartu and keep bees.", None).claims]
    ['I live in Tartu', 'I keep bees']
    """
    if _TAKEN_BACK.search(text.lower()):
        return Reading((), False)
    me = name_key(speaker or "") or "user"
    quotations = (match.span() for match in _QUOTED.finditer(text))
    quotation = next(quotations, None)
    claims: list[Claim] = []
    covered = True
    for start, end in split_sentences(text):
        while quotation and quotation[1] <= start:
            quotation = next(quotations, None)
        if end - start > _LONGEST_SENTENCE or (quotation and quotation[0] <= start):
            covered = False
            continue
        written = text[start:end]
        sentence = written.replace("\r", " ").replace("\n", " ")
        language = chinese if not sentence.isascii() and _HAN.search(sentence) else english_clauses
        for quote, alone, parsed in language.clauses(sentence, me):
            if parsed is None:
                covered = False
            else:
                frames = parsed.frames
                if set(_YEAR.findall(quote)) == {str(year)}:
                    frames = tuple(frame._replace(dated=False) for frame in frames)
                topics = topics_of(parsed.subject, frames)
                quote = written[(at := sentence.find(quote)) : at + len(quote)]
                claims.append(Claim(quote, alone, parsed.subject, topics, frames, parsed.vague))
    return Reading(tuple(claims), covered and bool(claims))
