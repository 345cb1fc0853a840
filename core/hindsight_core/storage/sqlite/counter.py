"""Counts of more keys than should be held in memory."""

import sqlite3


class SpillingCounter:
    """Counts in a temporary SQLite database, which spills to disk where a dict would keep growing."""

    def __init__(self) -> None:
        self._counts = sqlite3.connect("")
        self._counts.execute("CREATE TABLE counts (key TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID")

    def add(self, key: str) -> int:
        """How often the key has been added, this time included."""
        (before,) = self._counts.execute("SELECT count FROM counts WHERE key = ?", [key]).fetchone() or [0]
        self._counts.execute("REPLACE INTO counts VALUES (?, ?)", [key, before + 1])
        return int(before + 1)

    def close(self) -> None:
        self._counts.close()
