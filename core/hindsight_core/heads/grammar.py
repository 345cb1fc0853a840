"""What English grammar settles about a sentence, where the sentence head goes by its subject alone."""

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import SENTENCE
from hindsight_core.text.english import SOMEONE
from hindsight_core.text.patterns import regex

_OTHER, _RULE, _UNRULE, _LIMIT = map(SENTENCE.index, ("other", "rule", "unrule", "limit"))
# A cue makes a label sure if either head finds it possible.
_POSSIBLE, _SURE = 0.3, 0.7

_OF_SELF = regex(r"(?i)(?:(?:and|also|but|btw|fyi|oh|so|well|actually)\W+)*(?:i|im|ive)\b")
# A name counts unless it follows "in" or "to", where it is mostly a place's.
_OF_ANOTHER = regex(
    rf"(?i:\b(?:s?he|they|his|her|him|their|them|who|whose|someone|my|our|(?:{SOMEONE})s?)\b)"
    r"|(?<=\w )(?<! in )(?<! to )[A-Z][a-z]"
)
_FOR_GOOD = regex(
    r"(?i)\b(?:from (?:now|here) on|going forward|in (?:the )?future|call me)\b|^(?:pls |please )?always \w"
)
_HABITUALLY = regex(r"(?i)\b(?:always|never|ever|every|whenever|a habit|a rule)\b")
_EDITS_A_DRAFT = regex(
    r"(?i)\W*(?:(?:ok|now|and|pls|please),? )*(?:make|rewrite|redo|reword) (?:it|this|that)\b"
)
_NO_LONGER = regex(r"(?i)\b(?:any ?more|no longer)\b")
_SO_STOP = regex(r"(?i)(?:\bso|,) (?:please |you can |u can )?stop \w+ing\b")
_ASKS_LEAVE = regex(
    r"(?i)(?:can|could|should|may) i\b(?!.*(?:,|\b(?:since|because|with|as|if|when|while)\b))"
)


def correct(chances: NDArray[np.float32], by_words: NDArray[np.float32], sentence: str) -> None:
    """Changes one sentence's `chances` in place. `by_words` are those of the head that reads no vector."""
    # "I'm allergic to nuts" reads much like "he's allergic to nuts", but mentions nobody else.
    if _OF_SELF.match(sentence) and not _OF_ANOTHER.search(sentence):
        chances[_OTHER] = 0
    if _FOR_GOOD.search(sentence):
        if max(chances[_RULE], by_words[_RULE]) > _POSSIBLE:
            chances[_RULE] = max(chances[_RULE], _SURE)
    elif _EDITS_A_DRAFT.match(sentence) and not _HABITUALLY.search(sentence):
        chances[_RULE] = 0
    may_withdraw = min(chances[_UNRULE], by_words[_UNRULE]) > _POSSIBLE or _SO_STOP.search(sentence)
    if may_withdraw and _NO_LONGER.search(sentence):
        chances[_UNRULE] = max(chances[_UNRULE], _SURE)
    # "Can I take ibuprofen" tells of no constraint.
    if _ASKS_LEAVE.match(sentence):
        chances[_LIMIT] = 0
