"""Whether a person's later sentence takes back an earlier one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import SENTENCE, WORDS_ONLY, head
from hindsight_core.heads.words import hashed_words
from hindsight_core.text.claims import Details, details
from hindsight_core.text.english import is_common
from hindsight_core.text.terms import terms

_WORD = re.compile(r"[^\W_]+(?:['’][a-z]+)?|\S")
_AROUND = 5
_KINDS = [SENTENCE.index(kind) for kind in ("change", "fact", "taste", "plan", "event", "ask", "other")]
# Words of telling and wishing, which two sentences share whatever they are about.
_OF_ANY = frozenset(
    terms(
        "actually really speaking need want like love think just please also used use now lately remind know "
        "thing things going get got make made time yes oh well much"
    )
)
# Someone or something of the speaker's, which a sentence is about if it comes first.
_THEIRS = re.compile(r"(?i)\b(?:(i|im|ive|we)\b|(?:my|our) (\w+))")


@dataclass(frozen=True)
class Said:
    """One sentence. `chances` are the sentence head's, and `vector` has unit length."""

    text: str
    chances: NDArray[np.float32]
    vector: NDArray[np.float32] | None

    @cached_property
    def details(self) -> Details:
        return details(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text)) - _OF_ANY

    @cached_property
    def words(self) -> list[tuple[str, list[str]]]:
        """Each word or sign, with its terms."""
        return [(word, terms(word)) for word in _WORD.findall(self.text)]

    @cached_property
    def phrases(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(term for _, its in self.words for term in its if term in self.terms))

    @cached_property
    def rare(self) -> frozenset[str]:
        """The terms of its names and unusual words."""
        words = enumerate(_WORD.findall(self.text))
        rare = (word for at, word in words if (at and word.istitle()) or not is_common(word.lower()))
        return self.terms.intersection(terms(" ".join(rare)))

    @cached_property
    def before(self) -> dict[str, str]:
        """For each term, the term of the word just before it, which often says which one is meant."""
        words = ["".join(its[:1]) for _, its in self.words]
        return {second: first for first, second in pairwise(words) if first in self.terms and second}

    @cached_property
    def subject(self) -> str:
        found = _THEIRS.search(self.text)
        return "" if found is None else "i" if found[1] else found[2].lower()


# The earlier, the later, and whether the later is from the very next message.
Pair = tuple[Said, Said, bool]


def chances_of(pairs: Sequence[Pair], embedder: str) -> NDArray[np.float32]:
    """A row for each pair: that the later changes some of the earlier, and that it ends all of it."""
    # Most pairs share no word, and then have the same masked text.
    rows, buckets_of = [], cache(hashed_words)
    for pair in pairs:
        with_vectors = pair[0].vector is not None and pair[1].vector is not None
        text, measures = features_of(pair, with_vectors)
        fitted = head("pairs", embedder if with_vectors else WORDS_ONLY)
        rows.append(fitted.chances_of([buckets_of(text)], np.array([measures], np.float32))[0])
    return np.array(rows, np.float32)


def features_of(pair: Pair, with_vectors: bool) -> tuple[str, list[float]]:
    """The later's words, masked; and measures of the two together."""
    earlier, later, is_next = pair
    shared = earlier.terms & later.terms
    of_earlier, of_later = (len(shared) / (len(one.terms) + 1) for one in (earlier, later))
    kept_names = len(earlier.rare & later.terms) / max(len(earlier.rare), 1)
    old, new = earlier.details, later.details
    likeness = [
        min(len(shared), 4) / 4,
        of_earlier,
        of_later,
        float(not shared),
        kept_names,
        float(bool(earlier.rare) and not kept_names),
        float(bool(later.rare - earlier.terms)),
        float(is_next),
        float(bool(old.numbers and new.numbers) and old.numbers != new.numbers),
        float(bool(old.numbers & new.numbers)),
        float(old.negated != new.negated),
        float(earlier.subject == later.subject),
        float(later.subject not in ("", "i") and later.subject not in earlier.text.lower()),
        float(any(len({earlier.before.get(x), later.before.get(x)} - {None, *shared}) == 2 for x in shared)),
        float(earlier.chances[_KINDS[1:5]] @ later.chances[_KINDS[1:5]]),
        min(len(earlier.rare & later.terms), 2) / 2,
        float(not earlier.phrases.isdisjoint(later.phrases)),
        min(len(earlier.phrases & later.phrases), 4) / 4,
    ]
    if with_vectors and earlier.vector is not None and later.vector is not None:
        likeness.append(float(earlier.vector @ later.vector))
    change = float(later.chances[_KINDS[0]])
    length = [min(len(earlier.terms), 16) / 16, min(len(re.findall(r",| and ", earlier.text)), 3) / 3]
    kinds = [*earlier.chances[_KINDS].tolist(), *later.chances[_KINDS].tolist()]
    measures = [*likeness, *(change * value for value in likeness), *length, *kinds]
    if with_vectors and earlier.vector is not None and later.vector is not None:
        measures += [*later.vector.tolist(), *np.square(earlier.vector - later.vector).tolist()]
    return _masked(later, shared), measures


def _masked(later: Said, shared: frozenset[str]) -> str:
    """What it says of the shared words tells most, so the words around those come again, marked."""
    words = ["same" if shared.intersection(its) else word for word, its in later.words]
    places = [at for at, word in enumerate(words) if word == "same"]
    before = {word for at in places for word in words[max(at - _AROUND, 0) : at] if word.isalpha()}
    after = {word for at in places for word in words[at + 1 : at + 1 + _AROUND] if word.isalpha()}
    marked = [*(f"{word}ª" for word in sorted(before)), *(f"º{word}" for word in sorted(after))]
    return " ".join([*words, *marked])
