"""Stand-ins for your tests and ours: nothing here downloads a model or calls a service."""

import json
import threading
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from hindsight_core.models.records import Completion
from hindsight_core.models.times import parse_time
from hindsight_core.models.values import TimeLike
from hindsight_core.ports import Floats
from hindsight_core.text.terms import terms

__all__ = ["FixedClock", "HashEmbedder", "ScriptedLLM"]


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


class Call(NamedTuple):
    """What a `ScriptedLLM` was asked."""

    messages: list[dict[str, str]]
    schema: Mapping[str, Any] | None


class ScriptedLLM:
    """Gives its replies in order, and then repeats the last. `calls` records what it was asked.

    A reply is a str, a dict or list (sent as JSON), a `Completion`, an exception to raise, or a
    function of `(messages, schema)` that returns one of these.

    >>> llm = ScriptedLLM(ConnectionError(), {"facts": []})
    >>> memory = Hindsight(":memory:", llm=llm)
    """

    def __init__(self, *replies: object) -> None:
        if not replies:
            raise TypeError("ScriptedLLM needs at least one reply.")
        self.calls: list[Call] = []
        self._replies = list(replies)
        self._lock = threading.Lock()

    def complete(
        self, messages: Sequence[Mapping[str, str]], *, schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion | str:
        call = Call([dict(message) for message in messages], schema)
        with self._lock:
            self.calls.append(call)
            reply: Any = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        # Outside the lock, so that a function which blocks holds up only its own call.
        if callable(reply) and not isinstance(reply, type):
            reply = reply(*call)
        if isinstance(reply, BaseException | type):
            raise reply
        return reply if isinstance(reply, str | Completion) else json.dumps(reply, ensure_ascii=False)
