"""Which encoding a file has. One is accepted only if the text reads right in it and in no other.

Statistical detectors always name a winner, and on a few accented letters often the wrong one. These rules
know fewer encodings, but say when they don't know.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import IO

# Stands in decoded text for bytes that could not be decoded, so that only their record is lost.
UNDECODABLE, MARK_ERRORS = "\udcff", "hindsight_memory.mark"
BAD_BYTES = "this has bytes that don't fit the file's encoding; mend them, or give the right --encoding"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODABLE, getattr(error, "end", 0)))

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_SAMPLE, _EVIDENCE = 8192, 1 << 16
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LETTER = "A-Za-zÀ-ÖØ-öø-ÿŒœŠšŽžŸ"
# What other encodings look like when read as Windows-1252.
_NOT_WESTERN = re.compile(
    "|".join(
        (
            r"[À-ÖØ-öø-ÿ]{4}|[¡-ÿ]{5}|[¤¦¨¬¯¸ˆ˜ƒ]|[À-ÖØ-öø-ÿ][¢-©±µ¶¹¼-¾]",  # other scripts
            rf"[{_LETTER}][¡¢£¥§©±³¶¹¼-¾¿‚„†‡‰‹›][{_LETTER}]|[{_LETTER}]{{2}}[¹³¿]|³[a-z]",  # Polish, DOS
            r"[a-zß-ÿ][À-ÖØ-ÞŒŠŽŸ]|(?<![^\s,;])[ŽŸ](?![a-zA-Z])",  # Mac Roman
            r"[ðþýÐÞÝ]|ì[a-z]|ø[íá]|õ(?!e)|[a-z]ù[a-z]",  # Turkish, Czech, Hungarian
            r"\b(?:[èæ][aoui]|[A-Z][a-z]+iæ\b)|[a-z]è[aiouk]",  # Croatian, Slovene
        )
    )
)


class EncodingError(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class BinaryError(EncodingError):
    def __init__(self) -> None:
        super().__init__("this is a binary file; save it as text, CSV or JSON, or give its --encoding")


def encoding_of(open_: Callable[[], IO[bytes]], given: str | None = None) -> str:
    """A byte-order mark or sound UTF-8 overrules `given`, so that one flag serves a mixed folder."""
    with open_() as file:
        head = file.read(_SAMPLE)
    if head.startswith(_BINARY_STARTS):
        raise BinaryError
    chosen = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if not chosen and b"\0" in head:
        wide = given if given and b"\0" in "a".encode(given) else None
        chosen = _unmarked_utf16(head) if wide in (None, "utf-16") else wide
        chosen = chosen or (wide and f"{wide}-le") or "utf-8"
    if _is_binary(head.decode(chosen or "latin-1", "replace")) and (chosen or not _unmarked_utf16(head)):
        raise BinaryError
    if chosen:
        return chosen
    line, evidence = _evidence(open_)
    as_utf8 = evidence.decode("utf-8", MARK_ERRORS)
    bad = as_utf8.count(UNDECODABLE)
    good = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - bad
    # Legacy text is sound UTF-8 here and there by chance, but never for the most part.
    if good > 2 * bad or (not evidence and not given):
        return "utf-8"
    if given:
        return f"{given}-le" if given in ("utf-16", "utf-32") else given
    fitting = [name for name, fits in (("cp1252", _is_western), ("gb18030", _is_chinese)) if fits(evidence)]
    if len(fitting) == 1 and not (good and fitting == ["cp1252"] and re.search("[À-ÿ‘-…]", as_utf8)):
        return fitting[0]
    if not fitting and (wide := _unmarked_utf16(head)):
        return wide
    if good and re.search("[À-ÿ‘-…]", as_utf8) and _is_western(evidence.replace(b"\x9d", b""), mixed=True):
        return "utf-8"
    raise EncodingError(f"this is not UTF-8, and its encoding is unclear; {_advice(evidence)}", line)


def _evidence(open_: Callable[[], IO[bytes]]) -> tuple[int, bytes]:
    """The first lines that aren't ASCII, wherever in the file they are, and the number of the first."""
    first, number, found = 0, 1, bytearray()
    with open_() as file:
        for block in _blocks(file):
            if not block.isascii():
                for offset, line in enumerate(block.splitlines()):
                    if odd := _NOT_ASCII.search(line):
                        first = first or number + offset
                        found += line[max(0, odd.start() - 40) :] + b"\n"
                    if len(found) > _EVIDENCE:
                        return first, bytes(found)
            number += block.count(b"\n")
    return first, bytes(found)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Cut at white space, which is never part of a character."""
    rest = b""
    while block := file.read(_EVIDENCE):
        block = rest + block
        cut = (block.rfind(b"\n") + 1) or (block.rfind(b" ") + 1) or len(block)
        block, rest = block[:cut], block[cut:]
        yield block
    yield rest


def _is_western(data: bytes, *, mixed: bool = False) -> bool:
    """With `mixed`, only the parts that aren't UTF-8 are judged."""
    if mixed:
        data = re.sub(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}", b"e", data)
    text = data.decode("cp1252", MARK_ERRORS)
    unusual = len(text) - len(text.encode("ascii", "ignore"))
    return UNDECODABLE not in text and len(_NOT_WESTERN.findall(text)) * 50 <= unusual


def _is_chinese(data: bytes) -> bool:
    text = data.decode("gb18030", MARK_ERRORS)
    if text.count(UNDECODABLE) * 200 > len(text):
        return False
    rows = [_row(char) for char in text if not char.isascii()]
    common = [row for row in rows if 0xB0 <= row <= 0xD7]
    signs = sum(row in (0xA1, 0xA2, 0xA3, 0xA8) for row in rows)
    if (len(common) + signs) * 100 < 85 * len(rows):
        return False
    # Korean's syllables fill the same rows up to C8, while nearly half of Chinese lies beyond them.
    return sum(row > 0xC8 for row in common) * 10 >= len(common) if common else not _is_western(data)


def _row(char: str) -> int:
    """Its row in GB2312, which has punctuation in A1 to A3 and the 3,755 common characters in B0 to D7."""
    code = char.encode("gbk", "ignore")
    return code[0] if len(code) == 2 and code[1] > 0xA0 else 0


def _unmarked_utf16(head: bytes) -> str | None:
    """Mostly Latin text has a zero in every other byte. Any other is known by reading as common letters."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 > len(head) and min(even, odd) * 10 <= max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    fitting = []
    for name in ("utf-16-le", "utf-16-be"):
        text = head.decode(name, "replace")
        usual = sum(x in "\t\r\n" or " " <= x < "\u0700" or 0xA1 <= _row(x) <= 0xD7 for x in text)
        fitting += [name] if len(text) > 3 and usual * 10 >= 9 * len(text) else []
    return fitting[0] if len(fitting) == 1 else None


def _is_binary(sample: str) -> bool:
    return sample.count("\0") > 2 or len(_CONTROL.findall(sample)) > 2 + len(sample) // 50


def _advice(evidence: bytes) -> str:
    """Shows how likely encodings read the first doubtful place, since a person sees which is right."""
    readings: dict[str, str] = {}
    for name in ("cp1252", "gbk", "cp1250", "cp1251", "shift_jis", "big5", "euc_kr"):
        if UNDECODABLE not in (text := evidence.decode(name, MARK_ERRORS)):
            at = next((at for at, char in enumerate(text) if not char.isascii()), 0)
            readings.setdefault(" ".join(text[max(0, at - 10) : at + 14].split("\n")[0].split()), name)
    shown = ", ".join(f'--encoding {name} reads "{text}"' for text, name in readings.items())
    return f"name it: {shown or '--encoding mac_roman, for example'}"
