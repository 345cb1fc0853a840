"""Named entities by rule, and the key under which two spellings are one entity."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hindsight_core.text.chinese_names import chinese_names
from hindsight_core.text.english import STOP_WORDS, is_common, word_set
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import HAN, HANGUL, KANA, MARKS, UNSPACED, normalize

_PART = rf"[^\W{UNSPACED}]+(?:[{MARKS}]+[^\W{UNSPACED}]*){{0,16}}"
_WORD = regex(rf"[@#]?{_PART}(?:[-.'’&@+]{_PART}){{0,8}}(?:(?:\+\+|#)(?![a-zA-Z]))?")
_CJK_RUN = regex(rf"[{HAN}{KANA}{HANGUL}]+")
_TITLED_WORK = regex(r"《([^《》\n]{1,40})》")
_CLITIC = regex(r"(?:['’](?:s|m|d|re|ve|ll))$", re.IGNORECASE)
_IDENTIFIER = regex(r"[A-Z][A-Za-z]*[-_]?\d[\w.-]*|v\d+(?:\.\d+)+|[a-z]{2,}-\d{3,}|[^@]*@[^@]+")
_NUMBER = regex(r"#?\d{1,6}[A-Z]?|[A-Z]\d{1,4}")
_MAX_WORD = 64
_MAX_WORDS = 8

_CALENDAR = word_set("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays
    saturdays sundays mon tue tues wed thu thur thurs fri sat january february march april may june july
    august september october november december jan feb mar apr jun jul aug sep sept oct nov dec
""")
_ALSO_GIVEN_NAMES = word_set("april may june jan august will")
_NEVER = word_set("""
    hi hey hello hiya bye goodbye dear thanks thank thx congrats congratulations cheers please sorry oh ah
    wow yes yeah yep yup nope ok okay lol lmao omg btw fyi asap imo tbh idk brb wtf haha pm tv ps aka
    y'all c'mon
    today tomorrow yesterday tonight mom mum dad mommy daddy grandma grandpa let
""")
_TITLES = word_set("mr mrs ms mx miss dr prof professor doctor aunt auntie uncle sir")
_ABBREVIATED = word_set("St Mt Ft")
_PARTICLES = word_set("de del della da di du la le van von der den bin al")
_TAKES_OF = word_set("""
    bank university college school institute museum department ministry house church republic kingdom states
    city isle gulf bay sea lord game league legend hall board court statue academy society call tower
""")
_NUMBERED = word_set("""
    locker room gate flight platform route apartment apt unit suite ticket invoice order drawer shelf bay
    building terminal bus highway box desk issue bug case ward lot cabin seat
""")
# Ordinary words that open a name as often as a sentence.
_OPENS_NAME = word_set("""
    new united north south east west northern southern eastern western central national royal lake mount
    fort port cape saint red blue green black white golden silver grand project general american british
""")
_ENDS_NAME = word_set("""
    clinic hospital labs lab bank university college school academy institute museum park street road avenue
    square bridge river valley beach island city club company corp inc ltd group center centre hotel cafe
    library station airport church theatre theater studio foundation systems market bakery
""")
# Ordinary words that are a name when they act like one: "Mark works here", but "Mark the date".
_AMBIGUOUS = word_set("""
    mark bill rose grace hope joy faith sue pat rob jack frank will may june april jan august dawn summer
    chase drew ray max sky apple amazon target slack
""")
# Names that the suffix rules would take for a form of an ordinary word.
_LOOK_INFLECTED = word_set("billy carly carter fisher homer hunter parker peter porter sanders walker")
_PERSON_VERBS = word_set("""
    works lives said says told likes loves moved keeps runs has had is was wants went called thinks
""")
_UNITS = word_set("times years months weeks days hours minutes km miles percent am pm")
_INFLECTED = regex(
    r".{2,}(?:.ing|.[^er]ed|(?:[tsc]|al|ul|ed|ng)ly|ely|tions?|sions?|ments?|ness|ities|ous|ful|able|ism|ize|[ion]nal|ical|ive|ity)"
)
_INTERJECTION = regex(r"(?:[ha]{4,}|(?:he){2,}|a+w+|o+h+|h*m+|u+[mh]+|wo+h?o+|ya+y+)|.*(.)\1\1.*")
_OBJECT_OPENERS = word_set("the a an your my our their some this these those it me us them you i")


def find_names(text: str) -> list[str]:
    """The people, places, organisations and identifiers in `text`, as written, in order, once each.

    >>> find_names("Thanks! Ana's sister works at Volta Labs.")
    ['Ana', 'Volta Labs']
    """
    spans = list(_spaced_names(text))
    if not text.isascii():
        titles = [match.span(1) for match in _TITLED_WORK.finditer(text)]
        spans += titles + list(chinese_names(text))
        spans.sort(key=lambda span: (span[0], -span[1]))
    names: dict[str, str] = {}
    reached = 0
    for start, end in spans:
        if start >= reached:
            reached = end
            name = text[start:end].strip()
            names.setdefault(name_key(name), name)
    return [name for key, name in names.items() if key]


def name_key(name: str) -> str:
    """Equal for spellings that differ only in case, width, spacing, a leading "the" or a possessive."""
    key = " ".join(normalize(name).casefold().split()).removeprefix("the ")
    return (key[:-1] if key.endswith("s'") else key.removesuffix("'s")).rstrip()


def candidate_keys(text: str) -> list[str]:
    """The keys of everything in a short text that could be a name, whatever its case."""
    words = [match.span() for match in _WORD.finditer(text) if len(match[0]) <= 2 * _MAX_WORD]
    phrases = []
    for i, (start, first_end) in enumerate(words):
        phrases += [text[start:end] for _, end in words[i : i + 4] if end - start <= 8 * _MAX_WORD]
        # "@ana" and "Ghent-based" each hold a name.
        word = _CLITIC.sub("", text[start:first_end]).lstrip("@#")
        phrases += [word, *word.split("-")]
    for run in _CJK_RUN.findall(text):
        phrases += (run[i : i + n] for i in range(len(run)) for n in range(2, min(8, len(run) - i) + 1))
    return [key for key in dict.fromkeys(map(name_key, dict.fromkeys(phrases + find_names(text)))) if key]


class _Words:
    """The words of a text, with what lies between them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = list(_WORD.finditer(text))

    def raw(self, i: int) -> str:
        return self.matches[i][0] if 0 <= i < len(self.matches) else ""

    def gap(self, i: int) -> str:
        """What comes before word `i`."""
        return self.text[self.matches[i - 1].end() if i else 0 : self.matches[i].start()]

    def joined(self, i: int) -> str:
        """Word `i` if it continues the phrase before it, else nothing."""
        if not 0 < i < len(self.matches):
            return ""
        gap, before = self.gap(i), self.raw(i - 1)
        if gap == ". " and (before in _ABBREVIATED or (len(before) == 1 and before.isupper())):
            return "" if is_common(self.raw(i).lower(), 0) and len(self.raw(i)) > 1 else self.raw(i)
        return self.raw(i) if gap in (" ", "  ", "\u00a0") else ""

    def opens_sentence(self, i: int) -> bool:
        if i and self.raw(i - 1).lower() in _TITLES:
            return False
        return i == 0 or self.gap(i) not in (" ", ", ", " & ", "/", " (")


def _spaced_names(text: str) -> Iterator[tuple[int, int]]:
    words = _Words(text)
    shouted = text.isupper() and len(words.matches) > 2
    resume = 0
    for i, match in enumerate(words.matches):
        raw = match[0]
        if i < resume or len(raw) > _MAX_WORD or (raw.isalpha() and raw.islower() and raw not in _NUMBERED):
            continue
        word = _bare(raw)
        last = i
        if word.lower() in _NUMBERED and _is_label(words, i + 1):
            last = i + 1
        elif not _IDENTIFIER.fullmatch(word):
            if shouted and is_common(word.lower()):
                continue
            if not (_is_capitalised(word) or _acts_as_person(words, i)):
                continue
            last = _last_word(words, i)
            if not _starts_name(words, i, last):
                continue
        yield match.start(), words.matches[last].start() + len(_bare(words.raw(last)))
        resume = last + 1


def _bare(raw: str) -> str:
    """A word without its possessive, or the "-based" of "Ghent-based"."""
    if raw.isalpha() or len(raw) > _MAX_WORD:
        return raw
    word = _CLITIC.sub("", raw)
    head, _, tail = word.partition("-")
    return head if head.istitle() and tail.islower() and is_common(tail) and "@" not in word else word


def _is_capitalised(word: str) -> bool:
    """Whether a word may be part of a name."""
    if not 1 < len(word) <= _MAX_WORD or word in ("I", "I.e", "E.g") or not word[0].isalpha():
        return False
    return _may_be_name(word)


@lru_cache(maxsize=4096)
def _may_be_name(word: str) -> bool:
    lower = word.lower().replace("’", "'")
    if not any(map(str.isupper, word[:2])) or lower.endswith("n't") or _INTERJECTION.fullmatch(lower):
        return word in ("AAA", "WWW", "III", "IEEE")
    if lower in _NEVER or lower in _CALENDAR or lower in _TITLES or lower in ("a.m", "p.m"):
        return False
    if word.isupper():
        # Capitals on an ordinary word are emphasis.
        return word in ("US", "WHO") or not (is_common(lower, 0) or (len(word) > 4 and is_common(lower)))
    return lower not in STOP_WORDS


def _acts_as_person(words: _Words, i: int) -> bool:
    """For "May", "June" and "Will", which are names only on strong evidence."""
    word = _bare(words.raw(i))
    if not word.istitle() or word.lower() not in _ALSO_GIVEN_NAMES:
        return False
    if word == "Will" and (not words.opens_sentence(i) or words.joined(i + 1) in _PERSON_VERBS):
        return True
    if words.raw(i - 1).lower() in ("in", "last", "this", "next", "since", "of", "until", "by"):
        return False
    introduced = words.raw(i - 1).lower() in ("named", "called", "sister", "friend", "daughter", "wife")
    return introduced or words.joined(i + 1) in _PERSON_VERBS - {"is", "was", "has", "had", "works", "went"}


def _is_label(words: _Words, i: int) -> bool:
    if not _NUMBER.fullmatch(words.joined(i)) or words.joined(i + 1).lower() in _UNITS:
        return False
    end = words.matches[i].end()
    if words.text[end : end + 1] in (":", ",", "/") and words.text[end + 1 : end + 2].isdigit():
        return False
    # "Order 2 pizzas" counts; "order 5521" names.
    return words.raw(i - 1).lower() not in ("order", "issue") or len(words.raw(i)) > 2


def _last_word(words: _Words, first: int) -> int:
    last = first
    while last - first < _MAX_WORDS and _bare(words.raw(last)) == words.raw(last):
        following = words.joined(last + 1)
        initial = len(following) == 1 and following.isupper() and following != "I"
        if _is_capitalised(_bare(following)) or initial:
            last += 1
        elif following in _PARTICLES or (following == "of" and words.raw(last).lower() in _TAKES_OF):
            step = 3 if words.joined(last + 2) in ("the", "der", "den", "la") else 2
            if not _is_capitalised(_bare(words.joined(last + step))):
                break
            last += step
        elif words.raw(last + 1) and words.gap(last + 1) == " & " and words.raw(last + 1) in ("Co", "Sons"):
            last += 1
        else:
            numbered = words.raw(last).lower() in _NUMBERED or not words.opens_sentence(last)
            counts = words.joined(last + 2).islower() and words.joined(last + 2) not in STOP_WORDS
            if numbered and _is_label(words, last + 1) and not counts and len(following) != 4:
                last += 1
            break
    return last


def _starts_name(words: _Words, i: int, last: int) -> bool:
    """Whether a capital is more than the start of a sentence."""
    word = _bare(words.raw(i))
    lower = word.lower()
    if not words.opens_sentence(i) or any(map(str.isupper, word[1:])):
        return True
    following = words.joined(i + 1)
    if last > i and (lower in _OPENS_NAME or following == "of" or word in _ABBREVIATED):
        return True
    prefixed = lower[:2] in ("un", "re") and len(lower) > 6 and is_common(lower[2:])
    ordinary = prefixed or all(map(is_common, lower.split("-")))
    if last > i and _bare(following).lower() in _ENDS_NAME and not lower.endswith(("ed", "ing")):
        return True
    if lower in _AMBIGUOUS:
        return following in _PERSON_VERBS or word != words.raw(i) or (last > i and lower != "hope")
    if ordinary and lower not in _LOOK_INFLECTED:
        return False
    if len(lower) > 5 and _INFLECTED.fullmatch(lower):
        return word != words.raw(i) or following in _PERSON_VERBS - {"is", "was", "has", "had", "keeps"}
    # An unknown word with an object after it is a verb: "Defrost the peas".
    return following not in _OBJECT_OPENERS and not (lower.endswith("s") and following in ("are", "were"))
