"""Dates in a text, with a head to say whether a bare "on Friday" or "nov 16th" lies ahead or behind."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import head
from hindsight_core.text.dates import TimeSpan, find_times

_LEADS = [
    words.split()
    for words in (
        "for to",
        "till til until",
        "by due before",
        "is its are",
        "was were",
        "from of",
        "on in at over",
    )
]


def times_in(text: str, said_at: datetime, *, query: bool = False) -> list[TimeSpan]:
    """As `find_times`. Where the head is unsure, a memory's date stays open."""
    return find_times(text, said_at, query=query, direction=_direction)


def measures_of(masked: str) -> NDArray[np.float32]:
    """The tense of the nearest verb, the kind of word before the date, and each pair of those."""
    before = masked.partition(" thedate ")[0].replace("'", "").split()
    last = next(
        (word for word in reversed(before) if word not in ("the", "this", "early", "late", "mid")), ""
    )
    lead = np.array([last in words for words in _LEADS])
    verb = np.array([f" verb{tense} " in masked for tense in ("past", "future", None)])
    return np.concatenate([lead, verb, np.outer(lead, verb).ravel(), [len(before) < 4]]).astype(np.float32)


def _direction(masked: str) -> tuple[float, float]:
    chances = head("direction").read(masked, measures_of(masked))
    total = max(chances["ahead"] + chances["behind"], 1)
    return chances["ahead"] / total, chances["behind"] / total
