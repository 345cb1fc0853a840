"""The part of a passage that bears on a question."""

import re
from collections.abc import Sequence
from typing import Any

from hindsight_core.heads.times import times_in
from hindsight_core.models.entry import Entry
from hindsight_core.recall.query import Question
from hindsight_core.recall.sentences import Sentence
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.terms import terms

Span = tuple[int, int]
# What holding all of the question's words adds to a sentence's closeness, and what telling of oneself does.
_WORDS, _PERSONAL = 4.0, 1.5
# "She can't do stairs" says nothing without the sentence that names her.
_LEANS_BACK = re.compile(r"(?i)(?:(?:and|but|so) )?(?:s?he|they|it|his|her|their)(?:['’]?(?:s|re|ve|ll))?\b")
_LEANED_ON_CHARS = 140


def telling_first(text: str, sentences: Sequence[Sentence], question: Question) -> list[tuple[float, Span]]:
    """Each sentence's span with its worth for the question, best first. `sentences` may be empty."""
    spans = [(sentence.start, sentence.end) for sentence in sentences] or split_sentences(text)
    asked = set(question.terms)
    held = [asked.intersection(terms(text[start:end])) for start, end in spans]
    # A word that is in every sentence doesn't tell them apart.
    weight = {term: 1 / sum(term in its for its in held) ** 0.5 for its in held for term in its}
    worths = [_WORDS * sum(map(weight.__getitem__, its)) / max(len(asked), 1) for its in held]
    for at, sentence in enumerate(sentences):
        worths[at] += (sentence.closeness or 0) + _PERSONAL * sentence.personal
    return sorted(zip(worths, spans, strict=True), key=lambda pair: -pair[0])


def excerpt(text: str, sentences: Sequence[Sentence], question: Question, most: int) -> str:
    """The best sentences, in the order said: one at least, and then as many as fit in `most` characters."""
    if len(text) <= most:
        return text
    kept: list[Span] = []
    for _, (start, end) in telling_first(text, sentences, question):
        most -= end - start
        if kept and most < 0:
            break
        kept.append((start, end))
    return joined(text, kept)


def spans_for(text: str, span: Span, is_revised: bool) -> list[Span]:
    """The sentence, after the one before it if that says who or what it is about.

    A short message of which some was taken back is shown whole, since that may hold for the rest of it too.
    """
    if is_revised and len(text) <= _LEANED_ON_CHARS:
        return split_sentences(text)
    before = split_sentences(text[: span[0]])[-1:] if _LEANS_BACK.match(text, span[0]) else []
    return [*((start, end) for start, end in before if end - start <= _LEANED_ON_CHARS), span]


def joined(text: str, spans: Sequence[Span]) -> str:
    """The spans' text in the order said, with an ellipsis where something between them is left out."""
    parts, done = [], None
    for start, end in sorted(spans):
        start = max(start, done or 0)
        gap = "" if done is None else text[done:start]
        parts += [" … " if gap.strip() else gap, text[start:end]]
        done = max(end, start)
    return "".join(parts)


def excerpted(entry: Entry, spans: Sequence[Span]) -> dict[str, Any]:
    """The fields in which a line that shows only these spans differs from its memory."""
    text = joined(entry.text, spans)
    if text == entry.text or entry.occurred_start is None:
        return {"text": text}
    # The passage's date may be that of a sentence which is left out.
    found = times_in(text, entry.mentioned_at)
    start, end = (found[0].start, found[0].end) if len(found) == 1 else (None, None)
    return {"text": text, "occurred_start": start, "occurred_end": end}
