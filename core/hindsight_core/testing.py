"""Stand-ins for your tests and ours: nothing here downloads a model or calls a service."""

import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from hindsight_core.models.times import parse_time
from hindsight_core.models.values import TimeLike
from hindsight_core.ports import Floats
from hindsight_core.text.terms import terms

__all__ = ["FixedClock", "HashEmbedder"]


class HashEmbedder:
    """Instant and the same in every process. Texts are close when they share words; it knows no synonyms.

    >>> memory = Hindsight(":memory:", embedder=HashEmbedder(), reranker=None)
    """

    def __init__(self, dimensions: int = 256) -> None:
        self.dimensions = dimensions
        self.name = f"hash-{dimensions}"

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for term in terms(text) or [""]:
                for salt in (b"a", b"b"):
                    vector[zlib.crc32(term.encode() + salt + term.encode()) % self.dimensions] += 1
            vector /= np.linalg.norm(vector)
        return vectors

    def embed_query(self, text: str) -> Floats:
        vector: Floats = self.embed_passages([text])[0]
        return vector


class FixedClock:
    """A clock that moves only when told to.

    >>> clock = FixedClock("2025-06-11T09:00+02:00")
    >>> clock.advance(days=3)
    """

    def __init__(self, now: TimeLike = "2025-01-01") -> None:
        self._now = parse_time(now)

    def __call__(self) -> datetime:
        return self._now

    def advance(self, **duration: float) -> None:
        """Takes the arguments of `timedelta`."""
        self._now += timedelta(**duration)
