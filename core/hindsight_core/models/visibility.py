"""The one rule for which memories a caller may see.

A memory *lasts* until it expires or is past its bank's retention period. After that no call returns it, even
before upkeep has erased it. Management calls, such as `memories.list`, show whatever lasts. Everything that
feeds a model shows less: only what is also in the caller's scope, and neither archived nor awaiting review.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import Scope
from hindsight_core.models.times import to_micros

# Stands for the expiry of a memory that has none.
NEVER = 2**63 - 1
# A superseded memory is shown, marked as outdated.
SHOWN_STATUSES = ("current", "superseded")


@dataclass(frozen=True)
class View:
    """One bank at one moment. `retention` is in microseconds; with no `scope`, every scope is seen."""

    now: datetime
    retention: int | None
    scope: Scope | None = None

    def within_time(self, said: Any, expires: Any) -> Any:
        """Whether a memory with these times lasts. Takes microseconds as numbers, arrays or SQL columns."""
        now = to_micros(self.now)
        return expires > now if self.retention is None else (expires > now) & (said > now - self.retention)

    def lasts(self, entry: Entry) -> bool:
        """True unless it has expired or is past retention."""
        expires = to_micros(entry.expires_at) if entry.expires_at else NEVER
        return bool(self.within_time(to_micros(entry.mentioned_at), expires))

    def shows(self, entry: Entry, *, under_summary: bool = False) -> bool:
        """Whether a model may be shown it. `under_summary` also admits what a summary has archived."""
        return (
            (entry.status in SHOWN_STATUSES or (under_summary and entry.summarised))
            and (self.scope is None or self.scope.admits(entry.tags, entry.private_to, entry.labels))
            and self.lasts(entry)
        )
