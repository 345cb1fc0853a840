"""The numbers, polarity and certainty of any text, for checking a model's verdict on it."""

from dataclasses import dataclass

from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import normalize
from hindsight_core.text.shape import Shape, shape_of

from .numbers import in_digits

_NUMBER = regex(r"\d+(?:\.\d+)*")
_NEGATED = regex(
    r"\b(?:not(?! only| just)|no(?![,.!]| (?:it'?s?|i'?m?|we|wait|sorry|actually|that'?s?|the|my|make)\b)"
    r"|never|none|nobody|nothing|neither|cannot|hates?|dislikes?|stopped|quit"
    r"|gave up|given up|(?:do|does|did|is|are|was|ca|wo|have|has)nt)\b|n't\b(?! wait)"
    r"|不(?![错过仅但少久])|没|沒|并非|从未|讨厌|戒"
)
_HEDGED = regex(
    r"\b(?:if|unless|maybe|perhaps|probably|possibly|might|would|could|should|will|won't|gonna|wanna"
    r"|suppos(?:e|edly)|imagine|pretend|hypothetically|someday|apparently|not sure|i (?:think|guess|reckon)"
    r"|dream(?:t|ed)|(?:dream|nightmare) (?:that|where)"
    r"|wish(?:es)?|hop(?:es?|ing|efully)|consider(?:s|ing)|planning|thinking (?:of|about)|(?:plans?|wants?"
    r"|intends?|going|trying|about) to|may (?:be|have|not|move|go|get|switch|need|quit|leave|take|start"
    r"|change|join|buy))\b|\b(?:i|we|he|she|they)(?: may\b|'ll\b|'d\b)|如果|假如|要是|万一|可能|也许|或许"
    r"|大概|好像|打算|计划(?![是的])|准备|考虑|希望|听说|(?<![理思联梦])想(?!法)|将要|也許"
)

_FIRM_PLAN = regex(
    r"\b(?:will|won't|gonna|planning|(?:plans?|wants?|intends?|going|about) to|used to think)\b|'ll\b"
    r"|(?:'d| would) like\b|打算|计划|准备|将要"
)


@dataclass(frozen=True)
class Details:
    """What two texts must agree on before one can repeat or change the other."""

    numbers: frozenset[str]
    negated: bool
    hedged: bool  # a plan, wish, guess, question or hypothetical
    doubtful: bool = False  # the same, but a firm plan is not


def details(text: str) -> Details:
    """The details of an English or Chinese text.

    >>> details("The budget isn't 5k")
    Details(numbers=frozenset({'5000'}), negated=True, hedged=False, doubtful=False)
    """
    plain = normalize(text)
    numbers = frozenset(number.lstrip("0") or "0" for number in _NUMBER.findall(in_digits(plain)))
    numbers = frozenset(f"0{number}" if number[0] == "." else number for number in numbers)
    lower = plain.lower()
    hedged = bool(_HEDGED.search(lower)) or Shape.QUESTION in shape_of(plain)
    doubtful = bool(_HEDGED.search(_FIRM_PLAN.sub("", lower))) or lower.rstrip().endswith("?")
    return Details(numbers, bool(_NEGATED.search(lower)), hedged, doubtful)
