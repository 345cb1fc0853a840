"""What `banks.health` reports."""

from typing import Literal, TypeAlias

from hindsight_core.models.records import Record

FindingKind: TypeAlias = Literal[
    "unreadable_memories",
    "dangling_links",
    "wrong_lookups",
    "bad_vectors",
    "failed_jobs",
    "paused_jobs",
    "index_lag",
    "duplicates",
    "conflicts",
    "stale_beliefs",
    "stale_mental_models",
    "held_deletions",
    "idle_settings",
    "wrong_embedder",
]


class Finding(Record):
    """One kind of thing found. Unless it `is_fault`, a bank in good order may have it too."""

    kind: FindingKind
    is_fault: bool
    count: int
    # A few ids: of operations for jobs, of mental models for those, and otherwise of memories.
    examples: list[str]
    cure: str


class Health(Record):
    """`ok` unless a finding is a fault. After a repair, `findings` is what remains."""

    bank_id: str
    ok: bool
    findings: list[Finding]
    repaired: list[Finding]
    # In the last 30 days: passages `written`, `searches`, and prompt blocks `given`, `empty` and `full`.
    use: dict[str, int] = {}  # noqa: RUF012
    # What those figures suggest changing.
    advice: list[str] = []  # noqa: RUF012
