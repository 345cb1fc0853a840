"""Whether one memory bears on a standing question, whatever else the bank holds.

Recall ranks memories against each other, so in a small bank all of them are among the best. Here a memory
must share a telling word with the question, or stand out from small talk in the direction that sets the
question apart from other questions. Both backgrounds go through the store's embedder, so no threshold
depends on its scale.
"""

from collections.abc import Callable, Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from hindsight_core.models.entry import Entry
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
_OTHER_QUESTIONS = (
    "What music does {} listen to?",
    "When is {}'s birthday?",
    "Which sports does {} play?",
    "What did {} study at school?",
    "How does {} get around town?",
    "Who are {}'s friends?",
    "What are {}'s goals for the year?",
    "What is {} worried about?",
    "Which books has {} read?",
    "How does {} spend money?",
    "What are {}'s hobbies?",
    "What has {} decided?",
    "What kind of weather suits {}?",
    "How does {} sleep?",
    "What are {}'s preferences?",
    "Which colour does {} wear most?",
)
# How many of the small talk's standard deviations a memory must lead it by.
_LEAD = 1.8
# For embedders under which unrelated texts are all exactly as far apart.
_LEAST_SPREAD = 0.005
_KEPT_BACKGROUNDS = 64

_backgrounds: WeakKeyDictionary[Embedder, dict[tuple[str, ...], Floats]] = WeakKeyDictionary()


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
        self._direction: Floats | None = None

    def covers(self, memory: Entry, vector: Floats) -> bool:
        words = set(terms(f"{memory.speaker or ''} {memory.text}"))
        named = [name for name, parts in self._names.items() if parts & words]
        if not self._terms:
            return bool(named) or not self._names
        if self._terms & words:
            return True
        if self._direction is None:
            asked = _unit(self._embedder.embed_query(self._question))
            self._direction = asked - self._other_questions().mean(axis=0)
        usual = self._small_talk(" ".join(named)) @ self._direction
        lead = float(_unit(vector) @ self._direction - usual.mean())
        return lead > _LEAD * max(float(usual.std()), _LEAST_SPREAD)

    def _other_questions(self) -> Floats:
        who = " and ".join(self._names) or "the user"
        questions = [question.format(who) for question in _OTHER_QUESTIONS]
        return self._kept("questions", who, lambda: np.stack([*map(self._embedder.embed_query, questions)]))

    def _small_talk(self, names: str) -> Floats:
        """A name brings a memory closer to a question with that name, so the small talk gets it too."""
        texts = [f"{names}: {text}" if names else text for text in _SMALL_TALK]
        return self._kept("talk", names, lambda: self._embedder.embed_passages(texts))

    def _kept(self, kind: str, names: str, embed: Callable[[], Floats]) -> Floats:
        kept, key = _backgrounds.setdefault(self._embedder, {}), (self._embedder.name, kind, names)
        if (vectors := kept.get(key)) is None:
            if len(kept) >= _KEPT_BACKGROUNDS:
                kept.clear()
            vectors = kept[key] = _unit(embed())
        return vectors


def _unit(vectors: Floats) -> Floats:
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return np.asarray(vectors / lengths, np.float32)
