"""What every reader is given, and what it gives back."""

import hashlib
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from hindsight_core.ingest.decoding import MARK_ERRORS
from hindsight_core.ingest.report import Tally

_CHUNK = 1 << 18
# Files that were joined end to end have a byte-order mark at the start of each part. DOS ends with Ctrl-Z.
_LEFT_OVER = re.compile(r"(?m)^\ufeff+|\x1a\Z")
_LINE_END = re.compile(r"\r+\n|\r")

KNOWN, NO_TEXT, IMAGES = "records seen before", "records with no text", "images in documents"
OTHER_BRANCH, NOT_SHOWN = "messages on abandoned branches", "system, hidden and tool messages"


class UnreadableError(ValueError):
    """The rest of a file can't be read."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class ForeignError(UnreadableError):
    """A valid file that holds something other than messages. Inside a folder, it is just skipped."""


@dataclass
class Source:
    """A file that can be read any number of times, as text with `\\n` for every line end."""

    document_id: str
    open: Callable[[], IO[bytes]]
    encoding: str
    tally: Tally
    bytes_read: int = 0
    # Opens a file by its path from this one's folder, on disk or in the same archive. Raises OSError.
    beside: Callable[[str], IO[bytes]] | None = None
    # What a format's reader carries from one value of the file to the next.
    carried: dict[str, Any] = field(default_factory=dict)

    def chunks(self) -> Iterator[str]:
        with self.open() as raw, io.TextIOWrapper(raw, self.encoding, MARK_ERRORS, newline="") as text:
            while chunk := text.read(_CHUNK):
                # To the end of the line if that is near, so that no accent or line end is cut in two.
                chunk += text.readline(_CHUNK)
                self.bytes_read = raw.tell()
                chunk = _LINE_END.sub("\n", chunk) if "\r" in chunk else chunk
                chunk = _LEFT_OVER.sub("", chunk) if "\ufeff" in chunk or "\x1a" in chunk else chunk
                # macOS may store an accent apart from its letter, which would make two speakers of one.
                yield unicodedata.normalize("NFC", chunk)

    def lines(self) -> Iterator[str]:
        rest, start = "", 0
        for chunk in self.chunks():
            *whole, rest = (rest + chunk).split("\n")
            end = self.bytes_read
            for done, line in enumerate(whole, 1):
                self.bytes_read = start + (end - start) * done // len(whole)
                yield f"{line}\n"
            start = end
        if rest:
            yield rest


@dataclass(frozen=True)
class FileRecord:
    """One chat message, with the other arguments of retain that go with it.

    Its time is still unparsed. A message with no `id` gets one made from its content and `own_id`.
    """

    line: int | None
    message: dict[str, Any]
    arguments: dict[str, Any] = field(default_factory=dict)
    own_id: str | None = None


def digest(*parts: object) -> str:
    """A short hash of the parts, which is the same in every process."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
