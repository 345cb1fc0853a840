"""From bytes to text. Legacy encodings can't be told apart for certain, so none is guessed."""

import codecs
import re

from hindsight_core.errors import InvalidInputError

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
_SAMPLE = 8192


def decode(data: bytes, label: str, encoding: str | None = None) -> str:
    """The text, with `\\n` for every line end. A byte-order mark overrules `encoding`."""
    if data.startswith(_BINARY_STARTS):
        raise _binary(label)
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    chosen = marked or encoding or _unmarked_utf16(data) or "utf-8"
    try:
        text = data.decode(chosen)
    except LookupError:
        raise InvalidInputError(f"--encoding {chosen} is not known; try cp1252, gbk or utf-16") from None
    except UnicodeError as error:
        if not marked and _is_binary(data[:_SAMPLE].decode("latin-1")):
            raise _binary(label) from None
        at = getattr(error, "start", 0)
        line = data.count(b"\n", 0, at) + 1
        cure = "its byte-order mark overrules --encoding, so save it again" if marked else _advice(data, at)
        raise InvalidInputError(f"{label}, line {line}: this is not {chosen} text; {cure}") from None
    if _is_binary(text):
        raise _binary(label)
    # Files that were joined end to end have a mark at the start of each part.
    return re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r+\n|\r", "\n", text)).removesuffix("\x1a")


def _unmarked_utf16(data: bytes) -> str | None:
    """Mostly Latin UTF-16 has a zero in every other byte, which no other text has."""
    sample = data[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 4 <= len(sample) or min(even, odd) * 10 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_binary(text: str) -> bool:
    sample = text[:_SAMPLE]
    return "\0" in text or len(_CONTROL.findall(sample)) > 2 + len(sample) // 50


def _binary(label: str) -> InvalidInputError:
    return InvalidInputError(
        f"{label} is a binary file; save it as text or JSON, or if it is text, give its --encoding"
    )


def _advice(data: bytes, at: int) -> str:
    """Shows how the likeliest encodings read the offending place, since a person sees which is right."""
    readings = []
    for name in ("cp1252", "gbk"):
        try:
            text = data.decode(name)
        except UnicodeError:
            continue
        place = len(data[:at].decode(name, "ignore"))
        readings.append(
            f'--encoding {name} reads "{" ".join(text[max(0, place - 12) : place + 12].split())}"'
        )
    return "name its encoding: " + (", and ".join(readings) or "--encoding shift_jis, for example")
