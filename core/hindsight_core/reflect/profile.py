"""The profile: the user's own sentences on how they want replies, what they can't have, and who they are.

It is read from the bank's sentences whenever it is asked for, so it holds nothing that could go stale.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hindsight_core.engine import Engine
from hindsight_core.heads.model import LIKELY
from hindsight_core.index.masks import passing
from hindsight_core.index.table import STATUSES, BankTable
from hindsight_core.models.block import line_of, profile_block
from hindsight_core.models.entry import Entry, Link
from hindsight_core.models.requests import Filters, Scope
from hindsight_core.models.results import Profile, ProfileLine
from hindsight_core.models.times import to_micros
from hindsight_core.observations.reading import read_latest
from hindsight_core.ports import Floats, Mask
from hindsight_core.recall.arms import DAY
from hindsight_core.recall.excerpt import Span, excerpted
from hindsight_core.recall.meaning import Meaning
from hindsight_core.recall.present import Slot, slots_for
from hindsight_core.recall.query import Question
from hindsight_core.recall.select import Texts
from hindsight_core.recall.sentences import RowSentences
from hindsight_core.reflect.requests import StandingRequest, standing
from hindsight_core.text.names import name_key
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens

About: TypeAlias = Literal["request", "constraint", "fact", "preference", "plan"]
_ABOUT: tuple[About, ...] = ("constraint", "preference", "fact", "plan")
# What each counts for beside its closeness to the message, which is in standard deviations.
_WORTH = np.array([2.0, 1.5, 1.0, 1.0], np.float32)
# A sentence is in the profile from this chance of telling something lasting, and a constraint in its core.
_LASTING, _CORE = 0.35, 0.7
# A plan with no date is taken to be ahead for this long.
_UNDATED_PLAN = 14 * DAY
_MOST_REQUESTS = 200
# No line is shorter than this, in tokens.
_SHORTEST = 12
_MOST_SKIPPED = 5


class Pick(NamedTuple):
    """One sentence that the profile may show."""

    memory_id: str
    span: Span
    about: About
    is_core: bool


@dataclass
class Picks:
    """All that may go into one user's profile, the best first."""

    bank_id: str
    texts: Texts
    slots: dict[str, Slot]
    requests: list[StandingRequest]
    others: list[Pick]
    # Every sentence of the user's that makes or withdraws a request, whether or not that still stands.
    about_requests: set[tuple[str, Span]]

    def fitted(
        self, room: int, *, core_only: bool = False, shown: Collection[tuple[str, Span]] = ()
    ) -> "Fitted":
        """The best that fit in `room` tokens, less the sentences that are `shown` elsewhere."""
        chosen: dict[tuple[str, bool], ProfileLine] = {}
        spans: dict[tuple[str, bool], list[Span]] = {}
        said: list[set[str]] = []
        skipped, spent = 0, 0
        for pick, outdated in self._in_order(core_only):
            entry = self.texts.get([pick.memory_id]).get(pick.memory_id)
            if entry is None or (pick.memory_id, pick.span) in shown:
                continue
            text = entry.text[slice(*pick.span)]
            outdated = [*outdated, *(quote for quote in self._ended(entry) if quote in text)]
            words = set(terms(text))
            if sum(map(len, outdated)) > 0.6 * len(text) or any(words and words <= other for other in said):
                continue
            key = (pick.memory_id, pick.about == "request")
            earlier, together = chosen.get(key), [*spans.get(key, ()), pick.span]
            line = ProfileLine(
                **entry.public_fields(self.bank_id) | excerpted(entry, together),
                about=earlier.about if earlier else pick.about,
                outdated=[*(earlier.outdated if earlier else ()), *outdated],
            )
            is_first = all(other[1] != key[1] for other in chosen)
            cost = (
                count_tokens(profile_block(*(([line], []) if key[1] else ([], [line])))) + 1
                if is_first
                else _cost(line)
            )
            cost -= _cost(earlier) if earlier else 0
            if spent + cost > room:
                skipped += 1
                if skipped > _MOST_SKIPPED:
                    break
                continue
            chosen[key], spans[key], spent = line, together, spent + cost
            said.append(words)
        held = {(key[0], span) for key, its in spans.items() for span in its}
        return Fitted(Profile(chosen.values()), held, spent, is_whole=not skipped)

    def _in_order(self, core_only: bool) -> Iterator[tuple[Pick, list[str]]]:
        for request in self.requests:
            yield Pick(request.memory_id, request.span, "request", True), request.withdrawn
        wanted = [pick for pick in self.others if pick.is_core or not core_only]
        for start in range(0, len(wanted), 32):
            self.texts.get([pick.memory_id for pick in wanted[start : start + 32]])
            yield from ((pick, []) for pick in wanted[start : start + 32])

    def _ended(self, entry: Entry) -> list[str]:
        slot = self.slots.get(entry.id, Slot(entry.id))
        links = (link for belief in self.texts.get(slot.ended).values() for link in belief.links)
        own = [link for link in links if link.kind in ("supports", "restates")]
        facts = self.texts.get([link.other for link in own if link.other in slot.facts]).values()
        return [
            link.quote
            for link in (*own, *(link for fact in facts for link in fact.links))
            if _cites(link, entry)
        ]


class Fitted(NamedTuple):
    profile: Profile
    sentences: set[tuple[str, Span]]
    tokens: int
    # Whether nothing was left out for lack of room.
    is_whole: bool


def picks(
    engine: Engine,
    bank_id: str,
    scope: Scope,
    speaker: str | None,
    room: int,
    question: Question | None = None,
) -> Picks:
    """Standing requests, then hard constraints, then the rest by closeness to the question or else by age."""
    read_latest(engine, bank_id)
    bank, now = engine.bank(bank_id), engine.now()
    found = Picks(bank_id, Texts(bank.entries), {}, [], [], set())
    speaker = speaker or engine.settings(bank_id).user_speaker
    with bank.search() as search:
        table = search.table
        visible = passing(table, Filters.of({name: getattr(scope, name) for name in Scope.model_fields}), now)
        mask = _users_own(table, visible, speaker)
        if not mask.any():
            return found
        sentences = RowSentences.of(table, np.flatnonzero(mask), mask, question)
        rows = np.repeat(sentences.rows, np.diff(sentences.starts))
        spans = sentences.records[["start", "end"]]
        is_rule, is_withdrawal = _on_replies(sentences)
        in_time = np.lexsort((np.arange(len(rows)), table.said[rows]))
        asked = in_time[(is_rule | is_withdrawal)[in_time]][-_MOST_REQUESTS:]
        places = table.sentences_of(sentences.rows)[asked]
        vectors = (
            table.sentences.vectors(places)
            if table.sentences.has_vectors(places).all()
            else [None] * len(places)
        )
        requests = [
            StandingRequest(
                table.ids[rows[at]], spans[at].item(), bool(is_rule[at]), bool(is_withdrawal[at]), its_vector
            )
            for at, its_vector in zip(asked, vectors, strict=True)
        ]
        chances = np.array([sentences.chance(label) for label in ("limit", "taste", "fact", "plan")])
        is_ahead = np.where(
            table.dated[rows], table.end[rows], table.said[rows] + _UNDATED_PLAN
        ) >= to_micros(now)
        chances[3] *= is_ahead
        lasting = 1 - (1 - chances).prod(axis=0)
        holds = (
            (lasting > _LASTING)
            & ~is_rule
            & ~is_withdrawal
            & (table.status[rows] == STATUSES.index("current"))
        )
        holds &= sentences.chance("forget", "frame") < LIKELY
        worth = (chances * _WORTH[:, None]).max(axis=0) + _closeness(table, sentences, mask, question)
        is_core = chances[0] > _CORE
        best = np.lexsort((-rows, -worth.round(2), ~is_core))
        best = best[holds[best]][: room // _SHORTEST + 64]
        found.others = [
            Pick(
                table.ids[rows[at]],
                spans[at].item(),
                _ABOUT[0 if is_core[at] else chances[:, at].argmax()],
                bool(is_core[at]),
            )
            for at in best
        ]
        found.slots = slots_for(table, visible, np.unique(rows[best]), None)
    found.about_requests = {(request.memory_id, request.span) for request in requests}
    found.requests = standing(requests, found.texts.get([request.memory_id for request in requests]))
    return found


def _users_own(table: BankTable, visible: Mask, speaker: str | None) -> Mask:
    """The user's chat passages. Those with no name are theirs too, unless someone else has one."""
    chat = visible & table.by_user & (table.sentence_count > 0)
    nameless = {0, table.speakers.code.get("user", 0)}
    present = set(np.flatnonzero(np.bincount(table.speaker[chat])).tolist())
    named = present - nameless
    if speaker is not None and name_key(speaker) != "user":
        own = {table.speakers.code.get(name_key(speaker), -1)}
        users = own | nameless if named <= own else own
    else:
        users = nameless if present & nameless or speaker else named if len(named) == 1 else set()
    return np.asarray(chat & ~table.demoted & np.isin(table.speaker, list(users)), np.bool_)


def _on_replies(sentences: RowSentences) -> tuple[Mask, Mask]:
    """Which sentences make a standing request, and which withdraw one."""
    rule, unrule = sentences.chance("rule"), sentences.chance("unrule")
    others = sentences.chance("ask", "forget", "frame", "other", "chat", "change")
    is_either = np.maximum(rule, unrule) > np.minimum(np.maximum(others, 0.25), LIKELY)
    return is_either & ((rule >= unrule) | (rule > LIKELY)), is_either & ((unrule > rule) | (unrule > LIKELY))


def _closeness(table: BankTable, sentences: RowSentences, mask: Mask, question: Question | None) -> Floats:
    """A sentence with no vector of its own has its passage's."""
    if question is None:
        return np.zeros(len(sentences.closeness), np.float32)
    closeness = sentences.closeness
    if np.isnan(closeness[~sentences.records["quoted"]]).any():
        meaning = Meaning(table, question.vector, mask)
        by_row = meaning.standard_topic(meaning.topics(sentences.rows))
        closeness = np.where(np.isnan(closeness), np.repeat(by_row, np.diff(sentences.starts)), closeness)
    return np.asarray(np.nan_to_num(closeness) / 2 + np.nan_to_num(sentences.need), np.float32)


def _cites(link: Link, entry: Entry) -> bool:
    return link.other == entry.id and link.kind in ("supports", "restates")


def _cost(line: ProfileLine) -> int:
    return count_tokens(line_of(line, with_speaker=False)) + 1
