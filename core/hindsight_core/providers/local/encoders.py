"""The local embedder and reranker. Each holds only a name; the model loads on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np

from hindsight_core.errors import InvalidInputError, ModelError
from hindsight_core.ports import Floats
from hindsight_core.providers.local.cache import shared_model
from hindsight_core.providers.local.runtime import run_each
from hindsight_core.providers.local.source import (
    DEFAULT_EMBEDDER,
    DEFAULT_RERANKER,
    ModelSource,
    parse_source,
)


class LocalEmbedder:
    """Embeds with a model given by hub name, by folder, or as "multilingual".

    Vectors are float32 and of unit length. A text's vector doesn't depend on the texts beside it.

        vectors = LocalEmbedder().embed_passages(["I moved to Ghent", "I have a dog"])
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_EMBEDDER) -> None:
        self._source = parse_source(model, "embedder")

    def __repr__(self) -> str:
        return f"LocalEmbedder({self.name!r})"

    @property
    def name(self) -> str:
        """The hub name, or the folder's absolute path."""
        return self._source.name

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        """One row for each text. What lies past the model's length is ignored."""
        model = shared_model(self._source)
        if len(texts) == 0:
            return np.empty((0, model.embed("").size), np.float32)
        return _rows(self._source, lambda text: model.embed(text, model.recipe.passage_prefix), texts)

    def embed_query(self, text: str) -> Floats:
        """One vector, to be compared with those of passages."""
        model = shared_model(self._source)
        return _rows(
            self._source, lambda query: model.embed(query, model.recipe.query_prefix), [text]
        ).ravel()


class LocalReranker:
    """Scores with a cross-encoder given by hub name or by folder.

    A text's score doesn't depend on the texts beside it.

        logits = LocalReranker().score("Where do I live?", ["I moved to Ghent", "I have a dog"])
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_RERANKER) -> None:
        self._source = parse_source(model, "reranker")

    def __repr__(self) -> str:
        return f"LocalReranker({self.name!r})"

    @property
    def name(self) -> str:
        """The hub name, or the folder's absolute path."""
        return self._source.name

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """One logit for each text; higher is more relevant."""
        if len(texts) == 0:
            return np.empty(0, np.float32)
        model = shared_model(self._source)
        return _rows(self._source, lambda text: model.score(query, text), texts).ravel()


def _rows(source: ModelSource, function: Callable[[str], Floats], texts: Sequence[str]) -> Floats:
    if isinstance(texts, str):
        raise InvalidInputError("Expected a list of texts but got one string. Pass [text].")
    try:
        rows = run_each(function, texts)
    except Exception as error:  # the runtime's errors have no common base
        raise ModelError(
            f"The {source.task} {source.name!r} failed: {type(error).__name__}: {error}"
        ) from error
    if not np.isfinite(rows).all():
        raise ModelError(f"The {source.task} {source.name!r} computed NaN or infinity. Use another model.")
    return rows
