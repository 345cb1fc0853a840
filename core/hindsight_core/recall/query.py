"""What a question asks for: its terms, names and time window."""

import logging
import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

import numpy as np

from hindsight_core.heads.model import head, needed_by
from hindsight_core.heads.sentences import read_message
from hindsight_core.heads.times import times_in
from hindsight_core.ports import Embedder, Floats
from hindsight_core.recall.weights import weights_for
from hindsight_core.text.dates import asks_about_past, asks_when
from hindsight_core.text.languages import STEMMED, language_of
from hindsight_core.text.names import candidate_keys
from hindsight_core.text.shape import Shape, shape_of
from hindsight_core.text.terms import query_terms

log = logging.getLogger("hindsight_memory")
TO_MULTILINGUAL = "To switch, run `hindsight-memory reindex --embedder multilingual`."
# In characters: the most that is searched for, and the length from which a message may hold a pasted text.
_LONGEST, _MAY_QUOTE = 1200, 400
# "Ana's sister", "my manager", "我姐姐": someone is described, not named, so the answer may be a hop away.
_DESCRIPTION = re.compile(
    r"\b(?!(?:what|who|where|when|how|that|it|there|here|let|he|she)['’])\w+['’]s\s+(?=(\w+))"
    r"|\b(?:my|our)\s+(?=(\w+))|\bthe (\w+) (?:of|that|who|where|I)\b|[我的]的?(\w\w)",
    re.IGNORECASE,
)
_ASKS_FOR_NAME = re.compile(r"\b(?:where|which|who|name[sd]?|called)\b|哪|[谁誰]|叫什", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    # Keys of all that might be a name. Only a bank can say which are.
    name_keys: list[str]
    window: tuple[datetime, datetime] | None
    # The terms that spell the window: "yesterday" in a memory means another day.
    window_terms: frozenset[str]
    # The window isn't over yet, as in "what shall I cook tonight?"
    looks_ahead: bool
    shape: Shape
    asks_when: bool
    asks_for_name: bool
    about_past: bool
    # The terms that stand in for a name.
    describing: frozenset[str]
    # The chance of each kind of message in `heads.model.MESSAGE`.
    intents: dict[str, float]
    # The share of it that is in another script or language, which an English model can't read.
    foreign: float
    # Empty until it is embedded.
    vector: Floats
    # The direction of what a user may have said that it should respect.
    needs: Floats


def embedded(question: Question, embedder: Embedder) -> Question:
    """The question with its vector, and with its kind judged again in the light of that."""
    vector = embedder.embed_query(question.text)
    if question.foreign > 0.5 and weights_for(embedder.name).latin_only:
        _warn_of_language(embedder.name)
    intents = head("message", embedder.name).read(question.text, vector)
    return replace(question, vector=vector, needs=needed_by(vector, embedder.name), intents=intents)


@cache
def _warn_of_language(embedder: str) -> None:
    log.warning("A message is not in English, which is all that %s reads well. %s", embedder, TO_MULTILINGUAL)


def parse(text: str, asked_at: datetime) -> Question:
    """All that can be read from the words alone."""
    if len(text) > _MAY_QUOTE:
        text = _own_words(_ends(text, 3 * _LONGEST))
    text = _ends(text, _LONGEST)
    spans = times_in(text, asked_at, query=True)
    window = (min(span.start for span in spans), max(span.end for span in spans)) if spans else None
    letters = [] if text.isascii() else [char for char in text if char.isalpha()]
    return Question(
        text=text,
        terms=query_terms(text),
        name_keys=candidate_keys(text),
        window=window,
        window_terms=frozenset(term for span in spans for term in query_terms(span.phrase)),
        looks_ahead=window is not None and window[1] >= asked_at,
        shape=shape_of(text),
        asks_when=asks_when(text),
        asks_for_name=_ASKS_FOR_NAME.search(text) is not None,
        about_past=asks_about_past(text),
        describing=frozenset(query_terms(" ".join(map("".join, _DESCRIPTION.findall(text))))),
        intents=head("message").read(text),
        vector=np.zeros(0, np.float32),
        needs=np.zeros(0, np.float32),
        foreign=1.0
        if language_of(text) in STEMMED
        else sum(map(_is_foreign, letters)) / max(len(letters), 1),
    )


def _ends(text: str, most: int) -> str:
    """A long message states its wish at the start or at the end."""
    return text if len(text) <= most else f"{text[: most // 2]} {text[-most // 2 :]}"


def _own_words(text: str) -> str:
    """Without what was pasted into it, unless that is all there is. A closing question always stays."""
    ((records, _),) = read_message([("", text)], head("sentence"), None)
    sentences = [(text[record["start"] : record["end"]], record["quoted"]) for record in records]
    own = [
        sentence
        for number, (sentence, is_quoted) in enumerate(sentences, 1)
        if not is_quoted or (number == len(sentences) and sentence.endswith(("?", "？")))
    ]
    return " ".join(own) if 0 < len(own) < len(sentences) else text


def _is_foreign(letter: str) -> bool:
    return letter > "\u036f" and not "\u1e00" <= letter <= "\u1eff"
