"""The default models, with their outputs kept on disk by their input. For quality, never for speed."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from hindsight_core.ports import Floats
from hindsight_core.providers.local import DEFAULT_EMBEDDER, DEFAULT_RERANKER, LocalEmbedder, LocalReranker

CACHE = user_cache_path("hindsight-memory-benchmarks")


class Outputs:
    def __init__(self, cache: Path, model: str) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        file = cache / f"{model.replace('/', '--')}.outputs"
        self._known = sqlite3.connect(file, timeout=600, check_same_thread=False)
        self._known.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB)"
        )
        self._lock = threading.Lock()

    def of(self, task: str, texts: Sequence[str], compute: Callable[[list[str]], Floats]) -> Floats:
        """A row for each text, computed only for those that are new."""
        keys = {text: hashlib.sha256(ascii((task, text)).encode()).digest()[:12] for text in texts}
        find = "SELECT value FROM outputs WHERE key = ?"
        with self._lock:
            found = {text: row[0] for text, key in keys.items() for row in self._known.execute(find, [key])}
        if new := [text for text in keys if text not in found]:
            found |= {text: row.astype("<f4").tobytes() for text, row in zip(new, compute(new), strict=True)}
            with self._lock, self._known:
                self._known.executemany(
                    "REPLACE INTO outputs VALUES (?, ?)", [(keys[x], found[x]) for x in new]
                )
        return np.array([np.frombuffer(found[text], "<f4") for text in texts], np.float32)


def remembering_embedder(model: str = DEFAULT_EMBEDDER, cache: Path = CACHE) -> LocalEmbedder:
    """Not a subclass, which a store would take for another model."""
    embedder, plain = LocalEmbedder(model), LocalEmbedder(model)
    outputs = Outputs(cache, plain.name)
    embedder.embed_passages = lambda texts: outputs.of("passage", texts, plain.embed_passages)
    embedder.embed_query = lambda text: outputs.of("query", [text], lambda _: plain.embed_query(text)[None])[
        0
    ]
    return embedder


def remembering_reranker(model: str = DEFAULT_RERANKER, cache: Path = CACHE) -> LocalReranker:
    reranker, plain = LocalReranker(model), LocalReranker(model)
    outputs = Outputs(cache, plain.name)
    reranker.score = lambda query, texts: outputs.of(query, texts, partial(plain.score, query)).ravel()
    return reranker
