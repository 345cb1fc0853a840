"""Finding the earlier sentences that a user's new ones correct, cancel or complete."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.engine import Engine
from hindsight_core.heads.model import LIKELY, SENTENCE, head
from hindsight_core.heads.pairs import Said, chances_of
from hindsight_core.heads.sentences import ReadPassage, is_meant
from hindsight_core.index.table import BankTable
from hindsight_core.models.entry import Entry
from hindsight_core.models.revisions import Revises
from hindsight_core.ports import Rows
from hindsight_core.text.english import SOMEONE, is_common
from hindsight_core.text.retractions import ended_in, retractions_in
from hindsight_core.text.terms import terms

_CHANGE, _CHAT, _FORGET = map(SENTENCE.index, ("change", "chat", "forget"))
_TASK = [SENTENCE.index("plan"), SENTENCE.index("ask")]
# A sentence is compared with earlier ones from this chance that it changes something.
_MAY_CHANGE = 0.1
# Below this chance it may well be only more news on the same subject.
_SHOWS_CHANGE = 0.3
# An earlier sentence is passed over from this chance that it is small talk.
_IDLE = 0.9
# From these chances the two are linked, and the earlier is marked as outdated.
_LINKED, _ENDED = 0.35, 0.8
# Sentences with no word in common are seldom about one thing, so their link needs more.
_LINKED_BY_MEANING = 0.55
# A longer sentence often shares one word by chance, and the head makes too much of that.
_FEW_TERMS, _LINKED_BY_CHANCE = 5, 0.85
_TELLS_LITTLE = frozenset(
    terms("minute hour day night week month year one two last next back same only take wait")
)
# "No wait, six" names no subject, so it is about the message before it. That link needs less.
_BARE_TERMS, _LINKED_TO_LAST = 3, 0.16
# A sentence revises one thing, which may have been said several times. Rivals this far behind are others.
_BEHIND, _MOST_LINKS = 0.25, 4
# So many passages are nominated by meaning and so many by words. Meaning looks back over `_RECENT` rows.
_NOMINEES, _RECENT = 6, 5000
_OPENING_NAME = re.compile(r"([A-Z][a-z]+)(?:['’]s| has| can| is)\b")


class _Sentence(NamedTuple):
    passage: Entry
    span: tuple[int, int]
    said: Said


def revisions_in(
    engine: Engine, bank_id: str, passages: Mapping[str, Entry], read: Mapping[str, ReadPassage]
) -> dict[str, list[Revises]]:
    """By passage, what it takes back. `read` has readings that the bank's index doesn't hold yet."""
    changes = [
        sentence
        for key, passage in passages.items()
        if passage.trust == "user"
        for sentence in _sentences(passage, read[key], is_meant(read[key].records))
        if _may_change(sentence.said)
    ]
    if not changes:
        return {}
    bank, known = engine.bank(bank_id), dict(read)
    with bank.search() as search:
        nominator = _Nominator(search.table, read)
        nominees = [nominator.earlier_than(change) for change in changes]
        wanted = {key for ids, _ in nominees for key in ids}
        known |= {key: nominator.reading_of(key) for key in wanted - known.keys()}
    earlier = {
        key: list(_sentences(entry, known[key], ~known[key].records["quoted"]))
        for key, entry in bank.entries(wanted).items()
    }
    found: dict[str, list[Revises]] = {}
    for change, (ids, last) in zip(changes, nominees, strict=True):
        candidates = [
            sentence
            for key in ids
            for sentence in earlier.get(key, ())
            if sentence.said.chances[_CHAT] < _IDLE and sentence.said.text != change.said.text
        ]
        revisions = list(_ended_by_name(change, candidates))
        if candidates and not revisions:
            revisions += _revised(change, candidates, last, engine.embedder.name)
        if revisions:
            found.setdefault(change.passage.id, []).extend(revisions)
    return found


def _sign_of_change(said: Said) -> float:
    """The chance, from the sentence alone, that it changes something."""
    return max(float(said.chances[_CHANGE]), head("undoing").read(said.text)["undoes"])


def _may_change(said: Said) -> bool:
    if retractions_in(said.text):
        return True
    return bool(_sign_of_change(said) > _MAY_CHANGE and said.chances[_FORGET] < LIKELY)


def _may_lapse(earlier: Said, later: Said) -> bool:
    """A task can be done, and a figure replaced, with no word that says so."""
    has_figures = earlier.details.numbers and later.details.numbers
    return bool(has_figures or earlier.chances[_TASK].max() > _SHOWS_CHANGE)


def _least_chance(earlier: Said, later: Said, sign: float, is_best: bool) -> float:
    shared = sum(term not in _TELLS_LITTLE and not term.isdigit() for term in earlier.terms & later.terms)
    is_long = len(earlier.terms) > _FEW_TERMS
    if not shared:
        return _LINKED_BY_MEANING if is_best else _LINKED_BY_CHANCE
    if shared == 1 and is_long:
        return _LINKED_BY_MEANING if sign > LIKELY else _LINKED_BY_CHANCE
    return _LINKED if sign > _SHOWS_CHANGE or not is_long else _LINKED_BY_MEANING


def _is_of_another(earlier: Said, later: Said) -> bool:
    """ "Tina has quit the choir" doesn't end "I sing in a choir"."""
    name = _OPENING_NAME.match(later.text)
    is_new_name = name is not None and name[1] not in earlier.text and not is_common(name[1].lower())
    return is_new_name or (earlier.subject == "i" and re.fullmatch(SOMEONE, later.subject) is not None)


def _ended_by_name(later: _Sentence, candidates: list[_Sentence]) -> Iterator[Revises]:
    """Where a sentence names what it ends, that needs no head."""
    for retraction in retractions_in(later.said.text):
        for passage, (start, _), said in candidates:
            if not _is_of_another(said, later.said) and (part := ended_in(said.text, retraction)):
                yield Revises(
                    later.span, passage.id, passage.revision, (start + part[0], start + part[1]), True
                )


def _revised(later: _Sentence, candidates: list[_Sentence], last: str, embedder: str) -> Iterator[Revises]:
    chances = chances_of([(one.said, later.said, one.passage.id == last) for one in candidates], embedder)
    least, sign = float(chances[:, 0].max()) - _BEHIND, _sign_of_change(later.said)
    is_bare_correction = len(later.said.terms) <= _BARE_TERMS and sign > _SHOWS_CHANGE
    best = chances[:, 0].argmax()
    for at in np.argsort(-chances[:, 0])[:_MOST_LINKS]:
        passage, span, said = candidates[at]
        shares_words = bool(said.terms & later.said.terms)
        needs = _least_chance(said, later.said, sign, at == best)
        if passage.id == last and at == best and is_bare_correction:
            needs = _LINKED_TO_LAST
        if chances[at, 0] >= max(needs, least) and (sign > _SHOWS_CHANGE or _may_lapse(said, later.said)):
            is_own = chances[at, 0] == chances[:, 0].max() or shares_words
            is_sure = chances[at].min() > _ENDED and sign > LIKELY and not later.said.details.doubtful
            ends = bool(is_sure and is_own and not _is_of_another(said, later.said))
            yield Revises(later.span, passage.id, passage.revision, span, ends)


def _sentences(passage: Entry, read: ReadPassage, wanted: NDArray[np.bool_]) -> Iterator[_Sentence]:
    for at in np.flatnonzero(wanted):
        record, vector = (
            read.records[at],
            None if read.vectors is None else read.vectors[at].astype(np.float32),
        )
        span = int(record["start"]), int(record["end"])
        unit = vector / np.linalg.norm(vector) if vector is not None and vector.any() else None
        yield _Sentence(
            passage, span, Said(passage.text[slice(*span)], record["chances"] / np.float32(255), unit)
        )


@dataclass
class _Nominator:
    """Reads the table, so it is used while the bank is held."""

    table: BankTable
    read: Mapping[str, ReadPassage]

    def earlier_than(self, change: _Sentence) -> tuple[list[str], str]:
        """The passages that it may be about, and among them the speaker's last in this conversation."""
        table, said = self.table, change.said
        if not (row := table.row_of.get(change.passage.id, 0)):
            return [], ""
        recent = self._its_own(np.arange(max(row - _RECENT, 1), row), row)
        vector = table.vectors[np.array([row])][0] if said.vector is None else said.vector
        closeness = table.vectors[recent] @ vector
        by_words = [
            self._holding(its, row) for its in (said.terms, *(one.terms for one in retractions_in(said.text)))
        ]
        last = recent[table.conversation[recent] == table.conversation[row]][-1:]
        rows = np.concatenate([last, recent[np.argsort(-closeness)[:_NOMINEES]], *by_words])
        return list(dict.fromkeys(table.ids[one] for one in rows)), table.ids[last[0]] if len(last) else ""

    def _holding(self, wanted: frozenset[str], row: int) -> Rows:
        """The speaker's earlier rows that have the most of these terms, the rarer ones counting for more."""
        postings = [
            self._its_own(self.table.postings.of(term)[0][-_RECENT:].astype(np.intp), row) for term in wanted
        ]
        holding, at = np.unique(np.concatenate([np.zeros(0, np.intp), *postings]), return_inverse=True)
        rarity = np.concatenate([[], *(np.full(len(rows), 1 / max(len(rows), 1)) for rows in postings)])
        return np.take(holding, np.argsort(-np.bincount(at, rarity), kind="stable")[:_NOMINEES])

    def reading_of(self, memory_id: str) -> ReadPassage:
        sentences = self.table.sentences
        places = self.table.sentences_of(np.array([self.table.row_of[memory_id]]))
        return ReadPassage(sentences.records[places], sentences.packed[places])

    def _its_own(self, rows: Rows, row: int) -> Rows:
        """Those that the same person said before it, in the same scope, and that the heads have read."""
        table = self.table
        same = table.alive[rows] & (table.speaker[rows] == table.speaker[row]) & table.by_user[rows]
        same &= (table.scope[rows] == table.scope[row]) & (rows < row) & (table.said[rows] <= table.said[row])
        just_read = [table.row_of.get(key, 0) for key in self.read]
        return np.compress(same & ((table.sentence_count[rows] > 0) | np.isin(rows, just_read)), rows)
