"""Character classes by writing system, and the normal form that the text modules share."""

import re
import unicodedata

# Each constant is the inside of a regular expression's character class.
HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u309d\u309e\u30a1-\u30fa\u30fc-\u30ff"
HANGUL = "\uac00-\ud7a3"
# Thai, Lao, Burmese and Khmer, without their digits and punctuation.
SOUTHEAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecf\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
UNSPACED = HAN + KANA + HANGUL + SOUTHEAST_ASIAN
# `\w` leaves combining marks out, which would cut an Indic word at every vowel.
_MARK_BLOCKS = (*range(0x300, 0xE00), *range(0xF00, 0x1000))
MARKS = "".join(chr(code) for code in _MARK_BLOCKS if unicodedata.category(chr(code))[0] == "M")

_MARK_PILE = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32}")
_INVISIBLE = re.compile("[\u00ad\u034f\u200c-\u200f\u202a-\u202e\u2060\ufe00-\ufe0f\ufeff]")
_APOSTROPHE = re.compile("[\u2018\u2019\u02bc]")


def normalize(text: str) -> str:
    """NFKC with one kind of apostrophe and hyphen and no invisible characters. Case is kept."""
    if text.isascii():
        return text
    # NFKC sorts a run of combining marks in quadratic time; a grapheme joiner ends the run.
    text = unicodedata.normalize("NFKC", _MARK_PILE.sub("\\g<0>\u034f", text))
    return _APOSTROPHE.sub("'", _INVISIBLE.sub("", text)).replace("\u2010", "-")
