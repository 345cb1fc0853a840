"""Defaults that come from the environment, and the limits on input."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from hindsight_core.errors import InvalidInputError

IN_MEMORY = ":memory:"
URL_VARIABLE, KEY_VARIABLE = "HINDSIGHT_MEMORY_URL", "HINDSIGHT_MEMORY_API_KEY"
_ADDRESS = re.compile(r"[\w+]+://(?:[^@/?]*@)?([^@?]*)(?:\?[^@]*)?")

_LIMITS = {
    "DOCUMENT_BYTES": 10 * 1024 * 1024,
    "ARCHIVE_BYTES": 4 * 1024**3,
    "METADATA_BYTES": 64 * 1024,
    "METADATA_DEPTH": 32,
    "TAGS": 256,
    "ID_CHARS": 512,
    # Room for the largest document, escaped as JSON.
    "BODY_BYTES": 32 * 1024 * 1024,
    "WAITING_REQUESTS": 128,
    # For a request's head, and for each further 64 KB of its body.
    "REQUEST_SECONDS": 10,
}


@dataclass(frozen=True)
class Limit:
    """A bound on input, and the environment variable that moves it."""

    value: int
    variable: str

    def check(self, amount: int, what: str) -> None:
        if amount > self.value:
            raise InvalidInputError(
                f"{what} is over the limit of {self.value:,}; pass less, or raise {self.variable}"
            )


def limit(name: str) -> Limit:
    variable = f"HINDSIGHT_MEMORY_MAX_{name}"
    text = os.environ.get(variable)
    if text and not text.isdecimal():
        raise InvalidInputError(f"{variable} must be a whole number, not {text!r}")
    return Limit(int(text) if text else _LIMITS[name], variable)


@dataclass(frozen=True)
class Location:
    """Where a store is: in a folder, on servers or, with neither, in memory."""

    folder: Path | None = None
    database_url: str | None = field(default=None, repr=False)
    chroma_url: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """For messages, so it holds no password."""
        if self.database_url is None:
            return str(self.folder or IN_MEMORY)
        address = _ADDRESS.fullmatch(self.database_url)
        return f"PostgreSQL at {address[1]}" if address and address[1] else "PostgreSQL"

    @property
    def keeps_nothing(self) -> bool:
        return self.folder is None and self.database_url is None


def locate(
    path: str | os.PathLike[str] | None, database_url: object = None, chroma_url: object = None
) -> Location:
    """A database's URL comes before the path, so that the environment alone can move a program to it."""
    folder = store_folder(path)
    if database_url is False or (database_url is None and folder is None):
        database_url, chroma_url = False, False if chroma_url is None else chroma_url
    database, chroma = _url("database_url", database_url), _url("chroma_url", chroma_url)
    if chroma and not database:
        raise InvalidInputError(
            "chroma_url (or HINDSIGHT_MEMORY_CHROMA_URL) needs a database_url as well; "
            "a store in a folder has a Chroma of its own"
        )
    return Location(None, database, chroma) if database else Location(folder)


def _url(name: str, given: object) -> str | None:
    if given is None:
        given = os.environ.get(f"HINDSIGHT_MEMORY_{name.upper()}", "")
    if given is not False and not isinstance(given, str):
        raise InvalidInputError(f"{name} must be a string, not {type(given).__name__}")
    return (given or "").strip() or None


def store_folder(path: str | os.PathLike[str] | None) -> Path | None:
    """The absolute folder of the store, or None for a store that keeps nothing."""
    if path is None:
        from platformdirs import user_data_dir

        path = os.environ.get("HINDSIGHT_MEMORY_HOME") or user_data_dir("hindsight-memory", appauthor=False)
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise InvalidInputError(f'path must be a folder or "{IN_MEMORY}", not {path!r}')
    return None if os.fspath(path) == IN_MEMORY else Path(path).expanduser().resolve()
