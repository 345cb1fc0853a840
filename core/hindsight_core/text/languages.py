"""Which language a text is in, as far as its commonest words or its script tell."""

import re
from functools import cache

from stop_words import get_stop_words

from hindsight_core.text.english import STOP_WORDS, is_common
from hindsight_core.text.scripts import HAN, KANA

# By Snowball's names. Each has a stemmer and a list of stop words.
STEMMED = ("german", "spanish", "french", "portuguese", "russian")
_WORD = re.compile(r"[^\W\d_]+")
_SCRIPTS = {
    "japanese": re.compile(f"[{KANA}]"),
    "chinese": re.compile(f"[{HAN}]"),
    "russian": re.compile("[а-яё]"),
}
_READ_CHARS = 400


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(get_stop_words(language))


@cache
def _telling() -> dict[str, list[str]]:
    """The stop words that English lacks, each with its languages."""
    found: dict[str, list[str]] = {}
    for language in STEMMED:
        for word in (word for word in stop_words(language) if len(word) > 1 and not is_common(word, 0)):
            found.setdefault(word, []).append(language)
    return found


def language_of(text: str) -> str | None:
    """None for English, and where it can't be told."""
    head, telling = text[:_READ_CHARS].lower(), _telling()
    words = _WORD.findall(head)
    english = sum(word in STOP_WORDS and len(word) > 1 for word in words)
    for language, script in () if head.isascii() else _SCRIPTS.items():
        if len(script.findall(head)) > 2 * english:
            return language
    foreign = [word for word in words if word in telling]
    # One such word may be a name or a slip, unless an accent goes with it.
    if len(foreign) + bool(foreign and re.search("[à-ÿ¿¡ß]", head)) < max(2, english + 1):
        return None
    return max(STEMMED, key=lambda language: sum(word in stop_words(language) for word in words))
