"""Which of the recalled memories earn a line, and which of their sentences it shows."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from hindsight_core.heads.model import LIKELY, head
from hindsight_core.models.entry import Entry
from hindsight_core.models.results import Line
from hindsight_core.recall.excerpt import Span, excerpted, telling_first
from hindsight_core.recall.pipeline import Search
from hindsight_core.recall.select import Scored
from hindsight_core.recall.sentences import Sentence, by_words
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.shape import Shape
from hindsight_core.text.terms import terms

# In characters. The first few lines may be long, as the answer is most likely there.
_LEADING, _LEADING_CHARS, _OTHER_CHARS = 4, 520, 260
# A shorter text may be inside another by chance; a shorter answer says little without its question.
_PASSAGE_CHARS, _SHORT_ANSWER = 120, 40
# A sentence that asks or chats still tells something from this chance of being about its speaker.
_TELLS = 0.3
# From this chance that the message asks about an earlier exchange, questions and advice are shown too.
_ASKS_WHAT_WAS_SAID = 0.3
# A reply with this share of its words from elsewhere only echoes them.
_ECHO = 0.7


class Chosen(NamedTuple):
    line: Line
    entry: Entry
    spans: list[Span]


@dataclass(frozen=True)
class Editor:
    """`in_view` has the texts that the prompt shows anyway, and `taken` the profile's sentences."""

    search: Search
    in_view: Sequence[str]
    taken: Collection[tuple[str, Span]]

    def lines(self, candidates: Iterable[Scored], floor: float, most: int) -> Iterator[Chosen]:
        """Best first, from the first `most` candidates."""
        found = list(islice(takewhile(lambda one: one.score >= floor, candidates), most))
        told = [set(one.entry.terms.split()) for one in found if not one.entry.is_reply]
        said: list[tuple[object, set[str]]] = []
        for one in found:
            entry = one.entry
            if self._is_in_view(one):
                continue
            sentences, before = self.search.context_of(one)
            if not sentences and entry.form == "passage" and entry.role == "user" and entry.speaker:
                sentences = by_words(entry.text)
            asked = self._question_before(entry, before)
            if asked:
                spans = [(0, len(entry.text))]
            elif entry.is_reply:
                spans = self._of_reply(entry, before, told, len(said))
            else:
                spans = self._of_person(entry, sentences, len(said)) if sentences else [(0, len(entry.text))]
            fields = entry.public_fields(one.bank_id) | excerpted(entry, spans) if spans else {}
            words = set(terms(fields.get("text", "")))
            # The same words about another day are another event.
            day = entry.occurred_start or (entry.mentioned_at if entry.shape & Shape.PAST_TENSE else None)
            origin = (entry.speaker, entry.status, day and day.date(), asked)
            if not spans or any(origin == other and words <= its_words for other, its_words in said):
                continue
            said.append((origin, words))
            remarks = [f'answering "{asked}"'] if asked else []
            if any(sentence.is_quoted and (sentence.start, sentence.end) in spans for sentence in sentences):
                remarks.append("pasted or made up, not their own account")
            outdated = [quote for quote in one.outdated if quote in fields["text"] or quote not in entry.text]
            yield Chosen(
                Line(**fields, score=one.score, facts=one.facts, outdated=outdated, remarks=remarks),
                entry,
                spans,
            )

    @property
    def _asks_what_was_said(self) -> bool:
        return self.search.question.intents["reply"] > _ASKS_WHAT_WAS_SAID

    def _is_in_view(self, found: Scored) -> bool:
        """Never true for what is outdated, since the prompt shows that without the mark."""
        text = found.entry.text
        is_there = (
            text in seen if len(text) >= _PASSAGE_CHARS else text == seen.strip() for seen in self.in_view
        )
        return found.entry.status == "current" and not found.outdated and any(is_there)

    def _question_before(self, entry: Entry, before: Entry | None) -> str:
        """The question that a short answer is to, if only that question is on the message's subject."""
        if before is None or len(entry.text) > _SHORT_ANSWER or entry.shape & Shape.QUESTION:
            return ""
        if not before.shape & Shape.QUESTION or before.speaker == entry.speaker or entry.kind == "procedural":
            return ""
        asked, subject = (
            before.text[slice(*split_sentences(before.text)[-1])],
            set(self.search.question.terms),
        )
        if (
            entry.is_reply
            and len(terms(entry.text)) > 1
            and head("reply").read(entry.text)["filler"] > LIKELY
        ):
            return ""
        return (
            asked[-200:]
            if subject.intersection(terms(asked)) and subject.isdisjoint(terms(entry.text))
            else ""
        )

    def _of_person(self, entry: Entry, sentences: list[Sentence], place: int) -> list[Span]:
        """What tells something. An earlier question is no answer, unless the message asks about it."""
        idle = ("chat",) if self._asks_what_was_said else ("ask", "chat", "frame")
        telling = [
            sentence
            for sentence in sentences
            if (entry.id, (sentence.start, sentence.end)) not in self.taken
            and (
                sentence.is_quoted
                or sentence.personal > _TELLS
                or sum(map(sentence.chances.__getitem__, idle)) < LIKELY
            )
        ]
        return (
            self._best(entry, telling, _LEADING_CHARS if place < _LEADING else _OTHER_CHARS)
            if telling
            else []
        )

    def _of_reply(self, entry: Entry, before: Entry | None, told: list[set[str]], place: int) -> list[Span]:
        """What the assistant found or did. Its advice and echoes only if the message asks what it said."""
        if self._asks_what_was_said:
            return [(0, len(entry.text))] if place < _LEADING else self._best(entry, [], _OTHER_CHARS)
        question = self.search.question
        known = {*question.terms, *(before.terms.split() if before and not before.is_reply else ())}
        # The best match for a question of fact may be the answer, however general it sounds.
        wanted = ("result", "advice") if place == 0 and question.intents["lookup"] > LIKELY else ("result",)
        spans = []
        for _, (start, end) in telling_first(entry.text, [], question)[:2]:
            words = set(terms(entry.text[start:end]))
            new = min((words - known - other for other in told), key=len, default=words - known)
            is_echo = len(new) <= (1 - _ECHO) * len(words) and not any(map(str.isdigit, "".join(new)))
            chances = head("reply").read(entry.text[start:end])
            if not is_echo and sum(map(chances.__getitem__, wanted)) > LIKELY:
                spans.append((start, end))
        return spans

    def _best(self, entry: Entry, sentences: list[Sentence], room: int) -> list[Span]:
        spans: list[Span] = []
        for _, (start, end) in telling_first(entry.text, sentences, self.search.question):
            room -= end - start
            if spans and room < 0:
                break
            spans.append((start, end))
        return spans
