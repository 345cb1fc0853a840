"""How passages, facts and beliefs hang together, by id, since a belief may move to a new row."""

from collections import defaultdict
from collections.abc import Sequence

from hindsight_core.models.revisions import Revises


class Kin:
    def __init__(self) -> None:
        self.sources: dict[str, Sequence[str]] = {}
        # Of a belief's sources, those that each count as a proof.
        self.proofs: dict[str, Sequence[str]] = {}
        self.derived: dict[str, dict[str, None]] = defaultdict(dict)
        self.successor: dict[str, str] = {}
        self.predecessors: dict[str, dict[str, None]] = defaultdict(dict)
        # The passages that a summary or an insight stands for.
        self.written_from: dict[str, Sequence[str]] = {}
        # By earlier passage, and then by later one.
        self.revised: dict[str, dict[str, list[Revises]]] = {}
        self._revises: dict[str, Sequence[Revises]] = {}

    def revise(self, later: str, revisions: Sequence[Revises]) -> None:
        """Note what a passage takes back, in place of what was noted before."""
        for old in self._revises.pop(later, ()):
            self.revised[old.earlier].pop(later, None)
        for new in revisions:
            self.revised.setdefault(new.earlier, {}).setdefault(later, []).append(new)
        if revisions:
            self._revises[later] = revisions

    def set(
        self, memory_id: str, proofs: Sequence[str], others: Sequence[str], successor: str | None
    ) -> None:
        self.drop(memory_id)
        self.sources[memory_id], self.proofs[memory_id] = (*proofs, *others), proofs
        for source in self.sources[memory_id]:
            self.derived[source][memory_id] = None
        if successor is not None:
            self.successor[memory_id] = successor
            self.predecessors[successor][memory_id] = None

    def drop(self, memory_id: str) -> None:
        self.proofs.pop(memory_id, None)
        self.written_from.pop(memory_id, None)
        for source in self.sources.pop(memory_id, ()):
            self.derived[source].pop(memory_id, None)
        if successor := self.successor.pop(memory_id, None):
            self.predecessors[successor].pop(memory_id, None)
