"""What the ledger knows of its embedder, read without loading it, and whether a vector could be from it."""

import json
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from hindsight_core.ports import Floats
from hindsight_core.storage.search.vector_space import EMBEDDER_FACT, PROBES
from hindsight_core.storage.tables.migrations import read_fact


class RecordedEmbedder(NamedTuple):
    name: str
    dimensions: int
    # What it makes of a few fixed texts.
    samples: dict[str, Floats]


def recorded_embedder(connection: Connection) -> RecordedEmbedder | None:
    """None until the store's first memory."""
    if (recorded := read_fact(connection, EMBEDDER_FACT)) is None:
        return None
    fact = json.loads(recorded)
    vectors = np.array(fact["probes"], "<f4")
    return RecordedEmbedder(fact["name"], vectors.shape[1], dict(zip(PROBES, vectors, strict=True)))


def is_sound(vector: Floats) -> bool:
    """Every embedder's vectors are scaled to unit length, or are zero. NaN fails both tests."""
    length = float(np.linalg.norm(vector.astype(float)))
    return vector.size > 0 and (length == 0 or abs(length - 1) < 0.01)


def is_sound_blob(stored: object, dimensions: int) -> bool:
    return (
        isinstance(stored, bytes) and len(stored) == 4 * dimensions and is_sound(np.frombuffer(stored, "<f4"))
    )
