"""What every reader is given, and what it gives back."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.errors import InvalidInputError

# Of some (document id, message id) pairs, those that the bank has been given before.
Seen = Callable[[Collection[tuple[str, str]]], set[tuple[str, str]]]


@dataclass(frozen=True, kw_only=True)
class Options:
    encoding: str | None = None
    date_order: str | None = None
    # Arguments of retain, for the records that don't give their own.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    seen: Seen = lambda pairs: set()


@dataclass(frozen=True)
class Source:
    """A decoded file. `label` is its path as the user typed it."""

    label: str
    document_id: str
    text: str
    options: Options

    def error(self, line: int, problem: object) -> InvalidInputError:
        return InvalidInputError(f"{self.label}, line {line}: {problem}")


@dataclass(frozen=True)
class Record:
    """One chat message, with the other arguments of retain that go with it."""

    line: int
    message: dict[str, Any]
    arguments: dict[str, Any] = field(default_factory=dict)


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


class Ids:
    """Ids that follow from what was said, not from where it stands, so they outlast edits around it.

    Repeats are numbered, so that two identical messages both stay. Stores remember these ids: a change
    in how they are made would have every file ingested afresh.
    """

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def next(self, *parts: object) -> str:
        key = digest(*parts)
        self._counts[key] += 1
        return f"{key}-{self._counts[key]}"
