"""The fitted coefficients, which `benchmarks/fit_ranker.py` writes to `weights.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("weights.json")
ANY_EMBEDDER = "any"
# Not tendencies to be fitted: each is enough to outweigh the rest.
RULES = {"exact": 20.0, "gives_reason": 8.0}
# Set by hand, since the fitting data has too few such questions.
SET_BY_HAND = {"person_hop": 2.5, "only_the_date": 4.0}
_HALF_SMALL = 40


@dataclass(frozen=True)
class Weights:
    relevance: Mapping[str, float]
    blend: Mapping[str, float]
    # The chance that the bank bears on the question: without the default reranker's word, and with it.
    bearing: Mapping[str, float]
    bearing_reranked: Mapping[str, float]
    # Added to `relevance` and `blend` in proportion to a bank's smallness. Among hundreds of memories, a
    # turn's form tells whether it brings news; among a few, it would only drown out what they mean.
    small: Mapping[str, float] = field(default_factory=dict)
    # Whether the embedder is known to make little of other scripts.
    latin_only: bool = False

    def coefficients(self, smallness: float) -> dict[str, float]:
        """What each feature counts for in one bank."""
        fitted = {**SET_BY_HAND, **self.relevance, **self.blend}
        return {name: weight + smallness * self.small.get(name, 0) for name, weight in fitted.items()}

    def smallness(self, memories: int, foreign: float) -> float:
        """Near 1 for a handful of memories, and near 0 for hundreds or if the embedder can't read them."""
        readable = 1 - foreign if self.latin_only else 1
        return readable / (1 + (memories / _HALF_SMALL) ** 2)


def weights_for(embedder: str) -> Weights:
    fitted = _load()
    return fitted.get(embedder, fitted[ANY_EMBEDDER])


@cache
def _load() -> dict[str, Weights]:
    return {name: Weights(**weights) for name, weights in json.loads(FILE.read_text("utf-8")).items()}
