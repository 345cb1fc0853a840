"""The features that a head has with any embedder: a text's words, pairs of words and pieces of words."""

import re
import zlib
from collections.abc import Iterable
from itertools import pairwise

BUCKETS = 1 << 15
# Chinese and Japanese have no spaces, so each of their characters is a word.
ONE_LETTER_WORDS = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{ONE_LETTER_WORDS}]|[^\W\d_{ONE_LETTER_WORDS}]+|\d+|" r"[?？:：!\"“=(){}<>`/]")
_APOSTROPHES = str.maketrans("", "", "'’")
_PIECE = 4
# The kind of a long text shows at its ends.
_REACH = 400


def folded(text: str) -> str:
    """In lower case and without apostrophes, so that "Don't" and "dont" are one word."""
    return text.lower().translate(_APOSTROPHES)


def hashed_words(text: str) -> list[int]:
    """The buckets of the text's features, each once. The shipped weights depend on every detail of this."""
    if len(text) > 2 * _REACH:
        text = f"{text[:_REACH]} {text[-_REACH:]}"
    words = ["0" if word.isdigit() else word for word in _WORD.findall(folded(text))]
    features = {*words, f"length {len(words).bit_length()}"}
    features.update(f"{first} {second}" for first, second in pairwise(["^", *words, "$"]))
    for word in words:
        # Pieces outlast typos and endings.
        if len(word) > _PIECE:
            marked = f"<{word}>"
            features.update(f"#{marked[at : at + _PIECE]}" for at in range(len(marked) - _PIECE + 1))
    return hashed(features)


def hashed(features: Iterable[str]) -> list[int]:
    """The features' buckets, each once."""
    return sorted({zlib.crc32(feature.encode("utf-8", "replace")) % BUCKETS for feature in features})
