"""Defaults that come from the environment, and the limits on input."""

import os
from dataclasses import dataclass
from pathlib import Path

from hindsight_core.errors import InvalidInputError

IN_MEMORY = ":memory:"

_LIMITS = {
    "DOCUMENT_BYTES": 10 * 1024 * 1024,
    "METADATA_BYTES": 64 * 1024,
    "METADATA_DEPTH": 32,
    "TAGS": 256,
    "ID_CHARS": 512,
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


def store_folder(path: str | os.PathLike[str] | None) -> Path | None:
    """The absolute folder of the store, or None for a store that keeps nothing."""
    if path is None:
        from platformdirs import user_data_dir

        path = os.environ.get("HINDSIGHT_MEMORY_HOME") or user_data_dir("hindsight-memory", appauthor=False)
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise InvalidInputError(f'path must be a folder or "{IN_MEMORY}", not {path!r}')
    return None if os.fspath(path) == IN_MEMORY else Path(path).expanduser().resolve()
