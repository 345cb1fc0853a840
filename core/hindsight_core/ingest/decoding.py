"""Which encoding a file has."""

import codecs
from collections.abc import Callable
from typing import IO

from hindsight_core.errors import InvalidInputError

# Stands in decoded text for bytes that could not be decoded, so that only their record is lost.
UNDECODABLE, MARK_ERRORS = "\udcff", "hindsight_memory.mark"
BAD_BYTES = "this has bytes that don't fit the file's encoding; mend them, or give the right --encoding"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODABLE, getattr(error, "end", 0)))

_HEAD, _SAMPLE = 8192, 1 << 16


class BinaryError(ValueError):
    def __init__(self) -> None:
        super().__init__("this is a binary file; save it as text, CSV or JSON")


def codec_of(encoding: str) -> str:
    """Python's name for a text encoding."""
    try:
        "a".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, TypeError, ValueError):
        raise InvalidInputError(f"--encoding {encoding} is not known; try cp1252, gbk or utf-16") from None


def encoding_of(open_: Callable[[], IO[bytes]], given: str | None = None) -> str:
    """The name of a codec. A file in Unicode overrules `given`, so that one flag serves a mixed folder."""
    import chardet

    with open_() as file:
        sample = file.read(_HEAD) + file.readline(_SAMPLE)
        # Sample only non-ASCII lines, since a large file may have its first accent near its end.
        while b"\0" not in sample[:_HEAD] and len(sample) < _SAMPLE and (line := file.readline(_SAMPLE)):
            sample += b"" if line.isascii() else line
    # Leave a few damaged bytes out of the sample, or chardet would take UTF-8 for another encoding.
    readable = sample.decode("utf-8", "ignore")
    damaged = len(sample) - len(readable.encode())
    if readable.startswith("\ufeff") or sum(letter > "\x7f" for letter in readable) > 2 * damaged:
        sample = readable.encode()
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=False, compat_names=False)["encoding"]
    if found is None:
        raise BinaryError
    return found if found.startswith("utf") else given or ("utf-8" if found == "ascii" else found)
