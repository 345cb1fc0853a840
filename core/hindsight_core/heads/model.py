"""The heads themselves: linear models, which `benchmarks/fit_heads.py` fits and writes to `weights.npz`.

Each gives a chance for each of its labels, and a text may have several. It reads words, and with one of the
embedders that it was fitted for, the text's vector too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.words import hashed_words

FILE = Path(__file__).with_name("weights.npz")
WORDS_ONLY = "words"
LIKELY = 0.5
# benchmarks/data/heads/README.md says what each label means.
SENTENCE = (
    "fact",
    "taste",
    "limit",
    "rule",
    "unrule",
    "plan",
    "event",
    "change",
    "forget",
    "frame",
    "other",
    "ask",
    "chat",
)
MESSAGE = ("lookup", "several", "reply", "resume", "overview", "advice", "knowledge", "telling", "chat")
REPLY = ("result", "advice", "echo", "filler")
Reach = Literal["topic", "itself", "last", "conversation", "everything"]
REACH: tuple[Reach, ...] = get_args(Reach)
# The places of the labels that tell something of the speaker's life.
PERSONAL = [SENTENCE.index(label) for label in ("fact", "taste", "limit", "plan", "event", "change")]
LABELS = {
    "sentence": SENTENCE,
    "message": MESSAGE,
    "reply": REPLY,
    "direction": ("ahead", "behind"),
    "failure": ("rule",),
    "undoing": ("undoes",),
    "pairs": ("revises", "ends"),
    "request": ("asks",),
    "reach": REACH,
    "topic": ("within", "begins", "ends"),
}


@dataclass(frozen=True)
class Head:
    labels: tuple[str, ...]
    bias: NDArray[np.float32]
    # A row for each bucket, in steps of `step`; and a row for each dimension of a vector, if it reads those.
    by_word: NDArray[np.int8]
    step: float
    by_dimension: NDArray[np.float32] | None

    def chances(
        self, texts: Sequence[str], vectors: NDArray[np.float32] | None = None
    ) -> NDArray[np.float32]:
        """A row for each text and a column for each label."""
        return self.chances_of([hashed_words(text) for text in texts], vectors)

    def chances_of(
        self, features: Sequence[list[int]], vectors: NDArray[np.float32] | None = None
    ) -> NDArray[np.float32]:
        """Like `chances`, for a head that has features of its own. Each row is given by its buckets."""
        return np.asarray(0.5 + 0.5 * np.tanh(self.logits_of(features, vectors) / 2), np.float32)

    def logits_of(
        self, features: Sequence[list[int]], vectors: NDArray[np.float32] | None = None
    ) -> NDArray[np.float32]:
        """The log odds of `chances_of`."""
        logits = np.tile(self.bias, (len(features), 1))
        for row, buckets in zip(logits, features, strict=True):
            row += self.by_word[buckets].sum(axis=0) * (self.step / len(buckets) ** 0.5)
        if self.by_dimension is not None and vectors is not None:
            logits += vectors @ self.by_dimension
        return logits

    def read(self, text: str, vector: NDArray[np.float32] | None = None) -> dict[str, float]:
        """One text's chances, by label."""
        (row,) = self.chances([text], None if vector is None else vector[None])
        return dict(zip(self.labels, row.tolist(), strict=True))


@cache
def head(name: str, embedder: str = WORDS_ONLY) -> Head:
    """The head for that embedder's vectors, or else the one that reads only words."""
    with np.load(FILE) as fitted:
        has_own = embedder != WORDS_ONLY and _key(name, embedder, "bias") in fitted
        chosen = embedder if has_own else WORDS_ONLY
        bias, by_word, step = (fitted[_key(name, chosen, part)] for part in ("bias", "by_word", "step"))
        by_dimension = fitted[_key(name, chosen, "by_dimension")]
    return Head(LABELS[name], bias, by_word, float(step), by_dimension if len(by_dimension) else None)


def needed_by(vector: NDArray[np.float32], embedder: str) -> NDArray[np.float32]:
    """From a message's vector, the direction of the sentences that it should respect. Zero if unfitted.

    It leads from "what shall I cook?" to "nuts make me ill", which the embedder alone finds unalike.
    """
    if (fitted := _needs(embedder)) is None:
        return np.zeros_like(vector)
    centre, inward, outward = fitted
    return np.asarray((vector - centre) @ inward @ outward, np.float32)


@cache
def _needs(embedder: str) -> list[NDArray[np.float32]] | None:
    keys = [_key("needs", embedder, part) for part in ("centre", "inward", "outward")]
    with np.load(FILE) as fitted:
        return [fitted[key].astype(np.float32) for key in keys] if keys[0] in fitted else None


@cache
def version() -> str:
    """Changes with the heads whose word on sentences is stored, so that it is worked out again."""
    with np.load(FILE) as fitted:
        return str(fitted["version"])


def _key(name: str, embedder: str, part: str) -> str:
    return f"{name} {embedder.replace('/', '--')} {part}"
