"""Dates in English and Chinese text, resolved by rule against the time of writing."""

from .cues import asks_about_past, asks_when, has_time_phrase
from .find import find_times
from .spans import TimeSpan

__all__ = ["TimeSpan", "asks_about_past", "asks_when", "find_times", "has_time_phrase"]
