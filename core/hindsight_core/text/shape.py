"""What kind of utterance a text is, as evidence for ranking."""

import enum

from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.english import IRREGULAR_PASTS, word_set
from hindsight_core.text.patterns import regex


class Shape(enum.IntFlag):
    """Traits of a text. `TIME_PHRASE` is for the caller to add, since it takes the date parser."""

    QUESTION = 1
    FIRST_PERSON = 2
    SECOND_PERSON = 4
    THIRD_PERSON = 8
    PAST_TENSE = 16
    TIME_PHRASE = 32


_WORD = regex(r"[a-z]+")
_FIRST = word_set("i im ive me my mine myself we weve us our ours ourselves imma")
_SECOND = word_set("you your yours yourself yourselves youre youve youll youd u ur ya yall")
_THIRD = word_set("he him his hes she her hers shes they them their theirs theyre theyve it its")
_PRONOUNS = {Shape.FIRST_PERSON: _FIRST, Shape.SECOND_PERSON: _SECOND, Shape.THIRD_PERSON: _THIRD}
_PAST = word_set("was were had did been wasn weren hadn didn wasnt werent hadnt didnt").union(IRREGULAR_PASTS)
_NOT_PAST = word_set(
    "hundred sacred naked wicked shed sled embed red bed wed ted ned fred jared ahmed alfred"
)
# After these, a participle describes the present: "I'm tired".
_PRESENT = word_set("am is are m re im be feel so very a an the")
_NO_PERSON = regex(
    r"https?://\S+|\bi\.e\b|\bu\.[sk]\b|\bwon't|其[他它]|吉他|迷你|自我"
    r"|\bit(?:'?s| is| was) (?:been|time|raining|snowing|(?:\w+ )?(?:good|great|nice|hard|important) to)\b"
)
_ACRONYM = regex(r"\b(?:US|IT)\b")
_CHINESE = (
    (Shape.FIRST_PERSON, regex("[我咱俺]")),
    (Shape.SECOND_PERSON, regex("[你您妳]")),
    (Shape.THIRD_PERSON, regex("[他她它]")),
    (
        Shape.PAST_TENSE,
        regex("(?<![为為除])了(?![解不])|[去吃看来见做学住听][过過]|曾经|已经|以前|昨[天晚]|去年|上周"),
    ),
)
_SUBJECT = r"(?:i|you|u|ya|we|he|she|they|there|anyone)\b"
_ASKS = regex(
    r"(?:(?:so|and|but|hey|hi|ok|okay|btw|well|also)\W+){0,2}"
    r"(?:(?:what|where|when|who|why|how|which)(?:'?s| (?:is|are|r|was|were|do|does|did|can|could|should"
    r"|would|will|has|have|about|many|much|long|often|old|time|kind))\b"
    rf"|(?:am|is|are|r|was|were|does|did|can|could|should|would|will|has)(?:n'?t)? {_SUBJECT}"
    r"|(?:do|have) (?:i|you|u|we|they)\b|(?:is|was|does) (?:it|that|this|my|your|ur|the)\b|(?:wbu|hbu|wyd)\b)"
)
_ASKS_IN_CHINESE = regex(
    r"[吗嗎]\W{0,4}$|^(?!.{0,40}(?:知道|没什么|不怎么)).{0,40}"
    r"(?:什么|什麼|哪(?!怕)|谁|怎么|多少|几点|是不是|有没有)(?!.{0,3}[都也])"
)
_QUESTION_MARK = regex(r"[?？؟](?!\w*=)")
# The shape of a long text shows at its ends, and this bounds the work.
_REACH = 4000


def shape_of(text: str) -> Shape:
    """The traits of an English or Chinese text, chat spelling included."""
    if len(text) > 2 * _REACH:
        text = f"{text[:_REACH]}\n{text[-_REACH:]}"
    text = text.replace("’", "'")
    shape = Shape.QUESTION if _is_question(text) else Shape(0)
    plain = _NO_PERSON.sub(" ", (text if text.isupper() else _ACRONYM.sub(" ", text)).lower())
    words = _WORD.findall(plain)
    for flag, pronouns in _PRONOUNS.items():
        if not pronouns.isdisjoint(words):
            shape |= flag
    if any(map(_is_past, ["", *words], words)):
        shape |= Shape.PAST_TENSE
    if not plain.isascii():
        for flag, pattern in _CHINESE:
            if pattern.search(plain):
                shape |= flag
    return shape


def _is_past(before: str, word: str) -> bool:
    if word in _PAST:
        return before not in _PRESENT
    return word.endswith("ed") and not (word.endswith("eed") or word in _NOT_PAST or before in _PRESENT)


def _is_question(text: str) -> bool:
    spans = split_sentences(text)
    # A trailing emoji or smiley is not the last sentence.
    sentences = [s for start, end in spans if any(map(str.isalnum, s := text[start:end]))]
    asked = [sentence for sentence in sentences if _asks(sentence)]
    if not asked:
        return not sentences and bool(_QUESTION_MARK.search(text))
    return asked[-1] == sentences[-1] or 2 * sum(map(len, asked)) > sum(map(len, sentences))


def _asks(sentence: str) -> bool:
    if _QUESTION_MARK.search(sentence):
        return True
    if sentence.endswith(("!", "！", ".")):
        return False
    in_chinese = not sentence.isascii() and _ASKS_IN_CHINESE.search(sentence)
    return bool(in_chinese or _ASKS.match(sentence.lower()))
