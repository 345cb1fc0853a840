"""Text to BM25 terms, by the same rules for stored text and for queries."""

import threading
import unicodedata
from functools import lru_cache

import Stemmer

from hindsight_core.text.english import BASE_FORMS, STOP_WORDS, word_set
from hindsight_core.text.languages import STEMMED, language_of, stop_words
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import HAN, HANGUL, KANA, MARKS, SOUTHEAST_ASIAN, UNSPACED, normalize

_MAX_TERM = 64
_LETTER = rf"[^\W_{UNSPACED}]"
_WORD = rf"{_LETTER}+(?:[{MARKS}]+{_LETTER}*){{0,32}}"
_TOKEN = regex(
    rf"(?P<word>{_WORD}(?:(?:[-.@'/:+&]|_{{1,2}}){_WORD}){{0,16}}(?:(?:\+\+|#)(?![a-zA-Z]))?)"
    rf"|(?P<cjk>[{HAN}{KANA}]+)|(?P<hangul>[{HANGUL}]+)|(?P<southeast>[{SOUTHEAST_ASIAN}]+)"
    # A flag is two letters; skin tones are dropped, so that all of one emoji's tones match.
    "|(?P<emoji>[\U0001f1e6-\U0001f1ff]{2}"
    "|[\u231a-\u23ff\u2600-\u27bf\u2b50\u2b55\U0001f000-\U0001f3fa\U0001f400-\U0001faff])"
)
_THOUSANDS = regex(r"(?<![\d,])\d{1,3}(?:,\d{3}){1,8}(?!\d)")
_CLITIC = regex(r"(?:'(?:s|m|d|re|ve|ll))+$|^(?:l|d|j|qu)'(?=[aeiouh])")
_PRONOUN_JOINER = regex("['-]")
_JOINER = regex(r"[-.@/:+&_#]+")
_SEGMENT = regex(r"[/:@]")
_INITIALS = regex(r"[a-z](?:\.[a-z])+")
_VERSION = regex(r"v\d+(?:\.\d+)+")
_HIRAGANA = regex("[\u3041-\u3096]+")
_CAMEL = regex(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_NUMBER_AND_WORD = regex(r"(\d+)([a-z]+)|([a-z]{2,})(\d+)")
_CLUSTER = regex(
    r".[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u17b6-\u17d3]{0,6}"
)

# In this spelling they are a country, a trade, an agency and a man, not stop words.
_NOT_STOP = word_set("US IT WHO Will")
_ORDINALS = word_set("st nd rd th s")
_HAN_STOP = frozenset(
    "的了是在我你您他她它们們这這那和与與也都就吗嗎呢吧啊呀么麼什很把被着个個之而或有不哪谁誰私"
)
_CJK_STOP = word_set("我们 你们 他们 她们 什么 怎么 这个 那个 我的 你的 です ます した まし")
_RUSSIAN_STOP = word_set(
    "и в во не что он на я с со как а то она так его но ты к у же вы за бы по из о мы это"
)
_ARABIC_PREFIXES = ("وبال", "وال", "بال", "كال", "فال", "ولل", "لل", "ال", "و", "ب", "ل", "ف")


def _folding() -> dict[int, str]:
    table = dict(zip(map(ord, "øłđðħıёأإآٱىة"), "olddhiеاااايه", strict=True))
    table |= {ord("æ"): "ae", ord("œ"): "oe", ord("þ"): "th"}
    for code in (*range(0xC0, 0x250), *range(0x386, 0x3CF), *range(0x1E00, 0x1F00)):
        if (base := unicodedata.normalize("NFD", chr(code))[0]) != chr(code):
            table[code] = table.get(ord(base), base)
    # Stray accents, Hebrew points, Arabic vowels and the tatweel are all optional in writing.
    optional = (*range(0x300, 0x370), *range(0x591, 0x5C8), *range(0x64B, 0x660), 0x640, 0x670)
    return table | dict.fromkeys(optional, "")


_FOLD = _folding()


class _Stemmers(threading.local):
    """A stemmer keeps state between calls, so each thread has its own."""

    def __init__(self) -> None:
        self.by_language = {language: Stemmer.Stemmer(language, 0) for language in STEMMED}
        self.english = Stemmer.Stemmer("english", 0)


_stemmers = _Stemmers()


def terms(text: str) -> list[str]:
    """The BM25 terms of a stored text, in order, with repeats.

    >>> terms("Ana's children bought ERR-4471")
    ['ana', 'child', 'buy', 'err-4471', 'err', '4471']
    """
    found: list[str] = []
    language = language_of(text := normalize(text))
    for chunk in text.split():
        own = _cached_terms(chunk) if len(chunk) <= 32 else _chunk_terms(chunk)
        found += _in_language(chunk, own, language) if language in STEMMED else own
    return found


def _in_language(chunk: str, own: tuple[str, ...], language: str) -> list[str]:
    """Nothing for a stop word. Any other keeps its usual terms, as a short query shows no language."""
    # An apostrophe or a hyphen may join a pronoun to its verb: "s'appelle", "habites-tu", "chamo-me".
    parts = _PRONOUN_JOINER.split(chunk.lower().strip('.,;:!?¿¡«»„“”"()'))
    words = [word for word in parts if word not in stop_words(language)]
    stemmer = _stemmers.by_language[language]
    stems = (_fold(stemmer.stemWord(word))[:_MAX_TERM] for word in words if word.isalpha() and own)
    return [*own, *(stem for stem in stems if stem and stem not in own)] if words else []


def query_terms(text: str) -> list[str]:
    """The terms of a query, without repeats. Empty if it holds only stop words."""
    return list(dict.fromkeys(terms(text)))


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if "," in chunk:
        chunk = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), chunk)
    found: list[str] = []
    for match in _TOKEN.finditer(chunk):
        run = match[0]
        match match.lastgroup:
            case "word":
                found += (term[:_MAX_TERM] for term in _token_terms(run) if term)
            case "cjk":
                found += _cjk_terms(run)
            case "hangul":
                # Particles follow the word, so its first syllable is there in every form.
                found += [run[0], *(run[i : i + 2] for i in range(len(run) - 1))]
            case "southeast":
                letters = _CLUSTER.findall(run)
                # A letter with its marks can be a whole word; a bare letter says nothing.
                for letter, following in zip(letters, [*letters[1:], ""], strict=True):
                    if len(letter) > 1 or len(letters) == 1:
                        found.append(letter)
                    if following:
                        found.append(letter + following)
            case _:
                found.append(run)
    return tuple(found)


_cached_terms = lru_cache(maxsize=16384)(_chunk_terms)


def _cjk_terms(run: str) -> list[str]:
    found = []
    for i, char in enumerate(run):
        is_kana = "\u3041" <= char <= "\u30ff"
        if char not in _HAN_STOP and (not is_kana or (len(run) == 1 and char > "\u30a0")):
            found.append(char)
        pair = run[i : i + 2]
        # Beside other characters, hiragana are nearly always particles and endings.
        is_grammar = _HIRAGANA.search(pair) and not _HIRAGANA.fullmatch(run)
        if len(pair) == 2 and pair not in _CJK_STOP and not is_grammar:
            found.append(pair)
    return found


def _token_terms(token: str) -> list[str]:
    """A word, or an identifier followed by its parts."""
    if token.removesuffix("'s") in _NOT_STOP and token != "IT's":
        return [token.removesuffix("'s").lower()]
    whole = _fold(token)
    parts = _JOINER.split(token)
    if len(parts) == 1:
        humps = _CAMEL.split(token) if len(token) <= _MAX_TERM else [token]
        words = [whole, *map(_fold, humps)] if len(humps) > 1 else [whole]
        return [term for word in words for term in _word_terms(word)]
    if _INITIALS.fullmatch(whole):
        return [whole.replace(".", "")]
    # "E-mail" and "email", "check-up" and "checkup" are one word.
    closed = whole.replace("-", "")
    found = _word_terms(closed) if closed.isalpha() else [whole]
    if _VERSION.fullmatch(whole):
        return [whole, whole[1:], *whole[1:].split(".")]
    if len(segments := _SEGMENT.split(whole)) > 1:
        found += filter(_JOINER.search, segments)
    return found + [term for part in parts if part for term in _token_terms(part)]


def _arabic_readings(word: str) -> list[str]:
    rests = (word.removeprefix(prefix) for prefix in _ARABIC_PREFIXES)
    return list(dict.fromkeys([word, *(rest for rest in rests if len(rest) > 2)]))


def _fold(token: str) -> str:
    word = token.casefold()
    if not word.isascii():
        word = word.translate(_FOLD)
    if "'" not in word:
        return word
    word = _CLITIC.sub("", word)
    # Only auxiliaries take "n't", and all of them are stop words.
    return "" if word.endswith("n't") or word == "let" else word.replace("'", "")


def _word_terms(word: str) -> list[str]:
    if not word or word in STOP_WORDS or word in _RUSSIAN_STOP:
        return []
    if len(word) > _MAX_TERM:
        return [word]
    if word.isascii():
        if word.isalpha():
            return [_stemmers.english.stemWord(BASE_FORMS.get(word, word))]
        if mixed := _NUMBER_AND_WORD.fullmatch(word):
            parts = [part for part in mixed.groups() if part and part not in _ORDINALS]
            return [word, *(term for part in parts for term in _word_terms(part))]
    elif word.isdecimal():
        return ["".join(str(int(digit)) for digit in word)]
    elif "\u0400" <= word[0] <= "\u04ff":
        return [_stemmers.by_language["russian"].stemWord(word)]
    elif "\u05d0" <= word[0] <= "\u05ea":
        # A prefix can't be told from a first letter without a dictionary, so every reading is a term.
        prefixes = min(len(word) - len(word.lstrip("והבלמשכ")), 3, max(len(word) - 3, 0))
        return [word[i:] for i in range(prefixes + 1)]
    elif "\u0620" <= word[0] <= "\u06ff":
        return _arabic_readings(word)
    return [word]
