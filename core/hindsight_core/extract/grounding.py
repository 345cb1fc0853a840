"""Checks that a fact follows from its quote and passage. A model can pair a real quote with any fact."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hindsight_core.extract.copies import fold, mention
from hindsight_core.extract.prompt import Prompt, conversation_of, speaker_of
from hindsight_core.models.entry import Entry
from hindsight_core.ports import Embedder
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.claims import details
from hindsight_core.text.names import find_names
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import HAN
from hindsight_core.text.terms import terms

Span = tuple[int, int]

_HAN = regex(f"[{HAN}]")
_REFERS_BACK = regex(
    r"\b(?:he|him|his|she|hers?|its?|they|them|their|this|that|these|those|there|ones?|too|same|both|either"
    r"|neither|first|second|third|last|former|latter)\b|[他她它这這那也]"
)
_ASSENT = regex(
    r"\W*(?:(?:yes|yeah|yep|yup|no|nope|ok|okay|sure|right|correct|exactly|agreed|deal|sounds good)\b"
    r"|是的|对|對|好|嗯|行|可以|没错|沒錯|同意|不是|不行)"
)
_CHOOSES = regex(r"\b(?:the (?:first|second|third|last|former|latter)|option \w)\b|第[一二三]")
_SELF = regex(r"\b(?:i|my|me)\b|我(?![们們])")
_OTHERS = regex(r"\b(?:your?|yours|he|him|his|she|hers?|they|them|their|we|us|our)\b|[你您他她咱们們]")
# How far back a pronoun may reach, in turns.
_REACH = 3
# Sizes, counted in content words.
_BARE_ANSWER = 3
_CLAUSE = 3
# Unrelated sentences to compare a quote with, so that no threshold depends on the embedder's scale.
_UNRELATED = (
    "The tram was crowded tonight.",
    "I oiled the hinge of the gate.",
    "My torch needs a new bulb.",
    "We folded the paper maps.",
    "I put the stamps in an envelope.",
    "The tide was out by noon.",
    "I like the smell of cedar.",
    "She borrowed my stapler.",
    "I have a jar of old buttons.",
    "The meeting room has green chairs.",
    "今晚的电车很挤。",
    "我给门轴上了油。",
    "我的手电筒需要换灯泡。",
    "我们把地图叠好了。",
    "我把邮票放进了信封。",
    "中午的时候退潮了。",
    "我喜欢雪松的气味。",
    "她借走了我的订书机。",
    "我有一罐旧纽扣。",
    "会议室里有绿色的椅子。",
)


@dataclass(frozen=True)
class GroundText:
    passage: Entry
    span: Span

    @property
    def quote(self) -> str:
        return self.passage.text[slice(*self.span)]

    @property
    def sentences(self) -> str:
        """The quote with the rest of its sentences, where an "if" or a question mark may stand."""
        text, (start, end) = self.passage.text, self.span
        return " ".join(text[at:to] for at, to in split_sentences(text) if at < end and start < to)


class Grounds:
    """The passages of one prompt, which are all that a fact may draw on."""

    def __init__(self, prompt: Prompt, embedder: Embedder) -> None:
        self._embedder = embedder
        self._shown = sorted(prompt.shown, key=lambda entry: entry.arrival)
        self._speakers = {speaker_of(turn) for turn in self._shown}
        # Every fact names a speaker, so speakers' names are ignored when comparing words.
        self._people = set(terms(" ".join([*self._speakers, "user assistant 用户 助手"])))
        self._words = {turn.id: self._content(turn.text) for turn in self._shown}

    def fit(self, text: str, source: GroundText) -> tuple[bool, float]:
        """How well the fact fits this source, for choosing among passages that hold the same quote."""
        drawn_on = self._words_of([source.passage, *self._answered(source)])
        names_speaker = mention(speaker_of(source.passage), fold(text)) is not None
        return names_speaker, _size(self._content(text) & drawn_on)

    def fault(self, text: str, source: GroundText) -> str | None:
        """The reason to drop the fact, or None if it is grounded."""
        if self._is_unrelated(text, source):
            return "dropped_unrelated"
        if self._is_anothers(text, source):
            return "dropped_wrong_speaker"
        if self._is_spliced(text, source):
            return "dropped_spliced"
        turns = (source.passage, *self._antecedents(source))
        said = [part for turn in turns for part in (turn.text, turn.context or "")]
        # Digits inside a name are not amounts, and names are checked separately.
        said += [*self._speakers, *find_names(text)]
        if not details(text).numbers <= {number for part in said for number in details(part).numbers}:
            return "dropped_unknown_number"
        return None

    def _is_unrelated(self, text: str, source: GroundText) -> bool:
        stated = self._content(text)
        quoted = self._content(source.quote) | self._words_of(self._answered(source))
        if not stated or stated & quoted:
            return False
        # A fact that shares no word with its quote may be a paraphrase, unless another passage has its words.
        referents = self._words_of(self._antecedents(source))
        if any(2 * _size((stated - referents) & words) > _size(stated) for words in self._words.values()):
            return True
        vectors = self._embedder.embed_passages([text, source.quote, *_UNRELATED])
        closeness = vectors[1:] @ vectors[0] / np.maximum(np.linalg.norm(vectors[1:], axis=1), 1e-9)
        return bool(closeness[0] <= closeness[1:].max())

    def _is_anothers(self, text: str, source: GroundText) -> bool:
        """Whether the speaker spoke only of themselves, while the fact is only about another speaker."""
        sentences, own = fold(source.sentences), speaker_of(source.passage)
        if not _SELF.search(sentences) or _OTHERS.search(sentences) or self._answered(source):
            return False
        named = {name for name in self._speakers if mention(name, fold(text))}
        said = fold(source.passage.text)
        return bool(named) and own not in named and not any(mention(name, said) for name in named)

    def _is_spliced(self, text: str, source: GroundText) -> bool:
        """Whether much of the fact comes from a passage that the quote doesn't refer to."""
        stated = self._content(text)
        own = self._words[source.passage.id] | self._content(source.passage.context or "")
        names = self._content(" ".join(find_names(text)))
        foreign = stated - own - names - self._words_of(self._antecedents(source))
        taken = max(_size(foreign & words) for words in self._words.values())
        return (taken >= _CLAUSE and 3 * taken >= _size(stated)) or taken > max(_size(stated & own), 1)

    def _before(self, passage: Entry) -> list[Entry]:
        same = (turn for turn in self._shown if conversation_of(turn) == conversation_of(passage))
        return [turn for turn in same if turn.arrival < passage.arrival]

    def _answered(self, source: GroundText) -> list[Entry]:
        """The turn before, if the quote is a bare answer that means nothing without it."""
        before = self._before(source.passage)[-1:]
        if not before or _size(self._content(source.sentences)) > _BARE_ANSWER:
            return []
        was_asked = any(mark in before[0].text for mark in "?？吗嗎")
        said = fold(source.sentences)
        return before if was_asked or _ASSENT.match(said) or _CHOOSES.search(said) else []

    def _antecedents(self, source: GroundText) -> list[Entry]:
        before = self._before(source.passage)
        if _REFERS_BACK.search(fold(source.sentences)):
            return before[-_REACH:]
        # Even a long answer relies on the words of the question before it.
        asking = [turn for turn in before[-1:] if any(mark in turn.text for mark in "?？")]
        return self._answered(source) or asking

    def _words_of(self, turns: Iterable[Entry]) -> set[str]:
        return {word for turn in turns for word in self._words[turn.id]}

    def _content(self, text: str) -> set[str]:
        """Chinese goes by single characters, as a pair may straddle two words."""
        return {term for term in terms(text) if len(term) == 1 or not _HAN.search(term)} - self._people


def _size(words: set[str]) -> float:
    """In words, of which a Chinese character is about half."""
    return sum(0.5 if _HAN.match(word) else 1 for word in words)
