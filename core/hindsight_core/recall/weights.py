"""The fitted coefficients, which `benchmarks/fit_ranker.py` writes to `weights.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("weights.json")
ANY_EMBEDDER = "any"


@dataclass(frozen=True)
class Weights:
    relevance: Mapping[str, float]
    blend: Mapping[str, float]
    # The chance that the bank bears on the question: without a reranker's word, and with that of `reranker`.
    bearing: Mapping[str, float]
    bearing_reranked: Mapping[str, float]
    reranker: str


def weights_for(embedder: str) -> Weights:
    fitted = _load()
    return fitted.get(embedder, fitted[ANY_EMBEDDER])


@cache
def _load() -> dict[str, Weights]:
    return {name: Weights(**weights) for name, weights in json.loads(FILE.read_text("utf-8")).items()}
