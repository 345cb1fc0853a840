"""The edges that recall may follow, as a growing list from which Kuzu is loaded."""

from array import array
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

# Recall never goes through an entity with more mentions than this, so its later ones get no edge.
MOST_MENTIONS = 1500


class Edge(IntEnum):
    """Every edge is also kept reversed, under the negative of its kind."""

    MENTIONS = 1
    CAUSES = 2
    SUPERSEDES = 3


class Edges:
    """A memory's node is its row. An entity's node is the negative of its number."""

    def __init__(self) -> None:
        self._triples = array("i")

    def __len__(self) -> int:
        return len(self._triples) // 3

    def add(self, start: int, kind: Edge, end: int) -> None:
        self._triples.extend((start, kind, end, end, -kind, start))

    def since(self, mark: int) -> NDArray[np.int32]:
        """Rows of start, kind and end."""
        return np.frombuffer(self._triples[3 * mark :], dtype=np.int32).reshape(-1, 3)
