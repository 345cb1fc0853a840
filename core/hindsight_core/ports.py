"""What the pipelines need from the outside, as Protocols."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"


@runtime_checkable
class Embedder(Protocol):
    """Turns texts into vectors. Must be safe to call from several threads."""

    @property
    def name(self) -> str:
        """Identifies the vector space. A store records it and refuses any other."""

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        """One row for each text."""

    def embed_query(self, text: str) -> Floats:
        """One vector, to be compared with those of passages."""


@runtime_checkable
class Reranker(Protocol):
    """Reads a query together with each text. Must be safe to call from several threads."""

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """One logit for each text; higher is more relevant."""
