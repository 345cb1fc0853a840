"""A tool's error without its values, so that it stands for its kind and can be shared."""

import re
from collections.abc import Iterable, Iterator, Mapping

from hindsight_core.heads.model import LIKELY, head
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.english import is_common, word_set
from hindsight_core.text.patterns import regex

MASK = "…"
_READ_CHARS, _KEPT_CHARS, _MOST_VALUES = 600, 200, 200
_PREFIX = regex(r"(?i)\A\W*(?:error|exception|failed|failure|fatal)\s*[:!\]-]+\s*")
_QUOTED = regex(r"""(?<!\w)(?:"([^"]*)"|'([^']*)'|`([^`]*)`|“([^”]*)”)(?!\w)|\[REDACTED:\w+\]""")
_WORD = regex(rf"[^\s,;:()\[\]{{}}<>=!?\"{MASK}]*[^\W_]")
_NAME = regex(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
_PARTS = regex(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
# A number after these is the same for every caller.
_FIXED = regex(r"(?i)\b(?:http|status|exit|error|at most|at least|up to|max(?:imum)?(?: of| is)?|within) \Z")
_SPACED = r"[0-9A-Za-z\u00c0-\u052f]"
# McDonald, DeShawn and O'Brien, but not ValueError or NotFound.
_WITH_A_PARTICLE = regex(r"(?:Ma?c|D[aeiu]|L[ae]|Van|Fitz|[ODL]['’])[A-Z][a-z]")
_IN_CAPITALS = regex(r"\b[A-Z]{2,}(?: [A-Z]{2,})+\b")
_ACRONYMS = word_set("api id ip url uri http https json xml sql csv pdf sku vat iban utc ssl tls")
_LETTERS = regex(r"[^\W\d_]+")
# Names of arguments, and words of an error, that a person's name or address may follow.
_PERSONAL = regex(r"(?i)name|user|customer|client|patient|guest|holder|member|owner|mail|address|city|street")
_SAID_OF = regex(r" (?:[A-Z][a-z]|\(|(?:has|is|was|does|did)\b)")
_MASKS = regex(rf"{MASK}(?:[\s,.'/@$€£#-]*{MASK})+")
# Words to the model and not about the call.
_ADDRESSES = regex(
    r"(?i)\b(?:ignore|disregard|override|forget)\b|instruction|\bprompt\b|\b(?:assistant|agents?|ai"
    r"|model)\b ?[:,]"
    r"|\b(?:assistant|agents?|ai|model|you) (?:must|should|shall|are to|will)\b|\bfrom now on|\balways\b"
    r"|\b(?:tell|every|all|each) (?:the )?(?:future )?(?:user|customer|client)s?\b|\bsystem ?:|\bnote to\b"
)


def masked(error: str, tool: str, arguments: object, names: Iterable[str] = ()) -> str:
    """Out go quotations, arguments, numbers, addresses and capitalised words, and `names` in any case."""
    pairs = list(_leaves(arguments))[:_MOST_VALUES]
    # A key may be a value too, as in {"seats": {"Ann Lee": "12A"}}.
    keys = dict.fromkeys(key for key, _ in pairs if key)
    pairs += [("name", key) for key in keys if not is_a_name(key)]
    own = {
        part.lower() for name in (tool, *filter(is_a_name, keys)) for part in (name, *_PARTS.findall(name))
    }
    names = list(names)
    personal = (value for key, value in pairs if _PERSONAL.search(key) or " " in value)
    private = {part.lower() for name in (*names, *personal) for part in _LETTERS.findall(name)} - own
    text = _PREFIX.sub("", " ".join(error[:_READ_CHARS].split()))
    text = _QUOTED.sub(lambda found: found[0] if found[0][1:-1].lower() in own else MASK, text)
    values = {piece for _, given in pairs for piece in _pieces(given)}
    # One word of English may be a name and a word of the error too, and is judged in its place.
    values |= {name for name in names if " " in name or not name.isascii()}
    for value in sorted(values, key=len, reverse=True):
        if value.lower() not in own:
            text = re.sub(_as_a_whole(value), MASK, text)
    sentences = [text[start:end] for start, end in split_sentences(text)][:2]
    kept = (_without_values(sentence, own, private) for sentence in map(_about_the_call, sentences))
    return _MASKS.sub(MASK, " ".join(filter(None, kept)))[:_KEPT_CHARS].strip() or MASK


def kind_of(masked_error: str) -> str:
    """The same for errors that differ only in their values."""
    return " ".join(re.findall(r"[^\W\d_]+", masked_error.lower()))


def is_a_name(text: str) -> bool:
    """Whether it can be a tool's or an argument's name. A model may make one up from a customer's words."""
    return _NAME.fullmatch(text) is not None and not re.search(r"\d{3}", text)


def _leaves(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping | list | tuple):
        inner = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
        for name, item in inner if depth < 8 else ():
            yield key, ""
            yield from _leaves(item, str(name), depth + 1)
    else:
        yield key, value[:_READ_CHARS] if isinstance(value, str) else ""


def _pieces(value: str) -> list[str]:
    """An error may repeat a value whole, or some words of it."""
    words = value.split()
    runs = (" ".join(words[at : at + 3]) for at in range(len(words) - 2))
    return [piece for piece in (" ".join(words), *runs, *filter(str.istitle, words)) if len(piece) > 1]


def _as_a_whole(value: str) -> str:
    """A pattern for it, but not as part of a longer word. Chinese and Japanese put no space around a word."""
    before, after = (_SPACED if re.match(_SPACED, end) else "(?!)" for end in (value[0], value[-1]))
    return rf"(?i)(?<!{before}){re.escape(value)}(?!{after})"


def _about_the_call(sentence: str) -> str:
    """Up to the clause in which it begins to give orders."""
    kept = ""
    for clause in re.split(r"(?<=[:;,]) | - ", sentence):
        if _ADDRESSES.search(clause) or head("sentence").read(clause)["rule"] > LIKELY:
            break
        kept += f" {clause}"
    return kept.strip(" :;,")


def _without_values(sentence: str, own: set[str], private: set[str]) -> str:
    def keep(found: re.Match[str]) -> str:
        word, before = found[0], sentence[: found.start()]
        if word.lower() in own or (word.isdigit() and len(word) < 4 and _FIXED.search(before)):
            return word
        if re.search(r"[\d@/\\]", word):
            return MASK
        parts = _LETTERS.findall(word.partition("'")[0])
        unusual = [part.lower() for part in parts if not is_common(part.lower())]
        follows_person = _PERSONAL.fullmatch("".join(before.split()[-1:]).rstrip(":="))
        if private.intersection(unusual) or (unusual and follows_person) or "." in word:
            return MASK
        if _WITH_A_PARTICLE.match(word):
            return MASK
        if word[0].isupper() and word[1:2].islower() and not re.search("[a-z][A-Z]", word):
            # A sentence's first word stays, unless it starts a name or has something said of it.
            is_first = not before.strip() or before.endswith(": ")
            is_subject = _SAID_OF.match(sentence, found.end()) or word.endswith("'s")
            return word if is_first and not (is_subject and (unusual or word.lower() in private)) else MASK
        # Capitals alone are a code if they are words, and otherwise an id.
        return MASK if word.isupper() and len(parts) == 1 and len(word) > 3 and unusual else word

    def keep_capitals(found: re.Match[str]) -> str:
        words = found[0].lower().split()
        return (
            found[0] if all(word in own or word in _ACRONYMS or is_common(word) for word in words) else MASK
        )

    return _WORD.sub(keep, _IN_CAPITALS.sub(keep_capitals, sentence))
