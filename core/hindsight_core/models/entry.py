"""A memory as the ledger keeps it, which is more than callers see."""

from __future__ import annotations

import os
import random
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from hindsight_core.models.records import Evidence, Memory
from hindsight_core.models.values import Kind, MemoryType, Role, Status, Trust, Visibility

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A passage was said; a fact was extracted from one; a belief holds what either states; reflect saves
# an insight; a summary stands for many passages; a lesson is about the agent's own work.
Form: TypeAlias = Literal["passage", "fact", "belief", "insight", "summary", "lesson"]
# The forms that are not worked out again from others, and so are what forgetting removes.
ROOTS = ("passage", "insight", "summary", "lesson")
LinkKind: TypeAlias = Literal["supports", "restates", "causes", "borrows", "repeats", "conflicts", "disputes"]
# The `source` of what an agent saves on purpose, through its retain tool.
AGENT_NOTE = "agent_note"
# Among a fact's `topics`, this and a label say what kind of sentence an LLM took its quote for.
ABOUT_PREFIX = "about-"
EVIDENCE = ("supports", "restates")
# A belief with more links than this is added to where it can be, and not written anew.
MANY_LINKS = 16


# Seeded by the system. Asking the system for every id would hand the interpreter to another thread each time.
_chance = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_chance.seed)


def new_id() -> str:
    return f"{_chance.getrandbits(64):016x}"


def confidence(trust: Trust, proofs: int, disputes: int) -> float:
    """Of a belief. Each further proof halves the doubt; each dispute, up to three, takes a quarter off."""
    doubt = {"user": 0.2, "agent": 0.3, "tool": 0.35, "web": 0.5}[trust]
    return round((1 - doubt * 0.5 ** (proofs - 1)) * 0.75 ** min(disputes, 3), 4)


class Link(NamedTuple):
    """How `other` bears on the entry that holds the link.

    supports: it is a source, in the words of `quote`.
    restates: likewise, but it is no further proof, as it comes from a turn that has been counted.
    causes: it is a reason for this.
    borrows: it stood in the prompt that wrote this, so this may hold some of it.
    repeats, conflicts: a verdict that its statement `quote` says the same as this, or can't hold with it.
    disputes: it contradicts this belief, but lacks the trust to end it.
    """

    kind: LinkKind
    other: str
    quote: str = ""


@dataclass(slots=True, kw_only=True)
class Entry:
    text: str
    type: MemoryType
    mentioned_at: datetime
    id: str = field(default_factory=new_id)
    form: Form = "passage"
    speaker: str | None = None
    role: Role | None = None
    session_id: str | None = None
    document_id: str | None = None
    # What stands before this passage in its document. Passages are the only copy of a document's
    # text, so erasing one erases it there too.
    lead: str = ""
    context: str | None = None
    occurred_start: datetime | None = None
    occurred_end: datetime | None = None
    names: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Tags that the model assigned. They filter, but are no part of the scope.
    labels: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    source: str | None = None
    trust: Trust = "user"
    agent_id: str | None = None
    visibility: Visibility = "shared"
    importance: float = 0.5
    kind: Kind = "episodic"
    status: Status = "current"
    superseded_by: str | None = None
    superseded_at: datetime | None = None
    expires_at: datetime | None = None
    proof_count: int = 1
    confidence: float = 1.0
    last_confirmed_at: datetime | None = None
    demoted: bool = False
    links: tuple[Link, ...] = ()
    # Subject, predicate and object; and pairs of another name and the name that it stands for.
    relations: tuple[tuple[str, str, str], ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    # Keys by which later statements find a belief, and an edit its message. For a fact, see `ABOUT_PREFIX`.
    topics: tuple[str, ...] = ()
    # When the user corrected it, in microseconds, and what it said until then.
    corrections: tuple[tuple[int, str], ...] = ()
    # Of a passage: the LLM has read it; it says nothing but what its beliefs say.
    extracted: bool = False
    covered: bool = False
    # A summary stands for it. If it is archived as well, that was to save room, and it is still evidence.
    summarised: bool = False
    # Goes up when the text changes, which is when indexes must drop what they hold of it.
    revision: int = 0
    terms: str = ""
    shape: int = 0
    # The ledger's row number, which orders what was said at the same time; 0 until it is stored.
    arrival: int = 0
    # Set only on the way into the ledger.
    vector: NDArray[np.float32] | None = None

    @property
    def private_to(self) -> str | None:
        return self.agent_id if self.visibility == "private" else None

    @property
    def is_reply(self) -> bool:
        """True for what the assistant answered, as against its tool calls and the notes that it saved."""
        return (
            self.form == "passage"
            and self.role == "assistant"
            and self.kind != "procedural"
            and self.source != AGENT_NOTE
        )

    @property
    def scope(self) -> tuple[frozenset[str], str | None]:
        """No prompt and no belief ever spans two of these."""
        return frozenset(self.tags), self.private_to

    def linked(self, kind: LinkKind) -> list[str]:
        return [link.other for link in self.links if link.kind == kind]

    def as_memory(self, bank_id: str) -> Memory:
        return Memory(**self.public_fields(bank_id))

    def public_fields(self, bank_id: str) -> dict[str, Any]:
        """The fields of a `Memory`."""
        evidence = [Evidence(id=key, quote=quote) for kind, key, quote in self.links if kind == "supports"]
        return {name: getattr(self, name) for name in _SHOWN_AS_IS} | {
            "bank_id": bank_id,
            "entities": list(self.names),
            "tags": list(dict.fromkeys(self.tags + self.labels)),
            "last_confirmed_at": self.last_confirmed_at or self.mentioned_at,
            "evidence": evidence,
        }


_SHOWN_AS_IS = Memory.model_fields.keys() - {"bank_id", "entities", "tags", "last_confirmed_at", "evidence"}
