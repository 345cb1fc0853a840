"""Dates in a text, with a head to say whether a bare "on Friday" or "nov 16th" lies ahead or behind."""

from datetime import datetime

from hindsight_core.heads.model import head
from hindsight_core.text.dates import TimeSpan, find_times


def times_in(text: str, said_at: datetime, *, query: bool = False) -> list[TimeSpan]:
    """As `find_times`. Where the head is unsure, a memory's date stays open."""
    return find_times(text, said_at, query=query, direction=_direction)


def _direction(masked: str) -> tuple[float, float]:
    chances = head("direction").read(masked)
    total = max(chances["ahead"] + chances["behind"], 1)
    return chances["ahead"] / total, chances["behind"] / total
