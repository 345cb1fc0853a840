"""What a pipeline wants changed in a bank. The ledger commits it whole or not at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.models.entry import Entry

CONSOLIDATE, EXTRACT, REVIEW, SUMMARIZE = "consolidate", "extract", "review", "summarize"
# Asks for the verdicts on stored facts, when that call failed during their extraction.
JUDGE = "judge"
# Works out again what an earlier release derived from some passages.
MEND = "mend"
# Counts a lesson's proofs again; has an LLM word a lesson, or draw one from a conversation.
TALLY, ADVISE = "tally", "advise"
# The most passages that one job, or one batch of jobs, is given.
BATCH_SIZES = {CONSOLIDATE: 64, EXTRACT: 16, MEND: 256}


@dataclass(slots=True, kw_only=True)
class DocumentHead:
    """A document without its text, which lives in its passages."""

    id: str
    fingerprint: str = ""
    trail: str = ""
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class NewItem:
    """A value to keep exactly. It goes when its document does."""

    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    document_id: str
    lifetime_micros: int | None = None


@dataclass(frozen=True, slots=True)
class NewJob:
    """Background work. A payload holds ids and never text, so there is nothing in it to erase."""

    kind: str
    operation_id: str
    ids: tuple[str, ...] = ()
    # It doesn't wait for its batch to fill.
    urgent: bool = False


def jobs_for(kind: str, operation_id: str, ids: Sequence[str]) -> list[NewJob]:
    size = BATCH_SIZES[kind]
    starts = range(0, len(ids), size)
    return [NewJob(kind, operation_id, tuple(ids[start : start + size])) for start in starts]


_HINTS = ("altered", "revisit", "hidden", "read_again", "notes")


@dataclass(slots=True, kw_only=True)
class ChangeSet:
    added: dict[str, Entry] = field(default_factory=dict)
    changed: dict[str, Entry] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)
    documents: dict[str, DocumentHead] = field(default_factory=dict)
    removed_documents: set[str] = field(default_factory=set)
    # Pairs of document id and message id. They outlive erasure, so that a replay brings nothing back.
    seen: set[tuple[str, str]] = field(default_factory=set)
    unseen_documents: set[str] = field(default_factory=set)
    items: list[NewItem] = field(default_factory=list)
    jobs: list[NewJob] = field(default_factory=list)
    # What was removed must also leave the files of the ledger and the indexes.
    erases: bool = False
    # The same for rows that the plan deleted itself, and that no index holds.
    scrubs: bool = False
    # The plan wrote something itself that other processes must notice.
    touches: bool = False
    # No mental model may go on showing these.
    withdrawn: set[str] = field(default_factory=set)

    # The rest writes nothing itself, but says what must follow.
    # Their text or scope has changed, so whatever a model wrote from them must go.
    altered: set[str] = field(default_factory=set)
    # Their beliefs must be worked out again; `hidden` ones no longer count as evidence.
    revisit: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    # The heads' reading of these passages is outdated.
    read_again: set[str] = field(default_factory=set)
    # Counts for the operation's record.
    notes: Counter[str] = field(default_factory=Counter)

    def add(self, entry: Entry) -> None:
        self.added[entry.id] = entry

    def change(self, entry: Entry) -> None:
        (self.added if entry.id in self.added else self.changed)[entry.id] = entry

    def remove(self, memory_id: str) -> None:
        self.changed.pop(memory_id, None)
        if self.added.pop(memory_id, None) is None:
            self.removed.add(memory_id)

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__ if name not in _HINTS)
