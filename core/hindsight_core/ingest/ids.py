"""Ids that follow from what was said, not from where it stands, so that they outlast edits around it."""

import sqlite3

from hindsight_core.ingest.source import digest


class Ids:
    """Repeats are numbered, so that two identical messages both stay.

    Stores remember these ids: a change in how they are made would have every file ingested afresh.
    """

    def __init__(self) -> None:
        # A nameless database spills to a temporary file, where a dict would grow with the input.
        self._counts = sqlite3.connect("")
        self._counts.execute("CREATE TABLE counts (key TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID")

    def next(self, *parts: object) -> str:
        key = digest(*parts)
        (before,) = self._counts.execute("SELECT count FROM counts WHERE key = ?", [key]).fetchone() or [0]
        self._counts.execute("REPLACE INTO counts VALUES (?, ?)", [key, before + 1])
        return f"{key}-{before + 1}"

    def close(self) -> None:
        self._counts.close()
