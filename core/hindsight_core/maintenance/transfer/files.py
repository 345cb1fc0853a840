"""Lines of JSON to and from a path or an open stream."""

import io
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path
from typing import IO, Any, TypeAlias

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError, StorageError
from hindsight_core.storage.sqlite.files import is_store_file, sync

Place: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]

# What UTF-8 can't carry, and what some readers take for the end of a line.
_AWKWARD = re.compile("[\ud800-\udfff\x85\u2028\u2029]")
# An escape is six characters, and a record may hold its text more than once.
_LINE_TO_DOCUMENT = 8
_MISTAKES = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


def write_records(place: Place, records: Iterable[dict[str, Any]], store: Path | None) -> None:
    lines = (
        _AWKWARD.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(record, ensure_ascii=False)) + "\n"
        for record in records
    )
    opened: Any = nullcontext(place) if hasattr(place, "write") else _replacing(_path(place, store))
    with opened as stream:
        is_text = isinstance(stream, io.TextIOBase) or hasattr(stream, "encoding")
        for line in lines:
            stream.write(line if is_text else line.encode())


@contextmanager
def reading(place: Place, store: Path | None) -> Iterator[Iterator[tuple[int, dict[str, Any]]]]:
    """Gives each record with the number of its line."""
    stream: Any = place
    if hasattr(place, "readline"):
        yield _records(stream)
        return
    path = _path(place, store)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"can't read {path}: {error.strerror}; give the file of an export") from None
    with stream:
        yield _records(stream)


def bad_line(number: int, problem: object) -> InvalidInputError:
    return InvalidInputError(f"line {number}: {problem}. Nothing was imported")


def _records(stream: IO[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    size = limit("DOCUMENT_BYTES")
    longest = max(_LINE_TO_DOCUMENT * size.value, 2**20)
    for number in count(1):
        try:
            if not (line := stream.readline(longest + 1)):
                return
            if len(line) > longest:
                raise ValueError(f"it is over {longest:,} bytes long; raise {size.variable}")
            text = (line if isinstance(line, str) else line.decode()).removeprefix("\ufeff")
            if not text.strip():
                continue
            record = json.loads(text)
        except UnicodeError:
            raise bad_line(number, "it is not UTF-8; unpack or convert the file first") from None
        except json.JSONDecodeError as error:
            cause = f"it is not JSON ({error.msg}: column {error.colno}), so it is cut off or no export"
            raise bad_line(number, cause) from None
        except (ValueError, RecursionError, EOFError) as error:  # the last is a cut-off gzip stream's
            raise bad_line(number, error) from None
        if not isinstance(record, dict):
            raise bad_line(number, "each line of an export is a JSON object")
        yield number, record


def _path(place: object, store: Path | None) -> Path:
    if not isinstance(place, str | os.PathLike) or not os.fspath(place) or "\0" in os.fsdecode(place):
        raise InvalidInputError(f"path must be a file's path or an open stream, not {place!r:.60}")
    path = Path(os.fsdecode(place)).expanduser()
    if is_store_file(path, store):
        raise InvalidInputError(f"{path} is one of the store's own files; name another")
    return path


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as pipe:
                yield pipe
            return
        target = path.resolve()
        descriptor, draft = tempfile.mkstemp(".part", ".export-", target.parent)
        try:
            with open(descriptor, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
        sync(target.parent)
    except _MISTAKES as error:
        cure = "name a file in a writable folder"
        raise InvalidInputError(f"can't write {path}: {error.strerror}; {cure}") from None
    except OSError as error:
        raise StorageError(f"can't write {path}: {error.strerror}; check the disk's free space") from error
