"""Whether one memory bears on a standing question, whatever else the bank holds.

Recall ranks memories against each other, so in a small bank all of them are among the best. Here a memory
must share a telling word with the question, or be closer to it than small talk is. The small talk is
embedded like any memory, which makes the test fit any embedder.
"""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Protocol

import numpy as np

from hindsight_core.ports import Embedder, Floats
from hindsight_core.text.names import find_names
from hindsight_core.text.terms import terms

# Words that frame a question and say nothing of its topic.
_FRAMING = (
    "know known knowledge remember memory tell say said summary summarize summarise overview profile "
    "everything anything thing fact detail information important key main current currently latest recent "
    "describe recently user person people usually like 用户 知道 了解 关于 总结 什么 哪些 目前 现在"
)
_SMALL_TALK = (
    "The bus was late again this morning.",
    "I repainted the garden fence.",
    "It rained for most of the afternoon.",
    "My neighbour borrowed the ladder.",
    "The printer on the second floor is jammed.",
    "I watched a documentary about volcanoes.",
    "We need new batteries for the remote.",
    "The parcel should arrive on Thursday.",
    "I lost my umbrella at the station.",
    "The museum has a new exhibition of clocks.",
    "My cousin is learning the trombone.",
    "I finally sorted the old photographs.",
    "The bridge is closed for repairs.",
    "Thanks, that was helpful.",
    "I need to renew my library card.",
    "The moon was very bright last night.",
    "Our team won the quiz by two points.",
    "I bought a pair of grey socks.",
    "The spare key is in the top drawer.",
    "Octopuses have three hearts.",
)
# How many of the small talk's standard deviations a memory must lead it by.
_LEAD = 2.0
# For embedders under which unrelated texts are all exactly as far apart.
_LEAST_SPREAD = 0.005
_KEPT_BACKGROUNDS = 64

_backgrounds: dict[tuple[str, int, str], Floats] = {}
_backgrounds_lock = Lock()


class Worded(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def speaker(self) -> str | None: ...


@cache
def _framing() -> frozenset[str]:
    return frozenset(terms(_FRAMING))


def telling_terms(text: str) -> set[str]:
    return set(terms(text)) - _framing()


class Topic:
    """`speakers` tells whom a question is about from what it asks about them."""

    def __init__(self, question: str, speakers: Sequence[str], embedder: Embedder) -> None:
        self._question, self._embedder = question, embedder
        asked = telling_terms(question)
        names = dict.fromkeys([*find_names(question), *speakers])
        self._names = {name: words for name in names if (words := set(terms(name))) and words <= asked}
        self._terms = asked.difference(*self._names.values())
        self._vector: Floats | None = None

    def covers(self, memory: Worded, vector: Floats) -> bool:
        words = set(terms(f"{memory.speaker or ''} {memory.text}"))
        named = [name for name, parts in self._names.items() if parts & words]
        if not self._terms:
            return bool(named) or not self._names
        if self._terms & words:
            return True
        if self._vector is None:
            self._vector = _unit(self._embedder.embed_query(self._question))
        # The question's names bring a memory closer whatever it says, so small talk gets them too.
        usual = _background(self._embedder, len(vector), " ".join(named)) @ self._vector
        lead = float(_unit(vector) @ self._vector - usual.mean())
        return lead > _LEAD * max(float(usual.std()), _LEAST_SPREAD)


def _background(embedder: Embedder, dimensions: int, names: str) -> Floats:
    key = (embedder.name, dimensions, names)
    if (vectors := _backgrounds.get(key)) is None:
        vectors = _unit(embedder.embed_passages([f"{names}: {x}" if names else x for x in _SMALL_TALK]))
        with _backgrounds_lock:
            if len(_backgrounds) >= _KEPT_BACKGROUNDS:
                del _backgrounds[next(iter(_backgrounds))]
            _backgrounds[key] = vectors
    return vectors


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled
