"""An estimate of LLM tokens that needs no model and errs on the high side."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from hindsight_core.text.english import is_common

# Pieces are bounded, never span a line break and never look around. So counts add up over lines,
# and a text cut between two pieces keeps the cost of those before the cut.
_PIECE = re.compile(
    r" ?(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,12})|'(?:s|t|m|d|re|ve|ll)|[0-9]{1,3}"
    r"| ?[!-/:-@\[-`{-~]{1,4}| ?[^\x00-\x7f]| {1,16}|[\x00-\x7f]"
)
_CONSONANTS = re.compile(r"[^aeiouy]{4}|q[^u]|[jvxz][^aeiouy]")
# An unlisted English word is usually one token; a word of another language is several.
_ENGLISH_ENDING = re.compile(
    r"(?:[st]ion|ing|[^aeiou]ed|[ae]nt|[ae]nce|[ai]ble|ive|ous|[ai]te|ure|[ia]ge|i[sz]e|ct|[ctnru]al|ic"
    r"|[lrtc]y|ies|[tdnv]er|[ts]or|ship|ess|[nrc][cs]e|[aeiou][dmr]e|th)s?$"
)
# Costs are in tenths of a token.
_UNIT = 10
# What a chat template puts around each message, in tokens.
_FRAMING_TOKENS = 4
# The last code point of each block, and what one character of it costs.
_BLOCKS = (
    (0x017F, 15),  # accented Latin, which also breaks the word around it
    (0x036F, 20),
    (0x03FF, 13),  # Greek
    (0x040F, 20),
    (0x044F, 7),  # Russian
    (0x05CF, 22),
    (0x05FF, 14),  # Hebrew
    (0x0652, 11),  # Arabic
    (0x08FF, 20),
    (0x097F, 14),  # Devanagari
    (0x0DFF, 21),
    (0x0E7F, 12),  # Thai
    (0x1DFF, 30),
    (0x1EFF, 20),  # Vietnamese
    (0x2012, 20),
    (0x2026, 12),  # dashes and curly quotes
    (0x2FFF, 30),
    (0x30FF, 12),  # CJK punctuation and kana
    (0x4DFF, 30),
    (0x9FFF, 19),  # Han
    (0xABFF, 30),
    (0xD7A3, 17),  # Hangul
    (0xFEFF, 30),
    (0xFF20, 12),  # full-width punctuation
    (0x1EFFF, 40),
    (0x1FAFF, 30),  # emoji
    (0x10FFFF, 40),
)


def count_tokens(text: str) -> int:
    """About how many tokens OpenAI's tokenizers make of `text`; more often too many than too few."""
    return -(-sum(map(_cost, _PIECE.findall(text))) // _UNIT)


def count_prompt_tokens(messages: Sequence[Mapping[str, str]]) -> int:
    return sum(count_tokens(message["content"]) + _FRAMING_TOKENS for message in messages)


def truncate_tokens(text: str, max_tokens: int) -> str:
    """A prefix of `text` that counts at most `max_tokens`."""
    return text[: fitting_end(text, 0, max_tokens)]


def fitting_end(text: str, start: int, max_tokens: int) -> int:
    """How far from `start` the budget reaches. Reads no further than that."""
    left = max_tokens * _UNIT
    for piece in _PIECE.finditer(text, start):
        left -= _cost(piece[0])
        if left < 0:
            return piece.start()
    return len(text)


@lru_cache(maxsize=16384)
def _cost(piece: str) -> int:
    body = piece.lstrip(" ")
    if not body or (body.isascii() and body.isdigit()):
        return _UNIT
    if not body.isascii():
        code = ord(body)
        return next(cost for last, cost in _BLOCKS if code <= last) + (5 if piece != body else 0)
    if not body.isalpha():
        return _UNIT if body[-1].isalpha() else max(_UNIT, 6 * len(body))
    word = body.lower()
    if len(body) > 1 and body.isupper():
        return 8 + 2 * len(body) if is_common(word) else 4 + 6 * len(body)
    # Vocabularies hold most words only in lower case and after a space.
    plain = piece == f" {word}"
    if is_common(word):
        return _UNIT + (len(word) > 5) + (0 if plain else len(word) // 2)
    if _ENGLISH_ENDING.search(word) and len(word) <= 15:
        return 12 + 3 * max(0, len(word) - 11) + (0 if plain else len(word))
    if _CONSONANTS.search(word) or len(word) > 15:
        return 4 + 6 * len(word)
    return max(_UNIT, 3 * len(word) + (2 if plain else 8))
