"""How beliefs change the ranked passages: repeats become one line, and outdated ones follow the current."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from hindsight_core.index.table import FORMS, STATUSES, BankTable
from hindsight_core.models.entry import EVIDENCE, Entry, confidence
from hindsight_core.models.revisions import Revises
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.models.visibility import NEVER, SHOWN_STATUSES
from hindsight_core.ports import Mask, Rows
from hindsight_core.recall.query import Question
from hindsight_core.recall.select import Scored, Texts
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.terms import terms

_PASSAGE, _FACT, _BELIEF = map(FORMS.index, ("passage", "fact", "belief"))
_LONGEST_CHAIN = 1000
# A sentence repeats another if it has this share of its words, or this many.
_SAME_WORDS, _MOST_WORDS = 0.5, 3
# A later sentence this short, such as "we moved!!", is quoted with the words that follow it.
_EXCLAMATION = 20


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
    # Passages whose words it may repeat: those of a summary, or the turn that a reply answers.
    repeats: tuple[str, ...] = ()
    # What later passages, by id, take back of it or of those.
    revised: tuple[tuple[str, Revises], ...] = ()

    @property
    def needs(self) -> tuple[str, ...]:
        """The memories whose text it takes to show it."""
        return (self.shown, *self.facts, *self.ended, *(later for later, _ in self.revised))


@dataclass(frozen=True)
class Slots:
    """Reads the table, so it is used while the bank is held. `mask` is what the caller's filters admit."""

    table: BankTable
    mask: Mask
    as_of: int = NEVER - 1
    # Cached, since each source of a belief asks for all its proofs, which would take quadratic time.
    _known_proofs: dict[int, dict[str, int]] = field(default_factory=dict)

    def of(self, rows: Rows) -> dict[str, Slot]:
        """By id. A row with no facts, beliefs or revisions is shown as it is."""
        ids, kin, form = self.table.ids, self.table.kin, self.table.form

        def has_kin(row: int) -> bool:
            return bool(form[row] != _PASSAGE or kin.derived.get(ids[row]) or kin.revised.get(ids[row]))

        def slot(row: int) -> Slot:
            is_plain = not has_kin(row) and not any(map(has_kin, self._repeated_by(row)))
            return Slot(ids[row]) if is_plain else self._slot(row, follow=True)

        return {ids[row]: slot(row) for row in rows.tolist()}

    def _slot(self, row: int, *, follow: bool) -> Slot:
        table = self.table
        facts = self._derived([row], _FACT)
        beliefs = [row] if table.form[row] == _BELIEF else self._derived([row, *facts], _BELIEF)
        covered = bool(table.form[row] == _BELIEF or table.covered[row])
        if covered and len(beliefs) == 1 and self.mask[beliefs[0]] and len(self._proofs(beliefs[0])) > 1:
            row, facts = beliefs[0], []
        ended = [belief for belief in beliefs if table.superseded[belief] <= self.as_of]
        repeats = self._repeated_by(row)
        theirs = self._derived([*repeats, *self._derived(repeats, _FACT)], _BELIEF)
        ended += [belief for belief in theirs if table.superseded[belief] <= self.as_of]
        revised = tuple(
            pair for source in (int(table.parent[row]) or row, *repeats) for pair in self._revised(source)
        )
        endings = dict.fromkeys(table.row_of[later] for later, revises in revised if revises.ends)
        newer = [self._slot(later, follow=False) for later in endings if follow and self.mask[later]]
        earlier = (key for belief in beliefs for key in table.kin.predecessors.get(table.ids[belief], ()))
        return Slot(
            shown=table.ids[row],
            beliefs=frozenset(table.ids[belief] for belief in beliefs if self.mask[belief]),
            covered=covered and all(self.mask[belief] for belief in beliefs),
            facts=tuple(table.ids[fact] for fact in facts),
            ended=tuple(table.ids[belief] for belief in ended),
            newer=(*self._standing_for(map(self._latest, ended)), *newer) if follow else (),
            older=self._standing_for(self._rows(earlier)) if follow and covered else (),
            proofs=self._proofs(row) if table.form[row] == _BELIEF and self.as_of < NEVER - 1 else None,
            repeats=tuple(table.ids[source] for source in repeats),
            revised=revised,
        )

    def _repeated_by(self, row: int) -> list[int]:
        table = self.table
        if table.is_assistant[row] and table.form[row] == _PASSAGE:
            return [before] if table.by_user[before := int(table.previous[row])] else []
        return self._rows(table.kin.written_from.get(table.ids[row], ()))

    def _revised(self, row: int) -> Iterator[tuple[str, Revises]]:
        """A later passage counts even if a filter on time or type keeps it out, but not if it is hidden."""
        table = self.table
        for later, revisions in table.kin.revised.get(table.ids[row], {}).items():
            at = table.row_of.get(later, 0)
            is_open = table.scope[at] == table.scope[row] and table.expires[at] == NEVER
            is_shown = self.mask[at] or (is_open and STATUSES[table.status[at]] in SHOWN_STATUSES)
            if at and is_shown and table.said[at] <= self.as_of:
                yield from ((later, one) for one in revisions if one.revision == table.revision[row])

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
        ids = [memory_id for memory_id in scores if memory_id in slots]
        for start in range(0, len(ids), page):
            chosen = [slots[memory_id] for memory_id in ids[start : start + page]]
            self.texts.get([key for slot in chosen for key in slot.needs])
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
        outdated = set(terms(" ".join(taken_back(entry, slot, self.texts).outdated)))
        if not outdated:
            return (slot,)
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
        outdated, later = taken_back(entry, slot, self.texts)
        facts = [fact.text for fact in self.texts.get(slot.facts).values()]
        return Scored(self.bank_id, entry, score, facts, outdated, later)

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


class TakenBack(NamedTuple):
    # The words that no longer hold.
    outdated: list[str]
    # Words that may not, each with the later sentence that says why.
    later: list[tuple[str, str]]


def taken_back(entry: Entry, slot: Slot, texts: Texts) -> TakenBack:
    """What has been taken back of a memory, in its own words even where it only repeats another's."""
    if entry.status != "current" or not (slot.ended or slot.revised or slot.facts):
        return TakenBack([], [])
    own = {entry.id, *slot.facts, *slot.repeats}
    proofs = [
        link for belief in texts.get(slot.ended).values() for link in belief.links if link.kind in EVIDENCE
    ]
    facts = [fact for fact in texts.get([link.other for link in proofs]).values() if fact.form == "fact"]
    quotes = [link.quote for link in proofs if link.other in own]
    # A fact has its own wording, and quotes the passage.
    quotes += [
        link.quote for fact in facts for link in fact.links if link.kind == "supports" and link.other in own
    ]
    corrected = (fact for fact in texts.get(slot.facts).values() if fact.corrections)
    later = [(link.quote, fact.text) for fact in corrected for link in fact.links if link.kind == "supports"]
    for later_id, revises in slot.revised:
        if len(both := texts.get([revises.earlier, later_id])) == 2:
            quote = both[revises.earlier].text[slice(*revises.earlier_span)]
            if revises.ends:
                quotes.append(quote)
            else:
                start, end = revises.later_span
                later.append(
                    (quote, both[later_id].text[start : None if end - start < _EXCLAMATION else end])
                )
    found = dict.fromkeys(part for quote in quotes for part in _saying(entry.text, quote))
    outdated = [part for part in found if not any(part != other and part in other for other in found)]
    doubted = [(part, why) for quote, why in later for part in _saying(entry.text, quote)]
    return TakenBack(outdated, [pair for pair in doubted if not any(pair[0] in part for part in outdated)])


def _saying(text: str, quote: str) -> list[str]:
    """The quote if the text has it, or else the text's sentences that say much the same."""
    if quote in text:
        return [quote]
    words, sentences = set(terms(quote)), (text[start:end] for start, end in split_sentences(text))
    least = max(min(len(words) * _SAME_WORDS, _MOST_WORDS), 1)
    return [sentence for sentence in sentences if len(words.intersection(terms(sentence))) >= least]


def slots_for(table: BankTable, mask: Mask, rows: Rows, as_of: datetime | None) -> dict[str, Slot]:
    """By id, how each of the rows is to be shown."""
    return (Slots(table, mask, to_micros(as_of)) if as_of else Slots(table, mask)).of(rows)
