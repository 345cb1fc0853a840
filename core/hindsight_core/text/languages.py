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
_ACCENT = re.compile("[à-ÿœ¿¡ß]")
_READ_CHARS, _SHORT = 400, 5


@cache
def stop_words(language: str) -> frozenset[str]:
    """The longer words of some lists are nouns and verbs that people search for, such as "trabajo"."""
    return frozenset(word for word in _listed(language) if len(word) <= _SHORT or language == "german")


@cache
def _listed(language: str) -> frozenset[str]:
    return frozenset(get_stop_words(language))


@cache
def _telling() -> frozenset[str]:
    """The stop words that English lacks."""
    listed = (word for language in STEMMED for word in _listed(language))
    return frozenset(word for word in listed if len(word) > 1 and not is_common(word, 0))


def language_of(text: str) -> str | None:
    """None for English, and where it can't be told."""
    head, telling = text[:_READ_CHARS].lower(), _telling()
    words = _WORD.findall(head)
    english = [word for word in words if word in STOP_WORDS and len(word) > 1]
    for language, script in () if head.isascii() else _SCRIPTS.items():
        if len(script.findall(head)) > 2 * len(english):
            return language
    if telling.isdisjoint(words):
        return None
    language = max(STEMMED, key=lambda one: sum(word in _listed(one) for word in words))
    against = sum(word not in _listed(language) for word in english)
    # A word that English has too, such as "in" or "no", counts only if nothing else speaks for English.
    own = sum(word in (telling if against else _listed(language)) and len(word) > 1 for word in words)
    # One such word may be a name or a slip, unless an accent goes with it or none of the others is English.
    is_unlike_english = _ACCENT.search(head) or (len(words) > 2 and not any(map(is_common, words)))
    return language if own + bool(is_unlike_english) >= max(2, 2 * against + 1) else None
