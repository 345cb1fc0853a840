"""Turns what a user passes as `embedder=` or `reranker=` into something that a pipeline can trust."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.errors import HindsightError, InvalidInputError, LLMUnavailableError, ModelError
from hindsight_core.models.values import CUSTOM_PREFIX, ROLES_SUFFIX
from hindsight_core.ports import Embedder, Floats, Reranker
from hindsight_core.providers.frameworks import embedding_of
from hindsight_core.providers.llm.embedder import EmbedderUnavailableError, without_roles
from hindsight_core.providers.llm.faults import classify
from hindsight_core.providers.local import LocalEmbedder, LocalReranker


def resolve_embedder(spec: object) -> Embedder:
    """An embedder whose vectors are finite float32, of unit length or zero. Loads nothing.

    `spec` is a local model's name or folder, an `Embedder`, a LangChain or LlamaIndex embedding model,
    or a function from a list of texts to vectors.
    """
    if isinstance(spec, str | os.PathLike):
        return LocalEmbedder(spec)
    # A subclass may compute something else under its parent's name, so it counts as custom.
    if isinstance(spec, LocalEmbedder | _CheckedEmbedder) and type(spec) in (LocalEmbedder, _CheckedEmbedder):
        return spec
    _refuse_class(spec, "embedder")
    if isinstance(spec, Embedder):
        if not isinstance(spec.name, str) or not spec.name:
            raise InvalidInputError("An embedder's `name` must be a non-empty string.")
        _require_plain_functions("embedder", spec.embed_passages, spec.embed_query)
        if (plain := without_roles(spec)) is None:
            return _CheckedEmbedder(spec.name, spec.embed_passages, spec.embed_query)
        name = spec.name.removesuffix(ROLES_SUFFIX)
        older = _CheckedEmbedder(name, plain.embed_passages, plain.embed_query)
        return _CheckedEmbedder(name + ROLES_SUFFIX, spec.embed_passages, spec.embed_query, older)
    # Before functions, because a LlamaIndex embedding is callable, on nodes.
    if model := embedding_of(spec):
        passages, query = (functools.partial(_hosted, model.name, x) for x in (model.passages, model.query))
        return _CheckedEmbedder(model.name, passages, query)
    if callable(spec):
        _require_plain_functions("embedder", spec)
        return _CheckedEmbedder(_qualified_name(spec), spec, None)
    raise InvalidInputError(
        f"The embedder can't be of type {type(spec).__name__}. Pass a model's name or folder, a function "
        "from texts to vectors, a LangChain or LlamaIndex embedding model, or an object with `name`, "
        "`embed_passages` and `embed_query`."
    )


def resolve_reranker(spec: object) -> Reranker:
    """A reranker that gives one finite float32 for each text. Loads nothing.

    `spec` is a local model's name or folder, or a `Reranker`.
    """
    if isinstance(spec, str | os.PathLike):
        return LocalReranker(spec)
    if isinstance(spec, LocalReranker | _CheckedReranker) and type(spec) in (LocalReranker, _CheckedReranker):
        return spec
    _refuse_class(spec, "reranker")
    if isinstance(spec, Reranker):
        _require_plain_functions("reranker", spec.score)
        return _CheckedReranker(spec)
    raise InvalidInputError(
        f"The reranker can't be of type {type(spec).__name__}. Pass a model's name or folder, "
        "or an object with `score(query, texts)`."
    )


class _CheckedEmbedder:
    def __init__(
        self,
        name: str,
        passages: Callable[[list[str]], object],
        query: Callable[[str], object] | None,
        without_roles: _CheckedEmbedder | None = None,
    ) -> None:
        self.name = _custom(name)
        self._label = f"The embedder {self.name!r}"
        self._passages = passages
        self._query = query
        self._without_roles = without_roles
        self._size = 0

    def for_store(self, recorded: str) -> Embedder:
        """Itself, or its form without roles if the store's embedder of that name had none."""
        if self._without_roles is None or recorded.endswith(ROLES_SUFFIX):
            return self
        # The same model may have been reached by another of litellm's routes.
        had_none = recorded == self._without_roles.name or recorded.startswith(_custom("litellm:"))
        return self._without_roles if had_none else self

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        if len(texts) == 0:
            return np.empty((0, self._size), np.float32)
        return self._unit_rows(_numbers_from(self._label, self._passages, list(texts)), len(texts))

    def embed_query(self, text: str) -> Floats:
        if self._query is None:
            return self.embed_passages([text]).ravel()
        return self._unit_rows(np.atleast_2d(_numbers_from(self._label, self._query, text)), 1).ravel()

    def _unit_rows(self, rows: NDArray[np.float64], count: int) -> Floats:
        if rows.ndim != 2 or rows.shape[1] == 0:
            raise ModelError(
                f"{self._label} returned the shape {rows.shape}. Return one vector for each text."
            )
        if len(rows) != count:
            raise ModelError(
                f"{self._label} returned {len(rows)} vectors for {count} texts. Return one each."
            )
        self._size = self._size or rows.shape[1]
        if rows.shape[1] != self._size:
            raise ModelError(
                f"{self._label} returned vectors of size {rows.shape[1]} after ones of size {self._size}. "
                "Return one size always."
            )
        # Scaled first, so that the squares of very large or small numbers stay in range.
        peaks = np.abs(rows).max(axis=1, keepdims=True)
        rows = rows / np.where(peaks > 0, peaks, 1)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.ascontiguousarray(rows / np.where(lengths > 0, lengths, 1), np.float32)


class _CheckedReranker:
    def __init__(self, reranker: Reranker) -> None:
        self.name = _custom(str(getattr(reranker, "name", None) or type(reranker).__qualname__))
        self._reranker = reranker

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        if len(texts) == 0:
            return np.empty(0, np.float32)
        label = f"The reranker {self.name!r}"
        scores = _numbers_from(label, self._reranker.score, query, list(texts))
        if scores.shape not in ((len(texts),), (len(texts), 1)):
            raise ModelError(
                f"{label} returned the shape {scores.shape} for {len(texts)} texts. Return one score each."
            )
        largest = np.finfo(np.float32).max
        return np.asarray(scores.ravel().clip(-largest, largest), np.float32)


def _hosted(name: str, embed: Callable[[Any], object], given: object) -> object:
    """A framework's model may call a provider, whose outage is no fault of the job that meets it."""
    try:
        return embed(given)
    except Exception as error:  # the boundary with the user's model
        fault = classify(error, f"The embedder {name!r}")
    if isinstance(fault, LLMUnavailableError):
        raise EmbedderUnavailableError(str(fault), fault.seconds)
    raise ModelError(str(fault))


def _numbers_from(label: str, function: Callable[..., Any], *arguments: object) -> NDArray[np.float64]:
    try:
        result = function(*arguments)
        if inspect.isgenerator(result) or isinstance(result, map):
            result = list(result)
    except HindsightError:
        raise
    except Exception as error:  # the boundary with the user's code
        raise ModelError(f"{label} raised {type(error).__name__}: {error}") from error
    try:
        numbers = np.asarray(result)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{label} must return numbers in rows of equal length: {error}") from error
    if numbers.dtype.kind not in "biuf":
        raise ModelError(f"{label} returned a {type(result).__name__} that holds other things than numbers.")
    if not np.isfinite(numbers).all():
        raise ModelError(f"{label} returned NaN or infinity. Return finite numbers.")
    return numbers.astype(np.float64)


def _custom(name: str) -> str:
    return CUSTOM_PREFIX + name.removeprefix(CUSTOM_PREFIX)


def _qualified_name(function: object) -> str:
    """Without the module, which is `__main__` or not depending on how the program was started."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def _refuse_class(spec: object, role: str) -> None:
    if isinstance(spec, type):
        raise InvalidInputError(f"The {role} is the class {spec.__name__}. Pass an instance of it.")


def _require_plain_functions(role: str, *functions: object) -> None:
    for function in functions:
        if not callable(function):
            raise InvalidInputError(f"The {role} has a {type(function).__name__} where a method is needed.")
        if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
            raise InvalidInputError(f"The {role} is async, but it is called from threads. Pass a sync one.")
