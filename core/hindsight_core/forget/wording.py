"""Whether a message asks the assistant to forget, and what it points at. Three fitted heads decide."""

from dataclasses import dataclass

import numpy as np

from hindsight_core.heads.model import LIKELY, REACH, Reach, head
from hindsight_core.heads.requests import (
    Word,
    asking_part,
    has_a_cue,
    request_features,
    topic_features,
    words_in,
)
from hindsight_core.heads.sentences import AS_EMBEDDED
from hindsight_core.ports import Embedder, Floats
from hindsight_core.text.patterns import regex
from hindsight_core.text.terms import terms

# From these chances a message is worth a vector, and may erase for good.
_POSSIBLE, _SURE = 0.05, 0.9
# These take many turns, so together they must be more likely than not.
_WIDE = ("conversation", "everything")
# How much the score of the best name for a topic adds to the log odds that there is one.
_BY_NAME = 0.15
_LONGEST_TOPIC, _MOST_TOPICS = 12, 8
_VAGUE = frozenset(terms("thing stuff bit part info information detail business whole situation story"))
_COUNTS = {"two": 2, "2": 2, "couple": 2, "three": 3, "3": 3, "few": 3, "four": 4, "4": 4, "five": 5, "5": 5}
_LAST = regex(rf"(?i)\b(?:last|previous) ({'|'.join(_COUNTS)})(?: of)? (?:messages|msgs|texts|lines|things)")
_CLAUSE_END = regex(r"(?i)[,;:.!?]+(?:\s|\Z)|\n|\s[-–]\s|—|\s(?:but|because|since)\s")
_NEWS = regex(
    r"(?i)(?!.*\b(?:want|you|u)\b).*\b(?:i|i'?m|i'?ve|my|we)\b.*\b(?:now|new|moved to|these days)\b"
)


@dataclass(frozen=True)
class Wish:
    """What a request points at: `topics`, its own message, the last `count` messages, or more.

    `news` is what the message goes on to tell, as in "Forget my address, I live in York now".
    """

    reach: Reach
    is_sure: bool
    topics: tuple[str, ...] = ()
    count: int = 1
    news: str = ""


def wish_in(message: str, embedder: Embedder) -> Wish | None:
    """None unless the speaker's own words ask for something to be forgotten."""
    if not has_a_cue(text := asking_part(message)):
        return None
    features = [request_features(text)]
    if head("request").chances_of(features)[0, 0] < _POSSIBLE:
        return None
    fitted = head("request", embedder.name)
    vectors = None if fitted.by_dimension is None else embedder.embed_passages([AS_EMBEDDED.format(text)])
    if (chance := fitted.chances_of(features, vectors)[0, 0]) < LIKELY:
        return None
    spans, score = _topics_in(text)
    logits = head("reach", embedder.name).logits_of(features, vectors)[0].astype(float)
    logits[REACH.index("topic")] += _BY_NAME * score
    chances = 0.5 + 0.5 * np.tanh(logits / 2)
    reaches = dict(zip(REACH, chances / chances.sum(), strict=True))
    is_wide = sum(reaches[name] for name in _WIDE) > LIKELY
    reach = max((name for name in REACH if (name in _WIDE) == is_wide), key=reaches.__getitem__)
    is_sure = bool(min(chance, reaches[reach]) > _SURE)
    if reach != "topic":
        counted = _LAST.search(text)
        return Wish(reach, is_sure, count=_COUNTS[counted[1].lower()] if counted else 1)
    topics = tuple(text[start:end] for start, end in spans)
    whole, (_, *later) = topic_words(" ".join(topics)), _CLAUSE_END.split(text[spans[-1][1] :])
    news = (clause.strip() for clause in later if _NEWS.match(clause) and not whole <= topic_words(clause))
    return Wish("topic", is_sure, topics, news=", ".join(news))


def topic_words(text: str) -> set[str]:
    return {term for term in terms(text) if term[0].isalnum()} - _VAGUE


def _topics_in(text: str) -> tuple[list[tuple[int, int]], float]:
    """The spans that name what is to go, in order, and the score of the best. Others need a score above 0."""
    words = words_in(text)
    spans: dict[tuple[int, int], float] = {}
    for score, start, end in _spans_by_score(words, head("topic").logits_of(topic_features(text, words))):
        if spans and (score < 0 or len(spans) == _MOST_TOPICS):
            break
        if all(end <= first or start >= last for first, last in spans) and topic_words(text[start:end]):
            spans[start, end] = score
    return sorted(spans), max(spans.values(), default=-np.inf)


def _spans_by_score(words: list[Word], logits: Floats) -> list[tuple[float, int, int]]:
    within, begins, ends = logits.T
    before = np.concatenate([[0], within.cumsum()])
    scored = (
        (float(before[last + 1] - before[first] + begins[first] + ends[last]), word.start, words[last].end)
        for first, word in enumerate(words)
        for last in range(first, min(first + _LONGEST_TOPIC, len(words)))
    )
    return sorted(scored, reverse=True)
