"""How beliefs change the ranked passages: repeats become one line, and outdated ones follow the current."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from hindsight_core.index.table import FORMS, BankTable
from hindsight_core.models.entry import Entry, confidence
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.models.visibility import NEVER
from hindsight_core.ports import Mask, Rows
from hindsight_core.recall.query import Question
from hindsight_core.recall.select import Scored, Texts
from hindsight_core.text.terms import terms

_FACT, _BELIEF = FORMS.index("fact"), FORMS.index("belief")
_LONGEST_CHAIN = 1000


@dataclass(frozen=True)
class Slot:
    """One result, by ids."""

    shown: str
    # The visible beliefs that it states, and whether it says nothing else.
    beliefs: frozenset[str] = frozenset()
    covered: bool = False
    facts: tuple[str, ...] = ()
    # Its beliefs that have ended, and what holds in their place, or held before them.
    ended: tuple[str, ...] = ()
    newer: tuple["Slot", ...] = ()
    older: tuple["Slot", ...] = ()
    # For a belief seen from the past: the proofs that it had by then, with their times.
    proofs: dict[str, int] | None = None


@dataclass(frozen=True)
class Slots:
    """Reads the table, so it is used while the bank is held. `mask` is what the caller's filters admit."""

    table: BankTable
    mask: Mask
    as_of: int = NEVER - 1
    # Cached, since each source of a belief asks for all its proofs, which would take quadratic time.
    _known_proofs: dict[int, dict[str, int]] = field(default_factory=dict)

    def of(self, rows: Rows) -> dict[str, Slot]:
        """The slots of the rows that have facts or beliefs. Other rows are shown as they are."""
        ids, derived, form = self.table.ids, self.table.kin.derived, self.table.form
        related = (row for row in rows.tolist() if derived.get(ids[row]) or form[row] == _BELIEF)
        return {ids[row]: self._slot(row, follow=True) for row in related}

    def _slot(self, row: int, *, follow: bool) -> Slot:
        table = self.table
        facts = self._derived([row], _FACT)
        beliefs = [row] if table.form[row] == _BELIEF else self._derived([row, *facts], _BELIEF)
        covered = bool(table.form[row] == _BELIEF or table.covered[row])
        if covered and len(beliefs) == 1 and self.mask[beliefs[0]] and len(self._proofs(beliefs[0])) > 1:
            row, facts = beliefs[0], []
        ended = [belief for belief in beliefs if table.superseded[belief] <= self.as_of]
        earlier = (key for belief in beliefs for key in table.kin.predecessors.get(table.ids[belief], ()))
        return Slot(
            shown=table.ids[row],
            beliefs=frozenset(table.ids[belief] for belief in beliefs if self.mask[belief]),
            covered=covered and all(self.mask[belief] for belief in beliefs),
            facts=tuple(table.ids[fact] for fact in facts),
            ended=tuple(table.ids[belief] for belief in ended),
            newer=self._standing_for(map(self._latest, ended)) if follow else (),
            older=self._standing_for(self._rows(earlier)) if follow and covered else (),
            proofs=self._proofs(row) if table.form[row] == _BELIEF and self.as_of < NEVER - 1 else None,
        )

    def _rows(self, ids: Iterable[str]) -> list[int]:
        return [row for memory_id in ids if (row := self.table.row_of.get(memory_id))]

    def _derived(self, rows: list[int], form: int) -> list[int]:
        table = self.table
        found = (derived for row in rows for derived in self._rows(table.kin.derived.get(table.ids[row], ())))
        return [row for row in dict.fromkeys(found) if table.form[row] == form]

    def _proofs(self, belief: int) -> dict[str, int]:
        if belief not in self._known_proofs:
            table = self.table
            rows = self._rows(table.kin.proofs.get(table.ids[belief], ()))
            said = {table.ids[row]: int(table.said[row]) for row in rows if table.said[row] <= self.as_of}
            self._known_proofs[belief] = said
        return self._known_proofs[belief]

    def _latest(self, belief: int) -> int:
        table = self.table
        for _ in range(_LONGEST_CHAIN):
            successor = table.row_of.get(table.kin.successor.get(table.ids[belief], ""))
            if not successor or table.superseded[belief] > self.as_of:
                break
            belief = successor
        return belief

    def _standing_for(self, beliefs: Iterable[int]) -> tuple[Slot, ...]:
        """For each belief, the slot of its latest source that passes the filters."""
        table, slots = self.table, []
        for belief in beliefs:
            sources = self._rows(table.kin.proofs.get(table.ids[belief], ()))[::-1]
            options = (row for source in sources for row in (int(table.parent[source]), source))
            if row := next((row for row in (*options, belief) if self.mask[row]), 0):
                slots.append(self._slot(row, follow=False))
        return tuple(slots)


@dataclass
class Presenter:
    """Turns one bank's ranked ids into results."""

    bank_id: str
    question: Question
    texts: Texts
    as_of: datetime | None
    now: datetime
    ranked_as: dict[str, str]
    _shown: set[str] = field(default_factory=set)
    _stated: set[str] = field(default_factory=set)

    def present(self, scores: dict[str, float], slots: dict[str, Slot], page: int) -> Iterator[Scored]:
        """Reads the ledger a page at a time, and only as far as the caller goes."""
        ids = list(scores)
        for start in range(0, len(ids), page):
            chosen = [slots.get(memory_id) or Slot(memory_id) for memory_id in ids[start : start + page]]
            self.texts.get([key for slot in chosen for key in (slot.shown, *slot.facts, *slot.ended)])
            for memory_id, slot in zip(ids[start : start + page], chosen, strict=True):
                for placed in self._in_order(slot):
                    if scored := self._show(placed, scores[memory_id]):
                        self.ranked_as[scored.entry.id] = memory_id
                        yield scored

    def _in_order(self, slot: Slot) -> tuple[Slot, ...]:
        question = self.question
        if question.window is not None and question.window[1] < self.now:
            return (slot,)
        if question.about_past:
            return (slot,) if question.asks_when or slot.ended else (*slot.older, slot)
        if not slot.newer or (entry := self.texts.get([slot.shown]).get(slot.shown)) is None:
            return (slot,)
        if self._as_it_stood(entry, slot).status == "superseded":
            return (*slot.newer, slot)
        # Only a part is outdated, and the question may be about the rest.
        outdated = {term for belief in self.texts.get(slot.ended).values() for term in terms(belief.text)}
        asked = set(question.terms) & set(terms(entry.text))
        lean = len(asked & outdated) - len(asked - outdated)
        return (*slot.newer, slot) if lean > 0 else (slot,) if lean < 0 else (slot, *slot.newer)

    def _show(self, slot: Slot, score: float) -> Scored | None:
        if slot.shown in self._shown or (slot.covered and slot.beliefs and slot.beliefs <= self._stated):
            return None
        if (entry := self.texts.get([slot.shown]).get(slot.shown)) is None:
            return None
        self._shown.add(slot.shown)
        self._stated |= slot.beliefs
        entry = self._as_it_stood(entry, slot)
        ended = self.texts.get(slot.ended if entry.status == "current" else ()).values()
        own = (entry.id, *slot.facts)
        proofs = (link for belief in ended for link in belief.links if link.kind == "supports")
        outdated = [link.quote for link in proofs if link.other in own]
        facts = [fact.text for fact in self.texts.get(slot.facts).values()]
        return Scored(self.bank_id, entry, score, facts, outdated)

    def _as_it_stood(self, entry: Entry, slot: Slot) -> Entry:
        if self.as_of is None:
            return entry
        if entry.superseded_at is not None and entry.superseded_at > self.as_of:
            entry = replace(entry, status="current", superseded_at=None, superseded_by=None)
        if slot.proofs and len(slot.proofs) < entry.proof_count:
            entry = replace(
                entry,
                proof_count=len(slot.proofs),
                confidence=confidence(entry.trust, len(slot.proofs), 0),
                last_confirmed_at=from_micros(max(slot.proofs.values())),
                links=tuple(link for link in entry.links if link.other in slot.proofs),
            )
        return entry


def slots_for(table: BankTable, mask: Mask, rows: Rows, as_of: datetime | None) -> dict[str, Slot]:
    """By id, how each of the rows that has facts or beliefs is to be shown."""
    return (Slots(table, mask, to_micros(as_of)) if as_of else Slots(table, mask)).of(rows)
