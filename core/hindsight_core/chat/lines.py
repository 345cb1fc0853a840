"""Which of the recalled memories earn a line, and what each of their sentences is worth."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice, takewhile
from typing import NamedTuple

from hindsight_core.heads.model import LIKELY, head
from hindsight_core.models.entry import Entry
from hindsight_core.models.results import RecalledMemory
from hindsight_core.recall.calibrate import FALL
from hindsight_core.recall.excerpt import Span, excerpted, spans_for, telling_first
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.pipeline import Search
from hindsight_core.recall.select import Scored, cautions
from hindsight_core.recall.sentences import Sentence, by_words
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.shape import Shape
from hindsight_core.text.terms import terms

# A shorter text may be inside another by chance; a shorter answer says little without its question.
_PASSAGE_CHARS, _SHORT_ANSWER = 120, 40
# A sentence that asks or chats still tells something from this chance of being about its speaker.
_TELLS = 0.3
# From this chance that the message asks about an earlier exchange, questions and advice are shown too.
_ASKS_WHAT_WAS_SAID = 0.3
# A reply with this share of its words from elsewhere only echoes them.
_ECHO = 0.7
# So many of a reply's sentences are considered. From this chance one is only politeness.
_OF_A_REPLY, _FILLER = 4, 0.8
# A worth is a logarithm of the odds that a sentence is needed, for each of its tokens. It falls with the
# logarithm of its memory's rank. These weights are a logistic regression's on the fitting histories, rounded.
_MATCH, _HAS_FIGURE = 0.3, 0.7
# The match that is assumed for a memory that is shown whole.
_USUAL_MATCH = 3
_BY_KIND = {"chat": -2.8, "ask": -0.7, "result": 1.3, "echo": -1.2, "filler": -0.8}
# What advice gains when the message looks back.
_ADVICE_THEN = 1.5
# What a sentence loses for not being its passage's best, for each step by which it trails that, and for
# having only words that are shown already.
_SECOND, _TRAILING, _REPEATED = 0.45, 0.25, 1.5
# A line's date and speaker cost as much as so many characters.
_LINE_CHARS = 150
# A memory so far behind the best, in relevance, isn't worth its tokens though there is room.
_WORTHLESS = -12
_FIGURE = re.compile(r"\d")


class _Part(NamedTuple):
    """A sentence, how well it matches the message, and the heads' chances for it."""

    match: float
    span: Span
    kinds: Mapping[str, float] = {}


class Offer(NamedTuple):
    """Some words of a memory that the block could show."""

    worth: float
    found: Scored
    spans: list[Span]
    remarks: tuple[str, ...] = ()
    # The passage's sentences that are not its speaker's own.
    quoted: frozenset[Span] = frozenset()

    def line(self, now: datetime, spans: list[Span]) -> RecalledMemory:
        """The memory's line, with these of its sentences."""
        found, entry = self.found, self.found.entry
        fields = entry.public_fields(found.bank_id) | excerpted(entry, spans)
        outdated = [quote for quote in found.outdated if quote in fields["text"]]
        remarks = [*self.remarks, *(() if self.quoted.isdisjoint(spans) else ["pasted or made up"])]
        remarks += cautions(fields, found.later, now)
        return RecalledMemory(
            **fields, score=found.score, facts=found.facts, outdated=outdated, remarks=remarks
        )


@dataclass(frozen=True)
class Editor:
    """`in_view` has the texts that the prompt shows anyway, and `taken` the profile's sentences."""

    search: Search
    in_view: Sequence[str]
    taken: Collection[tuple[str, Span]]
    # The words of each offer so far, with who said them about when.
    _said: list[tuple[object, set[str]]] = field(default_factory=list)

    def offers(self, candidates: Iterable[Scored], floor: float, most: int) -> list[Offer]:
        """Best first, from the first `most` candidates."""
        found = list(islice(takewhile(lambda one: one.score >= floor, candidates), most))
        told = [set(one.entry.terms.split()) for one in found if not one.entry.is_reply]
        found = [one for one in found if not self._is_in_view(one)]
        # A floor of the caller's own has already said what is too little.
        least = math.exp(FALL * _WORTHLESS) if floor == AUTOMATIC_FLOOR else 0
        offers: list[Offer] = []
        for rank, one in enumerate(found, 1):
            if offers and one.score < least * offers[0].found.score:
                break
            offers += self._from(one, -math.log(rank), told)
        return sorted(offers, key=lambda offer: -offer.worth)

    def _from(self, found: Scored, worth: float, told: list[set[str]]) -> list[Offer]:
        entry, whole = found.entry, [_Part(_USUAL_MATCH, (0, len(found.entry.text)))]
        sentences, before = self.search.context_of(found)
        if not sentences and entry.form == "passage" and entry.role == "user" and entry.speaker:
            sentences = by_words(entry.text)
        if asked := self._question_before(entry, before):
            parts = whole
        elif entry.is_reply:
            parts = self._of_reply(entry, before, told)
        else:
            parts = self._of_person(entry, sentences) if sentences else whole
        # The same words about another day are another event.
        day = entry.occurred_start or (entry.mentioned_at if entry.shape & Shape.PAST_TENSE else None)
        origin = (entry.speaker, entry.status, day and day.date(), asked)
        remarks: tuple[str, ...] = (f'answering "{asked}"',) if asked else ()
        if found.bank_id in self.search.shared:
            remarks += (f"from the shared bank {found.bank_id[:60]}, not from this user",)
        quoted = frozenset((one.start, one.end) for one in sentences if one.is_quoted)
        offers, earlier = [], list(self._said)
        for place, (match, span, kinds) in enumerate(parts):
            words = set(terms(entry.text[slice(*span)]))
            if words and any(origin == other and words <= its_words for other, its_words in earlier):
                continue
            repeated = max((len(words & its) for _, its in earlier), default=0) / (len(words) + 1)
            self._said.append((origin, words))
            loss = _SECOND * (place > 0) + _TRAILING * (parts[0].match - match) + _REPEATED * repeated**2
            gain = _MATCH * match + self._by_itself(entry.text[slice(*span)], kinds)
            spans = spans_for(entry.text, span, bool(found.later or found.outdated))
            offers.append(Offer(worth + gain - loss, found, spans, remarks, quoted))
        return offers

    def _by_itself(self, sentence: str, kinds: Mapping[str, float]) -> float:
        worth = sum(weight * kinds.get(kind, 0) for kind, weight in _BY_KIND.items())
        worth += _ADVICE_THEN * kinds.get("advice", 0) * self._looks_back
        worth += _HAS_FIGURE * bool(_FIGURE.search(sentence))
        return worth - math.log1p(len(sentence) / _LINE_CHARS) / 2

    @property
    def _looks_back(self) -> bool:
        """ "What were those stretches?" may be about advice, though it doesn't say whose words it seeks."""
        question = self.search.question
        is_lookup = question.intents["lookup"] + question.intents["reply"] > _ASKS_WHAT_WAS_SAID
        return self._asks_what_was_said or (is_lookup and Shape.PAST_TENSE in question.shape)

    @property
    def _asks_what_was_said(self) -> bool:
        return self.search.question.intents["reply"] > _ASKS_WHAT_WAS_SAID

    def _is_in_view(self, found: Scored) -> bool:
        """Never true for what is outdated, since the prompt shows that without the mark."""
        text = found.entry.text
        is_there = (
            text in seen if len(text) >= _PASSAGE_CHARS else text == seen.strip() for seen in self.in_view
        )
        return found.entry.status == "current" and not (found.outdated or found.later) and any(is_there)

    def _question_before(self, entry: Entry, before: Entry | None) -> str:
        """The question that a short answer is to, if only that question is on the message's subject."""
        if before is None or len(entry.text) > _SHORT_ANSWER or entry.shape & Shape.QUESTION:
            return ""
        if not before.shape & Shape.QUESTION or before.speaker == entry.speaker or entry.kind == "procedural":
            return ""
        words, subject = terms(entry.text), set(self.search.question.terms)
        if entry.is_reply and len(words) > 1 and head("reply").read(entry.text)["filler"] > LIKELY:
            return ""
        asked = before.text[slice(*split_sentences(before.text)[-1])]
        return asked[-200:] if subject.intersection(terms(asked)) and subject.isdisjoint(words) else ""

    def _of_person(self, entry: Entry, sentences: list[Sentence]) -> list[_Part]:
        """What tells something. An earlier question is no answer, unless the message asks about it."""
        idle = ("chat",) if self._asks_what_was_said else ("ask", "chat", "frame")
        telling = [
            sentence
            for sentence in sentences
            if (entry.id, (sentence.start, sentence.end)) not in self.taken
            and (
                sentence.is_quoted
                # A note was saved on purpose, though it may read as an order.
                or (entry.speaker is None and not entry.shape & Shape.QUESTION)
                or sentence.personal > _TELLS
                or max(map(sentence.chances.__getitem__, idle)) < LIKELY
            )
        ]
        # The heads know the manner of chat, and nothing of a note's or a pasted text's.
        kinds = {(one.start, one.end): one.chances for one in telling if entry.speaker and not one.is_quoted}
        best = telling_first(entry.text, telling, self.search.question) if telling else []
        return [_Part(match, span, kinds.get(span, {})) for match, span in best]

    def _of_reply(self, entry: Entry, before: Entry | None, told: list[set[str]]) -> list[_Part]:
        """What the assistant found or did. Its advice and echoes only if the message may be about them."""
        question = self.search.question
        best = telling_first(entry.text, [], question)[: None if self._asks_what_was_said else _OF_A_REPLY]
        parts = [_Part(match, span, head("reply").read(entry.text[slice(*span)])) for match, span in best]
        if self._asks_what_was_said:
            # What it said is the very thing sought, so it counts as a person's words would.
            return [
                part._replace(match=part.match + _USUAL_MATCH)
                for part in parts
                if part.kinds["filler"] < _FILLER
            ]
        known = {*question.terms, *(before.terms.split() if before and not before.is_reply else ())}
        wanted = ("result", "advice") if self._looks_back else ("result",)

        def tells(part: _Part) -> bool:
            words = set(terms(entry.text[slice(*part.span)]))
            new = min((words - known - other for other in told), key=len, default=words - known)
            is_echo = len(new) <= (1 - _ECHO) * len(words) and not _FIGURE.search("".join(new))
            return not is_echo and sum(map(part.kinds.__getitem__, wanted)) > LIKELY

        return [*filter(tells, parts)]
